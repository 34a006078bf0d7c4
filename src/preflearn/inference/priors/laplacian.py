"""The precision of scores that have independent priors: a graph Laplacian plus a ridge.

Comparisons say nothing of the scores' common level, so all here is about centred scores. The
constant vector is an eigenvector, which lets the ridge be zero on a connected graph.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from preflearn.errors import PreferenceDataError
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import Design
from preflearn.support.arrays import Floats

#: Up to this many items, the covariance is computed whole.
MOST_EXACT = 2000
_MOST_STEPS = 5000


@dataclass(frozen=True, eq=False)
class Laplacian:
    """H = A' W A, for pairs sorted by their first item, so that its matrix needs no sorting."""

    design: Design
    precision: Floats

    @cached_property
    def diagonal(self) -> Floats:
        return self.neighbours(np.ones(self.design.size))

    def neighbours(self, vectors: Floats) -> Floats:
        """Give each item the sum of its opponents' values, weighed by the pairs' precisions."""
        return np.asarray(self.upper @ vectors + self._lower @ vectors)

    def times(self, vectors: Floats) -> Floats:
        return np.asarray((self.diagonal * vectors.T).T - self.neighbours(vectors))

    def dense(self) -> Floats:
        upper = self.upper.toarray()
        matrix: Floats = -(upper + upper.T)
        np.fill_diagonal(matrix, self.diagonal)
        return matrix

    @cached_property
    def upper(self) -> Any:
        """The precisions as a sparse matrix, with an entry above the diagonal for each pair."""
        size, (first, second) = self.design.size, self.design.columns
        starts = np.searchsorted(first, np.arange(size + 1, dtype=first.dtype)).astype(first.dtype)
        return sparse.csr_array((self.precision, second, starts), shape=(size, size))

    @cached_property
    def _lower(self) -> Any:
        return self.upper.T


@dataclass(frozen=True, eq=False)
class ScorePrecision:
    """H + ridge I, where the ridge is the prior's precision."""

    laplacian: Laplacian
    ridge: float

    @property
    def size(self) -> int:
        return self.laplacian.design.size

    @property
    def diagonal(self) -> Floats:
        return self.laplacian.diagonal + self.ridge

    @cached_property
    def covariance(self) -> Floats:
        """The `(n, n)` covariance of the centred scores."""
        inverse = linalg.mirrored(linalg.cholesky_inverse(self._factor))
        inverse -= 1 / (self.size * (self._lift + self.ridge))
        return inverse

    def solve(self, block: Floats, tolerance: float = 1e-16) -> Floats:
        """Multiply an `(n, k)` block by the covariance, by conjugate gradients on all columns."""
        diagonal = self.diagonal[:, None]
        residual = block - block.mean(axis=0)
        solution, direction = np.zeros(block.shape), np.zeros(block.shape)
        remaining, goal = np.ones(block.shape[1]), None
        for _ in range(_MOST_STEPS):
            guess = residual / diagonal
            guess -= guess.mean(axis=0)
            previous, remaining = remaining, np.einsum("ij,ij->j", residual, guess)
            goal = tolerance * remaining if goal is None else goal
            if not (active := remaining > np.maximum(goal, 0)).any():
                break
            direction *= np.divide(remaining, previous, out=np.zeros_like(goal), where=active)
            direction += guess
            image = diagonal * direction - self.laplacian.neighbours(direction)
            bend = np.einsum("ij,ij->j", direction, image)
            length = np.divide(remaining, bend, out=np.zeros_like(goal), where=active & (bend > 0))
            solution += length * direction
            residual -= length * image
        return solution

    def log_determinant(self) -> float:
        """Give the log determinant on the n - 1 centred directions; Bethe's, for many items."""
        if self.size <= MOST_EXACT:
            return linalg.log_determinant(self._factor) - float(np.log(self._lift + self.ridge))
        first, second = self.laplacian.design.columns
        weight, diagonal = self.laplacian.precision, self.diagonal
        overlap = np.log1p(-(weight**2) / (diagonal[first] * diagonal[second]) * (1 - 1e-12))
        return float(np.log(diagonal).sum() * (1 - 1 / self.size) + overlap.sum())

    def local_variances(self, rounds: int) -> tuple[Floats, Floats]:
        """Give the variance of each score and of each pair's gap, as if the graph had no loops.

        This is Gaussian belief propagation, which sees `rounds` steps from each item.
        """
        first, second = self.laplacian.design.columns
        weight, total = self.laplacian.precision, self.diagonal
        to_first = to_second = weight
        for _ in range(rounds):
            rest_first = np.maximum(total[first] - to_first, self.ridge)
            rest_second = np.maximum(total[second] - to_second, self.ridge)
            to_first = weight * rest_second / (weight + rest_second)
            to_second = weight * rest_first / (weight + rest_first)
            total = np.bincount(first, to_first, self.size) + self.ridge
            total += np.bincount(second, to_second, self.size)
        joint = rest_first * rest_second / (rest_first + rest_second)
        return 1 / total, 1 / (joint + weight)

    @property
    def _lift(self) -> float:
        """The precision lent to the common level, so that the matrix is well conditioned."""
        return float(self.diagonal.mean())

    @cached_property
    def _factor(self) -> Floats:
        matrix = self.laplacian.dense()
        matrix += self._lift / self.size
        matrix[np.diag_indices(self.size)] += self.ridge
        try:
            return linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise PreferenceDataError(
                "Some scores are so much less certain than others that their errors cannot be "
                "computed. Use a smaller prior_scale, or weights that differ less."
            ) from None
