"""A ranking of items with its uncertainty."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from statistics import NormalDist
from typing import Any, Self, TypeVar

import numpy as np

from preflearn.data.items import ItemTable
from preflearn.errors import PreferenceDataError
from preflearn.results.result_table import ResultTable, intervals
from preflearn.support.arrays import Floats, Ints, Names, blocks
from preflearn.support.options import check_between
from preflearn.support.short_names import short_names
from preflearn.support.text import chance, listed, quoted
from preflearn.support.text_table import TextTable, number

#: Draws are ranked about this many values at a time, so that they stay in the cache.
_BLOCK = 2**16
_MEANINGS = {
    "logit": "Scores are log odds: a lead of 1 wins 73%",
    "probit": "Scores are on the probit scale: a lead of 1 wins 76%",
    "elo": "Scores are Elo points: a lead of 100 wins 64%",
    "jnd": "Scores are just noticeable differences: a lead of 1 wins 75%",
    "share": "Scores are shares that sum to 100: twice the share wins 67%",
    "win-rate": "Scores are win rates: an item of 60 beats the reference 60%",
}
#: What to write on an axis of scores.
SCALE_NAMES = {
    "logit": "Score (log odds)",
    "probit": "Score (probit scale)",
    "elo": "Score (Elo points)",
    "jnd": "Score (just noticeable differences)",
    "share": "Share (%)",
    "win-rate": "Win rate against the reference (%)",
    "margin": "Score (margin)",
    "mark": "Mark",
}
MOST_ISLANDS_SHOWN = 4
#: The chance of being best from which an item is called the best. One of two equal items would
#: reach 95% in one data set of ten.
_CLEAR = 0.99
#: A rival's chance of being best that is worth a mention.
_NOTABLE = 0.1
R = TypeVar("R", bound="Ranking")
ELO_CENTRE = 1000.0
#: Where the average item, or the reference, stands on a scale, if not at 0.
CENTRES = {"elo": ELO_CENTRE, "win-rate": 50.0}
# Under either likelihood, a lead of 100 points wins with Elo's odds of 10 ** (100 / 400).
ELO_POINTS = {
    "logit": 400 / math.log(10),
    "probit": 100 / (math.sqrt(2) * NormalDist().inv_cdf(1 / (1 + 10**-0.25))),
}


@dataclass(frozen=True)
class RankedItem:
    """One item's entries in a `Ranking`."""

    item: Any
    name: Any
    rank: int
    score: float
    std: float
    low: float
    high: float
    rank_low: float
    rank_high: float
    p_best: float
    n_comparisons: float
    island: int


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(ResultTable):
    """Items from best to worst. Every array has an entry for each item, in that order.

    A model without uncertainty gives NaN from `std` to `p_best`. `ranking["tea"]` gives one item's
    entries, as attributes of the same names. Ranks and `p_best` are within the item's island.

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
    island
        Items that no chain of comparisons links are on different islands, numbered from 0.
    reliability
        The scale separation reliability: the share of the scores' variance that is not error.
    tie_parameter
        Davidson's nu, if ties were modelled, and otherwise 0.
    finding
        Who leads and how surely, in sentences.
    inactive
        Over time, the items that were not compared near the ranking's date, if there are any. They
        are ranked among themselves, have no chance of being best, and can be looked up by name.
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
    island: Ints
    reliability: float
    tie_parameter: float = 0.0
    inactive: "Ranking | None" = None

    @property
    def meaning(self) -> str:
        return meaning_of(self.scale, self.tie_parameter)

    @property
    def finding(self) -> list[str]:
        """Who leads and how surely, island by island."""
        if not self.island.any():
            return _leader(self, np.arange(len(self))) if len(self) else []
        return island_sentences(self) + [
            _leader(self, rows, f" in its island of {len(rows):,}")[0]
            for rows in island_rows(self)[:MOST_ISLANDS_SHOWN]
        ]

    def to_elo(self) -> Self:
        """Return the ranking in Elo points, with the average item (or the reference) at 1000."""
        if self.scale == "elo":
            return self
        if self.scale not in ELO_POINTS:
            raise PreferenceDataError(
                "These scores imply no chance of winning, so they have no Elo scale."
            )
        return rescaled(self, "elo", ELO_POINTS[self.scale], ELO_CENTRE)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, item: str | int) -> RankedItem:
        if self.inactive and item not in self and item in self.inactive:
            return self.inactive[item]
        row = ItemTable(self.items, self.names).index_of(item)
        return RankedItem(
            *(column[row : row + 1].tolist()[0] for column in self._entries().values())
        )

    def __contains__(self, item: object) -> bool:
        return any(str(item) in map(str, names.tolist()) for names in (self.items, self.names))

    def __iter__(self) -> Iterator[RankedItem]:
        return map(RankedItem, *(column.tolist() for column in self._entries().values()))

    def _footnotes(self) -> tuple[str, ...]:
        return (self.meaning, *self.notes)

    def _entries(self) -> dict[str, Names]:
        rest = {field.name: getattr(self, field.name) for field in fields(RankedItem)[2:]}
        return {"item": self.items, "name": self.names, **rest}

    def _columns(self) -> dict[str, Names]:
        several = self.island.any()
        return {
            key: column for key, column in self._entries().items() if key != "island" or several
        }

    def _text(self, most: int | None) -> TextTable:
        top = np.argsort(self.island[:most], kind="stable")
        digits = {"elo": 0, "win-rate": 1}.get(self.scale, 3)
        columns = {"island": list(map(str, self.island[top]))} if self.island.any() else {}
        columns["rank in island" if columns else "rank"] = [str(rank) for rank in self.rank[top]]
        columns["item"] = [str(item) for item in self.items[top]]
        if (names := [str(name) for name in self.names[top]]) != columns["item"]:
            columns["name"] = names
        columns["score"] = [number(score, digits) for score in self.score[top]]
        if not np.isnan(self.std).all():
            columns["std"] = [number(std, digits) for std in self.std[top]]
            columns[f"{100 * self.level:g}% interval"] = intervals(
                self.low[top], self.high[top], digits
            )
        if not np.isnan(self.p_best).all():
            columns["rank range"] = [
                f"{low:.0f}" if low == high else f"{low:.0f}-{high:.0f}"
                for low, high in zip(self.rank_low[top], self.rank_high[top], strict=True)
            ]
            columns["P(best)"] = [number(chance, 2) for chance in self.p_best[top]]
        columns["comparisons"] = [f"{count:,.10g}" for count in self.n_comparisons[top].round(1)]
        return TextTable(columns, left=("item", "name"))


def island_rows(ranking: Ranking) -> list[Ints]:
    """Return each island's rows of a ranking, best first. The largest island comes first."""
    order = np.argsort(ranking.island, kind="stable")
    return np.split(order, np.cumsum(np.bincount(ranking.island))[:-1])


