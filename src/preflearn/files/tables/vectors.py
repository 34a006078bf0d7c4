"""A column in which each cell is a list of numbers, such as an embedding."""

import re

import numpy as np
import polars as pl

from preflearn.data.features import component_names
from preflearn.files.tables import limits
from preflearn.files.tables.table import Column, Table
from preflearn.files.tables.words import is_missing

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"
#: A list in brackets, as JSON, Python, NumPy and PostgreSQL write it, or a bare run of fractions.
_START = re.compile(
    rf"""[\[({{]\s*"?{_NUMBER}"?(?:[\s,;]+"?{_NUMBER}|\s*\]$)|(?:-?[0-9]*\.[0-9e-]+[\s,;]+){{3}}""",
    re.I,
)
_ENTRY = r"""[^\s,;\[\](){}"]+"""


def is_vector(table: Table, column: Column) -> bool:
    if column.series.dtype != pl.String or column.kind == "nominal":
        return column.series.dtype == pl.List
    texts = table.sample[column.name].series.drop_nulls().head(50).str.slice(0, 200)
    given = [text for text in map(str.strip, texts) if not is_missing(text) and text != "[]"]
    return 2 * sum(_START.match(text) is not None for text in given) > len(given)


def components(table: Table, column: Column) -> list[Column]:
    """Give a column of numbers for each position of the lists. A blank cell is missing in all."""
    lists = column.series
    mend = "Fix the cell, or if the lists are no vectors, name the column under --categorical."
    if lists.dtype == pl.String:
        blank = column.cells.where(is_missing)
        entries = lists.clone().scatter(np.flatnonzero(blank), None).str.extract_all(_ENTRY)
        lists = entries.cast(pl.List(pl.Float64), strict=False)
        unread = lists.list.drop_nulls().list.len() < entries.list.len()
        table.refuse(unread.fill_null(False).to_numpy(), column, f"a vector holds numbers. {mend}")
    sizes = lists.list.len().fill_null(0).to_numpy()
    size = int(np.bincount(sizes[sizes > 0], minlength=2)[1:].argmax()) + 1
    rule = f"the other lists hold {size:,} numbers. {mend}"
    table.refuse((sizes > 0) & (sizes != size), column, rule)
    limits.check_shape(table.source, len(table), size)
    values = np.full((len(table), size), np.nan)
    values[sizes > 0] = lists.filter(sizes > 0).list.to_array(size).to_numpy()
    names = component_names(column.name, size)
    return [Column(n, n, pl.Series(v)) for n, v in zip(names, values.T, strict=True)]
