"""The exact prior: a dense covariance, solved among the sites or the latent values.

K is singular with duplicate items, and H always is for comparisons, so neither is inverted. Both
systems factorise a matrix I + (something semidefinite).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from preflearn.arrays import Floats, Ints
from preflearn.inference import linalg
from preflearn.inference.conjugate_gradients import conjugate_gradients
from preflearn.inference.contracts import Move
from preflearn.inference.design import SiteCurvature

#: The sites' system costs m^3 and the latent one about 3 n^3, with less indexing.
_SITES_PER_LATENT = 1.25
#: Site variances divide by the precision, so a site weaker than this is computed directly.
_FAINT = 1e-7


@dataclass(frozen=True, eq=False)
class DensePrior:
    """N(mean, covariance)."""

    mean: Floats
    covariance: Floats

    def condition(self, curvature: SiteCurvature) -> "DenseSystem":
        few = len(curvature.design) <= _SITES_PER_LATENT * len(self.mean)
        if few and (curvature.precision >= 0).all():
            return SiteSystem(self, curvature)
        return LatentSystem(self, curvature)

    @cached_property
    def pivoted(self) -> tuple[Floats, Ints]:
        """A lower trapezoid L and an order, with `covariance[order][:, order] = L L'`."""
        return linalg.semidefinite_cholesky(self.covariance)

    @cached_property
    def root(self) -> Floats:
        """An `(n, rank)` matrix with `covariance = root root'`."""
        lower, order = self.pivoted
        return np.ascontiguousarray(lower)[np.argsort(order)]

    def deviations(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Give `(n_draws, n)` draws from the prior, less its mean."""
        return rng.standard_normal((n_draws, self.root.shape[1])) @ self.root.T

    def times(self, weights: Floats) -> Move:
        return Move(linalg.symmetric_times(self.covariance, weights), weights)


class DenseSystem(ABC):
    """What the two ways of solving share."""

    def __init__(self, prior: DensePrior, curvature: SiteCurvature) -> None:
        self.prior, self.curvature, self.design = prior, curvature, curvature.design

    @cached_property
    def factor(self) -> Floats:
        """The Cholesky factor of B, where det(B) = det(I + K H)."""
        inner = self._inner()
        np.einsum("ii->i", inner)[:] += 1
        return linalg.cholesky(inner)

    def solve(self, residual: Floats, tolerance: float) -> Move:
        # A factorisation costs as much as a number of products that grows with the size.
        affordable = min(len(residual), len(self.design)) // 4
        if "factor" not in vars(self) and affordable >= 40:
            move, solved = conjugate_gradients(
                self.curvature, self.prior.times, residual, tolerance, affordable
            )
            if solved:
                return move
        return self._solve(residual)

    def log_determinant(self) -> float:
        return linalg.log_determinant(self.factor)

    @abstractmethod
    def _inner(self) -> Floats:
        """Give B - I."""

    @abstractmethod
    def _solve(self, residual: Floats) -> Move:
        """Solve with the factor."""

    @abstractmethod
    def site_variances(self) -> Floats:
        """Give diag(A S A')."""

    @abstractmethod
    def reduction(self) -> Floats:
        """Give R = inv(K + inv(H)), by which the data reduce the covariance: S = K - K R K."""

    @abstractmethod
    def project(self, cross: Floats) -> tuple[Floats, Floats]:
        """For `(n, q)` prior covariances k with q points, give U and V with k' R k = U'U - V'V."""


class SiteSystem(DenseSystem):
    """B = I + sqrt(W) A K A' sqrt(W), of the size of the sites."""

    @cached_property
    def _scale(self) -> Floats:
        return np.sqrt(self.curvature.precision)

    @cached_property
    def _inverse(self) -> Floats:
        return linalg.cholesky_inverse(self.factor)

    def _seen(self, block: Floats) -> Floats:
        seen = self.design.times(block)
        seen *= self._scale[:, None]
        return seen

    def _inner(self) -> Floats:
        inner = self.design.times(self._seen(self.prior.covariance), axis=1)
        inner *= self._scale
        return inner

    def _solve(self, residual: Floats) -> Move:
        seen = self._scale * self.design.times(self.prior.times(residual).latent)
        explained = self._scale * linalg.cholesky_solve(self.factor, seen)
        return self.prior.times(residual - self.design.transposed_times(explained))

    def site_variances(self) -> Floats:
        share = 1 - np.diagonal(self._inverse)
        variances = self.design.variances(self.prior.covariance)
        faint = share < _FAINT
        np.divide(share, self.curvature.precision, out=variances, where=~faint)
        if faint.any() and self._scale.any():
            cross = (self.design.matrix[np.flatnonzero(faint)] @ self.prior.covariance).T
            variances[faint] -= np.square(self.project(cross)[0]).sum(axis=0)
        return np.maximum(variances, 0)

    def reduction(self) -> Floats:
        spread = self.design.matrix.T.multiply(self._scale).tocsr()
        half = spread @ linalg.mirrored(self._inverse)
        return np.asarray(spread @ np.ascontiguousarray(half.T))

    def project(self, cross: Floats) -> tuple[Floats, Floats]:
        return linalg.solve_lower(self.factor, self._seen(cross)), cross[:0]


class LatentSystem(DenseSystem):
    """B = I + L' H L for K = L L', of the size of K's rank. Sites may have negative precision."""

    def _inner(self) -> Floats:
        lower, order = self.prior.pivoted
        pushed = self.curvature.times(self.prior.root)
        if lower.shape[0] != lower.shape[1]:
            return self.prior.root.T @ pushed
        return np.asarray(blas.dtrmm(1.0, lower, pushed[order].T, side=1, lower=1, overwrite_b=1))

    @cached_property
    def _covariance(self) -> Floats:
        return linalg.gram(linalg.solve_lower(self.factor, self.prior.root.T))

    def _solve(self, residual: Floats) -> Move:
        root = self.prior.root
        latent = root @ linalg.cholesky_solve(self.factor, residual @ root)
        return Move(latent, residual - self.curvature.times(latent))

    def site_variances(self) -> Floats:
        return self.design.variances(self._covariance)

    def reduction(self) -> Floats:
        kept = np.ascontiguousarray(self.curvature.times(self._covariance).T)
        np.einsum("ii->i", kept)[:] -= 1
        reduction = self.curvature.times(kept)
        return np.negative(reduction, out=reduction)

    def project(self, cross: Floats) -> tuple[Floats, Floats]:
        lower, order = self.prior.pivoted
        rank = lower.shape[1]
        whitened = linalg.solve_lower(lower[:rank], cross[order[:rank]])
        return whitened, linalg.solve_lower(self.factor, whitened)
