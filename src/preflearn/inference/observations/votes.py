"""How comparisons become sites, and what a model keeps of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from preflearn.data.asked import Asked
from preflearn.data.names import number_keys
from preflearn.data.rows import Key, Rows, merged
from preflearn.errors import PreferenceDataError
from preflearn.inference.likelihoods.base import Likelihood
from preflearn.inference.observations.design import Design
from preflearn.inference.observations.sites import Sites
from preflearn.support.arrays import Floats, Ints
from preflearn.support.memory import check_memory
from preflearn.support.stored import stored
from preflearn.support.text import quoted

#: The effects' prior has a standard deviation of 10: it only keeps them finite.
EFFECT_PRECISION = 0.01


@stored("vote-model")
@dataclass(frozen=True)
class VoteModel:
    """A likelihood, and the effects beside the scores: the `covariates`, and then the order.

    A covariate is fitted in its `units`, its root mean square, so that one prior suits all.
    """

    link: Likelihood
    order_effect: bool = False
    covariates: tuple[str, ...] = ()
    units: tuple[float, ...] = ()

    def with_covariates_of(self, rows: Rows) -> Self:
        if rows.covariates is None:
            return self
        names, total = rows.covariates.names, rows.weight.sum()
        values = rows.covariates.values
        units = np.sqrt(np.einsum("i,ij,ij->j", rows.weight, values, values) / (total or 1))
        if total and not units.all():
            raise PreferenceDataError(
                f"The covariate {quoted(names[units.argmin()])} is 0 in every comparison, so it "
                "has no effect to fit. Leave it out."
            )
        return replace(self, covariates=names, units=tuple(np.where(units, units, 1).tolist()))

    @property
    def key(self) -> tuple[Key, ...]:
        """The columns that keep two rows on one pair apart."""
        return ("covariates", "ordered") if self.order_effect else ("covariates",)

    def columns(self, rows: Rows) -> Floats | None:
        """Give X. Rows without covariates have them at zero."""
        if not (self.covariates or self.order_effect):
            return None
        size = len(self.covariates)
        columns = np.zeros((len(rows), size + self.order_effect), order="F")
        if self.covariates:
            self.check(rows, needed=False)
        if self.covariates and rows.covariates:
            np.divide(rows.covariates.values, self.units, out=columns[:, :size])
        columns[:, size:] = rows.ordered[:, None]
        return columns

    def check(self, rows: Rows, *, needed: bool) -> None:
        given = rows.covariates.names if rows.covariates else ()
        if given != self.covariates and (given or needed):
            raise PreferenceDataError(
                f"The model has the covariates {list(self.covariates)}, but these comparisons "
                f"have {list(given)}. Give the same columns, in the same order."
            )

    def sites(self, rows: Rows, size: int) -> Sites:
        """Give a site for each row, with the effects at zero."""
        n_columns, n_own = len(self.covariates) + self.order_effect, len(self.link.effects)
        return Sites(
            Design(size, rows.first, rows.second),
            rows.outcome,
            rows.weight,
            self.link,
            rows.tie_weight if n_own else None,
            self.columns(rows),
            np.zeros(n_columns),
            np.full(n_columns + n_own, EFFECT_PRECISION),
        )


@stored("dependent-votes")
@dataclass(frozen=True, eq=False)
class DependentVotes:
    """The votes that come in clusters, unmerged: those of a `group`, and else those of a ranking.

    `excess` is the weight by which the pairs of rankings overstate what they tell.
    """

    grouped: Rows | None
    ranked: Rows | None
    n_rankings: float
    excess: float

    @classmethod
    def of(cls, rows: Rows) -> Self | None:
        """Give `None` for independent votes."""
        if rows.group is None and rows.ranking is None:
            return None
        if rows.ranking is not None:
            what = f"Fitting the {len(rows):,} pairs of these rankings"
            check_memory(350 * len(rows), what, "ChoiceLogit (--model choice) needs no pairs.")
        rows = replace(rows, judge=None, time=None).take(rows.weight > 0)
        n_rankings, excess = 0.0, 0.0
        if rows.ranking is not None:
            _, n_pairs, copies = _rankings(rows)
            # Among k equal items, a ranking's pairs have the design effect (k + 1) / 3.
            length = (1 + np.sqrt(1 + 8 * n_pairs)) / 2
            n_rankings, excess = float(copies.sum()), float(copies @ (n_pairs * (length - 2) / 3))
        if rows.group is not None and len(rows):
            return cls(replace(rows, group=rows.group.used()), None, n_rankings, excess)
        return cls(None, rows, n_rankings, excess) if excess else None

    def followed_by(self, later: Self) -> Self:
        """Join later votes. A group of the same name is the same group."""
        pairs = (self.grouped, later.grouped), (self.ranked, later.ranked)
        grouped, ranked = (Rows.joined([a, b]) if a and b else a or b for a, b in pairs)
        totals = self.n_rankings + later.n_rankings, self.excess + later.excess
        return type(self)(grouped, ranked, *totals)

    @property
    def n_groups(self) -> int:
        return len(self.grouped.group.names) if self.grouped and self.grouped.group else 0

    def clusters(self) -> tuple[Rows, Ints, Floats]:
        """Give the rows, each one's cluster, and how many independent copies of each there are."""
        cluster: list[Ints] = []
        copies: list[Floats] = [np.ones(self.n_groups)]
        if self.grouped and self.grouped.group:
            cluster.append(self.grouped.group.values)
        if self.ranked:
            ranking, _, weight = _rankings(self.ranked)
            cluster.append(self.n_groups + ranking)
            copies.append(weight)
        rows = Rows.joined([rows for rows in (self.grouped, self.ranked) if rows])
        return rows, np.concatenate(cluster), np.concatenate(copies)


