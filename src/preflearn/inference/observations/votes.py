"""How comparisons become sites, and what a model keeps of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.data.asked import Asked
from preflearn.data.merging import Key, merged
from preflearn.data.rows import Rows
from preflearn.errors import PreferenceDataError
from preflearn.inference.contracts import EFFECT_PRECISION
from preflearn.inference.dependence.clusters import Clustered, DependentVotes, Kind, levels_of
from preflearn.inference.likelihoods.base import Likelihood
from preflearn.inference.likelihoods.sigmoid import Logistic
from preflearn.inference.observations.design import Design
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.teams import design_of
from preflearn.support.arrays import Floats, Ints
from preflearn.support.text import quoted


@dataclass(frozen=True)
class VoteModel:
    """A likelihood, and the effects beside the scores: the `covariates`, and then the order.

    A covariate is fitted in its `units`, its root mean square, so that one prior suits all. Survey
    weights count in units of their mean. If `order_is_open`, the votes decide on `order_effect`.
    Where teams are `uneven`, an extra player of average score has an effect too.
    """

    link: Likelihood
    order_effect: bool = False
    covariates: tuple[str, ...] = ()
    units: tuple[float, ...] = ()
    order_is_open: bool = False
    survey_unit: float | None = None
    uneven: bool = False

    @property
    def effect_units(self) -> list[tuple[str, float]]:
        """The name and the unit of each column of X."""
        named = list(zip(self.covariates, self.units, strict=True))
        if self.uneven:
            named.append(("extra player", 1.0))
        return [*named, ("order", 1.0)] if self.order_effect else named

    def with_teams_of(self, rows: Rows) -> Self:
        is_uneven = rows.mates is not None and rows.extra_players.any()
        return replace(self, uneven=True) if is_uneven else self

    def with_units_of(self, rows: Rows) -> Self:
        model, total = self.with_teams_of(rows), rows.weight.sum()
        if rows.survey_weight is not None and total:
            model = replace(model, survey_unit=survey_unit(rows.survey_weight, rows.weight))
        if rows.covariates is None:
            return model
        names, values = rows.covariates.names, rows.covariates.values
        units = np.sqrt(np.einsum("i,ij,ij->j", rows.weight, values, values) / (total or 1))
        if total and not units.all():
            raise PreferenceDataError(
                f"The covariate {quoted(names[units.argmin()])} is 0 in every comparison, so it "
                "has no effect to fit. Leave it out."
            )
        return replace(model, covariates=names, units=tuple(np.where(units, units, 1).tolist()))

    def standing(self, rows: Rows) -> Rows:
        """Scale the survey weights to their unit, and multiply the rows' weights by them."""
        if rows.survey_weight is None:
            return rows
        if self.survey_unit is None:
            raise PreferenceDataError(
                "The model was fitted without survey weights, so these have no scale. Call fit on "
                "all the comparisons."
            )
        standing = rows.survey_weight / self.survey_unit
        tied = None if rows.tied is None else standing * rows.tied
        return replace(rows, weight=standing * rows.weight, tied=tied, survey_weight=standing)

    def clustered(self, rows: Rows, size: int, levels: dict[Kind, Ints] | None = None) -> Clustered:
        """Return a site for each row as it came."""
        sites = replace(_smooth(self.sites(rows, size)), tied=rows.tie_weight)
        subset = None if rows.subset is None else rows.subset.values
        levels = levels_of(rows.judge, rows.group, rows.ranking) if levels is None else levels
        return Clustered(sites, levels, subset, rows.time, rows.survey_weight)

    @property
    def key(self) -> tuple[Key, ...]:
        """The columns that keep two rows on one pair apart."""
        key: tuple[Key, ...] = ("covariates", "ordered") if self.order_effect else ("covariates",)
        return (*key, "margin") if self.link.reads_margins else key

    def columns(self, rows: Rows) -> Floats | None:
        """Give X. Rows without covariates have them at zero."""
        if self.with_teams_of(rows).uneven != self.uneven:
            raise PreferenceDataError(
                "The model has seen only sides of equal size, so it cannot tell what an extra "
                "player is worth. Fit it on some games of unequal sides."
            )
        if not self.effect_units:
            return None
        size = len(self.covariates)
        columns = np.zeros((len(rows), len(self.effect_units)), order="F")
        if self.covariates:
            self.check(rows, needed=False)
        if self.covariates and rows.covariates:
            np.divide(rows.covariates.values, self.units, out=columns[:, :size])
        if self.uneven:
            columns[:, size] = rows.extra_players
        if self.order_effect:
            columns[:, -1] = rows.ordered
        return columns

    def check(self, rows: Rows, *, needed: bool) -> None:
        given = rows.covariates.names if rows.covariates else ()
        if given != self.covariates and (given or needed):
            raise PreferenceDataError(
                f"The model has the covariates {list(self.covariates)}, but these comparisons "
                f"have {list(given)}. Give the same columns, in the same order."
            )

    def check_margins(self, rows: Rows) -> None:
        if self.link.reads_margins and rows.margin is None:
            raise PreferenceDataError(
                "The model learns from margins, but these comparisons have none. Give margin=, or "
                "read a file that has each side's score."
            )

    def sites(self, rows: Rows, size: int) -> Sites:
        """Give a site for each row, with the effects at zero."""
        n_columns, n_own = len(self.effect_units), len(self.link.effects)
        return Sites(
            Design(size, rows.first, rows.second)
            if rows.mates is None
            else design_of(size, rows.ends),
            rows.signed_margin if self.link.reads_margins else rows.outcome,
            rows.weight,
            self.link,
            rows.tie_weight if n_own else None,
            self.columns(rows),
            np.zeros(n_columns),
            np.full(n_columns + n_own, EFFECT_PRECISION),
        )


