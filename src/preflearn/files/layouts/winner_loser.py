"""A column of winners and a column of losers."""

from dataclasses import dataclass, replace

import numpy as np

from preflearn.files.layouts.coding import is_tie, spelled
from preflearn.files.layouts.found import Pairs, answered_pairs, shown
from preflearn.files.layouts.outcome_column import RESULT
from preflearn.files.layouts.sides import TIES, Sides, Twins, find_twins, one_of
from preflearn.files.table import Column, Table
from preflearn.files.words import FALSE, MISSING, SCORE, TRUE, name_key, word_set

_WINNING = "chosen preferred selected picked accepted"
_SIDES = (
    Sides.of(
        f"winner winners winning victor better pref dominant {_WINNING}",
        "loser losers losing looser worse rejected defeated beaten unchosen unselected unpreferred "
        "dispreferred nonpreferred nonchosen notchosen notpreferred notselected other subordinate",
    ),
    Sides.of("more", "less"),
)
#: These also head the counts in a table of standings.
_TERSE = (Sides.of("win won w", "lose loss lost l"),)


@dataclass(frozen=True)
class WinnerLoserLayout:
    """`tie` is a column that marks the rows in which neither won."""

    twins: Twins
    tie: str | None = None

    @property
    def used(self) -> tuple[str, ...]:
        return self.twins.names if self.tie is None else (*self.twins.names, self.tie)

    @property
    def summary(self) -> str:
        ties = "" if self.tie is None else f", with ties marked in {shown([self.tie])}"
        return f"{shown([self.twins.first])} beat {shown([self.twins.second])}{ties}"

    def read(self, table: Table) -> Pairs:
        winner, loser = (table[name].cells for name in self.twins.names)
        outcome = np.where(winner.blank & loser.blank, np.nan, 1.0)
        if self.tie is not None:
            column = table[self.tie]
            tied = column.cells.where(lambda text: is_tie(spelled(text)))
            if not TIES.isdisjoint(column.words):
                tied |= column.cells.where(lambda text: name_key(text) in TRUE | {"1"})
                decided = column.cells.where(lambda text: name_key(text) in FALSE | MISSING | {"0"})
                table.refuse(
                    ~tied & ~decided, column, "a tie is marked true or false. Fix the cell."
                )
            outcome[tied & ~np.isnan(outcome)] = 0.5
        return answered_pairs(table, self.twins.names, outcome, ordered=False)


def winner_twins(table: Table) -> list[Twins]:
    """The columns whose headers call them winners and losers."""
    columns = [_with_negation_joined(column) for column in table.columns]
    found = [t for t in find_twins(columns, _SIDES) if SCORE.isdisjoint(t.stem)]
    for twins in find_twins(columns, _TERSE):
        is_text = table.sample[twins.first].numeric_share < 0.5
        if is_text or len(columns) == 2 or (twins.stem and twins.doubt <= 1):
            found.append(twins)
    return found


def find_winner_loser(table: Table, candidates: list[Twins]) -> WinnerLoserLayout | None:
    if not candidates:
        return None
    twins = one_of(table, candidates)
    others = [column for column in table.columns if column.name not in twins.names]
    flags = (
        c for c in others if set(c.words) - {"is", "was", "a"} <= TIES - {"t", "d"} and c.words
    )
    results = (
        column
        for column in others
        if set(column.words) <= RESULT and any(is_tie(spelled(text)) for text in column.cells.texts)
    )
    tie = next(flags, None) or next(results, None)
    return WinnerLoserLayout(twins, tie.name if tie else None)


def _with_negation_joined(column: Column) -> Column:
    """Make `not chosen` one word for the loser."""
    words = list(column.words)
    for at in range(len(words) - 1):
        if words[at] in ("not", "non", "un") and words[at + 1] in word_set(_WINNING):
            return replace(column, header=" ".join([*words[:at], "loser", *words[at + 2 :]]))
    return column
