"""Observations held in memory: what each one sees, what came of it, and by which likelihood."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from preflearn.inference.contracts import Expansion
from preflearn.inference.likelihoods.base import Derivatives, Likelihood, Tilted
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored

#: Pairs are tallied in a table, in place of a sort, while it has at most this many cells a row.
_CELLS_PER_ROW = 4


@stored("sites")
@dataclass(frozen=True, eq=False)
class Sites:
    """A site for each row of `design`, worth `weight` observations that average `outcome`.

    Under a binary likelihood that is `weight * outcome` wins and `weight * (1 - outcome)` losses.
    """

    design: Design
    outcome: Floats
    weight: Floats
    likelihood: Likelihood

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
        """Merge comparisons into one site for each distinct pair, sorted, with `first < second`.

        Cost then follows the distinct pairs, and the result does not depend on the rows' order.
        """
        low, high = np.minimum(first, second), np.maximum(first, second)
        keys = low.astype(np.int64) * size + high
        share = np.where(first < second, outcome, 1 - outcome)
        if size**2 <= _CELLS_PER_ROW * len(keys):
            pairs, site = np.arange(size**2), keys
        else:
            pairs, site = np.unique(keys, return_inverse=True)
        total = np.bincount(site, weight, len(pairs)).astype(np.float64)
        wins = np.bincount(site, weight * share, len(pairs))
        kept = total > 0
        design = Design(size, *np.divmod(pairs[kept], size))
        return cls(design, wins[kept] / total[kept], total[kept], likelihood)

    @classmethod
    def of_points(cls, outcome: Floats, weight: Floats | None, likelihood: Likelihood) -> Self:
        """Give each latent value one site of its own, but none where the weight is 0."""
        weight = np.ones(len(outcome)) if weight is None else weight
        kept = np.flatnonzero(weight > 0)
        return cls(Design(len(outcome), kept), outcome[kept], weight[kept], likelihood)

    def __len__(self) -> int:
        return len(self.design)

    def with_pairs(
        self, size: int, first: Ints, second: Ints, outcome: Floats, weight: Floats
    ) -> Self:
        """Merge more comparisons into these, over `size` latent values, which may be more."""
        return self.of_pairs(
            size,
            np.concatenate([self.design.first, first]),
            np.concatenate([self.design.columns[1], second]),
            np.concatenate([self.outcome, outcome]),
            np.concatenate([self.weight, weight]),
            self.likelihood,
        )

    def take(self, rows: Ints) -> Self:
        design = Design(self.design.size, *(index[rows] for index in self.design.columns))
        return replace(self, design=design, outcome=self.outcome[rows], weight=self.weight[rows])

    def log_likelihood(self, latent: Floats) -> float:
        seen = self.design.times(latent)
        return float(self.likelihood.log_prob(seen, self.outcome, self.weight).sum())

    def derivatives(self, latent: Floats) -> Derivatives:
        return self.likelihood.derivatives(self.design.times(latent), self.outcome, self.weight)

    def tilted(self, mean: Floats, variance: Floats) -> Tilted:
        return self.likelihood.tilted(mean, variance, self.outcome, self.weight)

    def expand(self, latent: Floats) -> Expansion[SiteCurvature]:
        local = self.derivatives(latent)
        gradient = self.design.transposed_times(local.slope)
        curvature = SiteCurvature(self.design, local.precision)
        return Expansion(float(local.log_prob.sum()), gradient, curvature)
