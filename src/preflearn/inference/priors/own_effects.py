"""The posterior of the points' own effects, with the shared function held fixed.

Their prior variances are the diagonal D, so their posterior precision is C = inv(D) + H. For
comparisons that is sparse but not diagonal, and its factor would fill in.
"""

from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from preflearn.inference.numerics import linalg
from preflearn.inference.numerics.conjugate_gradients import conjugate_gradients
from preflearn.inference.observations.design import SiteCurvature
from preflearn.support.arrays import Floats

#: Up to this many latent values, C is factorised.
_MOST_DENSE = 600
#: Columns solved together: enough to share each pass over H, and few enough to stay in the cache.
_COLUMNS = 32
#: The error allowed in the shared function's precision, as a share of it.
_ENERGY_TOLERANCE = 3e-4
_MOST_STEPS = 200


class DenseEffects:
    """Exact, by Cholesky."""

    def __init__(self, own: Floats, curvature: SiteCurvature) -> None:
        self._curvature, root = curvature, np.sqrt(own)
        inner = root[:, None] * curvature.dense() * root + np.eye(len(own))
        factor = linalg.cholesky(inner)
        self.log_determinant = linalg.log_determinant(factor)
        self.covariance = root[:, None] * linalg.mirrored(linalg.cholesky_inverse(factor)) * root
        self.variances = np.diagonal(self.covariance)

    def site_variances(self) -> Floats:
        return self._curvature.design.variances(self.covariance)

    def reduction_diagonal(self) -> Floats:
        """Give the diagonal of inv(D + inv(H))."""
        pushed = self._curvature.times(self.covariance)
        return np.asarray(
            self._curvature.diagonal - self._curvature.matrix.multiply(pushed).sum(axis=1)
        )

    def unabsorbed(self, loadings: Floats) -> Floats:
        """Give what remains of each column once the own effects have countered it."""
        return loadings - self.covariance @ self._curvature.times(loadings)


class PropagatedEffects:
    """Variances by Gaussian belief propagation, and solves by conjugate gradients.

    The variances are exact for unit rows, and for comparisons that form no loop. On a web of
    comparisons they leave out mostly the common level, which cancels in every gap.
    """

    covariance = None

    def __init__(self, own: Floats, curvature: SiteCurvature, rounds: int = _MOST_STEPS) -> None:
        self._own, self._curvature = own, curvature
        design, weight = curvature.design, curvature.precision
        self._gathered = curvature.diagonal
        #: For each end of each site, the variance of that end without the site.
        self._cavities: list[Floats] = []
        if len(ends := design.columns) > 1:
            messages, prior = [weight] * len(ends), np.append(1 / own, np.inf)
            for _ in range(rounds):
                total = np.append(self._gathered, 0)
                self._cavities = [
                    _over(1.0, total[end] - sent + prior[end])
                    for end, sent in zip(ends, messages, strict=True)
                ]
                messages = [_over(weight, 1 + weight * far) for far in others(self._cavities)]
                gathered = design.gathered(messages)
                change = np.abs(gathered - self._gathered) / (1 / own + self._gathered)
                self._gathered = gathered
                if change.max(initial=0) < 1e-7:
                    break
        self._shrinkage = _positive(1 + own * self._gathered)
        self.variances = own / self._shrinkage

    @cached_property
    def log_determinant(self) -> float:
        """Bethe's approximation, whose derivatives are exactly the variances given here."""
        total, weight = np.log(self._shrinkage).sum(), self._curvature.precision
        if self._cavities:
            first, second = (weight * cavity for cavity in self._cavities)
            total += np.log1p(first * second / _positive(1 + first + second)).sum()
        return float(total)

    def site_variances(self) -> Floats:
        if not self._cavities:
            return self.variances[self._curvature.design.first]
        apart: Floats = reduce(np.add, self._cavities)
        return _over(apart, 1 + self._curvature.precision * apart)

    def reduction_diagonal(self) -> Floats:
        return self._gathered / self._shrinkage

    def unabsorbed(self, loadings: Floats) -> Floats:
        if not self._cavities:
            return loadings / self._shrinkage[:, None]
        # Scaled to a unit diagonal, and in single precision, since memory is what takes the time.
        stiffness = 1 / self._own
        scale = 1 / np.sqrt(stiffness + np.maximum(self._curvature.diagonal, 0))
        sides = sparse.diags_array(scale)
        coupling = (sides @ self._curvature.matrix @ sides).astype(np.float32)
        scaled = coupling + sparse.diags_array((stiffness * scale**2).astype(np.float32))
        remains = np.empty_like(loadings)
        for start in range(0, loadings.shape[1], _COLUMNS):
            block = loadings[:, start : start + _COLUMNS]
            # H does not feel a column's level, which would take up the few digits there are.
            moves = ((block - block[:1]) / scale[:, None]).astype(np.float32)
            force = coupling @ moves
            energy = np.abs(np.einsum("ij,ij->j", moves, force))
            absorbed = _relax(scaled, force, energy)
            remains[:, start : start + _COLUMNS] = block - scale[:, None] * absorbed
        return remains


def others(by_end: list[Floats]) -> list[Floats]:
    """Return, for each end of a row, the sum of the values at its other ends."""
    if len(by_end) == 2:
        return by_end[::-1]
    total = reduce(np.add, by_end)
    return [np.maximum(total - own, 0) for own in by_end]


def _relax(matrix: Any, residual: Floats, energy: Floats) -> Floats:
    """Solve for each column, until it can shed little more `energy`."""

    def goal(_: Floats, gained: Floats) -> Floats:
        return np.asarray(_ENERGY_TOLERANCE * (1 + np.maximum(energy - gained, 0)))

    return conjugate_gradients(matrix.dot, np.asarray, residual, goal, _MOST_STEPS)[0]


def own_effects(own: Floats, curvature: SiteCurvature) -> DenseEffects | PropagatedEffects:
    small = curvature.design.second is not None and 0 < len(own) <= _MOST_DENSE
    return DenseEffects(own, curvature) if small else PropagatedEffects(own, curvature)


def _over(values: Floats | float, scratch: Floats) -> Floats:
    """Divide by positive numbers, which are overwritten."""
    return np.divide(values, _positive(scratch), out=scratch)


def _positive(values: Floats) -> Floats:
    if not values.min(initial=1) > 0:
        raise np.linalg.LinAlgError("Negative sites outweigh the own effects' prior.")
    return values
