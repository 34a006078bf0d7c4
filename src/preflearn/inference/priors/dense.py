"""The exact prior: a dense covariance, solved among the sites or the latent values.

H is always singular for comparisons, and K is with duplicate items and no own effects. So H is
never inverted, and K only where it has proved to be well conditioned.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.inference.contracts import Move, solve_iteratively
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import SiteCurvature
from preflearn.support.arrays import Floats, Ints, blocks

#: The sites' system costs m^3, and one among the latent values at least 2 n^3.
_SITES_PER_LATENT = 1.25
#: Site variances divide by the precision, so a site weaker than this is computed directly.
_FAINT = 1e-7
_WORST_CONDITION = 1e8
_DRAWS_AT_A_TIME = 256


@dataclass(frozen=True, eq=False)
class DensePrior:
    """N(mean, covariance). A `guide` is the posterior covariance under some similar prior."""

    mean: Floats
    covariance: Floats
    guide: linalg.Inverse | None = None

    def condition(self, curvature: SiteCurvature) -> "DenseSystem":
        few = len(curvature.design) <= _SITES_PER_LATENT * len(self.mean)
        if few and (curvature.precision >= 0).all():
            return SiteSystem(self, curvature)
        if self.inverse is None:
            return WhitenedSystem(self, curvature)
        return PrecisionSystem(self, curvature)

    @cached_property
    def pivoted(self) -> tuple[Floats, Ints]:
        """A lower trapezoid L and an order, with `covariance[order][:, order] = L L'`."""
        return linalg.semidefinite_cholesky(self.covariance)

    @cached_property
    def root(self) -> Floats:
        """An `(n, rank)` matrix with `covariance = root root'`."""
        lower, order = self.pivoted
        return np.ascontiguousarray(lower)[np.argsort(order)]

    @cached_property
    def inverse(self) -> linalg.Inverse | None:
        """inv(K), if that loses at most half of the digits."""
        try:
            inverse = linalg.invert(linalg.copied(self.covariance))
        except np.linalg.LinAlgError:
            return None
        condition = np.trace(self.covariance) * np.diagonal(inverse.lower).max(initial=0)
        return inverse if condition < _WORST_CONDITION else None

    @cached_property
    def factor(self) -> Floats:
        """The Cholesky factor of a K that has an `inverse`."""
        return linalg.cholesky(self.covariance.copy())

    def deviations(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Give `(n_draws, n)` draws from the prior, less its mean."""
        draws = np.empty((n_draws, len(self.root)))
        for at in blocks(n_draws, _DRAWS_AT_A_TIME):
            noise = rng.standard_normal((len(draws[at]), self.root.shape[1]))
            np.matmul(noise, self.root.T, out=draws[at])
        return draws

    def times(self, weights: Floats) -> Move:
        return Move(linalg.symmetric_times(self.covariance, weights), weights)


class DenseSystem(ABC):
    """What the ways of solving share."""

    def __init__(self, prior: DensePrior, curvature: SiteCurvature) -> None:
        self.prior, self.curvature, self.design = prior, curvature, curvature.design
        self._factor: Floats | None = None

    @property
    def factor(self) -> Floats:
        """The Cholesky factor of the matrix B that a subclass works with."""
        if self._factor is None:
            self._factor = linalg.cholesky(self._matrix())
        return self._factor

    def solve(self, residual: Floats, tolerance: float) -> Move:
        # A factorisation costs as much as a number of products that grows with the size, and falls
        # with the sites, each of which takes a product as long as some 40 entries of K.
        n, m = len(residual), len(self.design)
        affordable = min(n, m) * n**2 // (6 * (n**2 + 40 * m) + 1)
        if self._factor is None and affordable >= 40:
            move, solved = solve_iteratively(
                self.curvature.times, self._precondition, residual, tolerance, affordable
            )
            if solved:
                return move
        return self._solve(residual)

    def log_determinant(self) -> float:
        return linalg.log_determinant(self.factor)

    def _precondition(self, residual: Floats) -> Move:
        return self.prior.times(residual)

    @abstractmethod
    def _matrix(self) -> Floats:
        """Give B, in at least the lower triangle of its Fortran order."""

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

    def _matrix(self) -> Floats:
        inner = self.design.times(self._seen(self.prior.covariance), axis=1)
        inner *= self._scale
        return linalg.add_to_diagonal(inner, 1)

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
        return linalg.sandwiched(spread, linalg.mirrored(self._inverse))

    def project(self, cross: Floats) -> tuple[Floats, Floats]:
        return linalg.solve_lower(self.factor, self._seen(cross)), cross[:0]


