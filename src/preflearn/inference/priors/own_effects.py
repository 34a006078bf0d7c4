"""The posterior of the points' own effects, with the shared function held fixed.

Their prior variances are the diagonal D, so their posterior precision is C = inv(D) + H. For
comparisons that is sparse but not diagonal, and its factor would fill in.
"""

from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from preflearn.inference.numerics import linalg
from preflearn.inference.numerics.conjugate_gradients import conjugate_gradients
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.support.arrays import Floats, blocks

#: Up to this many latent values, C is factorised.
_MOST_DENSE = 600
#: Columns solved together: enough to share each pass over H, and few enough to stay in the cache.
_COLUMNS = 32
#: The error allowed in the shared function's precision, as a share of it.
_ENERGY_TOLERANCE = 3e-4
_MOST_STEPS = 200
_BLOCK = 2**15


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
        self._gathered = curvature.diagonal
        if curvature.design.second is not None:
            self._propagate(rounds)
        self._shrinkage = _positive(1 + own * self._gathered)
        self.variances = own / self._shrinkage

    def _propagate(self, rounds: int) -> None:
        design, own = self._curvature.design, self._own
        self._blocks = design.in_blocks(max(_BLOCK, design.size))
        sent = [[self._curvature.precision[at]] * len(design.columns) for at, _ in self._blocks]
        for left in reversed(range(rounds)):
            self._sent, self._received = sent, self._gathered
            sent, self._gathered = [], np.zeros(design.size)
            for part, weight, cavities in self._cavities():
                beyond = others(cavities)
                messages: list[Floats] = [weight / _positive(1 + weight * far) for far in beyond]
                self._gathered += part.gathered(messages)
                sent.append(messages if left else [])
            change = np.abs(self._gathered - self._received) / (1 / own + self._received)
            if change.max(initial=0) < 1e-7:
                break

    def _cavities(self) -> Iterator[tuple[Design, Floats, list[Floats]]]:
        """Yield each block of sites, their precisions, and each end's variance without its site."""
        total, prior = np.append(self._received, 0), np.append(1 / self._own, np.inf)
        for (at, part), sent in zip(self._blocks, self._sent, strict=True):
            ends = zip(part.columns, sent, strict=True)
            precisions = (_positive(total[end] - own + prior[end]) for end, own in ends)
            yield part, self._curvature.precision[at], [1 / each for each in precisions]

    @cached_property
    def log_determinant(self) -> float:
        """Bethe's approximation, whose derivatives are exactly the variances given here."""
        total = np.log(self._shrinkage).sum()
        if self._curvature.design.second is not None:
            for _, weight, cavities in self._cavities():
                first, second = (weight * cavity for cavity in cavities)
                total += np.log1p(first * second / _positive(1 + first + second)).sum()
        return float(total)

    def site_variances(self) -> Floats:
        if (design := self._curvature.design).second is None:
            return self.variances[design.first]
        variances = np.empty(len(design))
        for (at, _), (_, weight, cavities) in zip(self._blocks, self._cavities(), strict=True):
            apart = reduce(np.add, cavities)
            variances[at] = apart / _positive(1 + weight * apart)
        return variances

    def reduction_diagonal(self) -> Floats:
        return self._gathered / self._shrinkage

    def unabsorbed(self, loadings: Floats) -> Floats:
        if self._curvature.design.second is None:
            return loadings / self._shrinkage[:, None]
        # Scaled to a unit diagonal, and in single precision, since memory is what takes the time.
        stiffness = 1 / self._own
        scale = 1 / np.sqrt(stiffness + np.maximum(self._curvature.diagonal, 0))
        sides = sparse.diags_array(scale)
        coupling = (sides @ self._curvature.matrix @ sides).astype(np.float32)
        scaled = coupling + sparse.diags_array((stiffness * scale**2).astype(np.float32))
        remains = np.empty_like(loadings)
        for columns in blocks(loadings.shape[1], _COLUMNS):
            block = loadings[:, columns]
            # H does not feel a column's level, which would take up the few digits there are.
            moves = ((block - block[:1]) / scale[:, None]).astype(np.float32)
            force = coupling @ moves
            energy = np.abs(np.einsum("ij,ij->j", moves, force))
            absorbed = _relax(scaled, force, energy)
            remains[:, columns] = block - scale[:, None] * absorbed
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


def _positive(values: Floats) -> Floats:
    if not values.min(initial=1) > 0:
        raise np.linalg.LinAlgError("Negative sites outweigh the own effects' prior.")
    return values
