"""The sparse prior: K = F F' + D, with M columns in F and a diagonal D. Nothing is n x n.

The latent values are f = F w + e. In a comparison, e belongs to the item and is shared by all its
comparisons, so it stays a latent term. With C = inv(D) + H and G = F - inv(C) H F, the precision
of w is P = I + F' H G, and the posterior covariance is S = inv(C) + G inv(P) G'.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from preflearn.inference.contracts import Curvature, Move, solve_iteratively
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.priors.own_effects import DenseEffects, PropagatedEffects, own_effects
from preflearn.support.arrays import Floats, blocks

_ROWS = 4096
_COLUMNS = 64
#: A preconditioner serves again for a diagonal that differs from its own by less than this share.
_DRIFT = 0.1


@dataclass(frozen=True, eq=False)
class LowRankPrior:
    """N(mean, loadings loadings' + diag(own))."""

    mean: Floats
    loadings: Floats
    own: Floats
    _latest: list["DiagonalSystem"] = field(default_factory=list, init=False, repr=False)

    def condition(self, curvature: Curvature) -> "LowRankSystem":
        return LowRankSystem(self, curvature)

    def near(self, degree: Floats) -> "DiagonalSystem":
        """Give a preconditioner. Newton's later steps barely change H, so they share one."""
        for known in self._latest:
            if np.abs(degree - known.degree).sum() < _DRIFT * known.degree.sum():
                return known
        self._latest[:] = [made := DiagonalSystem(self, degree)]
        return made

    def deviations(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Give `(n_draws, n)` draws from the prior, less its mean."""
        draws = rng.standard_normal((n_draws, len(self.own)))
        draws *= np.sqrt(self.own)
        shared = rng.standard_normal((n_draws, self.loadings.shape[1]))
        for rows in blocks(len(self.own), _ROWS):
            draws[:, rows] += shared @ self.loadings[rows].T
        return draws

    def times(self, weights: Floats) -> Move:
        return Move(self.loadings @ (weights @ self.loadings) + self.own * weights, weights)


class DiagonalSystem:
    """The system with H cut down to its diagonal. `factor` is the Cholesky factor of its P."""

    def __init__(self, prior: LowRankPrior, degree: Floats) -> None:
        self._loadings, self._own, self.degree = prior.loadings, prior.own, np.maximum(degree, 0)
        self._kept = 1 / (1 + prior.own * self.degree)
        scale, precision = np.sqrt(self.degree * self._kept), np.eye(prior.loadings.shape[1])
        for rows in blocks(len(scale), _ROWS):
            precision += linalg.gram(scale[rows, None] * prior.loadings[rows])
        self.factor = linalg.cholesky(precision)

    def solve(self, residual: Floats) -> Move:
        pull = (self._kept * residual) @ self._loadings
        shared = self._loadings @ linalg.cholesky_solve(self.factor, pull)
        weights = self._kept * (residual - self.degree * shared)
        return Move(shared + self._own * weights, weights)


class LowRankSystem:
    """`solve` asks only for sums over the observations. The rest needs their sites in memory."""

    def __init__(self, prior: LowRankPrior, curvature: Curvature) -> None:
        self.prior, self.curvature = prior, curvature

    def solve(self, residual: Floats, tolerance: float) -> Move:
        near = self._diagonal if self._is_diagonal else self.prior.near(self.curvature.diagonal)
        return solve_iteratively(self.curvature.times, near.solve, residual, tolerance)[0]

    def log_determinant(self) -> float:
        return self.effects.log_determinant + linalg.log_determinant(self.factor)

    def site_variances(self) -> Floats:
        design = self._sites.design
        if design.second is None:
            return self.effects.site_variances() + linalg.row_squares(self.loadings)[design.first]
        return self.effects.site_variances() + linalg.gap_squares(self.loadings, *design.columns)

    def reduction(self) -> tuple[Floats, Floats]:
        """Give R F and the diagonal of R, for R = inv(K + inv(H))."""
        pushed = self.curvature.times(self.loadings)
        diagonal = self.effects.reduction_diagonal() - linalg.row_squares(pushed)
        return linalg.solve_lower(self.factor, pushed.T, transposed=True).T, diagonal

    def reduce(self, block: Floats) -> Floats:
        """Give R times an `(n, k)` block."""
        pushed = self.curvature.times(self.loadings)
        return self.curvature.times(self.effects.unabsorbed(block)) - pushed @ (pushed.T @ block)

    @cached_property
    def effects(self) -> DenseEffects | PropagatedEffects:
        return own_effects(self.prior.own, self._sites)

    @property
    def factor(self) -> Floats:
        """The Cholesky factor L of P."""
        return self._shared[0]

    @property
    def loadings(self) -> Floats:
        """G inv(L'): the posterior's loadings."""
        return self._shared[1]

    @property
    def _sites(self) -> SiteCurvature:
        assert isinstance(self.curvature, SiteCurvature)
        return self.curvature

    @property
    def _is_diagonal(self) -> bool:
        return isinstance(self.curvature, SiteCurvature) and self.curvature.design.second is None

    @cached_property
    def _diagonal(self) -> DiagonalSystem:
        return DiagonalSystem(self.prior, self.curvature.diagonal)

    @cached_property
    def _shared(self) -> tuple[Floats, Floats]:
        loadings, own, sites = self.prior.loadings, self.prior.own, self._sites
        remains = self.effects.unabsorbed(loadings)
        if self._is_diagonal and (sites.precision >= 0).all():
            factor = self._diagonal.factor
        else:
            # P = I + G' H G + E' inv(D) E, with E = F - G, errs only by the square of G's error.
            precision = np.eye(loadings.shape[1])
            for columns in blocks(loadings.shape[1], _COLUMNS):
                precision[columns] += sites.times(remains[:, columns]).T @ remains
            for rows in blocks(len(own), _ROWS):
                precision += linalg.gram((loadings[rows] - remains[rows]) / own[rows, None] ** 0.5)
            factor = linalg.cholesky(precision)
        for rows in blocks(len(own), _ROWS):
            remains[rows] = linalg.solve_lower(factor, remains[rows].T).T
        return factor, remains
