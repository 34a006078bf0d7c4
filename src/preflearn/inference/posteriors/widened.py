"""What effects and dependent votes add to any posterior."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from preflearn.inference.numerics import linalg
from preflearn.inference.observations.teams import seen_by
from preflearn.inference.posteriors.base import Chance, Posterior
from preflearn.support.arrays import Floats, Ints, blocks

#: Draws are moved this many numbers at a time, which stay in the cache.
_BLOCK = 2**16


@dataclass(frozen=True, eq=False)
class Robustness:
    """For each item: a factor on its standard error, and what Student's interval needs.

    `share` of its variance was estimated from clusters, with `freedom` degrees of freedom.
    """

    factor: Floats
    share: Floats
    freedom: Floats

    @classmethod
    def adding(cls, more: Floats, variance: Floats, robust: "Robustness | None") -> "Robustness":
        """Add `more` to each item's `variance`, beside what `robust` does to that."""
        ones = np.ones(len(more))
        robust = robust or cls(ones, ones, np.inf * ones)
        return replace(
            robust, factor=np.sqrt(robust.factor**2 + more / np.maximum(variance, 1e-300))
        )

    def against(self, origin: int | None) -> tuple[Floats, Floats]:
        """Give the root of the share, and the freedom, of the gaps to one item or the average."""
        if origin is None:
            return np.sqrt(self.share), self.freedom
        share = (self.share + self.share[origin]) / 2
        return np.sqrt(share), np.minimum(self.freedom, self.freedom[origin])

    def reach(self, origin: int | None, level: float) -> Floats:
        """Return the half width of each interval, in standard errors."""
        (root, freedom), tail = self.against(origin), 0.5 + level / 2
        return np.asarray(np.maximum(stdtrit(freedom, tail) * root, ndtri(tail)))


class Wrapped(Posterior):
    """Another posterior with a larger covariance, and perhaps another mean."""

    def __init__(self, base: Posterior, mean: Floats | None = None) -> None:
        self.base, self.mean = base, base.mean if mean is None else mean

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.base.notes

    def expected(
        self,
        chance: Chance,
        first: Ints,
        second: Ints | None = None,
        shift: Floats | float = 0.0,
        extra: Floats | float = 0.0,
    ) -> Floats:
        assert second is not None
        added = self.gap_variance(first, second) - self.base.gap_variance(first, second)
        moved = self.mean - self.base.mean
        shift = shift + moved[first] - moved[second]
        return self.base.expected(chance, first, second, shift, extra + added)


