"""The smooth terms of the built-in kernels, on features already divided by their length scales.

A slope is the derivative by a feature's log length scale, and is contracted as it is made.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy

from preflearn.support.arrays import Floats


class Radial:
    """The squared exponential or Matern 5/2. A feature's slope is `decay * (s - t) ** 2`."""

    def __init__(self, left: Floats, right: Floats, variance: float, *, matern: bool) -> None:
        # Distances come from one product, which would cancel for features far from the origin.
        centre = right.mean(axis=0) if len(right) else 0.0
        self.left, self.right = left, right = left - centre, right - centre
        ours, theirs = (-0.5 * np.square(side).sum(axis=1) for side in (left, right))
        offset = 0.0 if matern else np.log(variance)
        exponent = (
            np.column_stack([left, ours + offset, np.ones(len(left))])
            @ np.column_stack([right, np.ones(len(right)), theirs]).T
        )
        if matern:
            distance = np.sqrt(np.maximum(-10 * exponent, 0))
            tail = variance * np.exp(-distance)
            self.decay = (5 / 3) * (1 + distance) * tail
            self.values = 0.6 * self.decay + distance**2 / 3 * tail
        else:
            # The floor keeps out subnormal numbers, which slow every later product.
            np.clip(exponent, -200, offset, out=exponent)
            self.values = self.decay = np.exp(exponent, out=exponent)

    def contract(self, weights: Floats) -> Floats:
        pull = weights * self.decay
        by_row, by_column = pull @ np.ones(len(self.right)), np.ones(len(self.left)) @ pull
        squares = by_row @ self.left**2 + by_column @ self.right**2
        return np.asarray(squares - 2 * np.einsum("ij,ij->j", self.left, pull @ self.right))

    def contract_inputs(self, weights: Floats) -> Floats:
        pull = weights * self.decay
        return np.asarray(pull.T @ self.left - pull.sum(axis=0)[:, None] * self.right)

    def slopes_times(self, vector: Floats) -> Floats:
        moments = np.column_stack([np.ones(len(vector)), self.right, self.right**2])
        sums = self.decay @ (vector[:, None] * moments)
        first, second = np.hsplit(sums[:, 1:], 2)
        return np.asarray(self.left**2 * sums[:, :1] - 2 * self.left * first + second)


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