def island_sentences(ranking: Ranking) -> list[str]:
    """Say that the items do not all stand on one scale, if they do not."""
    if not ranking.island.any():
        return []
    return [
        f"The items form {ranking.island.max() + 1:,} islands that were never compared with each "
        "other, so no item is best overall. Ranks and chances hold within an island."
    ]


def _leader(ranking: Ranking, rows: Ints, where: str = "") -> list[str]:
    p_best, is_first = ranking.p_best[rows], ranking.rank[rows] == ranking.rank[rows[0]]
    rivals = np.flatnonzero((p_best >= _NOTABLE) & ~is_first)
    first, *others = map(quoted, short_names(ranking.names[rows[[0, *rivals]]]))
    if is_first.sum() > 1:
        lead = f"{listed(ranking.names[rows[is_first]])} share the first place{where}."
    elif np.isnan(sure := p_best[0]):
        lead = f"{first} ranks first{where}. This model cannot say how surely."
    elif sure >= _CLEAR:
        lead = f"{first} is clearly the best{where}: the chance of that is {chance(sure)}."
    else:
        lead = f"{first} ranks first{where}, but not for certain: its chance of being best is "
        lead += f"{chance(sure)}."
    chances = (f"{name} ({chance(p)})" for name, p in zip(others, p_best[rivals], strict=True))
    return [lead, f"Also in the running: {', '.join(chances)}."] if others else [lead]