class Coupled(Wrapped):
    """The covariance of `base`, plus `loadings loadings'`."""

    def __init__(self, base: Posterior, loadings: Floats, mean: Floats | None = None) -> None:
        super().__init__(base, mean)
        self.loadings = loadings

    def marginal_variance(self) -> Floats:
        return self.base.marginal_variance() + linalg.row_squares(self.loadings)

    def with_own_average(self) -> Floats:
        return np.asarray(self.base.with_own_average() + self.loadings @ self.loadings.mean(axis=0))

    def covariance_with_average(self, fitted: Self) -> Floats:
        shared = self.loadings @ fitted.loadings.mean(axis=0)
        return np.asarray(self.base.covariance_with_average(fitted.base) + shared)

    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        added = linalg.gap_squares(self.loadings, first, second)
        return self.base.gap_variance(first, second) + added

    def variance_from(self, origin: int) -> Floats:
        added = linalg.row_squares(self.loadings - self.loadings[origin])
        return self.base.variance_from(origin) + added

    def covariance_times(self, vectors: Floats) -> Floats:
        return self.base.covariance_times(vectors) + self.loadings @ (self.loadings.T @ vectors)

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        draws = self.base.draw(n_draws, rng)
        if self.mean is not self.base.mean:
            draws += self.mean - self.base.mean
        factors = rng.standard_normal((n_draws, self.loadings.shape[1]))
        for rows in blocks(n_draws, max(_BLOCK // len(self.loadings), 1)):
            draws[rows] += np.dot(factors[rows], self.loadings.T)
        return draws

    def interval(
        self, score: Floats, std: Floats, draws: Floats, origin: int | None, level: float
    ) -> tuple[Floats, Floats]:
        return self.base.interval(score, std, draws, origin, level)

    def p_ahead(self, gap: float, std: float, draws: Floats, first: int, second: int) -> float:
        return self.base.p_ahead(gap, std, draws, first, second)


class Widened(Wrapped):
    """D S D, for the covariance S of the centred scores and the factors D of `robust`."""

    def __init__(self, base: Posterior, robust: Robustness) -> None:
        super().__init__(base)
        self.robust, self._variance = robust, base.variance()

    def marginal_variance(self) -> Floats:
        return self.robust.factor**2 * self._variance

    def with_own_average(self) -> Floats:
        return np.zeros(len(self.mean))

    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        return self._gaps(self.base.gap_variance(first, second), first, second)

    def variance_from(self, origin: int) -> Floats:
        return self._gaps(self.base.variance_from(origin), slice(None), origin)

    def covariance_times(self, vectors: Floats) -> Floats:
        scaled = self.robust.factor[:, None] * vectors
        product = self.base.covariance_times(scaled - scaled.mean(axis=0))
        return np.asarray(self.robust.factor[:, None] * (product - product.mean(axis=0)))

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        draws = self.base.draw(n_draws, rng) - self.mean
        draws -= draws.mean(axis=1, keepdims=True)
        return self.mean + self.robust.factor * draws

    def interval(
        self, score: Floats, std: Floats, draws: Floats, origin: int | None, level: float
    ) -> tuple[Floats, Floats]:
        margin = self.robust.reach(origin, level) * std
        return score - margin, score + margin

    def p_ahead(self, gap: float, std: float, draws: Floats, first: int, second: int) -> float:
        root, freedom = (each[first] for each in self.robust.against(second))
        chances = (
            super().p_ahead(gap, std, draws, first, second),
            stdtr(freedom, gap / (std * root or 1)),
        )
        return float(min(chances, key=lambda chance: abs(chance - 0.5)))

    def _gaps(self, plain: Floats, first: Any, second: Any) -> Floats:
        a, b = self.robust.factor[first], self.robust.factor[second]
        uneven = (a - b) * (a * self._variance[first] - b * self._variance[second])
        return np.asarray(np.maximum(a * b * plain + uneven, 0))


def coupled(base: Posterior, loadings: Floats) -> Posterior:
    return Coupled(base, loadings) if loadings.shape[1] else base


def parted(posterior: Posterior) -> tuple[Posterior, Floats]:
    """Undo `coupled`."""
    if isinstance(posterior, Coupled):
        return posterior.base, posterior.loadings
    return posterior, np.empty((len(posterior.mean), 0))


@dataclass(frozen=True, eq=False)
class Offset:
    """What is added to some scores: a `mean`, and `moves` along their posterior's first factors.

    The factors in `apart` are independent of all those.
    """

    mean: Floats
    moves: Floats
    apart: Floats | None = None

    @classmethod
    def of_doubt(cls, factors: Floats) -> "Offset":
        return cls(np.zeros(len(factors)), factors[:, :0], factors)

    @property
    def loadings(self) -> Floats:
        return self.moves if self.apart is None else np.hstack([self.moves, self.apart])

    def plus(self, other: "Offset | None") -> "Offset":
        if other is None:
            return self
        moves = np.zeros((len(self.mean), max(self.moves.shape[1], other.moves.shape[1])))
        for each in (self.moves, other.moves):
            moves[:, : each.shape[1]] += each
        apart = [each for each in (self.apart, other.apart) if each is not None]
        return Offset(self.mean + other.mean, moves, np.hstack(apart) if apart else None)

    def at(self, ends: Ints) -> "Offset":
        """Take what some rows see, which may be one item each. An unknown item has zeros."""
        ends = ends.reshape(len(ends), -1) if ends.size else np.zeros((0, 1), dtype=np.intp)

        apart = None if self.apart is None else seen_by(ends, self.apart)
        return Offset(seen_by(ends, self.mean), seen_by(ends, self.moves), apart)

    def on(self, posterior: Posterior) -> Posterior:
        base, loadings = parted(posterior)
        total = self.plus(Offset(posterior.mean, loadings))
        return Coupled(base, total.loadings, total.mean)
