"""The sparse prior for c functions, where every site stays within one point, as labels' do.

The loadings are `basis (x) I`, and H has one c x c block for each point. So the own effects are
solved exactly, block by block, and no array has a row for each latent value and a column for each
weight. With C = inv(I + D H) and G = H C, the weights have the precision P = I + F' G F, which
costs n (M c)^2: a c-th of what the general sparse system pays.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.inference.contracts import Move
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import SiteCurvature
from preflearn.support.arrays import Floats, blocks

_BLOCK_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class OutputsPrior:
    """Each output is N(its means, basis basis' + diag(own)), for an `(n, M)` basis."""

    mean: Floats
    basis: Floats
    own: Floats

    def condition(self, curvature: SiteCurvature) -> "OutputsSystem":
        return OutputsSystem(self, curvature)

    def times(self, weights: Floats) -> Move:
        table = weights.reshape(len(self.own), -1)
        latent = self.basis @ (self.basis.T @ table) + self.own[:, None] * table
        return Move(latent.ravel(), weights)


class BlockEffects:
    """The posterior of the own effects, with the shared functions held fixed.

    `kept` is C, what they leave of a change in those functions, and `felt` is G.
    """

    def __init__(self, own: Floats, curvature: SiteCurvature) -> None:
        (first, second), size = curvature.design.columns, curvature.design.size // len(own)
        assert (first // size == second // size).all()
        self._own, self._cells = own, (first // size, first % size, second % size)
        cells = np.bincount(first * size + second % size, curvature.precision, len(own) * size**2)
        blocks = cells.astype(np.float64).reshape(-1, size, size)
        blocks = -blocks - blocks.swapaxes(1, 2)
        np.einsum("iaa->ia", blocks)[:] = curvature.diagonal.reshape(-1, size)
        inner = np.eye(size) + own[:, None, None] * blocks
        # The factorisation raises if negative sites outweigh an own effect's prior.
        pivots = np.einsum("iaa->ia", np.linalg.cholesky(inner))
        self.log_determinant = 2 * float(np.log(pivots).sum())
        self.kept = np.linalg.inv(inner)
        self.felt = blocks @ self.kept

    def site_variances(self) -> Floats:
        return self.gap_variances(self._own[:, None, None] * self.kept)

    def reduction_diagonal(self) -> Floats:
        return np.asarray(np.einsum("iaa->ia", self.felt)).ravel()

    def gap_variances(self, covariance: Floats) -> Floats:
        """Give the variance of what each site sees, under `(n, c, c)` covariances."""
        point, a, b = self._cells
        gaps = covariance[point, a, a] + covariance[point, b, b] - 2 * covariance[point, a, b]
        return np.asarray(np.maximum(gaps, 0))


class OutputsSystem:
    """Weight `m * c + a` is that of basis function m in output a."""

    def __init__(self, prior: OutputsPrior, curvature: SiteCurvature) -> None:
        self.prior, self.curvature = prior, curvature
        self.size = len(prior.mean) // len(prior.own)

    def solve(self, residual: Floats, tolerance: float) -> Move:
        basis = self.prior.basis
        kept = _each_times(self.effects.kept, residual.reshape(len(basis), -1))
        weights = linalg.cholesky_solve(self.factor, (basis.T @ kept).ravel())
        shared = basis @ weights.reshape(-1, self.size)
        rest = kept - _each_times(self.effects.felt, shared)
        return Move((shared + self.prior.own[:, None] * rest).ravel(), rest.ravel())

    def log_determinant(self) -> float:
        return self.effects.log_determinant + linalg.log_determinant(self.factor)

    def site_variances(self) -> Floats:
        effects = self.effects
        shared = effects.gap_variances(effects.kept @ self._shared[0] @ effects.kept)
        return shared + effects.site_variances()

    def reduction(self) -> tuple[Floats, Floats]:
        """Give R F, summed over like outputs, and the diagonal of R, for R = inv(K + inv(H))."""
        (covariance, reduced), felt = self._shared, self.effects.felt
        return reduced, np.einsum("iaa->ia", felt - felt @ covariance @ felt).ravel()

    def reduce(self, block: Floats) -> Floats:
        """Give R times an `(n c, k)` block."""
        basis, felt = self.prior.basis, self.effects.felt
        pushed = felt @ block.reshape(len(basis), self.size, -1)
        pull = (basis.T @ pushed.reshape(len(basis), -1)).reshape(len(self.factor), -1)
        shared = basis @ linalg.cholesky_solve(self.factor, pull).reshape(basis.shape[1], -1)
        return np.asarray(pushed - felt @ shared.reshape(pushed.shape)).reshape(block.shape)

    @cached_property
    def effects(self) -> BlockEffects:
        return BlockEffects(self.prior.own, self.curvature)

    @cached_property
    def factor(self) -> Floats:
        """The Cholesky factor of P."""
        basis, size = self.prior.basis, self.size
        width, (a, b) = basis.shape[1], np.triu_indices(size)
        sums = np.zeros((width, len(a) * width))
        for rows in self._blocks(len(a) * width):
            scaled = self.effects.felt[rows][:, a, b, None] * basis[rows, None, :]
            sums += basis[rows].T @ scaled.reshape(len(scaled), -1)
        precision = np.empty((width, size, width, size))
        by_pair = sums.reshape(width, len(a), width).swapaxes(0, 1)
        precision[:, a, :, b] = precision[:, b, :, a] = by_pair
        return linalg.cholesky(linalg.add_to_diagonal(precision.reshape(width * size, -1), 1))

    @cached_property
    def _shared(self) -> tuple[Floats, Floats]:
        """Each point's block of F inv(P) F', and G F inv(P) summed over like outputs."""
        basis, size = self.prior.basis, self.size
        width = basis.shape[1]
        inverse = linalg.mirrored(linalg.cholesky_inverse(self.factor))
        inverse = inverse.reshape(width, size, width, size).swapaxes(2, 3).reshape(width, -1)
        covariance, reduced = np.empty((len(basis), size**2)), np.empty_like(basis)
        for rows in self._blocks(size**2 * width):
            half = (basis[rows] @ inverse).reshape(-1, size**2, width)
            covariance[rows] = _each_times(half, basis[rows])
            reduced[rows] = (self.effects.felt[rows].reshape(-1, 1, size**2) @ half)[:, 0]
        return covariance.reshape(-1, size, size), reduced

    def _blocks(self, row_cells: int) -> Iterator[slice]:
        return blocks(len(self.prior.own), max(_BLOCK_CELLS // row_cells, 64))


def _each_times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[:, :, None])[:, :, 0]
