"""The posterior of scores that have independent priors: exact for few items, sampled for many."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.inference.numerics import linalg
from preflearn.inference.posteriors.base import Posterior
from preflearn.inference.priors import scores
from preflearn.inference.priors.dense import DensePrior
from preflearn.inference.priors.low_rank import LowRankPrior
from preflearn.inference.priors.scores import ScoreSystem
from preflearn.support.arrays import Floats, Ints, blocks

#: The relative error that a sampled standard error may have, at three times its own spread.
STD_TOLERANCE = 0.05
_BATCH = 16
_MOST_KEPT = 64
#: Sampling stops, and reports its error, after this many draws times pairs.
_MOST_WORK = 400_000_000


@dataclass(frozen=True, eq=False)
class Sketch:
    """A covariance as `diag(own) + shared shared'`, and a bound on the error of its diagonal."""

    own: Floats
    shared: Floats
    std_error: float


@dataclass(frozen=True, eq=False)
class ScorePosterior(Posterior):
    """A Gaussian over centred scores, with the covariance of `system`."""

    mean: Floats
    system: ScoreSystem

    @property
    def exact(self) -> bool:
        return len(self.mean) <= scores.MOST_EXACT

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        if self.exact:
            return ()
        error = math.ceil(100 * max(self._sketch.std_error, STD_TOLERANCE) - 1e-9)
        return (f"With so many items, standard errors are approximate: within {error}%.",)

    def marginal_variance(self) -> Floats:
        if self.exact:
            return np.maximum(np.diagonal(self.system.covariance), 0)
        return self._sketch.own + linalg.row_squares(self._sketch.shared)

    def with_own_average(self) -> Floats:
        return np.zeros(len(self.mean))

    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        if self.exact:
            return linalg.gap_variances(self.system.covariance, first, second)
        own, shared = self._sketch.own, linalg.gap_squares(self._sketch.shared, first, second)
        return np.where(first == second, 0, own[first] + own[second] + shared)

    def variance_from(self, origin: int) -> Floats:
        """The origin's column of the covariance is solved for, since every gap depends on it."""
        if self.exact:
            return super().variance_from(origin)
        column = self.covariance_times(np.eye(len(self.mean), 1, -origin))[:, 0]
        variance: Floats = np.maximum(
            self.variance() + column[origin] - 2 * column, self._sketch.own
        )
        variance[origin] = 0
        return variance

    def covariance_times(self, vectors: Floats) -> Floats:
        if self.exact:
            return self.system.covariance @ vectors
        return self.system.covariance_times(vectors, 1e-12)

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        draws = self._sampler.deviations(n_draws, rng)
        draws += self.mean
        return draws

    @cached_property
    def _sketch(self) -> Sketch:
        return _sample_covariance(self.system)

    @cached_property
    def _sampler(self) -> DensePrior | LowRankPrior:
        if self.exact:
            return DensePrior(self.mean, self.system.covariance)
        return LowRankPrior(self.mean, self._sketch.shared, self._sketch.own)


def _sample_covariance(system: ScoreSystem) -> Sketch:
    """Estimate the variances from exact draws, without any matrix of items by items.

    Given the others, a score has the known variance 1 / diagonal. So only the variance of its
    conditional mean is sampled, which on a well-mixed graph is a small share of the whole. Draws
    are doubled until the items still in doubt are fewer than the draws, and those are solved for.
    """
    rng, size, own = np.random.default_rng(0), system.size, 1 / system.diagonal
    if not len(system.curvature.design):
        return Sketch(own * (1 - 1 / size), np.zeros((size, 0)), 0.0)
    kept: list[Floats] = []
    total, n_draws = np.zeros(size), 0
    affordable = _MOST_WORK // (len(system.curvature.design) + size)
    while True:
        for _ in range(max(n_draws // _BATCH, 1)):
            means = own[:, None] * system.curvature.neighbours(_exact_draws(system, rng))
            total += linalg.row_squares(means)
            n_draws += _BATCH
            if n_draws <= _MOST_KEPT:
                kept.append(means)
        sampled, spread = total / n_draws, np.sqrt(2 / n_draws)
        generous = sampled * (1 + 3 * spread)
        error = 1.5 * spread * generous / (own + generous)
        doubtful = np.flatnonzero(error > STD_TOLERANCE)
        if len(doubtful) <= n_draws or 2 * n_draws > affordable:
            break
    doubtful = doubtful[np.argsort(-error[doubtful])[:n_draws]]
    for at in blocks(len(doubtful), _BATCH):
        items = doubtful[at]
        units = np.zeros((size, len(items)))
        units[items, np.arange(len(items))] = 1
        exact = np.einsum("ij,ij->j", units, system.covariance_times(units, 1e-10))
        sampled[items], error[items] = np.maximum(exact - own[items], 0), 0
    shared = np.hstack(kept)
    shared *= np.sqrt(sampled / np.maximum(linalg.row_squares(shared), 1e-300))[:, None]
    return Sketch(own, shared, float(error.max()))


def _exact_draws(system: ScoreSystem, rng: np.random.Generator) -> Floats:
    """Solve against noise whose covariance is the precision. Random signs serve as that noise."""
    design, root = system.curvature.design, np.sqrt(system.curvature.precision)
    noise = np.sqrt(system.ridge) * rng.standard_normal((_BATCH, system.size))
    for row in noise:
        bits = np.unpackbits(np.frombuffer(rng.bytes(len(root) // 8 + 1), np.uint8))[: len(root)]
        row += design.transposed_times(root * (2 * bits.view(np.int8) - 1))
    return system.covariance_times(np.ascontiguousarray(noise.T), 1e-7)
