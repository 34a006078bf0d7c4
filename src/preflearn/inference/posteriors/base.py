"""The Gaussian over the latent values at some points, before or after observations.

Observing is `conditioned`: a belief at any points follows from the belief at the observed points,
called the anchor, and the system that was solved there. A graph is one such observation.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from preflearn.inference.likelihoods.base import Likelihood
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored


@stored("gp-inputs")
@dataclass(frozen=True, eq=False)
class Inputs:
    """Points at which latent values live. Point i has those from `i * n_outputs` on.

    Attributes
    ----------
    features : (q, d) floats
    mean : (q * n_outputs,) floats, optional
        The prior mean, if it is not zero.
    n_outputs : int
        How many independent functions share the kernel.
    known : (q,) integers, optional
        Each point's row among the fitted points, whose own effect it then has, or -1 for a new one.
    """

    features: Floats
    mean: Floats | None = None
    n_outputs: int = 1
    known: Ints | None = None

    def __len__(self) -> int:
        return len(self.features)

    @property
    def prior_mean(self) -> Floats:
        return np.zeros(len(self) * self.n_outputs) if self.mean is None else self.mean

    @property
    def identity(self) -> Ints:
        """Each latent value's position among the fitted ones, or a negative number."""
        return self.latents(np.full(len(self), -1) if self.known is None else self.known)

    def latents(self, rows: Ints) -> Ints:
        return (rows[:, None] * self.n_outputs + np.arange(self.n_outputs)).ravel()

    def take(self, rows: Ints) -> "Inputs":
        mean = None if self.mean is None else self.mean[self.latents(rows)]
        known = None if self.known is None else self.known[rows]
        return Inputs(self.features[rows], mean, self.n_outputs, known)

    def for_each_output(self, values: Floats) -> Floats:
        """Spread a vector over the points, or a matrix between points, to the latent values."""
        if self.n_outputs == 1:
            return values
        if values.ndim == 1:
            return np.repeat(values, self.n_outputs)
        return np.kron(values, np.eye(self.n_outputs))

    def over_outputs(self, matrix: Floats) -> Floats:
        """The adjoint of `for_each_output`: sum a matrix's entries between like outputs."""
        size = self.n_outputs
        if size == 1:
            return matrix
        return np.asarray(sum(matrix[k::size, k::size] for k in range(size)))


class PointBelief(ABC):
    """A `Belief` that can also stand as a prior, and be carried to other points."""

    mean: Floats

    @abstractmethod
    def marginal_variance(self) -> Floats:
        """Give each latent value's variance."""

    @abstractmethod
    def gap_variance(self, first: Ints, second: Ints) -> Floats: ...

    @abstractmethod
    def covariance_times(self, vectors: Floats) -> Floats: ...

    @abstractmethod
    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def covariance_with_average(self, fitted: Self) -> Floats:
        """Give the covariance of these new points with the average of the `fitted` ones."""

    def variance(self) -> Floats:
        """Give the variances of the latent values less their average."""
        with_average = self.with_own_average()
        centred: Floats = self.marginal_variance() - 2 * with_average + with_average.mean()
        return np.maximum(centred, 0)

    def with_own_average(self) -> Floats:
        size = len(self.mean)
        return self.covariance_times(np.full((size, 1), 1 / size))[:, 0]

    def expected_outcome(
        self, likelihood: Likelihood, first: Ints, second: Ints | None = None
    ) -> Floats:
        """Predict the sites that see `f[first] - f[second]`, or else `f[first]`."""
        if second is None:
            return likelihood.predict(self.mean[first], self.marginal_variance()[first])
        gap = self.mean[first] - self.mean[second]
        return likelihood.predict(gap, self.gap_variance(first, second))


class GaussianBelief(PointBelief):
    """The exact belief and the sparse one."""

    @abstractmethod
    def prior(self) -> Any:
        """Give this belief as the `Prior` of further observations."""

    @abstractmethod
    def conditioned(self, anchor: Self, system: Any, weights: Floats) -> Self:
        """Take in observations of `anchor`, which gave it this system and these weights."""

    @abstractmethod
    def covariance_with(self, other: Self) -> Floats:
        """Give the prior covariances of these points, fitted ones in order, with `other`'s."""

    @abstractmethod
    def rescaled(self, factor: float, n_latents: int) -> Self:
        """Multiply the covariance, but for own effects other than the first `n_latents` fitted."""


def positions(identity: Ints, among: Ints) -> Ints:
    """Give where each identity stands in the sorted, distinct `among`, or -1."""
    if not len(among):
        return np.full(len(identity), -1)
    found = np.minimum(np.searchsorted(among, identity), len(among) - 1)
    return np.where((among[found] == identity) & (identity >= 0), found, -1)