def rescaled(ranking: R, scale: str, factor: float, offset: float = 0.0) -> R:
    ends = {name: offset + factor * getattr(ranking, name) for name in ("score", "low", "high")}
    inactive = ranking.inactive and rescaled(ranking.inactive, scale, factor, offset)
    return replace(ranking, **ends, std=factor * ranking.std, scale=scale, inactive=inactive)


def log_odds_in(scale: str) -> float:
    """Return the log odds in one unit of the logit or the probit scale."""
    return ELO_POINTS[scale] / ELO_POINTS["logit"]


def meaning_of(scale: str, tie_parameter: float) -> str:
    """Say what a lead on this scale means."""
    if scale not in _MEANINGS:
        return "Scores give the order only: a lead is not a probability."
    return (
        f"{_MEANINGS[scale]} of {'the votes that are not ties' if tie_parameter else 'the time'}."
    )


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
    island: Ints | None = None,
    reliability: float = math.nan,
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
    island = np.zeros(len(score), dtype=np.intp) if island is None else island
    rank = np.empty(len(score), dtype=np.intp)
    simulated = [unknown] * 3 if draws is None else [rank.copy(), rank.copy(), unknown.copy()]
    by_island = order[np.argsort(island[order], kind="stable")]
    for members in np.split(by_island, np.flatnonzero(np.diff(island[by_island])) + 1):
        rank[members] = np.searchsorted(rounded[members], rounded[members]) + 1
        if draws is not None:
            among = members if island.any() else slice(None)
            found = _simulate_ranks(draws[:, among], rank[among], level)
            for column, values in zip(simulated, found, strict=True):
                column[among] = values
    columns = (table.items, table.shown_names, rank, score, std, *interval, *simulated)
    in_order: list[Any] = [column[order] for column in (*columns, n_comparisons)]
    in_order += [notes, level, scale, island[order], reliability]
    return Ranking(*in_order)


def separation_reliability(score: Floats, variance: Floats, *, shrunken: bool) -> float:
    """Return the true share of unshrunken scores' variance. Their errors have `variance`."""
    if len(score) < 2 or not variance.any():
        return 0.0
    spread, error = float(np.var(score, ddof=1)), float(variance.mean())
    return spread / (spread + error) if shrunken else max(1 - error / (spread or error), 0.0)


def _simulate_ranks(draws: Floats, rank: Ints, level: float) -> tuple[Ints, Ints, Floats]:
    n_draws, n_items = draws.shape
    places = np.arange(n_items, 0, -1, dtype=np.int32)
    ranks = np.empty((n_items, n_draws), dtype=np.int32)
    for at in blocks(n_draws, max(_BLOCK // n_items, 16)):
        by_draw = np.empty(draws[at].shape, dtype=np.int32)
        np.put_along_axis(by_draw, _argsort(draws[at]), places, axis=1)
        ranks[:, at] = by_draw.T
    ranks.sort()
    tail = int(n_draws * (1 - level) / 2)
    best, worst = np.minimum(ranks[:, tail], rank), np.maximum(ranks[:, -1 - tail], rank)
    return best, worst, np.bincount(draws.argmax(axis=1), minlength=n_items) / n_draws


def _argsort(draws: Floats) -> Ints:
    """Sort the draws with each one's position in place of its last bits: twice NumPy's speed."""
    mask = 2 ** draws.shape[1].bit_length() - 1
    marked = draws.astype(np.float64, order="C").view(np.int64)
    marked &= ~mask
    marked |= np.arange(draws.shape[1])
    marked.view(np.float64).sort()
    marked &= mask
    return marked
