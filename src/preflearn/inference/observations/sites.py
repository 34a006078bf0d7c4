"""Observations held in memory: what each one sees, what came of it, and by which likelihood."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from operator import add
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from preflearn.data.merging import merged
from preflearn.data.rows import Rows
from preflearn.inference.contracts import Bordered, Expansion
from preflearn.inference.likelihoods.base import Derivatives, EffectTerms, Likelihood, Tilted
from preflearn.inference.observations.columns import appended, dense
from preflearn.inference.observations.contract import RowTerms
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.support.arrays import Floats, Ints, blocks

#: Sites are evaluated this many at a time, so that the temporary arrays stay in the cache.
_BLOCK, _MOST_BLOCKS_AS_ONE = 2**14, 2


def _none() -> Floats:
    return np.empty(0)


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
    covariates: Any = None
    coefficients: Floats = field(default_factory=_none)
    effect_precision: Floats = field(default_factory=_none)
    #: What is known to add to each z.
    offset: Floats | None = None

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
    def size(self) -> int:
        return self.design.size

    @property
    def effects(self) -> Floats:
        return np.concatenate([self.coefficients, self.likelihood.effects])

    @property
    def a(self) -> Any:
        return self.design.matrix

    @property
    def x(self) -> Any:
        return np.empty((len(self), 0)) if self.covariates is None else self.covariates

    @property
    def jointly(self) -> "JointSites":
        return JointSites(self)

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

    def with_columns(self, columns: Any, precision: Floats) -> Self:
        return replace(
            self,
            covariates=appended(self.x, columns),
            coefficients=np.pad(self.coefficients, (0, len(precision))),
            effect_precision=np.insert(self.effect_precision, len(self.coefficients), precision),
        )

    def with_precision(self, effect_precision: Floats) -> Self:
        return replace(self, effect_precision=effect_precision)

    def split(self, stratum: Ints) -> tuple[Self, Ints]:
        design, cells = self.design.split(stratum)
        return replace(self, design=design), cells

    def take(self, rows: Ints | slice) -> Self:
        return self._on(self.design.take(rows), rows)

    def in_blocks(self) -> Iterator[tuple[slice, Self]]:
        """Yield few enough at a time to stay in the cache, but enough to outweigh their sums."""
        width = max(_BLOCK, self.size * (1 + len(self.coefficients)))
        if len(self) <= _MOST_BLOCKS_AS_ONE * width:
            yield slice(None), self
        else:
            yield from ((at, self._on(part, at)) for at, part in self.design.in_blocks(width))

    def _on(self, design: Design, rows: Ints | slice) -> Self:
        names = ("outcome", "weight", "tied", "covariates", "offset")
        columns = {name: getattr(self, name) for name in names}
        taken = {name: column[rows] for name, column in columns.items() if column is not None}
        return replace(self, design=design, **taken)

    def shifted(self, seen: Floats) -> Floats:
        """Give z, from `(..., m)` values of A f."""
        seen = seen if self.offset is None else seen + self.offset
        return seen if self.covariates is None else seen + self.covariates.dot(self.coefficients)

    def log_prob(self, seen: Floats) -> Floats:
        return self.likelihood.log_prob(self.shifted(seen), self.outcome, self.weight)

    def tilted(self, mean: Floats, variance: Floats) -> Tilted:
        return self.likelihood.tilted(self.shifted(mean), variance, self.outcome, self.weight)

    def derivatives(self, latent: Floats) -> Derivatives:
        return self._derivatives_at(self.shifted(self.design.times(latent)))

    def by_row(self, seen: Floats, sign: Floats | float = 1.0) -> RowTerms:
        local = self._derivatives_at(sign * self.shifted(seen))
        curvature = SiteCurvature(self.design, local.precision)
        return RowTerms(local.log_prob, sign * local.slope, local.precision, curvature)

    def dispersion(self, seen: Floats) -> float:
        """A tie that counts as half a win, or one soft vote, varies less than a win or a loss."""
        if self.likelihood.has_ties or self.likelihood.reads_margins:
            return 1.0
        soft = self.weight * self.outcome * (1 - self.outcome) * (self.weight <= 1)
        if self.tied is not None:
            soft = np.maximum(soft, self.tied / 4)
        win = expit(self.shifted(seen) * math.sqrt(8 / math.pi / self.likelihood.probit_variance))
        return max(1 - float(soft.sum() / (self.weight @ (win * (1 - win)) + 1e-300)), 0.05)

    def _derivatives_at(self, z: Floats) -> Derivatives:
        if len(z) <= _MOST_BLOCKS_AS_ONE * _BLOCK:
            return self.likelihood.derivatives(z, self.outcome, self.weight)
        terms = [np.empty(len(z)) for _ in fields(Derivatives)]
        for at in blocks(len(z), _BLOCK):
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

    def gradient(self, by_z: Floats, by_own: Floats | None) -> Floats:
        """Sum slopes by z and by the own effect to those by the latent values and the effects."""
        by_effect = [] if by_own is None else [by_own.sum()]
        return np.concatenate([self.design.transposed_times(by_z), by_z @ self.x, by_effect])

    def joint(
        self, log_prob: float, slope: Floats, curvature: SiteCurvature, own: EffectTerms | None
    ) -> Expansion[Bordered]:
        """Extend the sites' derivatives by z to the latent values followed by the effects."""
        size = len(self.coefficients)
        border = np.empty((self.size, size + bool(own)), order="F")
        corner = np.zeros((border.shape[1],) * 2)
        border[:, :size], corner[:size, :size] = self._by_columns(curvature.precision)
        if own:
            border[:, -1] = self.design.transposed_times(own.cross)
            corner[-1, :size] = corner[:size, -1] = own.cross @ self.x
            corner[-1, -1] = own.precision.sum()
            log_prob += float(own.log_prob.sum())
        gradient = self.gradient(slope, own.slope if own else None)
        return Expansion(log_prob, gradient, Bordered(curvature, border, corner))

    def _by_columns(self, weight: Floats) -> tuple[Floats, Floats]:
        """Return A' W X and X' W X."""
        columns = self.x
        if sparse.issparse(columns):
            weighted = sparse.diags_array(weight) @ columns
            return dense(self.a.T @ weighted), dense(columns.T @ weighted)
        size = columns.shape[1]
        border, corner = np.empty((self.size, size)), np.zeros((size, size))
        for k, column in enumerate(columns.T):
            border[:, k] = self.design.transposed_times(weight * column)
        for at in blocks(len(self) if size else 0, _BLOCK // 2):
            corner += columns[at].T @ (columns[at] * weight[at, None])
        return border, corner


@dataclass(frozen=True, eq=False)
class JointSites:
    """The sites as observations of the latent values followed by the effects."""

    sites: Sites

    def expand(self, latent: Floats) -> Expansion[Bordered]:
        values, effects = np.split(latent, [self.sites.design.size])
        sites = self.sites.given(effects)
        precision = np.empty(len(sites))
        sums: tuple[Any, ...] = (0.0,) * 4
        for at, block in sites.in_blocks():
            local = block.derivatives(values)
            precision[at], own = local.precision, block.own_terms(values)
            curvature = SiteCurvature(block.design, local.precision)
            part = block.joint(float(local.log_prob.sum()), local.slope, curvature, own)
            terms = part.log_likelihood, part.gradient, part.curvature.border, part.curvature.corner
            sums = tuple(map(add, sums, terms))
        height, gradient, border, corner = sums
        curvature = SiteCurvature(sites.design, precision)
        return Expansion(height, gradient, Bordered(curvature, border, corner))
