"""A file that says which items have which aspects."""

from typing import Any

import numpy as np
import polars as pl

from preflearn.files.item_table import check_keys, find_key, locate_names, side_table
from preflearn.files.read_options import ReadOptions
from preflearn.support.arrays import Names

_HAS = {"1", "1.0", "true", "yes", "x"}
_LACKS = {"0", "0.0", "false", "no", ""}


def read_aspect_table(source: Any, items: Names, *, exact_names: bool = False) -> pl.DataFrame:
    """Give a column of item names, spelt as in `items`, and a column of 0 and 1 for each aspect."""
    options, voted = ReadOptions(), [str(item) for item in items]
    table = side_table(source, options, voted)
    key = find_key(table, options, voted)
    keys = check_keys(table, key, exact_names)
    known = locate_names(keys, voted, exact_names)
    columns: dict[str, Any] = {
        key.name: [voted[at] if at >= 0 else name for name, at in zip(keys, known, strict=True)]
    }
    for column in table.columns:
        if column is not key:
            cells = np.array([cell.casefold() for cell in column.cells.tolist()])
            mend = "an item has an aspect (1, yes or x) or lacks it (0, no or blank)."
            table.refuse(~np.isin(cells, [*_HAS, *_LACKS]), column, mend)
            columns[column.name] = np.isin(cells, [*_HAS]).astype(np.int64)
    return pl.DataFrame(columns)
