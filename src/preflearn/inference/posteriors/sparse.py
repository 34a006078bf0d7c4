"""The sparse pseudo-input prior (FITC; Snelson and Ghahramani 2006), and posteriors under it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from preflearn.inference.covariance.contract import Covariance, Gram
from preflearn.inference.covariance.inputs import Inputs, positions
from preflearn.inference.numerics import linalg
from preflearn.inference.posteriors.base import GaussianPosterior
from preflearn.inference.priors.dense import DensePrior
from preflearn.inference.priors.low_rank import LowRankPrior, LowRankSystem
from preflearn.inference.priors.outputs import OutputsPrior
from preflearn.support.arrays import Floats, Ints, blocks
from preflearn.support.memory import check_memory

#: Added to the inducing points' variances, and the least own variance, as a share of the variance.
JITTER = 1e-8
_ROWS = 2048


@dataclass(frozen=True, eq=False)
class InducingBasis:
    """The function's values at the inducing inputs, whitened, as the basis of all other values."""

    kernel: Covariance
    inducing: Floats

    @cached_property
    def gram(self) -> Gram:
        return self.kernel.gram(self.inducing, self.inducing)

    @cached_property
    def factor(self) -> Floats:
        jitter = JITTER * (np.diagonal(self.gram.matrix).mean() or 1.0)
        return linalg.cholesky(linalg.add_to_diagonal(self.gram.matrix.copy(), jitter))

    def at(self, inputs: Inputs, cross: Floats | None = None) -> "SparsePosterior":
        """Give the prior at some points. `cross` is their kernel with the basis, if at hand."""
        loadings = np.empty((len(inputs), len(self.inducing)))
        own = np.empty(len(inputs))
        for rows in blocks(len(inputs), _ROWS):
            features = inputs.features[rows]
            part = (
                self.kernel.gram(features, self.inducing).matrix if cross is None else cross[rows]
            )
            loadings[rows] = part = linalg.solve_lower(self.factor, part.T).T
            shared = self.kernel.shared_variance(features)
            missed = np.maximum(shared - linalg.row_squares(part), JITTER * shared)
            own[rows] = np.maximum(missed + self.kernel.own_variance(features), JITTER**2)
        if inputs.n_outputs > 1:
            return OutputsPosterior(inputs, loadings, own)
        return SparsePosterior(inputs.identity, inputs.prior_mean, loadings, own)


@dataclass(eq=False)
class SparsePosterior(GaussianPosterior):
    """The covariance is `loadings loadings'`, plus that of the own effects.

    Own effects have the variances `own` and are independent, except that those with a `slot` (not
    -1) have the covariance `coupled[slot][:, slot]`. No point may be there twice.
    """

    identity: Ints
    mean: Floats
    loadings: Floats
    own: Floats
    coupled: Floats | None = None
    slot: Ints | None = None

    def prior(self) -> LowRankPrior:
        return LowRankPrior(self.mean, self.loadings, self.own)

    def conditioned(self, anchor: Self, system: LowRankSystem, weights: Floats) -> Self:
        slot = positions(self.identity, anchor.identity)
        seen = slot >= 0
        mean, own = self.mean + self.moved_by(anchor, weights), self.own.copy()
        own[seen] = system.effects.variances[slot[seen]]
        if anchor is self:
            loadings = system.loadings
        else:
            loadings = linalg.solve_lower(system.factor, self.loadings.T).T
            loadings[seen] = system.loadings[slot[seen]]
        return type(self)(self.identity, mean, loadings, own, system.effects.covariance, slot)

    def moved_by(self, anchor: Self, weights: Floats) -> Floats:
        slot = positions(self.identity, anchor.identity)
        moved = self.loadings @ (anchor.loadings.T @ weights)
        moved[slot >= 0] += (anchor.own * weights.T).T[slot[slot >= 0]]
        return moved

    def covariance_with(self, other: Self) -> Floats:
        covariance = self.loadings @ other.loadings.T
        same = positions(other.identity, self.identity)
        covariance[same[same >= 0], same >= 0] += other.own[same >= 0]
        return covariance

    def rescaled(self, factor: float, n_latents: int) -> Self:
        own = np.where((self.identity >= 0) & (self.identity < n_latents), factor, 1) * self.own
        return replace(self, loadings=np.sqrt(factor) * self.loadings, own=own, coupled=None)

    def widened(self, loadings: Floats, own: Floats) -> Self:
        return replace(self, own=self.own + own, loadings=np.hstack([self.loadings, loadings]))

    def marginal_variance(self) -> Floats:
        return linalg.row_squares(self.loadings) + self.own

    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        variance = self.own[first] + self.own[second]
        variance += linalg.gap_squares(self.loadings, first, second)
        if self.coupled is not None and self.slot is not None:
            both = (self.slot[first] >= 0) & (self.slot[second] >= 0)
            variance[both] -= 2 * self.coupled[self.slot[first[both]], self.slot[second[both]]]
        return np.where(first == second, 0, np.maximum(variance, 0))

    def covariance_times(self, vectors: Floats) -> Floats:
        product = self.own[:, None] * vectors
        members, block = self._block
        product[members] = block.covariance @ vectors[members]
        product += self.loadings @ (self.loadings.T @ vectors)
        return product

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        members, block = self._block
        own = self.own.copy()
        own[members] = 0
        draws = LowRankPrior(self.mean, self.loadings, own).deviations(n_draws, rng)
        if len(members):
            draws[:, members] += block.deviations(n_draws, rng)
        draws += self.mean
        return draws

    def covariance_with_average(self, fitted: Self) -> Floats:
        return self.loadings @ fitted._average_loadings

    @cached_property
    def _average_loadings(self) -> Floats:
        return np.asarray(self.loadings.mean(axis=0))

    @cached_property
    def _block(self) -> tuple[Ints, DensePrior]:
        """The points whose own effects are coupled, and the distribution of those effects."""
        if self.coupled is None or self.slot is None:
            return np.empty(0, dtype=np.intp), DensePrior(np.empty(0), np.empty((0, 0)))
        members = np.flatnonzero(self.slot >= 0)
        slots = self.slot[members]
        return members, DensePrior(np.zeros(len(slots)), self.coupled[np.ix_(slots, slots)])