def _rankings(rows: Rows) -> tuple[Ints, Ints, Floats]:
    """Give each row's ranking, numbered from 0, and each ranking's number of pairs and weight."""
    assert rows.ranking is not None
    ranking = number_keys(rows.ranking)[1]
    n_pairs = np.bincount(ranking)
    return ranking, n_pairs, np.bincount(ranking, rows.weight) / n_pairs


@stored("votes")
@dataclass(frozen=True, eq=False)
class Votes:
    """All that a model keeps of its comparisons, so that later ones can be added.

    `rows` are merged by `key`, and `counts` has the total weight of each item's.
    """

    model: VoteModel
    key: tuple[Key, ...]
    rows: Rows
    counts: Floats
    asked: Asked
    dependent: DependentVotes | None = None

    @classmethod
    def of(cls, model: VoteModel, rows: Rows, size: int, *also_by: Key) -> Self:
        model = model.with_covariates_of(rows)
        key = tuple(dict.fromkeys(model.key + also_by))
        kept = merged(rows, size, *key)
        asked = Asked.nothing(size).extended(rows, size, kept if "ordered" in key else None)
        return cls(model, key, kept, kept.degrees(size), asked, DependentVotes.of(rows))

    def followed_by(self, rows: Rows, size: int) -> Self:
        """Add rows about the same items, or about those and more."""
        if len(rows):
            self.model.check(rows, needed=True)
        dependent = DependentVotes.of(rows)
        if self.dependent is not None:
            dependent = self.dependent.followed_by(dependent) if dependent else self.dependent
        return replace(
            self,
            rows=merged(Rows.joined([self.rows, rows]), size, *self.key) if rows else self.rows,
            counts=np.pad(self.counts, (0, size - len(self.counts))) + rows.degrees(size),
            asked=self.asked.extended(rows, size),
            dependent=dependent,
        )

    def standing_in(self, sites: Sites) -> Self:
        """Take other results for the same rows."""
        share = self.rows.tie_weight / self.rows.weight
        tied = share * sites.weight if sites.tied is None else sites.tied
        return replace(
            self, rows=replace(self.rows, outcome=sites.outcome, weight=sites.weight, tied=tied)
        )

    def sites(self) -> Sites:
        return self.model.sites(self.rows, len(self.counts))
