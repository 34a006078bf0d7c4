"""Read rows of features, each with its preferences among a fixed set of labels."""

from typing import Any

import numpy as np
import polars as pl

from preflearn.data.label_preferences import LabelPreferences
from preflearn.data.names import factorize
from preflearn.data.rank_lists import RankLists
from preflearn.files import limits
from preflearn.files.cells import Cells
from preflearn.files.feature_columns import describe, is_id, read_features
from preflearn.files.formats.detect import read_table
from preflearn.files.item_table import check_keys, find_key, locate_names, side_table
from preflearn.files.layouts.choose import find_layout
from preflearn.files.layouts.found import Pairs, Rankings, shown
from preflearn.files.layouts.labels import find_labels, spelled_labels
from preflearn.files.read_options import LABEL_LAYOUTS, ReadOptions, Selection
from preflearn.files.roles import Roles
from preflearn.files.table import Table
from preflearn.support.arrays import Ints
from preflearn.support.text import counted


def read_label_table(
    source: Any,
    *,
    rows: Any = None,
    layout: str = "auto",
    columns: Selection = None,
    unranked: str | None = None,
    exact_names: bool = False,
    key: str | None = None,
    features: Selection = None,
    categorical: Selection = None,
    sheet: str | None = None,
    header_rows: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> tuple[pl.DataFrame, LabelPreferences]:
    """Read a table in which each row has features and some preferences among labels.

    Parameters
    ----------
    source : path, open file or data frame
        In any form that `read_comparisons` takes, or an ARFF or xarff file.
    rows : path or data frame, optional
        For the long layout, whose source has a row's key, a winner and a loser on each line: the
        table of the rows' features.
    layout : str
        `"auto"`, `"ranks"` (a column for each label, 1 is best), `"orders"` (a column for each
        position), `"ratings"` (higher is better), `"ranking"` (in one cell), `"class"`,
        `"multilabel"` (a 0/1 column for each label) or `"long"`.
    columns : str or list, optional
        The columns that hold the preferences. In the long layout: the row, the winner, the loser.
    unranked : {"unknown", "worst"}, optional
        What it means that a row leaves a label out. The default is unknown, with a note.
    key : str, optional
        The key column of `rows`.
    features, categorical : str or list, optional
        The columns to use, and those whose numbers are codes. The default is all other columns,
        but for names and ids.
    exact_names, sheet, header_rows, decimal, encoding
        As in `read_comparisons`.

    Returns
    -------
    X : (n, d) Polars data frame
        Numbers and categories, under the file's column names.
    Y : (n, c) LabelPreferences
        `Y.labels` names the labels, `Y.notes` says what was read, and `np.asarray(Y)` gives ranks.

    Examples
    --------
    >>> import io
    >>> X, Y = read_label_table(io.StringIO("age,rank_tea,rank_milk\\n40,1,2\\n5,2,1"))
    >>> X.columns, Y.labels.tolist()
    (['age'], ['tea', 'milk'])
    """
    given = dict(locals())
    options = ReadOptions(**{name: given[name] for name in given if name != "source"})
    return label_table_of(source, options)


def label_table_of(source: Any, options: ReadOptions) -> tuple[pl.DataFrame, LabelPreferences]:
    """As `read_label_table`. The source may also be a `Table` that has been read already."""
    options.check(LABEL_LAYOUTS)
    table = read_table(source, options)
    if not len(table):
        raise table.error(f"there are no rows under the header ({shown(table.names)}).")
    if options.rows is not None or options.layout == "long":
        rows, taken, preferences, summary = _read_long(table, options)
    else:
        layout = find_labels(table, options)
        rows, taken, summary = table, layout.used, layout.summary
        preferences = layout.preferences(table, options)
    found = read_features(rows, taken, options)
    if found is None:
        raise rows.error(
            "there are no features beside the preferences. To rank without features, use "
            "preflearn rank or read_comparisons."
        )
    preferences.notes = (
        f"Read {counted(len(rows), 'row')} with {describe(found)} and "
        f"{counted(preferences.n_labels, 'label')}: {summary}.",
        *dict.fromkeys(table.notes + rows.notes),
    )
    return found.native(), preferences


def _read_long(
    table: Table, options: ReadOptions
) -> tuple[Table, tuple[str, ...], LabelPreferences, str]:
    """Read single preferences, each of which names its row in the table of features."""
    if options.rows is None:
        raise table.error("the long layout needs the table of the rows' features: give --rows.")
    key, pair_options = None, ReadOptions()
    if options.columns is not None:
        chosen = table.select(options.columns, "--columns")
        if len(chosen) != 3:
            raise table.error("for the long layout, --columns takes the row, winner and loser.")
        key = chosen[0]
        pair_options = ReadOptions(
            layout="winner-loser", first=chosen[1].name, second=chosen[2].name
        )
    layout = find_layout(table, pair_options)
    roles = Roles.find(table, pair_options, layout)
    rows = side_table(options.rows, options.for_side_table())
    if key is None:
        free = [c for c in table.columns if c.name not in (*layout.used, roles.weight) and c.header]
        shared = [c for c in free if rows.find(c.name)] or [c for c in free if is_id(c)]
        if len(free) != 1 and len(shared) != 1:
            raise table.error(
                f"it is unclear which column names the row of {rows.source}. Give --columns: the "
                "row, the winner and the loser."
            )
        key = (shared or free)[0]
    found = layout.read(table)
    if isinstance(found, Rankings):
        found = _as_pairs(table, found)
    row_key = find_key(rows, options, set(key.cells.texts) - {""})
    keys = check_keys(rows, row_key, options.exact_names)
    row = locate_names(key.cells.texts, keys, options.exact_names)[key.cells.codes]
    lacking = np.zeros(len(table), dtype=bool)
    lacking[found.row] = row[found.row] < 0
    table.refuse(lacking, key, f"{rows.source} has no such row. Fix the cell, or add the row.")
    preferences = _from_pairs(table, found, row, len(rows), roles, options)
    return rows, (row_key.name,), preferences, f"{layout.summary}, for each {shown([key.name])}"


def _as_pairs(table: Table, found: Rankings) -> Pairs:
    lists = RankLists(found.ranking, found.item.codes, found.place, len(found.row))
    with table.naming_lines(found.row):
        better, worse, outcome, ranking = lists.pairs(np.array(found.item.texts, dtype=object))
    texts = found.item.texts
    return Pairs(Cells(texts, better), Cells(texts, worse), outcome, found.row[ranking], False)


def _from_pairs(
    table: Table, pairs: Pairs, row: Ints, n_rows: int, roles: Roles, options: ReadOptions
) -> LabelPreferences:
    names = spelled_labels(table, Cells.joined([pairs.first, pairs.second]), options)
    limits.check_limit(table.source, len(names.texts), limits.MOST_LABELS, "labels")
    first, second = np.array(names.texts, dtype=object)[names.codes].reshape(2, -1)
    same, tied = first == second, pairs.outcome == 0.5
    table.note_left_out(pairs.row[same], "row", "in which a label meets itself", doubtful=True)
    table.note_left_out(pairs.row[tied & ~same], "tie", "as stating no preference")
    weight = roles.weights(table, pairs.row) * (1.0 if pairs.count is None else pairs.count)
    weights = np.append(weight * pairs.outcome, weight * (1 - pairs.outcome))
    kept = (weights > 0) & np.tile(~same & ~tied, 2)
    if not kept.any():
        raise table.error("no preferences are left to read.")
    return LabelPreferences.from_pairs(
        np.tile(row[pairs.row], 2)[kept],
        np.append(first, second)[kept],
        np.append(second, first)[kept],
        n_rows=n_rows,
        labels=factorize(names.texts, "a label")[0],
        weight=weights[kept],
    )
