"""The smooth terms of the built-in kernels, on features already divided by their length scales.

A slope is the derivative by a feature's log length scale, and is contracted as it is made.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy

from preflearn.support.arrays import Floats
from preflearn.support.threads import in_bands


class Radial:
    """The squared exponential or Matern 5/2. A feature's slope is `decay * (s - t) ** 2`."""

    def __init__(self, left: Floats, right: Floats, variance: float, *, matern: bool) -> None:
        # Distances come from one product, which would cancel for features far from the origin.
        centre = right.mean(axis=0) if len(right) else 0.0
        self.left, self.right = left, right = left - centre, right - centre
        ours, theirs = (-0.5 * np.square(side).sum(axis=1) for side in (left, right))
        offset = 0.0 if matern else np.log(variance)
        rows = np.column_stack([left, ours + offset, np.ones(len(left))])
        columns = np.vstack([right.T, np.ones(len(right)), theirs])
        self.values = np.empty((len(left), len(right)))
        self.decay = np.empty_like(self.values) if matern else self.values

        def fill(band: slice) -> None:
            exponent = rows[band] @ columns
            if matern:
                distance = np.sqrt(np.maximum(-10 * exponent, 0))
                tail = variance * np.exp(-distance)
                self.decay[band] = (5 / 3) * (1 + distance) * tail
                self.values[band] = 0.6 * self.decay[band] + distance**2 / 3 * tail
            else:
                # The floor keeps out subnormal numbers, which slow every later product.
                np.exp(np.clip(exponent, -200, offset, out=exponent), out=self.values[band])

        in_bands(fill, *self.values.shape)

    def contract(self, weights: Floats) -> Floats:
        moments = self._moments()
        sums = in_bands(
            lambda band: self._squares(band, (weights[band] * self.decay[band]) @ moments).sum(0),
            *weights.shape,
        )
        return sum(sums, np.zeros(self.left.shape[1]))

    def contract_inputs(self, weights: Floats) -> Floats:
        pull = weights * self.decay
        return np.asarray(pull.T @ self.left - pull.sum(axis=0)[:, None] * self.right)

    def slopes_times(self, vector: Floats) -> Floats:
        moments = vector[:, None] * self._moments()
        squares = in_bands(
            lambda band: self._squares(band, self.decay[band] @ moments), *self.decay.shape
        )
        return np.vstack([self.left[:0], *squares])

    def _moments(self) -> Floats:
        return np.column_stack([np.ones(len(self.right)), self.right, self.right**2])

    def _squares(self, band: slice, sums: Floats) -> Floats:
        """Turn each row's weighted `sums` of the moments into those of `(s - t) ** 2`."""
        left, (first, second) = self.left[band], np.hsplit(sums[:, 1:], 2)
        return np.asarray(left**2 * sums[:, :1] - 2 * left * first + second)


class Powered:
    """`exp(-sum(|s - t| ** alpha))`. After the features' slopes comes that by log `alpha`."""

    def __init__(self, left: Floats, right: Floats, variance: float, alpha: float) -> None:
        self.left, self.right, self.alpha = left, right, alpha
        exponent = np.zeros((len(left), len(right)))
        for gap in self._gaps():
            exponent -= np.abs(gap) ** alpha
        self.values = variance * np.exp(np.maximum(exponent, -200))

    def contract(self, weights: Floats) -> Floats:
        pull = weights * self.values
        return np.array([np.einsum("ij,ij->", pull, slope) for slope in self._log_slopes()])

    def contract_inputs(self, weights: Floats) -> Floats:
        pull, columns = self.alpha * weights * self.values, []
        for gap in self._gaps():
            # Below alpha = 1 there is a cusp where two features meet.
            slope = np.sign(gap) * np.maximum(np.abs(gap), 1e-8) ** (self.alpha - 1)
            columns.append(np.einsum("ij,ij->j", pull, slope))
        return np.column_stack(columns)

    def slopes_times(self, vector: Floats) -> Floats:
        return np.column_stack([(self.values * slope) @ vector for slope in self._log_slopes()])

    def _gaps(self) -> Iterator[Floats]:
        for ours, theirs in zip(self.left.T, self.right.T, strict=True):
            yield ours[:, None] - theirs

    def _log_slopes(self) -> Iterator[Floats]:
        by_alpha = np.zeros_like(self.values)
        for gap in self._gaps():
            power = np.abs(gap) ** self.alpha
            by_alpha -= xlogy(power, power)
            yield self.alpha * power
        yield by_alpha
