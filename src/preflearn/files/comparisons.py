"""Read votes, counts or rankings as people keep them."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from preflearn.data.comparisons import Comparisons, assemble, pairs_of_rankings
from preflearn.errors import PreferenceDataError
from preflearn.files.dates import read_times, unused_dates
from preflearn.files.formats.detect import read_table
from preflearn.files.item_table import ItemFile, number_items, read_items
from preflearn.files.layouts.layout import Pairs, Rankings
from preflearn.files.layouts.schema import Schema
from preflearn.files.read_options import ReadOptions, Selection
from preflearn.files.tables import limits
from preflearn.files.tables.cells import Cells
from preflearn.files.tables.table import Table
from preflearn.files.tables.words import shown
from preflearn.support.arrays import Ints
from preflearn.support.text import counted


def read_comparisons(
    source: Any,
    *,
    items: Any = None,
    layout: str = "auto",
    first: str | None = None,
    second: str | None = None,
    outcome: str | None = None,
    weight: str | None = None,
    judge: str | None = None,
    group: str | None = None,
    time: str | None = None,
    date_order: str | None = None,
    columns: Selection = None,
    outcome_codes: str | Mapping[Any, str | float] | None = None,
    ordered: bool | None = None,
    unranked: str | None = None,
    exact_names: bool = False,
    key: str | None = None,
    features: Selection = None,
    categorical: Selection = None,
    sheet: str | None = None,
    header_rows: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Comparisons:
    """Read comparisons from a file or a data frame, finding the layout from header and content.

    The result's `notes` say what was read and what was left out. Where two readings are possible,
    the error names the option that settles it, as a flag: `--outcome-codes` is `outcome_codes`.

    Parameters
    ----------
    source : path, open file or data frame
        CSV, TSV, JSON, JSON Lines, Parquet, xlsx or PrefLib, gzipped or not, whatever its name.
        `"-"` is standard input. Names are always read as text.
    items : path, data frame or list of names, optional
        A row for each item. Its key column is found by its values, and its other columns, but for
        names and ids, are features.
    layout : str
        `"auto"`, `"winner-loser"`, `"outcome"`, `"scores"`, `"counts"`, `"matrix"`,
        `"pair-columns"`, `"ranking"` (in one cell), `"ranks"` (a column for each item, 1 is best),
        `"orders"` (a column for each position), `"ratings"` (higher is better), `"long"` or
        `"preflib"`.
    first, second, outcome : str, optional
        The columns of the two items, and of who won.
    weight, judge, group : str, optional
        Columns, or `""` for none. A group is never guessed.
    time : str, optional
        The column that says when each row happened: dates, or numbers such as seasons or rounds.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, where dates such as `01/02/2020` do not show it.
    columns : str or list, optional
        The columns of a ranking question, of scores, or of wins, losses and ties: names, positions
        from 1, a range (`"10-15"`), a pattern (`"Q3_*"`) or the start of a question.
    outcome_codes : dict or str, optional
        What the outcome's values mean: `{0: "first", 1: "second"}` or `"0=first,1=second"`. A value
        can also be a `"tie"`, a `"skip"`, or the first item's share. `"names"` says that the cells
        are the winners' names.
    ordered : bool, optional
        Whether the first item was shown first or played at home. The default follows the layout.
    unranked : {"unknown", "worst"}, optional
        What it means that a ranking leaves an item out. The default is unknown, with a note.
    exact_names : bool
        Keep apart names that differ only in case, spacing or Unicode form.
    key, features, categorical : optional
        In the item table: the key column, the columns to use, and those whose numbers are codes.
    sheet, header_rows, decimal, encoding : optional
        The sheet of a workbook, the number of header rows (0 for none), the decimal mark, and the
        text encoding, where the file does not show them.

    Examples
    --------
    >>> import io
    >>> votes = read_comparisons(io.StringIO("left,right,winner\\ntea,milk,left\\nmilk,cola,tie"))
    >>> votes.notes[0]
    'Read 2 votes: left, right, winner; 50% ties.'
    """
    return comparisons_of(source, ReadOptions.of(locals()))


def comparisons_of(source: Any, options: ReadOptions) -> Comparisons:
    """As `read_comparisons`. The source may also be a `Table` that has been read already."""
    options.check()
    table = read_table(source, options)
    return read_votes(table, Schema.find(table, options), options.items)


def read_votes(table: Table, schema: Schema, items: object = None) -> Comparisons:
    """Read a table whose schema is known. `items` is an `ItemFile`, or what `read_items` takes."""
    found = schema.read(table)
    sides = [found.first, found.second] if isinstance(found, Pairs) else [found.item]
    parts = [*(side.compact() for side in sides), Cells.of(found.items)]
    names = Cells.of(chain.from_iterable(part.texts for part in parts))
    limits.check_limit(table.source, len(names.texts), limits.MOST_ITEMS, "items")
    if items is not None and not isinstance(items, ItemFile):
        items = read_items(items, schema.options, voted=names.texts)
    uses = np.concatenate([part.counts for part in parts])
    item_table, position, merged = number_items(names, uses, items, schema.options.exact_names)
    table.notes.extend(merged)
    starts = np.cumsum([0, *(len(part.texts) for part in parts[:-1])])
    index = [position[at:][part.codes] for at, part in zip(starts, parts, strict=True)]
    if items is not None and (position < 0).any():
        raise _unlisted(table, found, parts, index, items)
    if isinstance(found, Pairs):
        rows = schema.pair_rows(table, found, index[0], index[1])
        read = counted(round(float(rows.weight.sum()), 6), "vote")
        origin = found.row if len(rows) == len(found.row) else found.row[index[0] != index[1]]
    else:
        lists, row = schema.rank_lists(table, found, item_table, index[0], np.unique(position))
        weight = schema.roles.weights(table, row)
        judge, group = schema.roles.judges(table, row), schema.roles.groups(table, row)
        rows = pairs_of_rankings(lists, item_table.items, weight, judge, group)
        read = counted(round(float(weight.sum()), 6), "ranking")
        origin = row[rows.ranking]
    if not len(rows):
        raise table.error(" ".join(["no comparisons are left to read.", *table.notes]))
    time, order = schema.roles.time, schema.options.date_order
    if time is None:
        votes = assemble(
            item_table, rows, (), unused_dates(table, schema.layout.used, origin, order)
        )
    else:
        votes = assemble(item_table, replace(rows, time=read_times(table, time, origin, order)))
    summary = f"Read {read}: {_summary(table, schema, votes)}"
    votes.notes = (summary, *table.notes, *(() if items is None else items.notes))
    return votes


def _summary(table: Table, schema: Schema, votes: Comparisons) -> str:
    summary = schema.summary
    if tied := np.einsum("i,i", votes.weight, votes.outcome == 0.5):
        share = tied / votes.weight.sum()
        summary += f"; {share:.0%} ties" if share >= 0.005 else "; under 1% ties"
    used = {*schema.layout.used, *getattr(schema.layout, "keys", ()), *schema.roles.used}
    unused = [c.name for c in table.columns if c.header and c.name not in used]
    return f"{summary}. Not used: {shown(unused)}." if unused else f"{summary}."


def _unlisted(
    table: Table, found: Pairs | Rankings, parts: list[Cells], index: list[Ints], items: ItemFile
) -> PreferenceDataError:
    """The error for the first name that the item table lacks."""
    rows = found.row if isinstance(found, Pairs) else found.row[found.ranking]
    lacking = [
        (rows[at], part[at])
        for part, position in zip(parts[:-1], index, strict=False)
        for at in np.flatnonzero(position < 0)[:1]
    ]
    row, name = min(lacking) if lacking else (None, parts[-1][index[-1].argmin()])
    return table.error(items.lacks(name), row)
