"""The one contract that every ranking, draw, prediction and suggestion reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri

from preflearn.support.arrays import Floats, Ints

#: Takes the mean and variance of a normal z, and gives what is expected of an outcome.
Chance: TypeAlias = Callable[[Floats, Floats], Floats]


def n_rank_draws(n_items: int) -> int:
    """How many joint draws to simulate ranks from: plenty for few items, affordable for many."""
    return int(np.clip(4_000_000 // n_items, 200, 4000))


class Posterior(ABC):
    """The joint distribution of n scores, on whatever zero the prior gave them."""

    mean: Floats
    #: What a reader should know about how its variances were found.
    notes: tuple[str, ...] = ()

    @abstractmethod
    def marginal_variance(self) -> Floats:
        """Give each score's variance."""

    @abstractmethod
    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        """Give the variance of `score[first] - score[second]`, pair by pair."""

    @abstractmethod
    def covariance_times(self, vectors: Floats) -> Floats:
        """Multiply an `(n, k)` block by the covariance."""

    @abstractmethod
    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Give `(n_draws, n)` joint draws."""

    def covariance_with_average(self, fitted: Self) -> Floats:
        """Give the covariance of these new points with the average of the `fitted` ones."""
        raise TypeError(f"{type(self).__name__} does not extend to new points.")

    def with_own_average(self) -> Floats:
        size = len(self.mean)
        return self.covariance_times(np.full((size, 1), 1 / size))[:, 0]

    def variance(self) -> Floats:
        """Give the variances of the scores less their average."""
        with_average = self.with_own_average()
        centred: Floats = self.marginal_variance() - 2 * with_average + with_average.mean()
        return np.maximum(centred, 0)

    def variance_from(self, origin: int) -> Floats:
        """Give the variances of the scores less that of one item."""
        return self.gap_variance(np.arange(len(self.mean)), np.full(len(self.mean), origin))

    def rank_draws(self, rng: np.random.Generator) -> Floats:
        return self.draw(n_rank_draws(len(self.mean)), rng)

    def interval(
        self, score: Floats, std: Floats, draws: Floats, origin: int | None, level: float
    ) -> tuple[Floats, Floats]:
        """Give the intervals of the scores less their average, or less the score of `origin`."""
        margin = ndtri(0.5 + level / 2) * std
        return score - margin, score + margin

    def p_ahead(self, gap: float, std: float, draws: Floats, first: int, second: int) -> float:
        """Give the chance that one score is above another, by the same tails as `interval`."""
        return float(ndtr(gap / std)) if std else 0.5

    def expected(
        self,
        chance: Chance,
        first: Ints,
        second: Ints | None = None,
        shift: Floats | float = 0.0,
        extra: Floats | float = 0.0,
    ) -> Floats:
        """Predict the sites that see `f[first] - f[second]`, or else `f[first]`.

        Each may see an independent normal term too, of mean `shift` and variance `extra`.
        """
        if second is None:
            return chance(self.mean[first] + shift, self.marginal_variance()[first] + extra)
        gap = self.mean[first] - self.mean[second] + shift
        return chance(gap, np.maximum(self.gap_variance(first, second) + extra, 0))


class GaussianPosterior(Posterior):
    """A Gaussian process at some points, exact or sparse, before or after observations.

    Its value at any points follows from that at the observed points, called the anchor, and the
    system that was solved there. A graph is one such observation.
    """

    @abstractmethod
    def prior(self) -> Any:
        """Give this as the `Prior` of further observations."""

    @abstractmethod
    def conditioned(self, anchor: Self, system: Any, weights: Floats) -> Self:
        """Take in observations of `anchor`, which gave it this system and these weights."""

    @abstractmethod
    def covariance_with(self, other: Self) -> Floats:
        """Give the prior covariances of these points, fitted ones in order, with `other`'s."""

    @abstractmethod
    def rescaled(self, factor: float, n_latents: int) -> Self:
        """Multiply the covariance, but for own effects other than the first `n_latents` fitted."""

    @abstractmethod
    def widened(self, loadings: Floats, own: Floats) -> Self:
        """Add `loadings loadings'` and own variances to a prior's covariance."""

    def moved_by(self, anchor: Self, weights: Floats) -> Floats:
        """Multiply the anchor's weights, a vector or a block, by the covariances with it."""
        return anchor.covariance_with(self).T @ weights
