"""The prior of scores that drift: each item's is an independent Markov process in time.

With few items in play at once, a Kalman filter over all of them is exact. With many, each item is
filtered apart. That preconditions conjugate gradients, so the means are still exact, and belief
propagation between opponents gives the variances that the evidence needs.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.inference.contracts import Iterative, Move, solve_iteratively
from preflearn.inference.numerics import kalman, kalman_apart
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.timeline import Schedule, Timeline
from preflearn.inference.priors.own_effects import others
from preflearn.support.arrays import Floats

#: Every step of a fit is exact with so few items in play, or so few sites times their square.
FEW_IN_PLAY, _LITTLE_WORK = 40, 5e7
_ROUNDS = 3
_FINEST = 1e-8
#: The timescale of a part that never changes.
_FOREVER = 1e300


@dataclass(frozen=True)
class Drift:
    """The covariance of a score over a time t: the sum of `scale**2 * exp(-t / timescale)`."""

    slow_scale: float
    slow_timescale: float
    fast_scale: float
    fast_timescale: float

    @classmethod
    def walk(cls, change: float, elapsed: float, scale: float = 1.0) -> Self:
        """Give one part, which in the time `elapsed` keeps a `scale` and moves by `change`."""
        lost = change**2 / 2
        rate = max(math.log1p(lost / scale**2) / elapsed, 1 / _FOREVER)
        return cls(math.sqrt(scale**2 + lost), 1 / rate, 0.0, _FOREVER)

    @property
    def scale(self) -> float:
        """The standard deviation of a score."""
        return math.hypot(self.slow_scale, self.fast_scale)

    @property
    def variances(self) -> Floats:
        return np.square([self.slow_scale, self.fast_scale])

    def decay(self, elapsed: Floats) -> Floats:
        """Give the `(n, 2)` correlations of each part with itself."""
        return np.exp(-elapsed[:, None] / [self.slow_timescale, self.fast_timescale])

    def change(self, elapsed: float) -> float:
        """Give the standard deviation of a score's change."""
        lost = -np.expm1(-elapsed / np.array([self.slow_timescale, self.fast_timescale]))
        return float(np.sqrt(2 * lost @ self.variances))

    def covariance(self, elapsed: Floats) -> Floats:
        return self.decay(np.abs(elapsed)) @ self.variances


@dataclass(frozen=True, eq=False)
class DriftPrior:
    process: Drift
    timeline: Timeline

    @property
    def mean(self) -> Floats:
        return np.zeros(len(self.timeline))

    @cached_property
    def decay(self) -> Floats:
        return self.process.decay(self.timeline.elapsed)

    @property
    def is_small(self) -> bool:
        in_play = self.timeline.together.n_slots - 1
        return in_play <= FEW_IN_PLAY or len(self.timeline.ends) * in_play**2 <= _LITTLE_WORK

    def apart(self, precision: Floats) -> "ApartFilter":
        return ApartFilter(self.process, self.decay, precision)

    def condition(self, curvature: SiteCurvature) -> "ExactSystem | PropagatedSystem":
        return (ExactSystem if self.is_small else PropagatedSystem)(self, curvature)

    def times(self, weights: Floats) -> Move:
        move = Move(np.empty(len(weights)), np.ascontiguousarray(weights))
        kalman.covariance_times(self.decay, self.process.variances, move.weights, move.latent)
        return move

    def draw(self, rng: np.random.Generator) -> Floats:
        spread = np.sqrt(self.process.variances * (1 - self.decay**2))
        scores = np.empty(len(spread))
        kalman.accumulated(self.decay, spread * rng.standard_normal(spread.shape), scores)
        return scores


class Filter:
    """The prior joined with Gaussian sites of some `precision`, one for each row of a schedule.

    A site of zero precision changes nothing, and so serves to ask about any score or gap.
    """

    def __init__(self, prior: DriftPrior, schedule: Schedule, precision: Floats) -> None:
        self.schedule, self.precision = schedule, precision
        decay = np.take(np.vstack([prior.decay, np.ones(kalman.PARTS)]), schedule.reached, axis=0)
        decay = decay.reshape(schedule.entries.shape)
        ordered, size = precision[schedule.order], kalman.PARTS * schedule.n_slots
        gains, self._predicted = np.zeros((len(ordered), size)), np.zeros(len(ordered))
        given = schedule.entries, decay, prior.process.variances, ordered
        kalman.filter_variances(*given, np.zeros((size, size)), gains, self._predicted)
        self._size = size
        self._kept = 1 / (1 + ordered * self._predicted)
        self._share = ordered * self._kept
        self._steps = schedule.entries, decay, gains, self._share
        self.log_determinant = -float(np.log(self._kept).sum())

    def under(self, prior: DriftPrior) -> "Filter":
        return Filter(prior, self.schedule, self.precision)

    def predictions(self, shift: Floats) -> tuple[Floats, Floats]:
        """Give the mean and variance of each site's z, from the sites before it alone."""
        means = self._means(self._kept * shift[self.schedule.order])
        return self.schedule.restored(means), self.schedule.restored(self._predicted)

    def whitened(self, seen: Floats) -> Floats:
        """Give inv(L) times a vector, where L L' = A K A' + inv(W), in the order of the steps."""
        return np.sqrt(self._share) * self._innovations(seen)

    def slopes(self, seen: Floats) -> Floats:
        """Give inv(A K A' + inv(W)) times a vector."""
        steps = self._share * self._innovations(seen)
        kalman.smooth_slopes(*self._steps, steps, np.zeros(self._size))
        return self.schedule.restored(steps)

    def variances(self) -> Floats:
        """Give the variance of each site's z, from all the sites."""
        variances, size = self._predicted.copy(), self._size
        kalman.smooth_variances(*self._steps, variances, np.zeros((size, size)), np.zeros(size))
        return self.schedule.restored(np.maximum(variances, 0))

    def _innovations(self, seen: Floats) -> Floats:
        seen = seen[self.schedule.order]
        return seen - self._means(self._share * seen)

    def _means(self, pull: Floats) -> Floats:
        means = np.empty(len(pull))
        kalman.filter_means(*self._steps, pull, np.zeros(self._size), means)
        return means


