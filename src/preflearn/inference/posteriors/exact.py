"""The posterior under the exact prior: the kernel, less what observations took from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.inference.covariance.contract import Covariance
from preflearn.inference.covariance.inputs import Inputs, positions
from preflearn.inference.numerics import linalg
from preflearn.inference.posteriors.base import GaussianPosterior
from preflearn.inference.priors.dense import DensePrior, DenseSystem
from preflearn.support.arrays import Floats, Ints
from preflearn.support.memory import check_memory


@dataclass(frozen=True, eq=False)
class ExactPosterior(GaussianPosterior):
    """The covariance is `scale * kernel + own - lost' lost + regained' regained`.

    `own` is shared by the points that are one and the same. `lost` and `regained` have a column for
    each latent value.
    """

    kernel: Covariance
    inputs: Inputs
    mean: Floats
    own: Floats
    lost: Floats
    regained: Floats
    scale: float = 1.0

    @classmethod
    def before_data(cls, kernel: Covariance, inputs: Inputs) -> Self:
        own = inputs.for_each_output(kernel.own_variance(inputs.features))
        nothing = np.empty((0, len(own)))
        return cls(kernel, inputs, inputs.prior_mean, own, nothing, nothing)

    def prior(self) -> DensePrior:
        return self._whole

    def conditioned(self, anchor: Self, system: DenseSystem, weights: Floats) -> Self:
        cross = self.prior().covariance if anchor is self else anchor.covariance_with(self)
        lost, regained = system.project(cross)
        return replace(
            self,
            mean=self.mean + weights @ cross,
            lost=np.vstack([self.lost, lost]) if len(self.lost) else lost,
            regained=np.vstack([self.regained, regained]) if len(self.regained) else regained,
        )

    def rescaled(self, factor: float, n_latents: int) -> Self:
        identity, root = self.inputs.identity, np.sqrt(factor)
        own = np.where((identity >= 0) & (identity < n_latents), factor, 1) * self.own
        lost, regained = root * self.lost, root * self.regained
        return replace(self, own=own, lost=lost, regained=regained, scale=factor * self.scale)

    def widened(self, loadings: Floats, own: Floats) -> Self:
        return replace(self, own=self.own + own, regained=np.vstack([self.regained, loadings.T]))

    def marginal_variance(self) -> Floats:
        shared = self.inputs.for_each_output(self.kernel.shared_variance(self.inputs.features))
        change = linalg.row_squares(self.regained.T) - linalg.row_squares(self.lost.T)
        return np.maximum(self.scale * shared + self.own + change, 0)

    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        return linalg.gap_variances(self._whole.covariance, first, second)

    def covariance_times(self, vectors: Floats) -> Floats:
        return self._whole.covariance @ vectors

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        return self.mean + self._whole.deviations(n_draws, rng)

    def covariance_with_average(self, fitted: Self) -> Floats:
        lost, regained = fitted.lost.mean(axis=1), fitted.regained.mean(axis=1)
        change = regained @ self.regained - lost @ self.lost
        return np.asarray(self._shared_with(fitted).mean(axis=1) + change)

    @cached_property
    def _whole(self) -> DensePrior:
        size = len(self.mean)
        what = f"The joint distribution of {size:,} points"
        check_memory(32 * size**2, what, "Ask for fewer at once, or fit with n_inducing.")
        covariance = self._shared_with(self)
        identity = self.inputs.identity
        distinct = np.where(identity < 0, -1 - np.arange(size), identity)
        if len(np.unique(distinct)) == size:
            linalg.add_to_diagonal(covariance, self.own)
        else:
            covariance += (distinct[:, None] == distinct) * self.own
        return DensePrior(self.mean, self._observed(covariance, self))

    def covariance_with(self, other: Self) -> Floats:
        """Give the covariances with other points. These must be fitted points, in order."""
        covariance = self._shared_with(other)
        same = positions(other.inputs.identity, self.inputs.identity)
        columns = np.flatnonzero(same >= 0)
        covariance[same[columns], columns] += other.own[columns]
        return self._observed(covariance, other)

    def _shared_with(self, other: Self) -> Floats:
        if not (len(self.mean) and len(other.mean)):
            return np.zeros((len(self.mean), len(other.mean)))
        shared = self.kernel.gram(self.inputs.features, other.inputs.features).matrix
        return self.inputs.for_each_output(shared if self.scale == 1 else self.scale * shared)

    def _observed(self, covariance: Floats, other: Self) -> Floats:
        if len(self.lost):
            covariance -= self.lost.T @ other.lost
        if len(self.regained):
            covariance += self.regained.T @ other.regained
        return covariance
