"""Settle a table's layout: the surest evidence goes first, and a guess is never made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from preflearn.errors import PreferenceDataError
from preflearn.files.formats.grid import recurs
from preflearn.files.formats.preflib import Ballots
from preflearn.files.formats.xarff import Relation
from preflearn.files.layouts.found import Layout, Rankings, shown
from preflearn.files.layouts.long import find_long
from preflearn.files.layouts.matrix import find_matrix
from preflearn.files.layouts.outcome import OutcomeLayout, Reading, choose_outcome, readings
from preflearn.files.layouts.pair_columns import PairColumnsLayout, find_pair_columns
from preflearn.files.layouts.rank_columns import find_rank_columns
from preflearn.files.layouts.ranking_cell import RankingCellLayout, find_ranking_cell
from preflearn.files.layouts.sides import (
    MOST_TRIED,
    Twins,
    alike_columns,
    item_twins,
    one_of,
)
from preflearn.files.layouts.tallies import find_counts, find_scores
from preflearn.files.layouts.winner_loser import find_winner_loser, winner_twins
from preflearn.files.read_options import ReadOptions
from preflearn.files.table import Column, Table
from preflearn.support.text import listed, quoted

_OF_PAIRS = ("winner-loser", "outcome", "scores", "counts")
_MENDS = {
    "auto": "Name them with --first, --second and --outcome, or give --layout and --columns.",
    "winner-loser": "Name the winner's column with --first, and the loser's with --second.",
    "outcome": "Name them with --first, --second and --outcome.",
    "scores": "Name the items with --first and --second, and their scores with --columns.",
    "counts": "Name the items with --first and --second, and wins, losses and ties with --columns.",
    "matrix": "A matrix has the same names in its header and down its first column.",
    "pair-columns": "Each header must name a pair, as in tea:milk. Pick them with --columns.",
}


@dataclass(frozen=True)
class PrefLibLayout:
    used: tuple[str, ...] = ()
    summary: str = "PrefLib orders"

    def read(self, table: Table) -> Rankings:
        if not isinstance(table, Ballots):
            raise table.error("this is not a PrefLib file.")
        return Rankings.of_orders(table.orders, table.alternatives)


def find_layout(table: Table, options: ReadOptions) -> Layout:
    """Give the layout that the options ask for, or else the one that the table shows."""
    if isinstance(table, Ballots) or options.layout == "preflib":
        for name in ("first", "second", "outcome", "columns", "outcome_codes"):
            if getattr(options, name) is not None:
                raise table.error(f"PrefLib's orders take no --{name.replace('_', '-')}.")
        return PrefLibLayout()
    if not len(table):
        raise table.error(f"there are no rows under the header ({shown(table.names)}).")
    if options.first is None and _lacks_header(table):
        raise table.error(
            f"the first row ({shown(table.names)}) looks like data, and not like a header. Add a "
            "header such as winner,loser, or give --header-rows 0 and --layout. If it is the "
            "header, give --header-rows 1."
        )
    layout = _try_layouts(table, options)
    if layout is None:
        raise PreferenceDataError(" ".join([str(_no_layout(table, options)), *table.notes]))
    if options.outcome_codes is not None and not isinstance(
        layout, OutcomeLayout | PairColumnsLayout
    ):
        raise table.error(
            f"--outcome-codes is for a column of outcomes, but this reads as: {layout.summary}. "
            "Name the column with --outcome."
        )
    return layout


def _try_layouts(table: Table, options: ReadOptions) -> Layout | None:
    named = any(option is not None for option in (options.first, options.second, options.outcome))
    if named and options.layout not in ("auto", *_OF_PAIRS):
        raise table.error(f"--layout {options.layout} takes --columns, not --first or --outcome.")
    if options.layout in _OF_PAIRS or named:
        return find_pairs(_narrowed(table, options), options, hard=True)
    if options.layout == "matrix":
        return find_matrix(table, insist=True)
    if options.layout == "pair-columns":
        return find_pair_columns(table, options)
    if options.layout != "auto":
        return find_rankings(table, options)
    if options.columns is not None:
        return (
            find_pair_columns(table, options)
            or find_rankings(table, options)
            or find_pairs(_narrowed(table, options), options, hard=False)
        )
    matrix = find_matrix(table, insist=False)
    if matrix is not None and matrix.corner is None:
        # As many judges as pairs make a square too, and only the headers tell the two apart.
        return find_pair_columns(table, options) or matrix
    return (
        matrix
        or find_pairs(table, options, hard=False)
        or find_pair_columns(table, options)
        or find_rankings(table, options)
        or find_pairs(table, options, hard=True)
    )


def _narrowed(table: Table, options: ReadOptions) -> Table:
    """The table with only the columns that the options pick, if they pick the items too."""
    if options.columns is None or options.layout in ("scores", "counts"):
        return table
    if options.first is not None or options.outcome is not None:
        raise table.error("beside --first or --outcome, --columns needs --layout scores or counts.")
    return replace(table, columns=tuple(table.select(options.columns, "--columns")))


def find_rankings(table: Table, options: ReadOptions) -> Layout | None:
    kind = options.layout
    if isinstance(table, Relation) and table.ranking and options.columns is None:
        return RankingCellLayout(table.ranking, ">", table.labels)
    across = cell = None
    if kind in ("auto", "ranks", "orders", "ratings"):
        across = find_rank_columns(table, options, _free_columns(table, options))
    if kind in ("auto", "ranking"):
        cell = find_ranking_cell(table, options, taken=across.used if across else ())
    if across and cell:
        raise table.error(
            f"there are rankings in {quoted(cell.column)}, and in {shown(across.used)}. Pick one "
            "with --columns."
        )
    return across or cell or (find_long(table, options) if kind in ("auto", "long") else None)


def _free_columns(table: Table, options: ReadOptions) -> Sequence[Column]:
    if options.columns is not None:
        return table.select(options.columns, "--columns")
    roles = {"--judge": options.judge, "--weight": options.weight, "--group": options.group}
    taken = [table.column(name, flag) for flag, name in roles.items() if name]
    return [column for column in table.columns if column not in taken]


def find_pairs(table: Table, options: ReadOptions, *, hard: bool) -> Layout | None:
    """Find two item columns and what decides between them.

    With `hard`, nothing else has fitted: headers may say nothing, and cells may be faulty.
    """
    kind = "outcome" if options.layout == "auto" and options.outcome else options.layout
    items = item_twins(table, options)
    winners = [] if options.first is not None else winner_twins(table)
    if kind == "winner-loser":
        return find_winner_loser(table, winners or _winners_unnamed(table, options, items))
    if hard and not items:
        items = list(alike_columns(table))[:10]
    if kind in ("scores", "counts"):
        return (find_scores if kind == "scores" else find_counts)(table, options, items)
    found = list(readings(table, options, items))
    sound = [reading for reading in found if reading.coverage >= 0.5]
    if kind == "outcome":
        return choose_outcome(table, options, sound or [r for r in found if r.strength >= 3])
    counts = find_counts(table, options, items or [t for t in winners if t.doubt < 3])
    tallied = () if counts is None else counts.used[2:]
    sound = [reading for reading in sound if reading.outcome not in tallied]
    named = [reading for reading in sound if reading.strength == 4]
    return (
        choose_outcome(table, options, named)
        or counts
        or find_winner_loser(table, [twins for twins in winners if twins.doubt < 3])
        or find_scores(table, options, items)
        or choose_outcome(table, options, [r for r in sound if r.strength > 1 or r.coverage >= 0.9])
        or find_winner_loser(table, winners or _given_winners(table, options, found))
        or choose_outcome(table, options, [r for r in found if hard and r.strength == 4])
    )


def _given_winners(table: Table, options: ReadOptions, found: list[Reading]) -> list[Twins]:
    """With --first and --second and no sign of an outcome, the first item won."""
    if options.first is None or any(reading.strength >= 3 for reading in found):
        return []
    return _winners_unnamed(table, options, [])


def _winners_unnamed(table: Table, options: ReadOptions, items: list[Twins]) -> list[Twins]:
    if options.first is not None:
        first, second = (
            table.column(options.first, "--first"),
            table.column(options.second, "--second"),
        )
        return [Twins(first.name, second.name)]
    named = [column.name for column in table.columns if column.header]
    return items or ([Twins(named[0], named[1])] if len(named) == 2 else list(alike_columns(table)))


def _lacks_header(table: Table) -> bool:
    """Whether the header is one more row of data. Columns may well be called 1, 2, 3, though."""
    columns = table.sample.columns[:MOST_TRIED]
    header = [column.header for column in columns]
    numbers = [int(text) for text in header if text.isdecimal() and len(text) < 10]
    if not table.guessed_header or (len(numbers) > 2 and set(np.diff(numbers)) == {1}):
        return False
    rows = zip(*(column.cells.tolist() for column in columns), strict=True)
    return recurs(header, list(map(list, rows)))


def _no_layout(table: Table, options: ReadOptions) -> PreferenceDataError:
    if options.layout == "auto" and options.columns is not None:
        return table.error(
            "the columns picked hold neither plain ranks, orders nor pairs. Say what they are with "
            "--layout, such as ranks (lower is better) or ratings (higher is better)."
        )
    if options.layout == "auto" and (items := item_twins(table, options)):
        twins = one_of(table, items)
        return table.error(
            f"{quoted(twins.first)} and {quoted(twins.second)} look like the items, but no column "
            "is plainly the outcome. Name it with --outcome, or give --layout winner-loser if the "
            "first item always won."
        )
    what = "preferences" if options.layout == "auto" else f"layout {quoted(options.layout)}"
    mend = _MENDS.get(options.layout, "Pick its columns with --columns.")
    return table.error(f"found no {what} in the columns {listed(table.names, most=12)}. {mend}")
