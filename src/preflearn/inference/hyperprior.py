"""The weak prior on hyperparameters, without which a few answers would drive them to extremes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from preflearn.support.arrays import Floats, Ints

#: Bounds lie this many standard deviations out. They only keep the arithmetic finite.
_REACH = 6.0
#: The standard deviations to try for the departures of peers, and their log prior.
_SPREADS = np.geomspace(0.1, 2.5, 25)
_SPREAD_LOG_PRIOR = -0.5 * (np.log(_SPREADS / 0.5) / 0.8) ** 2


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """A normal density over log hyperparameters, within bounds. Equal bounds fix a parameter.

    The parameters at `peers` depart independently from a common value, by `spread`.
    """

    mean: Floats
    precision: Floats
    low: Floats
    high: Floats
    peers: Ints | None = None
    spread: float = 0.0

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
            self.peers,
            self.spread,
        )

    def adapted(self, theta: Floats, gradient: Floats, information: Floats) -> "Hyperprior":
        """Choose the peers' spread, given the evidence's slope and curvature at `theta`.

        The peers are integrated out under that quadratic. Maximising over them would always
        prefer no spread at all.
        """
        if self.peers is None or len(self.peers) < 2:
            return self
        candidates, scores, present = [], [], np.linalg.inv(self.precision)
        for spread in _SPREADS:
            covariance = present.copy()
            covariance[self.peers, self.peers] += spread**2 - self.spread**2
            prior = replace(self, precision=np.linalg.inv(covariance), spread=float(spread))
            slope, curvature = gradient + prior.gradient(theta), information + prior.precision
            rise = slope @ np.linalg.solve(curvature, slope) / 2
            narrowing = np.linalg.slogdet(curvature @ covariance)[1] / 2
            candidates.append(prior)
            scores.append(prior.log_density(theta) + rise - narrowing)
        return candidates[int(np.argmax(scores + _SPREAD_LOG_PRIOR))]

    def log_density(self, theta: Floats) -> float:
        """Give the log density up to a constant, ignoring the bounds."""
        return 0.5 * float((theta - self.mean) @ self.gradient(theta))

    def gradient(self, theta: Floats) -> Floats:
        return self.precision @ (self.mean - theta)
