"""Scores by subset: g = f + d, for an item's overall score f and independent deviations d.

A latent value is a cell, an item in a subset in which it was compared. No vote crosses subsets, so
each subset is eliminated by itself, which leaves one dense system for f. With A = inv(H + ridge I)
in each subset, and P the posterior covariance of f, that of g is A + (ridge A) P (ridge A).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from preflearn.inference.contracts import Move
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import SiteCurvature
from preflearn.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class DeviationPrior:
    """The cells are sorted by subset, whose bounds are `starts`, and `item` gives each one's item.

    `overall` is the `(n, n)` prior precision of f, and `ridge` that of a deviation.
    """

    overall: Floats
    item: Ints
    starts: Ints
    ridge: float

    @property
    def mean(self) -> Floats:
        return np.zeros(len(self.item))

    def condition(self, curvature: SiteCurvature) -> "DeviationSystem":
        return DeviationSystem(self, curvature)


@dataclass(frozen=True, eq=False)
class DeviationSystem:
    prior: DeviationPrior
    curvature: SiteCurvature

    @property
    def ridge(self) -> float:
        return self.prior.ridge

    def solve(self, residual: Floats, tolerance: float) -> Move:
        overall = self._overall(residual)[self.prior.item]
        latent = self._within(residual + self.ridge * overall)
        return Move(latent, self.ridge * (latent - overall))

    def overall_of(self, latent: Floats, weights: Floats) -> Floats:
        """Give the f that goes with these cells' values: a vector, or a block."""
        return self._overall(weights + self.curvature.times(latent))

    @cached_property
    def overall_covariance(self) -> Floats:
        """P, for centred scores."""
        inverse = linalg.mirrored(linalg.cholesky_inverse(self._factor))
        return np.asarray(inverse - inverse.mean())

    def n_determined(self) -> float:
        """Give how many of the deviations the data determine."""
        variance = 0.0
        for cells, inverse, _ in self._subsets:
            freed = self._freed(inverse)
            variance += np.trace(inverse) + np.vdot(freed @ self._among(cells), freed)
        return float(len(self.prior.item) - self.ridge * variance)

    def contrast_variances(self) -> Floats:
        """Give the variance of each cell less the average of its item's, within centred subsets."""
        item, size = self.prior.item, len(self.prior.overall)
        count, average = np.maximum(np.bincount(item, minlength=size), 1), np.zeros((size, size))
        own, shared = np.empty((2, len(item)))
        for cells, inverse, _ in self._subsets:
            average[np.ix_(item[cells], item[cells])] += self._freed(inverse)
            own[cells] = np.diagonal(inverse) - inverse.mean()
        for cells, inverse, _ in self._subsets:
            by_overall = -average[item[cells]] / count[item[cells], None]
            by_overall[:, item[cells]] += self._freed(inverse)
            shared[cells] = np.einsum("ij,ij->i", by_overall @ self.overall_covariance, by_overall)
        others = np.bincount(item, own, size) / count**2
        return np.asarray(np.maximum(shared + own * (1 - 2 / count[item]) + others[item], 0))

    def site_variances(self) -> Floats:
        first, second = self.curvature.design.columns
        order, variances = np.argsort(first), np.empty(len(first))
        by_subset = np.split(order, np.searchsorted(first[order], self.prior.starts[1:-1]))
        for (cells, inverse, _), sites in zip(self._subsets, by_subset, strict=True):
            covariance = inverse + self.ridge**2 * inverse @ self._among(cells) @ inverse
            ends = first[sites] - cells.start, second[sites] - cells.start
            variances[sites] = linalg.gap_variances(covariance, *ends)
        return variances

    def log_determinant(self) -> float:
        within = sum(own for *_, own in self._subsets)
        before = np.linalg.slogdet(self.prior.overall + 1 / len(self.prior.overall))[1]
        by_overall = linalg.log_determinant(self._factor) - before
        return float(within - len(self.prior.item) * math.log(self.ridge) + by_overall)

    @cached_property
    def _subsets(self) -> list[tuple[slice, Floats, float]]:
        """Each subset's cells, its A, and the log determinant of inv(A)."""
        subsets = []
        for cells in (slice(*bounds) for bounds in pairwise(self.prior.starts.tolist())):
            block = self.curvature.matrix[cells, cells].toarray()
            factor = linalg.cholesky(linalg.add_to_diagonal(block, self.ridge))
            inverse = linalg.mirrored(linalg.cholesky_inverse(factor))
            subsets.append((cells, inverse, linalg.log_determinant(factor)))
        return subsets

    @cached_property
    def _factor(self) -> Floats:
        """Of the posterior precision of f. The common level is lent some, as no vote sees it."""
        precision = self.prior.overall + 1 / len(self.prior.overall)
        for cells, inverse, _ in self._subsets:
            items = self.prior.item[cells]
            told = linalg.add_to_diagonal(-(self.ridge**2) * inverse, self.ridge)
            precision[np.ix_(items, items)] += told
        return linalg.cholesky(precision)

    def _freed(self, inverse: Floats) -> Floats:
        """Give how a subset's deviations move with f."""
        return linalg.add_to_diagonal(self.ridge * inverse, -1.0)

    def _among(self, cells: slice) -> Floats:
        return np.asarray(
            self.overall_covariance[np.ix_(self.prior.item[cells], self.prior.item[cells])]
        )

    def _within(self, vectors: Floats) -> Floats:
        return np.concatenate([inverse @ vectors[cells] for cells, inverse, _ in self._subsets])

    def _overall(self, residual: Floats) -> Floats:
        pull = np.zeros((len(self.prior.overall), *residual.shape[1:]))
        np.add.at(pull, self.prior.item, self.ridge * self._within(residual))
        return np.asarray(self.overall_covariance @ pull)