class ApartFilter:
    """The same for sites that see one score each, sorted by item and then by time."""

    def __init__(self, process: Drift, decay: Floats, precision: Floats) -> None:
        self._decay, self._precision = decay, precision
        self._gains = kalman_apart.filter_gains(decay, process.variances, precision)

    @property
    def log_determinant(self) -> float:
        return float(np.log1p(self._precision * self._predicted).sum())

    def under(self, prior: DriftPrior) -> "ApartFilter":
        return prior.apart(self._precision)

    def predictions(self, shift: Floats) -> tuple[Floats, Floats]:
        return kalman_apart.filter_means(self._decay, self._gains, shift)[0], self._predicted

    def solve(self, residual: Floats) -> Move:
        means, steps = kalman_apart.filter_means(self._decay, self._gains, residual)
        kalman_apart.smooth_means(self._decay, self._gains, means, steps)
        return Move(means, steps)

    def variances(self) -> Floats:
        return kalman_apart.smooth_variances(self._decay, self._gains)

    @property
    def _predicted(self) -> Floats:
        return np.asarray(self._gains[:, 0] + self._gains[:, 1])


@dataclass(frozen=True, eq=False)
class ExactSystem:
    prior: DriftPrior
    curvature: SiteCurvature

    @cached_property
    def filter(self) -> Filter:
        return Filter(self.prior, self.prior.timeline.together, self.curvature.precision)

    def solve(self, residual: Floats, tolerance: float) -> Move:
        design = self.curvature.design
        slopes = self.filter.slopes(design.times(self.prior.times(residual).latent))
        return self.prior.times(residual - design.transposed_times(slopes))

    def log_determinant(self) -> float:
        return self.filter.log_determinant

    def site_variances(self) -> Floats:
        return self.filter.variances()


@dataclass(frozen=True, eq=False)
class PropagatedSystem(Iterative):
    prior: DriftPrior
    curvature: SiteCurvature

    def solve(self, residual: Floats, tolerance: float) -> Move:
        tolerance = max(tolerance, _FINEST)
        return solve_iteratively(self.times, self.solve_apart, residual, tolerance)[0]

    def times(self, vector: Floats) -> Floats:
        ends, precision = self.prior.timeline.ends, self.curvature.precision
        return kalman_apart.curvature_times(ends, precision, vector)

    def solve_apart(self, residual: Floats) -> Move:
        """Solve for each item with its opponents held still."""
        return self._apart.solve(np.ascontiguousarray(residual))

    def log_determinant(self) -> float:
        """Bethe's approximation."""
        sent, cavities, _ = self._beliefs
        pairs = np.log1p(self.curvature.precision * cavities.sum(axis=1))
        return self.filter.log_determinant + float(pairs.sum() - np.log1p(sent * cavities).sum())

    def site_variances(self) -> Floats:
        apart = self._beliefs[1].sum(axis=1)
        return np.asarray(apart / (1 + self.curvature.precision * apart))

    @property
    def sent(self) -> Floats:
        """The precision that each site lends each end, given the doubt about the others."""
        return self._beliefs[0]

    @property
    def filter(self) -> ApartFilter:
        return self._beliefs[2]

    @cached_property
    def _apart(self) -> ApartFilter:
        return self.prior.apart(self.curvature.diagonal)

    @cached_property
    def _beliefs(self) -> tuple[Floats, Floats, ApartFilter]:
        """Give `sent`, the variance of each end without its site, and the filter of all sent."""
        timeline, weight = self.prior.timeline, self.curvature.precision[:, None]
        sent, chains = np.repeat(weight, timeline.ends.shape[1], axis=1), self._apart
        for remaining in reversed(range(_ROUNDS)):
            variance = np.append(chains.variances(), 0)[timeline.ends]
            cavities = variance / np.maximum(1 - sent * variance, 1e-12)
            if remaining:
                sent = weight / (1 + weight * np.column_stack(others(list(cavities.T))))
                gathered = timeline.design.gathered(list(sent.T))
                chains = self.prior.apart(gathered.astype(np.float64))
        return sent, cavities, chains
