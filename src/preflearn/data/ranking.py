"""A ranking of items with its uncertainty."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from preflearn.data.items import ItemTable
from preflearn.data.result_table import ResultTable, intervals
from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats, Ints, Names
from preflearn.support.options import check_between
from preflearn.support.text_table import TextTable, number

_MEANINGS = {
    "logit": "Scores are log odds: a lead of 1 wins 73% of the time.",
    "probit": "Scores are on the probit scale: a lead of 1 wins 76% of the time.",
    "elo": "Scores are Elo points: a lead of 100 wins 64% of the time.",
    "margin": "Scores give the order only: a lead is not a probability.",
}
_ELO_CENTRE = 1000.0
# Under either likelihood, a lead of 100 points wins with Elo's odds of 10 ** (100 / 400).
ELO_POINTS = {
    "logit": 400 / math.log(10),
    "probit": 100 / (math.sqrt(2) * NormalDist().inv_cdf(1 / (1 + 10**-0.25))),
}


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(ResultTable):
    """Items from best to worst. Every array has an entry for each item, in that order.

    A model without uncertainty gives NaN from `std` to `p_best`.

    Attributes
    ----------
    items, names
        Each item's key, and the name to show for it.
    rank
        1 is best. Equal scores share a rank.
    score, std
        The score and its standard error, both relative to the average item or to the reference.
    low, high
        The interval of the score, at `level`.
    rank_low, rank_high
        The best and worst rank that are plausible at `level`.
    p_best
        The probability of being the best item.
    n_comparisons
        The total weight of the comparisons that the item took part in.
    notes
        What a reader of this ranking should know about the data and the fit.
    level
        The probability that an interval holds the truth.
    scale
        `"logit"`, `"probit"`, `"elo"` or `"margin"`. `meaning` explains it in a sentence.
    """

    items: Names
    names: Names
    rank: Ints
    score: Floats
    std: Floats
    low: Floats
    high: Floats
    rank_low: Floats | Ints
    rank_high: Floats | Ints
    p_best: Floats
    n_comparisons: Floats
    notes: tuple[str, ...]
    level: float
    scale: str

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.scale]

    def to_elo(self) -> Self:
        """Give the same ranking in Elo points, with the average item (or the reference) at 1000."""
        if self.scale == "elo":
            return self
        if self.scale not in ELO_POINTS:
            raise PreferenceDataError(
                "These scores imply no chance of winning, so they have no Elo scale."
            )
        points = ELO_POINTS[self.scale]
        score, low, high = (_ELO_CENTRE + points * x for x in (self.score, self.low, self.high))
        return replace(self, score=score, std=points * self.std, low=low, high=high, scale="elo")

    def __len__(self) -> int:
        return len(self.items)

    def _footnotes(self) -> tuple[str, ...]:
        return (self.meaning, *self.notes)

    def _columns(self) -> dict[str, Names]:
        fields = ("rank", "score", "std", "low", "high", "rank_low", "rank_high", "p_best")
        return {
            "item": self.items,
            "name": self.names,
            **{field: getattr(self, field) for field in (*fields, "n_comparisons")},
        }

    def _text(self, most: int | None) -> TextTable:
        top = slice(most)
        digits = 0 if self.scale == "elo" else 3
        columns = {"rank": [str(rank) for rank in self.rank[top]]}
        columns["item"] = [str(item) for item in self.items[top]]
        if (names := [str(name) for name in self.names[top]]) != columns["item"]:
            columns["name"] = names
        columns["score"] = [number(score, digits) for score in self.score[top]]
        if not np.isnan(self.std).all():
            columns["std"] = [number(std, digits) for std in self.std[top]]
            columns[f"{100 * self.level:g}% interval"] = intervals(
                self.low[top], self.high[top], digits
            )
            columns["rank range"] = [
                f"{low:.0f}" if low == high else f"{low:.0f}-{high:.0f}"
                for low, high in zip(self.rank_low[top], self.rank_high[top], strict=True)
            ]
            columns["P(best)"] = [number(chance, 2) for chance in self.p_best[top]]
        columns["comparisons"] = [f"{count:,.10g}" for count in self.n_comparisons[top].round(1)]
        return TextTable(columns, left=("item", "name"))


def build_ranking(
    table: ItemTable,
    score: Floats,
    *,
    scale: str,
    n_comparisons: Floats,
    notes: tuple[str, ...] = (),
    level: float = 0.95,
    std: Floats | None = None,
    draws: Floats | None = None,
    interval: tuple[Floats, Floats] | None = None,
) -> Ranking:
    """Sort the items of `table` into a `Ranking`.

    `score`, `std` and `interval` are already relative to the average item or to the reference.
    `draws`, `(n_draws, n)` joint draws of the scores on any zero,
    gives the rank ranges and the chance of being best.
    """
    level = check_between("level", level, 0, 1)
    unknown = np.full(len(score), np.nan)
    std = unknown if std is None else std
    margin = NormalDist().inv_cdf(0.5 + level / 2) * std
    interval = interval or (score - margin, score + margin)
    # Rounding lets scores that differ only by solver noise share a rank, in the table's order.
    rounded = -np.round(score, 8)
    order = np.argsort(rounded, kind="stable")
    rank = np.searchsorted(rounded[order], rounded) + 1
    simulated = (unknown,) * 3 if draws is None else _simulate_ranks(draws, rank, level)
    columns = (table.items, table.shown_names, rank, score, std, *interval, *simulated)
    in_order: list[Any] = [column[order] for column in (*columns, n_comparisons)]
    return Ranking(*in_order, notes=notes, level=level, scale=scale)  # type: ignore[misc]


def _simulate_ranks(draws: Floats, rank: Ints, level: float) -> tuple[Ints, Ints, Floats]:
    n_draws, n_items = draws.shape
    places = np.arange(1, n_items + 1, dtype=np.int32)
    ranks = np.empty((n_draws, n_items), dtype=np.int32)
    for row, draw in zip(ranks, draws, strict=True):
        row[np.argsort(draw)] = places[::-1]
    ranks.sort(axis=0)
    tail = int(n_draws * (1 - level) / 2)
    best, worst = np.minimum(ranks[tail], rank), np.maximum(ranks[-1 - tail], rank)
    return best, worst, np.bincount(draws.argmax(axis=1), minlength=n_items) / n_draws
