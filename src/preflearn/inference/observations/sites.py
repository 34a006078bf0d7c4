"""Observations held in memory: what each one sees, what came of it, and by which likelihood."""

from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np

from preflearn.data.rows import Rows, merged
from preflearn.inference.contracts import Bordered, Expansion
from preflearn.inference.likelihoods.base import Derivatives, EffectTerms, Likelihood, Tilted
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored

#: Sites are evaluated this many at a time, so that the temporary arrays stay in the cache.
_BLOCK = 2**14


def _none() -> Floats:
    return np.empty(0)


@stored("sites")
@dataclass(frozen=True, eq=False)
class Sites:
    """A site for each row of `design`, worth `weight` observations that average `outcome`.

    Under a binary likelihood that is `weight * outcome` wins and `weight * (1 - outcome)` losses,
    of which ties made up `tied`. A site sees z = A f + X b, for the `(m, k)` `covariates` X and
    their `coefficients` b. Those, and then the likelihood's own, are the `effects`. They have
    independent priors about zero, of `effect_precision`, and all but `joint` holds them fixed.
    """

    design: Design
    outcome: Floats
    weight: Floats
    likelihood: Likelihood
    tied: Floats | None = None
    covariates: Floats | None = None
    coefficients: Floats = field(default_factory=_none)
    effect_precision: Floats = field(default_factory=_none)

    @classmethod
    def of_pairs(
        cls,
        size: int,
        first: Ints,
        second: Ints,
        outcome: Floats,
        weight: Floats,
        likelihood: Likelihood,
    ) -> Self:
        """Give one site for each distinct pair of latent values."""
        rows = merged(Rows(first, second, outcome, weight, np.zeros(len(first), dtype=bool)), size)
        return cls(Design(size, rows.first, rows.second), rows.outcome, rows.weight, likelihood)

    @classmethod
    def of_points(cls, outcome: Floats, weight: Floats | None, likelihood: Likelihood) -> Self:
        """Give each latent value one site of its own, but none where the weight is 0."""
        weight = np.ones(len(outcome)) if weight is None else weight
        kept = np.flatnonzero(weight > 0)
        return cls(Design(len(outcome), kept), outcome[kept], weight[kept], likelihood)

    def __len__(self) -> int:
        return len(self.design)

    @property
    def effects(self) -> Floats:
        return np.concatenate([self.coefficients, self.likelihood.effects])

    def given(self, effects: Floats | None) -> Self:
        """Give the same sites at other effects."""
        if effects is None or not len(effects):
            return self
        coefficients, own = np.split(effects, [len(self.coefficients)])
        return replace(
            self, coefficients=coefficients, likelihood=self.likelihood.with_effects(own)
        )

    def scaled(self, share: Floats | float) -> Self:
        """Let every observation count for a `share` of itself."""
        tied = None if self.tied is None else share * self.tied
        return replace(self, weight=share * self.weight, tied=tied)

    def take(self, rows: Ints | slice) -> Self:
        design = Design(self.design.size, *(index[rows] for index in self.design.columns))
        columns = {
            name: getattr(self, name) for name in ("outcome", "weight", "tied", "covariates")
        }
        taken = {name: column[rows] for name, column in columns.items() if column is not None}
        return replace(self, design=design, **taken)

    def shifted(self, seen: Floats) -> Floats:
        """Give z, from `(..., m)` values of A f."""
        return seen if self.covariates is None else seen + self.covariates @ self.coefficients

    def log_prob(self, seen: Floats) -> Floats:
        return self.likelihood.log_prob(self.shifted(seen), self.outcome, self.weight)

    def tilted(self, mean: Floats, variance: Floats) -> Tilted:
        return self.likelihood.tilted(self.shifted(mean), variance, self.outcome, self.weight)

    def derivatives(self, latent: Floats) -> Derivatives:
        z = self.shifted(self.design.times(latent))
        if len(z) <= _BLOCK:
            return self.likelihood.derivatives(z, self.outcome, self.weight)
        terms = [np.empty(len(z)) for _ in fields(Derivatives)]
        for at in linalg.blocks(len(z), _BLOCK):
            local = self.likelihood.derivatives(z[at], self.outcome[at], self.weight[at])
            for term, entry in zip(terms, fields(local), strict=True):
                term[at] = getattr(local, entry.name)
        return Derivatives(*terms)

    def expand(self, latent: Floats) -> Expansion[SiteCurvature]:
        local = self.derivatives(latent)
        gradient = self.design.transposed_times(local.slope)
        curvature = SiteCurvature(self.design, local.precision)
        return Expansion(float(local.log_prob.sum()), gradient, curvature)

    def own_terms(self, latent: Floats, variance: Floats | None = None) -> EffectTerms | None:
        """Give the derivatives by the likelihood's own effect, if it has one."""
        if not len(self.likelihood.effects):
            return None
        assert self.tied is not None
        z = self.shifted(self.design.times(latent))
        return self.likelihood.effect_terms(z, self.weight, self.tied, variance)

    def by_effect(self, by_z: Floats, by_own: Floats | None) -> Floats:
        """Give the `(m, e)` slopes by the effects, from those by z and by the own effect."""
        columns = np.empty((len(self), 0)) if self.covariates is None else self.covariates
        columns = columns * by_z[:, None]
        return columns if by_own is None else np.column_stack([columns, by_own])

    def gradient(self, by_z: Floats, by_own: Floats | None) -> Floats:
        """Sum slopes by z and by the own effect to those by the latent values and the effects."""
        by_covariate = np.empty(0) if self.covariates is None else by_z @ self.covariates
        by_effect = [] if by_own is None else [by_own.sum()]
        return np.concatenate([self.design.transposed_times(by_z), by_covariate, by_effect])

    def joint(
        self, log_prob: float, slope: Floats, curvature: SiteCurvature, own: EffectTerms | None
    ) -> Expansion[Bordered]:
        """Extend the sites' derivatives by z to the latent values followed by the effects."""
        columns = np.empty((len(self), 0)) if self.covariates is None else self.covariates
        size, weight = columns.shape[1], curvature.precision
        border = np.empty((self.design.size, size + bool(own)))
        for k, column in enumerate(columns.T):
            border[:, k] = self.design.transposed_times(weight * column)
        corner = np.zeros((border.shape[1],) * 2)
        for at in linalg.blocks(len(self) if size else 0, _BLOCK // 2):
            corner[:size, :size] += columns[at].T @ (columns[at] * weight[at, None])
        if own:
            border[:, -1] = self.design.transposed_times(own.cross)
            corner[-1, :size] = corner[:size, -1] = own.cross @ columns
            corner[-1, -1] = own.precision.sum()
            log_prob += float(own.log_prob.sum())
        gradient = self.gradient(slope, own.slope if own else None)
        return Expansion(log_prob, gradient, Bordered(curvature, border, corner))


@dataclass(frozen=True, eq=False)
class JointSites:
    """The sites as observations of the latent values followed by the effects."""

    sites: Sites

    def expand(self, latent: Floats) -> Expansion[Bordered]:
        values, effects = np.split(latent, [self.sites.design.size])
        sites = self.sites.given(effects)
        local = sites.derivatives(values)
        curvature = SiteCurvature(sites.design, local.precision)
        height = float(local.log_prob.sum())
        return replace(
            sites.joint(height, local.slope, curvature, sites.own_terms(values)), by_site=local
        )
