"""The weak prior on hyperparameters, without which a few answers would drive them to extremes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from preflearn.arrays import Floats

#: Bounds lie this many standard deviations out. They only keep the arithmetic finite.
_REACH = 6.0


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """A normal density over log hyperparameters, within bounds. Equal bounds fix a parameter."""

    mean: Floats
    precision: Floats
    low: Floats
    high: Floats

    @classmethod
    def independent(cls, mean: ArrayLike, std: ArrayLike) -> Self:
        return cls.correlated(mean, np.diag(np.square(std)))

    @classmethod
    def correlated(cls, mean: ArrayLike, covariance: Floats) -> Self:
        centre = np.asarray(mean, dtype=np.float64)
        reach = _REACH * np.sqrt(np.diagonal(covariance))
        return cls(centre, np.linalg.inv(covariance), centre - reach, centre + reach)

    def joined(self, other: "Hyperprior") -> "Hyperprior":
        return Hyperprior(
            np.concatenate([self.mean, other.mean]),
            block_diag(self.precision, other.precision),
            np.concatenate([self.low, other.low]),
            np.concatenate([self.high, other.high]),
        )

    def log_density(self, theta: Floats) -> float:
        """Give the log density up to a constant, ignoring the bounds."""
        return 0.5 * float((theta - self.mean) @ self.gradient(theta))

    def gradient(self, theta: Floats) -> Floats:
        return self.precision @ (self.mean - theta)