def _smooth(sites: Sites) -> Sites:
    """A likelihood without slopes becomes logistic, for the checks that need them."""
    return sites if sites.likelihood.smooth else replace(sites, likelihood=Logistic())


def survey_unit(survey_weight: Floats, weight: Floats) -> float:
    if not (unit := float(np.average(survey_weight, weights=weight))):
        raise PreferenceDataError("Every survey weight is 0, so there is nothing to learn from.")
    return unit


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
        model = model.with_units_of(rows)
        model.check_margins(rows)
        key = tuple(dict.fromkeys((*model.key, *also_by)))
        if model.order_is_open and "ordered" not in key:
            key = (*key, "ordered")
        counted = model.standing(rows)
        kept = merged(counted, size, *key)
        same = kept if "ordered" in key and counted is rows else None
        asked = Asked.nothing(size).extended(rows, size, same)
        counts = (same or rows).degrees(size)
        return cls(model, key, kept, counts, asked, DependentVotes.of(counted, "time" in key))

    def followed_by(self, rows: Rows, size: int) -> Self:
        """Add rows about the same items, or about those and more."""
        if len(rows):
            self.model.check(rows, needed=True)
            self.model.check_margins(rows)
        counted = self.model.standing(rows)
        dependent = DependentVotes.of(counted, "time" in self.key)
        if self.dependent is not None:
            dependent = self.dependent.followed_by(dependent) if dependent else self.dependent
        return replace(
            self,
            model=self.model.with_teams_of(rows),
            rows=merged(Rows.joined([self.rows, counted]), size, *self.key) if rows else self.rows,
            counts=np.pad(self.counts, (0, size - len(self.counts))) + rows.degrees(size),
            asked=self.asked.extended(rows, size),
            dependent=dependent,
        )

    def standing_in(self, sites: Sites) -> Self:
        """Take other results for the rows that were fitted."""
        rows = self.fitted_rows
        tied = rows.tie_weight / rows.weight * sites.weight if sites.tied is None else sites.tied
        return replace(
            self, rows=replace(rows, outcome=sites.outcome, weight=sites.weight, tied=tied)
        )

    @cached_property
    def fitted_rows(self) -> Rows:
        """The rows, with the two orders of a pair as one unless the order has an effect."""
        if self.model.order_effect or not self.rows.ordered.any():
            return self.rows
        return merged(self.rows, len(self.counts), *(key for key in self.key if key != "ordered"))

    def sites(self) -> Sites:
        return self._sites

    def smooth_sites(self) -> Sites:
        return _smooth(self._sites)

    @property
    def by_pair(self) -> Rows:
        """Enough rows to tell who beat whom: one for each run of votes on a pair."""
        rows = self.fitted_rows
        if (runs := self._sites.design.runs) is None:
            return rows.as_pairs()
        weight, wins = runs.sums(rows.weight), runs.sums(rows.weight * rows.outcome)
        first, second = runs.design.columns
        return Rows(first, second, wins / weight, weight, rows.ordered[runs.starts])

    @cached_property
    def _sites(self) -> Sites:
        return self.model.sites(self.fitted_rows, len(self.counts))

    def clustered(self) -> Clustered | None:
        """Return `None` if nothing says that votes may depend on each other."""
        if self.dependent is None or self.model.link.certain:
            return None
        rows, levels = self.dependent.rows()
        clustered = self.model.clustered(rows, len(self.counts), levels)
        clustered = replace(clustered, share=self.dependent.share)
        return clustered if "time" in self.key else clustered.with_periods()