class OutputsPosterior(SparsePosterior):
    """The prior of several outputs on one `basis`. It writes out its `loadings` only if need be."""

    def __init__(self, inputs: Inputs, basis: Floats, own: Floats) -> None:
        self.inputs, self.basis, self.own_by_point = inputs, basis, own
        self.identity, self.mean = inputs.identity, inputs.prior_mean
        self.own = inputs.for_each_output(own)

    @cached_property
    def loadings(self) -> Floats:  # type: ignore[override]
        size = self.basis.size * self.inputs.n_outputs**2
        what = f"The joint distribution of {len(self.mean):,} values"
        check_memory(24 * size, what, "Use fewer rows, or a smaller n_inducing.")
        return self.inputs.for_each_output(self.basis)

    @cached_property
    def general(self) -> SparsePosterior:
        return SparsePosterior(self.identity, self.mean, self.loadings, self.own)

    def prior(self) -> Any:
        return OutputsPrior(self.mean, self.basis, self.own_by_point)

    def conditioned(self, anchor: Self, system: Any, weights: Floats) -> Any:
        if (self.identity >= 0).any():
            whole = anchor.general.prior().condition(system.curvature)
            return self.general.conditioned(anchor.general, whole, weights)
        learned = self.basis @ (anchor.basis.T @ weights.reshape(len(anchor.basis), -1))
        loadings = linalg.solve_lower(system.factor, self.loadings.T).T
        return replace(self.general, mean=self.mean + learned.ravel(), loadings=loadings)

    def rescaled(self, factor: float, n_latents: int) -> Any:
        return self.general.rescaled(factor, n_latents)


def spanning(count: int, width: int) -> bool:
    """Say whether inducing inputs are so many and so wide that their exact places matter little."""
    return count > 256 and width > 128


def first_inducing_inputs(features: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Give up to `count` distinct inputs that cover the features: the centres of k-means."""
    most = max(5000, 4 * count)
    sample = features if len(features) <= most else rng.choice(features, most, replace=False)
    if not features.shape[1]:
        return features[:1]
    sample = np.unique(sample, axis=0)
    if len(sample) <= count:
        return sample
    if spanning(count, sample.shape[1]):
        centres = rng.choice(sample, count, replace=False)
    else:
        from sklearn.cluster import kmeans_plusplus

        centres = kmeans_plusplus(sample, count, random_state=int(rng.integers(2**31)))[0]
    for _ in range(3):
        nearest = np.argmax(sample @ centres.T - 0.5 * np.square(centres).sum(axis=1), axis=1)
        np.add.at(centres, nearest, sample)  # each centre counts as one member, so none is empty
        centres /= 1 + np.bincount(nearest, minlength=count)[:, None]
    return np.asarray(centres)
