"""A user's matrix of items by aspects, checked and put in the items' order."""

from typing import Any

import numpy as np

from preflearn.data.items import ItemTable
from preflearn.data.names import as_distinct_names, locate, nearest_match
from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Ints, Names
from preflearn.support.text import counted, quoted

MOST_ASPECTS = 1000


def read_aspects(given: Any, table: ItemTable) -> tuple[Ints, Names | None]:
    """Give `(n, K)` zeros and ones, and the aspects' names if `given` is a data frame."""
    names, rows = None, None
    if hasattr(given, "columns"):
        given, names, rows = _take_apart(given, table)
    try:
        matrix = np.array(given.toarray() if hasattr(given, "toarray") else given, dtype=np.float64)
    except (TypeError, ValueError):
        raise PreferenceDataError(
            "aspects must be a matrix of zeros and ones: a row for each item, a column an aspect."
        ) from None
    if rows is not None and matrix.size:
        matrix = matrix[_order(rows, table)]
    if matrix.ndim != 2 or len(matrix) != len(table) or not 0 < matrix.shape[1] <= MOST_ASPECTS:
        raise PreferenceDataError(
            f"aspects has shape {matrix.shape}, but needs {counted(len(table), 'row')}, one for "
            f"each item, and a column for each of 1 to {MOST_ASPECTS:,} aspects."
        )
    if len(bad := np.argwhere((matrix != 0) & (matrix != 1))):
        row, column = bad[0]
        where = f"column {column}" if names is None else quoted(names[column])
        raise PreferenceDataError(
            f"aspects holds {matrix[row, column]:g} for the item {quoted(table.items[row])} in "
            f"{where}, but an item has an aspect (1) or lacks it (0)."
        )
    return matrix.astype(np.int64), names


def _take_apart(frame: Any, table: ItemTable) -> tuple[Any, Names, Names | None]:
    """Give a frame's values, its columns' names, and the items that it names its rows by."""
    columns = {str(name): frame[name].to_list() for name in frame.columns}
    rows = list(getattr(frame, "index", ()))
    first = next(iter(columns), None)
    if first is not None and all(isinstance(cell, str) for cell in columns[first]):
        rows = columns.pop(first)
    elif rows == list(range(len(rows))) and set(map(str, rows)) != set(map(str, table.items)):
        rows = []
    values = np.array(list(columns.values()), dtype=object).T
    named = as_distinct_names(rows, "aspects") if rows else None
    return values, np.array(list(columns), dtype=object), named


def _order(rows: Names, table: ItemTable) -> Ints:
    order = locate(table.items, rows)
    if (order < 0).any():
        item = table.items[order.argmin()]
        raise PreferenceDataError(
            f"aspects has no row for the item {quoted(item)}.{nearest_match(item, rows)}"
        )
    return order
