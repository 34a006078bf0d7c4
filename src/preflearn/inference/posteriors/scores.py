"""The posterior of scores that have independent priors: exact for few items, sampled for many."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.errors import PreferenceDataError
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import Design
from preflearn.inference.priors import laplacian
from preflearn.inference.priors.laplacian import Laplacian, ScorePrecision
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored

#: The relative error that a sampled standard error may have, at three times its own spread.
STD_TOLERANCE = 0.05
_BATCH = 16
_MOST_KEPT = 64
#: Sampling stops, and reports its error, after this many draws times pairs.
_MOST_WORK = 400_000_000
_PAIRS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class Sketch:
    """A covariance as `diag(own) + shared shared'`, and a bound on the error of its diagonal."""

    own: Floats
    shared: Floats
    std_error: float


@stored("score-belief")
@dataclass(frozen=True, eq=False)
class ScoreBelief:
    """A Gaussian over centred scores, with the covariance R (inv(H + ridge I) + U U') R.

    H is the Laplacian of the pairs in `design` with their `precision`. U is `coupling`, `(n, e)`:
    what doubt about the order effect and the tie parameter adds. R is the diagonal `widening`, by
    which dependence among the votes changes each standard error.
    """

    mean: Floats
    design: Design
    precision: Floats
    ridge: float
    coupling: Floats
    widening: Floats

    def __post_init__(self) -> None:
        first = self.design.first
        if self.precision.shape != first.shape or (first[1:] < first[:-1]).any():
            raise PreferenceDataError("The pairs of a posterior must be sorted.")

    @property
    def exact(self) -> bool:
        return len(self.mean) <= laplacian.MOST_EXACT

    @cached_property
    def system(self) -> ScorePrecision:
        return ScorePrecision(Laplacian(self.design, self.precision), self.ridge)

    @cached_property
    def covariance(self) -> Floats:
        """The whole covariance. For few items only."""
        matrix = self.system.covariance
        if self.coupling.size:
            matrix = matrix + self.coupling @ self.coupling.T
        if (self.widening != 1).any():
            matrix = matrix * np.outer(self.widening, self.widening)
        return matrix

    @cached_property
    def sketch(self) -> Sketch:
        found = _sample_covariance(self.system)
        shared = np.hstack([found.shared, self.coupling]) * self.widening[:, None]
        return Sketch(found.own * self.widening**2, shared, found.std_error)

    def variance(self) -> Floats:
        if self.exact:
            return np.maximum(np.diagonal(self.covariance), 0)
        return self.sketch.own + _squares(self.sketch.shared)

    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        if self.exact:
            own = np.diagonal(self.covariance)
            return np.maximum(own[first] + own[second] - 2 * self.covariance[first, second], 0)
        own, shared = self.sketch.own, self.sketch.shared
        variance = np.where(first == second, 0, own[first] + own[second])
        for start in range(0, len(first), _PAIRS_AT_ONCE):
            block = slice(start, start + _PAIRS_AT_ONCE)
            variance[block] += _squares(shared[first[block]] - shared[second[block]])
        return variance

    def variance_from(self, origin: int) -> Floats:
        """Give the variance of each score less that of one item, whose column is exact."""
        size = len(self.mean)
        if self.exact:
            return self.gap_variance(np.arange(size), np.full(size, origin))
        column = self.covariance_times(np.eye(size, 1, -origin))[:, 0]
        variance: Floats = np.maximum(
            self.variance() + column[origin] - 2 * column, self.sketch.own
        )
        variance[origin] = 0
        return variance

    def covariance_times(self, vectors: Floats) -> Floats:
        if self.exact:
            return self.covariance @ vectors
        widening = self.widening[:, None]
        scaled = widening * vectors
        product = self.system.solve(scaled, 1e-12) + self.coupling @ (self.coupling.T @ scaled)
        return widening * product

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        size = len(self.mean)
        if self.exact:
            factor, order = self._root
            draws = np.empty((n_draws, size))
            draws[:, order] = rng.standard_normal((n_draws, factor.shape[1])) @ factor.T
        else:
            own, shared = self.sketch.own, self.sketch.shared
            draws = rng.standard_normal((n_draws, size))
            draws *= np.sqrt(own)
            draws += rng.standard_normal((n_draws, shared.shape[1])) @ shared.T
        draws += self.mean
        return draws

    @cached_property
    def _root(self) -> tuple[Floats, Ints]:
        return linalg.semidefinite_cholesky(self.covariance.copy())


def _sample_covariance(system: ScorePrecision) -> Sketch:
    """Estimate the variances from exact draws, without any matrix of items by items.

    Given the others, a score has the known variance 1 / diagonal. So only the variance of its
    conditional mean is sampled, which on a well-mixed graph is a small share of the whole. Draws
    are doubled until the items still in doubt are fewer than the draws, and those are solved for.
    """
    rng, size, own = np.random.default_rng(0), system.size, 1 / system.diagonal
    if not len(system.laplacian.design):
        return Sketch(own * (1 - 1 / size), np.zeros((size, 0)), 0.0)
    kept: list[Floats] = []
    total, n_draws = np.zeros(size), 0
    affordable = _MOST_WORK // (len(system.laplacian.design) + size)
    while True:
        for _ in range(max(n_draws // _BATCH, 1)):
            means = own[:, None] * system.laplacian.neighbours(_exact_draws(system, rng))
            total += _squares(means)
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
    for start in range(0, len(doubtful), _BATCH):
        items = doubtful[start : start + _BATCH]
        units = np.zeros((size, len(items)))
        units[items, np.arange(len(items))] = 1
        exact = np.einsum("ij,ij->j", units, system.solve(units, 1e-10))
        sampled[items], error[items] = np.maximum(exact - own[items], 0), 0
    shared = np.hstack(kept)
    shared *= np.sqrt(sampled / np.maximum(_squares(shared), 1e-300))[:, None]
    return Sketch(own, shared, float(error.max()))


def _exact_draws(system: ScorePrecision, rng: np.random.Generator) -> Floats:
    """Solve against noise whose covariance is the precision. Random signs serve as that noise."""
    design, root = system.laplacian.design, np.sqrt(system.laplacian.precision)
    noise = np.sqrt(system.ridge) * rng.standard_normal((_BATCH, system.size))
    for row in noise:
        bits = np.unpackbits(np.frombuffer(rng.bytes(len(root) // 8 + 1), np.uint8))[: len(root)]
        row += design.transposed_times(root * (2 * bits.view(np.int8) - 1))
    return system.solve(np.ascontiguousarray(noise.T), 1e-9)


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
