"""The weak prior on hyperparameters, without which a few answers would drive them to extremes.

There may be more of them than observations, so the evidence's curvature J'J comes as its `(r, p)`
root J, and the search factorises only r x r matrices.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from preflearn.inference.numerics import linalg
from preflearn.support.arrays import Bools, Floats

#: Bounds lie this many standard deviations out. They only keep the arithmetic finite.
_REACH = 6.0
#: The standard deviations to try for the departures of peers, and their log prior.
_SPREADS = np.geomspace(0.1, 2.5, 25)
_SPREAD_LOG_PRIOR = -0.5 * (np.log(_SPREADS / 0.5) / 0.8) ** 2


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """A normal density over log hyperparameters, within bounds. Equal bounds fix a parameter.

    The covariance is `diag(std ** 2) + common common'`. The parameters that have a part in `common`
    are peers, and if the prior `adapts`, their `std` is learned.
    """

    mean: Floats
    std: Floats
    common: Floats
    low: Floats
    high: Floats
    adapts: bool = False

    @classmethod
    def independent(cls, mean: ArrayLike, std: ArrayLike, common: float = 0.0) -> Self:
        """Give independent departures from a level whose standard deviation is `common`."""
        centre = np.asarray(mean, dtype=np.float64)
        own = np.full(len(centre), std, dtype=np.float64)
        reach = _REACH * np.hypot(own, common)
        return cls(centre, own, np.full(len(own), common), centre - reach, centre + reach)

    def joined(self, other: "Hyperprior") -> "Hyperprior":
        """Append parameters. Only one of the two priors may have peers."""
        names = ("mean", "std", "common", "low", "high")
        arrays = {name: np.append(getattr(self, name), getattr(other, name)) for name in names}
        return Hyperprior(**arrays, adapts=self.adapts or other.adapts)

    @property
    def precision(self) -> Floats:
        return np.linalg.inv(np.diag(self.std**2) + np.outer(self.common, self.common))

    def log_density(self, theta: Floats) -> float:
        """Give the log density up to a constant, ignoring the bounds."""
        return 0.5 * float((theta - self.mean) @ self.gradient(theta))

    def gradient(self, theta: Floats) -> Floats:
        offset, scaled = self.mean - theta, self.common / self.std**2
        level = scaled @ offset / (1 + scaled @ self.common)
        return np.asarray((offset - level * self.common) / self.std**2)

    def newton_step(self, slope: Floats, root: Floats, free: Bools) -> Floats:
        """Solve `(J'J + precision) step = slope` for the `free` parameters, by Woodbury."""
        common = free * self.common / np.sqrt(1 + np.square(self.common / self.std) @ ~free)
        std = free * self.std
        whitened = np.column_stack([root * std, root @ common])
        pull = np.append(std * slope, common @ slope)
        factor = linalg.cholesky(linalg.add_to_diagonal(linalg.gram(whitened.T), 1))
        pull -= linalg.cholesky_solve(factor, whitened @ pull) @ whitened
        return np.asarray(std * pull[:-1] + common * pull[-1])

    def adapted(self, theta: Floats, gradient: Floats, root: Floats) -> "Hyperprior":
        """Choose the peers' spread, given the evidence's slope and curvature at `theta`.

        The peers are integrated out under that quadratic. Maximising over them would always
        prefer no spread at all.
        """
        peers = self.common > 0
        if not self.adapts or peers.sum() < 2:
            return self
        # Peers are log length scales l. The evidence levels off as exp(-2 l) for a feature that it
        # would drop, which J does not show, and the quadratic would then favour the widest spread.
        root = np.vstack([root, np.diag(np.sqrt(2 * np.maximum(gradient, 0)))[peers]])
        slope = gradient + (root @ (theta - self.mean)) @ root  # the quadratic's, at the mean
        rest = np.column_stack([root[:, ~peers] * self.std[~peers], root @ self.common])
        rest_slope = np.append((self.std * slope)[~peers], self.common @ slope)
        # At the spread t, I + J covariance J' is t^2 times one matrix plus another. One basis makes
        # both diagonal, and so serves every t.
        by_peers, squares = root[:, peers], _SPREADS[:, None] ** 2
        values, basis = eigh(
            linalg.gram(by_peers.T), linalg.add_to_diagonal(linalg.gram(rest.T), 1)
        )
        seen = (rest @ rest_slope) @ basis + squares * ((by_peers @ slope[peers]) @ basis)
        narrowing = 1 + squares * np.maximum(values, 0)
        lost = (seen**2 / narrowing + np.log(narrowing)).sum(axis=1)
        scores = (_SPREADS**2 * (slope[peers] @ slope[peers]) - lost) / 2 + _SPREAD_LOG_PRIOR
        return replace(self, std=np.where(peers, _SPREADS[np.argmax(scores)], self.std))
