"""The likelihoods: how the number z that a site sees gives its outcome.

Each takes, site by site, a `weight` (how many observations) and their mean `outcome`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtr

from preflearn.inference.hyperprior import Hyperprior
from preflearn.inference.likelihoods.quadrature import logistic_normal_integral, tilted_moments
from preflearn.support.arrays import Floats
from preflearn.support.stored import stored

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Derivatives:
    """Each site's log likelihood, its slope, W (minus its second derivative), and W's slope."""

    log_prob: Floats
    slope: Floats
    precision: Floats
    precision_slope: Floats


@dataclass(frozen=True, eq=False)
class Tilted:
    """Each site's log likelihood averaged over a normal z, and derivatives by that normal's mean.

    The tilted mean is `mean + variance * slope`; its variance, `variance - variance**2 * bend`.
    """

    log_prob: Floats
    slope: Floats
    bend: Floats


class Likelihood(ABC):
    """The contract. A likelihood with parameters also overrides `theta` and what follows."""

    #: Whether the log likelihood is smooth and concave, as Laplace needs. The others see only the
    #: sign of z, and so say nothing of the kernel's amplitude.
    smooth: ClassVar[bool] = True

    @abstractmethod
    def log_prob(self, z: Floats, outcome: Floats, weight: Floats) -> Floats:
        """Give each site's log likelihood. `z` may have leading axes."""

    @abstractmethod
    def tilted(self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats) -> Tilted:
        """Give what EP needs."""

    @abstractmethod
    def predict(self, mean: Floats, variance: Floats) -> Floats:
        """Give the expected outcome, the chance of a win, where z is normal."""

    def derivatives(self, z: Floats, outcome: Floats, weight: Floats) -> Derivatives:
        """Give what Laplace needs."""
        raise TypeError(f"{type(self).__name__} has no useful derivatives.")

    @property
    def theta(self) -> Floats:
        """The parameters to learn, on an unbounded scale."""
        return np.empty(0)

    def with_theta(self, theta: Floats) -> Self:
        return self

    def hyperprior(self) -> Hyperprior:
        return Hyperprior.independent([], [])

    def laplace_gradient(
        self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats
    ) -> Floats:
        """Differentiate Laplace's evidence by `theta`, given the posterior of each z."""
        return np.empty(0)

    def ep_gradient(
        self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats
    ) -> Floats:
        """Differentiate EP's evidence by `theta`, given the cavity of each z."""
        return np.empty(0)


class Sigmoid(Likelihood):
    """A win has the chance F(z), and a loss F(-z), for a log-concave F."""

    @abstractmethod
    def _log_win(self, z: Floats) -> Floats:
        """Give log F."""

    def log_prob(self, z: Floats, outcome: Floats, weight: Floats) -> Floats:
        sign, more, fewer = _by_majority(outcome, weight)
        total = more * self._log_win(sign * z)
        if (split := np.flatnonzero(fewer)).size:
            total[..., split] += fewer[split] * self._log_win(-sign[split] * z[..., split])
        return total

    def tilted(self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats) -> Tilted:
        variance = np.maximum(variance, _LEAST_VARIANCE)
        return Tilted(*tilted_moments(self, mean, variance, outcome, weight))


