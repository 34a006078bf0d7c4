"""The posterior of the points' own effects, with the shared function held fixed.

Their prior variances are the diagonal D, so their posterior precision is C = inv(D) + H. For
comparisons that is sparse but not diagonal, and its factor would fill in.
"""

from functools import cached_property

import numpy as np

from preflearn.arrays import Floats
from preflearn.inference import linalg
from preflearn.inference.design import SiteCurvature

#: Up to this many latent values, C is factorised.
_MOST_DENSE = 600
#: Columns solved together: enough to share each pass over H, and few enough to stay in the cache.
_COLUMNS = 32
#: The error allowed in the shared function's precision, as a share of it.
_ENERGY_TOLERANCE = 1e-4
_MOST_STEPS = 200


class DenseEffects:
    """Exact, by Cholesky."""

    def __init__(self, own: Floats, curvature: SiteCurvature) -> None:
        self._curvature, root = curvature, np.sqrt(own)
        inner = root[:, None] * curvature.matrix.toarray() * root + np.eye(len(own))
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

    def __init__(self, own: Floats, curvature: SiteCurvature) -> None:
        self._own, self._curvature = own, curvature
        design, weight = curvature.design, curvature.precision
        self._gathered = curvature.diagonal
        #: For each end of each site, the variance of that end without the site.
        self._cavities: list[Floats] = []
        if design.second is not None:
            messages = [weight, weight]
            for _ in range(_MOST_STEPS):
                precision = 1 / own + self._gathered
                ends = zip(design.columns, messages, strict=True)
                self._cavities = [1 / _positive(precision[end] - sent) for end, sent in ends]
                messages = [weight / _positive(1 + weight * far) for far in self._cavities[::-1]]
                ends = zip(design.columns, messages, strict=True)
                gathered = np.add(*(np.bincount(end, sent, len(own)) for end, sent in ends))
                change, self._gathered = np.abs(gathered - self._gathered) / precision, gathered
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
        apart = self._cavities[0] + self._cavities[1]
        return apart / _positive(1 + self._curvature.precision * apart)

    def reduction_diagonal(self) -> Floats:
        return self._gathered / self._shrinkage

    def unabsorbed(self, loadings: Floats) -> Floats:
        if not self._cavities:
            return loadings / self._shrinkage[:, None]
        remains = np.empty_like(loadings)
        for start in range(0, loadings.shape[1], _COLUMNS):
            block = slice(start, start + _COLUMNS)
            remains[:, block] = self._counter(loadings[:, block].copy())
        return remains

    def _counter(self, remains: Floats) -> Floats:
        """Minimise each column's energy g' H g + (x - g)' inv(D) (x - g), from g = x, in place."""
        stiffness = 1 / self._own[:, None]
        jacobi = 1 / (stiffness + np.maximum(self._curvature.diagonal, 0)[:, None])
        residual = self._curvature.times(remains)
        energy = 1 + np.abs(_dots(remains, residual))
        direction = jacobi * residual
        remaining = _dots(residual, direction)
        for _ in range(_MOST_STEPS):
            if (remaining <= _ENERGY_TOLERANCE * np.maximum(energy, 1)).all():
                break
            image = self._curvature.times(direction)
            image += stiffness * direction
            length = remaining / np.maximum(_dots(direction, image), 1e-300)
            energy -= length * remaining
            remains -= length * direction
            residual -= np.multiply(image, length, out=image)
            guess = np.multiply(jacobi, residual, out=image)
            previous, remaining = remaining, _dots(residual, guess)
            direction *= remaining / np.maximum(previous, 1e-300)
            direction += guess
        return remains


def own_effects(own: Floats, curvature: SiteCurvature) -> DenseEffects | PropagatedEffects:
    small = curvature.design.second is not None and 0 < len(own) <= _MOST_DENSE
    return DenseEffects(own, curvature) if small else PropagatedEffects(own, curvature)


def _dots(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", left, right))


def _positive(values: Floats) -> Floats:
    if not values.min(initial=1) > 0:
        raise np.linalg.LinAlgError("Negative sites outweigh the own effects' prior.")
    return values