class LatentSystem(DenseSystem):
    """A system that forms S itself. Its sites may have negative precision."""

    @property
    @abstractmethod
    def _covariance(self) -> Floats:
        """S, in at least its lower triangle."""

    def site_variances(self) -> Floats:
        return self.design.variances(self._covariance)

    def reduction(self) -> Floats:
        curvature, covariance = self.curvature, linalg.mirrored(self._covariance)
        if curvature.is_crowded:
            matrix = curvature.dense()
            return matrix - matrix @ covariance @ matrix
        reduced, entries = linalg.sandwiched(curvature.matrix, covariance), curvature.matrix.tocoo()
        reduced[entries.coords] -= entries.data
        return np.negative(reduced, out=reduced)

    def _move(self, latent: Floats, residual: Floats) -> Move:
        return Move(latent, residual - self.curvature.times(latent))


class WhitenedSystem(LatentSystem):
    """B = I + L' H L for K = L L', of the size of K's rank."""

    def _matrix(self) -> Floats:
        root, variances = self.prior.root, np.diagonal(self.prior.covariance)
        if (np.square(root).sum(axis=1) - variances > 1e-5 * variances.max(initial=0)).any():
            raise np.linalg.LinAlgError("The covariance is not positive semidefinite.")
        return linalg.add_to_diagonal(root.T @ self.curvature.times(root), 1)

    @cached_property
    def _covariance(self) -> Floats:
        return linalg.gram(linalg.solve_lower(self.factor, self.prior.root.T))

    def _solve(self, residual: Floats) -> Move:
        root = self.prior.root
        return self._move(root @ linalg.cholesky_solve(self.factor, residual @ root), residual)

    def project(self, cross: Floats) -> tuple[Floats, Floats]:
        lower, order = self.prior.pivoted
        rank = lower.shape[1]
        whitened = linalg.solve_lower(lower[:rank], cross[order[:rank]])
        return whitened, linalg.solve_lower(self.factor, whitened)


class PrecisionSystem(LatentSystem):
    """B = inv(K) + H. Once K is inverted, this takes a quarter of the work of whitening."""

    def __init__(self, prior: DensePrior, curvature: SiteCurvature) -> None:
        super().__init__(prior, curvature)
        assert prior.inverse is not None
        self._prior_precision = prior.inverse
        #: S, once something has asked for it. It then stands in for the factor.
        self.inverse: linalg.Inverse | None = None

    def solve(self, residual: Floats, tolerance: float) -> Move:
        if self._factor is None and self.inverse is not None:
            return self._move(self.inverse.times(residual), residual)
        return super().solve(residual, tolerance)

    def log_determinant(self) -> float:
        own = super().log_determinant() if self.inverse is None else self.inverse.log_determinant
        return own + self._prior_precision.log_determinant

    def _precondition(self, residual: Floats) -> Move:
        if self.prior.guide is None:
            return self.prior.times(residual)
        latent = self.prior.guide.times(residual)
        return Move(latent, self._prior_precision.times(latent))

    def _matrix(self) -> Floats:
        precision, design = linalg.copied(self._prior_precision.lower), self.design
        if design.second is not None:
            below = np.maximum(design.first, design.second), np.minimum(design.first, design.second)
            np.subtract.at(precision, below, self.curvature.precision)
        return linalg.add_to_diagonal(precision, self.curvature.diagonal)

    @cached_property
    def _covariance(self) -> Floats:
        if self._factor is not None:
            return linalg.cholesky_inverse(self._factor)
        self.inverse = linalg.invert(self._matrix())
        return self.inverse.lower

    def _solve(self, residual: Floats) -> Move:
        return self._move(linalg.cholesky_solve(self.factor, residual), residual)

    def project(self, cross: Floats) -> tuple[Floats, Floats]:
        lower = self.prior.factor
        whitened = linalg.solve_lower(lower, cross)
        weights = linalg.solve_lower(lower, whitened, transposed=True)
        return whitened, linalg.solve_lower(self.factor, weights)
