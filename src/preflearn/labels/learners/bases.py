"""Curved features, on which `"auto"` also tries the logistic learner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from preflearn.labels.learners.inner_folds import N_FOLDS, InnerFolds
from preflearn.labels.learners.logistic import LogisticPairs
from preflearn.labels.learners.training import Workers
from preflearn.support.arrays import Bools, Floats, Ints
from preflearn.support.stored import stored

# Beyond this many standard deviations a square goes on straight, so that outliers do not rule it.
_LINEAR_BEYOND = 3.0
_MOST_CENTRES = 300
_MOST_SCORES = 24
_ROWS_AT_A_TIME = 2048
# Values of gamma times the features' total variance, and ridges in units of one row's weight.
_SHARPNESS = (0.125, 0.5, 2.0)
_RIDGES = (1e-3, 1e-2, 1e-1, 1.0, 10.0)


@stored("squares-basis")
@dataclass(frozen=True, eq=False)
class Squares:
    """The standardised features, and the squares of those that take more than two values."""

    columns: Ints

    @classmethod
    def of(cls, encoded: Floats) -> Self:
        is_inside = (encoded > encoded.min(axis=0)) & (encoded < encoded.max(axis=0))
        return cls(np.flatnonzero(is_inside.any(axis=0)))

    def expand(self, encoded: Floats) -> Floats:
        size = np.abs(encoded[:, self.columns])
        within = np.minimum(size, _LINEAR_BEYOND)
        return np.hstack([encoded, (within * (2 * size - within) - 1) / 2])


@stored("kernel-basis")
@dataclass(frozen=True, eq=False)
class KernelScores:
    """Smooth scores of the labels: a ridge regression on radial (Gaussian) and plain features.

    Attributes
    ----------
    centres : (m, p) floats
    gamma : float
        A radial feature is `exp(-gamma * |x - centre|^2)`.
    weights : (m + p + 1, s) floats
    """

    centres: Floats
    gamma: float
    weights: Floats

    def expand(self, encoded: Floats) -> Floats:
        return _radial_features(encoded, self.centres, self.gamma) @ self.weights


@stored("curved-logistic")
@dataclass(frozen=True, eq=False)
class CurvedLogistic:
    """Logistic pair models on a basis."""

    basis: Squares | KernelScores
    model: LogisticPairs

    @property
    def row_cost(self) -> int:
        return 2 * len(self.basis.centres) if isinstance(self.basis, KernelScores) else 0

    def probabilities(self, raw: Any, encoded: Any) -> Floats:
        return self.model.probabilities(raw, self.basis.expand(encoded))


def fit_kernel_scores(
    encoded: Floats, targets: Floats, inner: InnerFolds, rng: np.random.Generator, workers: Workers
) -> tuple[KernelScores, Floats, list[Floats]]:
    """Regress `surplus_wins`. Give the basis, the rows' scores, and those for each inner fold.

    A model on top of the scores must see them as inexact as new rows' will be, so a row is scored
    without its own fold. While a fold is held out, no row's score may draw on that fold either.
    """
    scaled = targets / targets[:, -1].mean()
    centres = encoded[rng.permutation(np.flatnonzero(scaled[:, -1]))[:_MOST_CENTRES]]
    gammas = [sharpness / encoded.var(axis=0).sum() for sharpness in _SHARPNESS]
    shared = (encoded, scaled, inner.fold, centres)
    tried = workers.map("Fitting kernel scores", _try_ridges, gammas, *shared)
    _, ridge, system = min(tried, key=lambda result: result[0])

    @cache
    def without(*folds: int) -> Floats:
        return next(system.solutions([ridge], folds))

    whole = without()
    spread, axes = np.linalg.eigh(whole.T @ system.grams.sum(axis=0) @ whole / len(encoded))
    turn = axes[:, -_MOST_SCORES:] / np.sqrt(max(spread[-_MOST_SCORES:].mean(), 1e-300))
    scores = np.empty((1 + inner.n_folds, len(encoded), turn.shape[1]))
    for fold in range(N_FOLDS):
        left_out = [{fold}, *({fold, held} for held in range(inner.n_folds))]
        weights = np.array([without(*sorted(folds)) @ turn for folds in left_out])
        for rows in _rows_of(inner.fold == fold):
            scores[:, rows] = _radial_features(encoded[rows], centres, system.gamma) @ weights
    return KernelScores(centres, system.gamma, whole @ turn), scores[0], list(scores[1:])


@dataclass(frozen=True, eq=False)
class _NormalEquations:
    """Those of the ridge regression, with each fold's terms apart."""

    gamma: float
    grams: Floats
    moments: Floats
    penalty: Floats

    def solutions(self, ridges: Sequence[float], left_out: Sequence[int]) -> Iterator[Floats]:
        """Give the weights under each ridge, from all folds but those left out."""
        kept = np.array([fold not in left_out for fold in range(N_FOLDS)], float)
        gram, moment = np.tensordot(kept, self.grams, 1), np.tensordot(kept, self.moments, 1)
        matrix = np.empty_like(gram)
        for ridge in ridges:
            np.multiply(ridge, self.penalty, out=matrix)
            matrix += gram
            # Equal centres make the matrix singular.
            np.fill_diagonal(matrix, np.diag(matrix) * (1 + 1e-10) + 1e-9)
            factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
            yield cho_solve(factor, moment, check_finite=False)

    def held_out_errors(self, ridges: Sequence[float]) -> Floats:
        """Give each ridge's squared error over the folds, but for a constant."""
        errors = np.zeros(len(ridges))
        for fold, (gram, moment) in enumerate(zip(self.grams, self.moments, strict=True)):
            errors += [np.vdot(w, gram @ w - 2 * moment) for w in self.solutions(ridges, [fold])]
        return errors


def _radial_features(encoded: Floats, centres: Floats, gamma: float) -> Floats:
    exponent = encoded @ (2 * gamma * centres.T) - gamma * (centres**2).sum(axis=1)
    exponent -= gamma * (encoded**2).sum(axis=1, keepdims=True)
    # The floor keeps the products of distant features from being subnormal numbers, which are slow.
    radial = np.exp(np.clip(exponent, -100, 0))
    return np.hstack([radial, encoded, np.ones((len(encoded), 1))])


def _rows_of(is_wanted: Bools) -> list[Ints]:
    rows = np.flatnonzero(is_wanted)
    return np.array_split(rows, len(rows) // _ROWS_AT_A_TIME + 1)


def _try_ridges(
    gamma: float, encoded: Floats, targets: Floats, fold: Ints, centres: Floats
) -> tuple[float, float, _NormalEquations]:
    """Give the least held-out error for a kernel width, its ridge, and the equations."""
    m, p = centres.shape
    grams = np.zeros((N_FOLDS, m + p + 1, m + p + 1))
    moments = np.zeros((N_FOLDS, m + p + 1, targets.shape[1] - 1))
    for held in range(N_FOLDS):
        for rows in _rows_of(fold == held):
            basis = _radial_features(encoded[rows], centres, gamma)
            moments[held] += basis.T @ targets[rows, :-1]
            basis *= np.sqrt(targets[rows, -1:])
            grams[held] += basis.T @ basis
    # The radial features pay the kernel's norm. The trend has a tenth of their prior variance.
    penalty = np.diag(np.concatenate([np.zeros(m), np.full(p, 10.0 * p), [0.0]]))
    penalty[:m, :m] = _radial_features(centres, centres, gamma)[:, :m]
    system = _NormalEquations(float(gamma), grams, moments, penalty)
    return *min(zip(system.held_out_errors(_RIDGES), _RIDGES, strict=True)), system
