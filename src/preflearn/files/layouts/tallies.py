"""Two items and a number for each: their scores, or counts of wins, losses and ties."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from preflearn.files.layouts.found import Pairs, answered_pairs, shown
from preflearn.files.layouts.sides import (
    TIES,
    WINS,
    Sides,
    Twins,
    find_twins,
    is_put_first,
    is_tally,
    one_of,
    side_of,
)
from preflearn.files.read_options import ReadOptions
from preflearn.files.table import Column, Table
from preflearn.files.words import FALSE, ITEM, SCORE, TRUE, name_key, word_set
from preflearn.support.arrays import Floats
from preflearn.support.text import listed

_WIN_LOSS = (Sides.of("win wins won w successes", "loss losses lost lose loses l failures"),)
_TOTAL = word_set("n total trials games matches comparisons played")
_PLAIN = ITEM | word_set("is num number no of times final full time ft total")


@dataclass(frozen=True)
class ScoresLayout:
    twins: Twins
    scores: tuple[str, str]

    @property
    def used(self) -> tuple[str, ...]:
        return (*self.twins.names, *self.scores)

    @property
    def summary(self) -> str:
        return f"{shown(self.used)} (the higher score wins)"

    def read(self, table: Table) -> Pairs:
        ours, theirs = (table.numbers(table[name], "a score") for name in self.scores)
        outcome = (ours > theirs) + 0.5 * (ours == theirs)
        outcome[np.isnan(ours) | np.isnan(theirs)] = np.nan
        return answered_pairs(table, self.twins.names, outcome, self.twins.ordered)


@dataclass(frozen=True)
class CountsLayout:
    """The first item's wins, its losses (or else the `total`), and any columns of ties.

    One-hot columns are counts too.
    """

    twins: Twins
    wins: str
    losses: str
    ties: tuple[str, ...] = ()
    total: bool = False

    @property
    def used(self) -> tuple[str, ...]:
        return (*self.twins.names, self.wins, self.losses, *self.ties)

    @property
    def summary(self) -> str:
        kinds = f"wins, {'total' if self.total else 'losses'}{', ties' if self.ties else ''}"
        return f"{shown(self.used[:2])}, and the first's {kinds} in {shown(self.used[2:])}"

    def read(self, table: Table) -> Pairs:
        given = np.array([_counts(table, table[name]) for name in self.used[2:]])
        wins, losses, *each_tie = np.nan_to_num(given)
        ties = np.sum(each_tie, axis=0) if each_tie else np.zeros(len(table))
        if self.total:
            losses = np.where(np.isnan(given[0]), 0, losses - wins - ties)
            table.refuse(losses < 0, table[self.losses], "the total cannot be less than its parts.")
        counts = np.column_stack([wins, losses, ties])
        empty = ~counts.any(axis=1)
        zeros = empty & ~np.isnan(given).all(axis=0)
        if not self.ties and counts.max(initial=0) == 1 and zeros.any():
            table.note(
                "Rows in which neither side is marked count as unanswered. If they are ties, "
                "give --layout scores.",
                doubtful=True,
            )
        if counts.max(initial=0) > 1 and (gaps := np.isnan(given).any(axis=0) & ~empty).any():
            table.note(
                f"Blank counts were taken as 0. The first is at {table.where(gaps.argmax())}."
            )
        pairs = answered_pairs(table, self.twins.names, np.where(empty, np.nan, 1), False)
        at, kind = np.nonzero(counts[pairs.row])
        return Pairs(
            pairs.first.take(at),
            pairs.second.take(at),
            np.array([1.0, 0.0, 0.5])[kind],
            pairs.row[at],
            self.twins.ordered,
            counts[pairs.row[at], kind],
        )


def _counts(table: Table, column: Column) -> Floats:
    counts, is_text = table.parse(column)
    if is_text.any():
        marks = dict.fromkeys(TRUE | {"x"}, 1.0) | dict.fromkeys(FALSE, 0.0)
        counts[is_text] = column.cells.map(lambda text: marks.get(name_key(text), -1))[is_text]
    rule = "a count must be a number of at least 0. Fix the cell."
    table.refuse((counts < 0) | np.isinf(counts), column, rule)
    return counts


def find_scores(table: Table, options: ReadOptions, items: Sequence[Twins]) -> ScoresLayout | None:
    if not items:
        return None
    if options.layout == "scores" and options.columns is not None:
        chosen = table.select(options.columns, "--columns")
        if len(chosen) != 2:
            raise table.error("for scores, --columns takes two: the first item's and the second's.")
        twins = _given_order(table, options, one_of(table, items))
        return ScoresLayout(twins, (chosen[0].name, chosen[1].name))
    scores = _measure(table, items, SCORE | WINS if options.layout == "scores" else SCORE)
    if scores is None:
        return None
    twins = _items_for(table, items, scores)
    return ScoresLayout(twins, _beside(table, twins, scores))


def find_counts(table: Table, options: ReadOptions, items: Sequence[Twins]) -> CountsLayout | None:
    if not items:
        return None
    if options.layout == "counts" and options.columns is not None:
        names = [column.name for column in table.select(options.columns, "--columns")]
        if len(names) < 2:
            raise table.error("for counts, --columns takes the first item's wins, losses and ties.")
        twins = _given_order(table, options, one_of(table, items))
        return CountsLayout(twins, names[0], names[1], tuple(names[2:]))
    words = WINS | TIES | _TOTAL | _WIN_LOSS[0].first | _WIN_LOSS[0].second
    numeric = [c for c in table.sample.columns if words & set(c.words) and is_tally(c)]
    ties = [c for c in numeric if _is_tie_count(c, items)]
    if wins := _measure(table, items, WINS):
        twins = _items_for(table, items, wins)
        return CountsLayout(twins, *_beside(table, twins, wins), _ties_like(ties, wins))
    results = [t for t in find_twins(numeric, _WIN_LOSS) if set(t.stem) <= _PLAIN | {"n", "count"}]
    results = [t for t in results if all(t.names != twins.names for twins in items)]
    if results:
        twins = _given_order(table, options, one_of(table, items))
        return CountsLayout(twins, *results[0].names, _ties_like(ties, results[0]))
    return _wins_out_of_total(table, options, items, numeric, ties)


def _is_tie_count(column: Column, items: Sequence[Twins]) -> bool:
    if column.words in (("t",), ("d",)) or any(column.name in twins.names for twins in items):
        return False
    return column.is_headed(TIES, WINS | _PLAIN | {"ij", "bad", "good"})


def _ties_like(ties: Sequence[Column], wins: Twins) -> tuple[str, ...]:
    return tuple(column.name for column in ties if column.name not in wins.names)


def _measure(table: Table, items: Sequence[Twins], words: frozenset[str]) -> Twins | None:
    """The twin columns of numbers whose headers hold one of `words`, and least else."""
    taken = {name for twins in items for name in twins.names}
    found = [
        twins
        for twins in find_twins([c for c in table.columns if c.name not in taken])
        if words & set(twins.stem) and any(is_tally(table.sample[name]) for name in twins.names)
    ]

    def doubt(twins: Twins) -> tuple[int, bool]:
        vague = not {"p", "prob", "probability", "rating", "n"}.isdisjoint(twins.stem)
        return len(set(twins.stem) - words - _PLAIN), vague

    found.sort(key=doubt)
    if not found or (words == WINS and doubt(found[0])[0]):
        return None
    if len(found) > 1 and doubt(found[0]) == doubt(found[1]):
        raise table.error(
            f"the result could be in {listed(found[0].names)}, or in {listed(found[1].names)}. "
            "Choose with --columns, and --layout scores or --layout counts."
        )
    return found[0]


def _items_for(table: Table, items: Sequence[Twins], measure: Twins) -> Twins:
    return one_of(table, [twins for twins in items if twins.sides == measure.sides] or items)


def _beside(table: Table, twins: Twins, measure: Twins) -> tuple[str, str]:
    """Give the measure's columns in the order of the items that they belong to."""
    if twins.sides is None:
        position = table.names.index
        same = (position(twins.first) < position(twins.second)) == (
            position(measure.first) < position(measure.second)
        )
        return measure.names if same else measure.names[::-1]
    return measure.names


def _given_order(table: Table, options: ReadOptions, twins: Twins) -> Twins:
    """Columns that speak of "the first item" mean the one that --first names."""
    if is_put_first(table, options, twins.second):
        return Twins(twins.second, twins.first)
    return twins


def _wins_out_of_total(
    table: Table,
    options: ReadOptions,
    items: Sequence[Twins],
    numeric: Sequence[Column],
    ties: Sequence[Column],
) -> CountsLayout | None:
    totals = [c for c in numeric if c.is_headed(_TOTAL, _PLAIN)]
    wins = [c for c in numeric if {"wins", "won", "win", "successes"} & set(c.words)]
    if len(totals) != 1 or len(wins) != 1 or not (table.parse(table[wins[0].name])[0] > 1).any():
        return None
    twins = _given_order(table, options, one_of(table, items))
    if side_of(wins[0].header, twins) == 1:
        twins = Twins(twins.second, twins.first, sides=Sides.of("", "", ordered=False))
    return CountsLayout(twins, wins[0].name, totals[0].name, tuple(c.name for c in ties), True)