def _by_majority(outcome: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Turn each site to face its commoner result, so that a unanimous one costs one evaluation."""
    fewer = weight * np.minimum(outcome, 1 - outcome)
    return np.copysign(1.0, outcome - 0.5), weight - fewer, fewer


@stored("probit-likelihood")
@dataclass(frozen=True)
class Probit(Sigmoid):
    """F(z) = Phi(z / scale). Two items with unit noise each give the scale sqrt(2)."""

    scale: float = math.sqrt(2)

    def _log_win(self, z: Floats) -> Floats:
        return np.asarray(log_ndtr(z / self.scale))

    def derivatives(self, z: Floats, outcome: Floats, weight: Floats) -> Derivatives:
        sign, more, fewer = _by_majority(outcome, weight)
        terms = [more * term for term in self._win(sign * z)]
        if (split := np.flatnonzero(fewer)).size:
            for order, term in enumerate(self._win(-sign[split] * z[split])):
                terms[order][split] += (-1) ** order * fewer[split] * term
        return Derivatives(terms[0], sign * terms[1], terms[2], sign * terms[3])

    def _win(self, z: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Give the fields of `Derivatives` for one win."""
        x = z / self.scale
        log_cdf, ratio, bend = _probit_terms(x)
        bend_slope = ratio - bend * (x + 2 * ratio)
        return log_cdf, ratio / self.scale, bend / self.scale**2, bend_slope / self.scale**3

    def tilted(self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats) -> Tilted:
        # One vote has a closed form (Rasmussen and Williams, equation 3.58).
        spread = np.where(outcome < 0.5, -1.0, 1.0) * np.sqrt(self.scale**2 + variance)
        log_prob, ratio, bend = _probit_terms(mean / spread)
        slope, bend = ratio / spread, bend / spread**2
        if (rest := np.flatnonzero((weight != 1) | ((outcome > 0) & (outcome < 1)))).size:
            found = super().tilted(mean[rest], variance[rest], outcome[rest], weight[rest])
            log_prob[rest], slope[rest], bend[rest] = found.log_prob, found.slope, found.bend
        return Tilted(log_prob, slope, bend)

    def predict(self, mean: Floats, variance: Floats) -> Floats:
        return np.asarray(ndtr(mean / np.sqrt(self.scale**2 + variance)))


def _probit_terms(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Give log Phi, its slope (the inverse Mills ratio, by logs), and minus its second slope."""
    log_cdf = np.log(ndtr(np.maximum(x, -20)))  # twice as fast as log_ndtr, which the tail needs
    if (low := x < -20).any():
        log_cdf[low] = log_ndtr(x[low])
    ratio = np.exp(-0.5 * x**2 - _LOG_ROOT_TWO_PI - log_cdf)
    bend = ratio * (x + ratio)
    if (far := x < -100).any():  # x + ratio cancels there, so take the asymptotic series
        tail = x[far]
        ratio[far], bend[far] = -tail - 1 / tail + 2 / tail**3, 1 - 1 / tail**2 + 6 / tail**4
    return log_cdf, ratio, bend


@stored("logistic-likelihood")
@dataclass(frozen=True)
class Logistic(Sigmoid):
    """F(z) = 1 / (1 + exp(-z))."""

    def _log_win(self, z: Floats) -> Floats:
        return np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))

    def derivatives(self, z: Floats, outcome: Floats, weight: Floats) -> Derivatives:
        # Wins and losses at once, measured from the likelier result so that nothing cancels.
        odds = np.exp(-np.abs(z))
        likelier = 1 / (1 + odds)
        upset, excess = np.copysign(odds * likelier, z), outcome - ~np.signbit(z)
        precision = weight * odds * likelier**2
        return Derivatives(
            weight * (excess * z - np.log1p(odds)),
            weight * (excess + upset),
            precision,
            precision * (upset - np.copysign(likelier, z)),
        )

    def predict(self, mean: Floats, variance: Floats) -> Floats:
        return logistic_normal_integral(mean, variance)


class Threshold(Likelihood):
    """The sign of z decides, except for a share `error_rate` of the outcomes."""

    smooth = False
    error_rate: float

    @abstractmethod
    def _levels(self, outcome: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """Give each site's log likelihood where z is above zero, and where it is below."""

    def log_prob(self, z: Floats, outcome: Floats, weight: Floats) -> Floats:
        return np.where(z > 0, *self._levels(outcome, weight))

    def tilted(self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats) -> Tilted:
        spread = np.sqrt(np.maximum(variance, _LEAST_VARIANCE))
        x = np.clip(mean / spread, -1e3, 1e3)  # beyond that, the logarithms below cancel
        above, below = self._levels(outcome, weight)
        log_prob = np.logaddexp(above + log_ndtr(x), below + log_ndtr(-x))
        edge = -0.5 * x**2 - _LOG_ROOT_TWO_PI - log_prob
        ratio = np.exp(above + edge) - np.exp(below + edge)
        return Tilted(log_prob, ratio / spread, ratio * (x + ratio) / spread**2)

    def predict(self, mean: Floats, variance: Floats) -> Floats:
        above = ndtr(mean / np.sqrt(np.maximum(variance, _LEAST_VARIANCE)))
        return np.asarray(self.error_rate + (1 - 2 * self.error_rate) * above)


@stored("step-likelihood")
@dataclass(frozen=True)
class Step(Threshold):
    """The sign of z always decides."""

    error_rate = 0.0

    def _levels(self, outcome: Floats, weight: Floats) -> tuple[Floats, Floats]:
        return np.where(outcome == 1, 0.0, -np.inf), np.where(outcome == 0, 0.0, -np.inf)


@stored("robust-likelihood")
@dataclass(frozen=True)
class Robust(Threshold):
    """A step whose outcome is reversed at `error_rate`. `theta` is logit(2 error_rate)."""

    error_rate: float = 0.05

    def _levels(self, outcome: Floats, weight: Floats) -> tuple[Floats, Floats]:
        right, wrong = math.log1p(-self.error_rate), math.log(self.error_rate)
        lead = weight * outcome * (right - wrong)
        return weight * wrong + lead, weight * right - lead

    @property
    def theta(self) -> Floats:
        return np.array([logit(2 * self.error_rate)])

    def with_theta(self, theta: Floats) -> Self:
        return replace(self, error_rate=float(expit(theta[0])) / 2)

    def hyperprior(self) -> Hyperprior:
        return Hyperprior.independent(self.theta, [1.5])

    def ep_gradient(
        self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats
    ) -> Floats:
        x = mean / np.sqrt(np.maximum(variance, _LEAST_VARIANCE))
        above, below = self._levels(outcome, weight)
        is_above = expit(above + log_ndtr(x) - below - log_ndtr(-x))
        errors = weight @ (is_above * (1 - outcome) + (1 - is_above) * outcome)
        rate = self.error_rate
        return np.array([(errors - rate * weight.sum()) * (1 - 2 * rate) / (1 - rate)])


@stored("gaussian-likelihood")
@dataclass(frozen=True)
class Gaussian(Likelihood):
    """The outcome is z plus noise of variance `noise / weight`. Laplace is exact for it."""

    noise: float = 0.1

    def log_prob(self, z: Floats, outcome: Floats, weight: Floats) -> Floats:
        return _log_normal(outcome - z, self.noise / weight)

    def derivatives(self, z: Floats, outcome: Floats, weight: Floats) -> Derivatives:
        precision = weight / self.noise
        log_prob = self.log_prob(z, outcome, weight)
        return Derivatives(log_prob, precision * (outcome - z), precision, np.zeros_like(z))

    def tilted(self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats) -> Tilted:
        total = variance + self.noise / weight
        return Tilted(_log_normal(outcome - mean, total), (outcome - mean) / total, 1 / total)

    def predict(self, mean: Floats, variance: Floats) -> Floats:
        return mean

    @property
    def theta(self) -> Floats:
        return np.log([self.noise])

    def with_theta(self, theta: Floats) -> Self:
        return replace(self, noise=math.exp(theta[0]))

    def hyperprior(self) -> Hyperprior:
        return Hyperprior.independent(self.theta, [3.0])

    def laplace_gradient(
        self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats
    ) -> Floats:
        squares = weight * ((outcome - mean) ** 2 + variance) / self.noise
        return np.array([0.5 * np.sum(squares - 1)])

    def ep_gradient(
        self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats
    ) -> Floats:
        noise = self.noise / weight
        total = variance + noise
        return np.array([0.5 * np.sum(noise / total * ((outcome - mean) ** 2 / total - 1))])


def _log_normal(error: Floats, variance: Floats) -> Floats:
    return -0.5 * (error**2 / variance + np.log(variance)) - _LOG_ROOT_TWO_PI


def binary_likelihood(name: str, *, pairs: bool = True) -> Likelihood:
    """Give the likelihood of that name, for comparisons or else for the classes of points."""
    probit = Probit() if pairs else Probit(1.0)
    return {"probit": probit, "logistic": Logistic(), "step": Step(), "robust": Robust()}[name]
