"""Laplace or EP, with any effects, and what the evidence's gradient needs from either.

Laplace's method finds the joint mode of the latent values and the effects. Under EP the effects
stand at the top of its evidence, since a likelihood's own effect is not part of any site's z.
"""

from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from preflearn.inference.contracts import Bordered, Expansion, Move, Observations, Prior
from preflearn.inference.methods.ep import Messages, Propagation, expectation_propagation
from preflearn.inference.methods.laplace import laplace
from preflearn.inference.numerics.linalg import Inverse
from preflearn.inference.observations.contract import Observed
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.inference.priors.dense import DensePrior, PrecisionSystem
from preflearn.inference.priors.effects import JointSystem, WithEffects
from preflearn.support.arrays import Floats
from preflearn.support.progress import Progress, silent

Rows_co = TypeVar("Rows_co", bound=Observed, covariant=True)
Seen = TypeVar("Seen", bound=Observed)

_MOST_ROUNDS = 40


@dataclass(frozen=True, eq=False)
class Start:
    """What an earlier fit of the same sites found. `expansion` needs the same likelihood too."""

    latent: Floats | None = None
    messages: Messages | None = None
    effects: Floats | None = None
    covariance: Inverse | None = None
    expansion: Expansion[Bordered] | None = None


@dataclass(frozen=True, eq=False)
class Approximation(Generic[Rows_co]):
    """A Gaussian posterior with `mean = m + K weights`, and the `sites` at the fitted effects.

    `log_joint` is the part of the log evidence that needs no determinant.
    """

    sites: Rows_co
    mean: Floats
    weights: Floats
    joint: JointSystem
    log_joint: float
    converged: bool
    propagation: Propagation[Any] | None = None
    expansion: Expansion[Bordered] | None = None

    @property
    def system(self) -> Any:
        return self.joint.inner

    @property
    def curvature(self) -> Any:
        return self.joint.curvature.inner

    @property
    def log_evidence(self) -> float:
        return self.log_joint - 0.5 * self.joint.log_determinant()

    @property
    def messages(self: "Approximation[Sites]") -> Messages:
        return self.propagation.messages if self.propagation else Messages.at(self.sites, self.mean)

    @property
    def start(self) -> Start:
        messages = self.propagation.messages if self.propagation else None
        covariance = self.system.inverse if isinstance(self.system, PrecisionSystem) else None
        return Start(self.mean, messages, self.sites.effects, covariance)

    @property
    def restart(self) -> Start:
        """The start of a fit that differs in its prior alone."""
        return replace(self.start, expansion=self.expansion)

    def cavities(self: "Approximation[Sites]") -> tuple[Floats, Floats]:
        """Return the mean and variance of each site's z, as all the other sites predict it."""
        if (ep := self.propagation) is not None:
            return self.sites.shifted(ep.cavity_mean), ep.cavity_variance
        local, variance = self.sites.derivatives(self.mean), self.system.site_variances()
        variance = variance / np.maximum(1 - local.precision * variance, 1e-3)
        seen = self.sites.shifted(self.sites.design.times(self.mean))
        return seen - variance * local.slope, variance

    def with_sites(self, prior: Prior[Any, Any], sites: Any) -> "Approximation[Rows_co]":
        """Take the curvature at the same mode from other sites."""
        sites = sites.given(self.sites.effects)
        local = sites.jointly.expand(np.concatenate([self.mean, sites.effects]))
        joint = WithEffects(prior, sites.effect_precision).condition(local.curvature)
        return replace(self, sites=sites, joint=joint)


def approximate(
    method: str,
    prior: Prior[Any, Any],
    sites: Observed,
    start: Start,
    *,
    rough: bool = False,
    progress: Progress = silent,
) -> Approximation[Any]:
    """Run `"laplace"` or `"ep"`. A `rough` result is good enough to compare evidences."""
    if start.covariance is not None and isinstance(prior, DensePrior):
        prior = replace(prior, guide=start.covariance)
    if method == "laplace":
        return find_mode(prior, sites, start, 1e-3 if rough else 1e-10, progress)
    assert isinstance(sites, Sites)
    if start.messages is None and sites.likelihood.smooth:
        mode = find_mode(prior, sites, start, 1e-2)
        start = replace(mode.start, messages=mode.messages)
    return propagate(prior, sites, start, 2e-2 if rough else 1e-4, progress)


def find_mode(
    prior: Prior[Any, Any],
    sites: Seen,
    start: Start,
    tolerance: float,
    progress: Progress = silent,
    everything: Observations[Bordered] | None = None,
) -> Approximation[Seen]:
    """Give Laplace's approximation. If `sites` are only a sample, the mode is of `everything`."""
    sites, size = sites.given(start.effects), sites.size
    first = None if start.latent is None else np.concatenate([start.latent, sites.effects])
    joint, observed = WithEffects(prior, sites.effect_precision), everything or sites.jointly
    mode = laplace(
        joint,
        observed,
        start=first,
        at_start=start.expansion,
        tolerance=tolerance,
        progress=progress,
    )
    latent = mode.mean[:size], mode.weights[:size]
    fitted = sites.given(mode.mean[size:])
    found = Approximation(
        fitted, *latent, mode.system, mode.log_joint, mode.converged, expansion=mode.expansion
    )
    return found if everything is None else found.with_sites(prior, sites)


def propagate(
    prior: Prior[SiteCurvature, Any],
    sites: Sites,
    start: Start,
    tolerance: float,
    progress: Progress = silent,
) -> Approximation[Sites]:
    """Give EP's approximation, alternating its sweeps with Newton steps for the effects."""
    sites, sent = sites.given(start.effects), start.messages
    for _ in range(_MOST_ROUNDS):
        ep = expectation_propagation(
            prior, sites, start=sent, tolerance=tolerance, progress=progress
        )
        sent, effects, pull = ep.messages, sites.effects, sites.effect_precision * sites.effects
        slope = sent.shift - sent.precision * sites.design.times(ep.mean)
        variance = ep.system.site_variances() if len(sites.likelihood.effects) else None
        height = ep.log_joint - 0.5 * float(pull @ effects)
        local = sites.joint(height, slope, ep.curvature, sites.own_terms(ep.mean, variance))
        joint = JointSystem(ep.system, local.curvature, sites.effect_precision)
        found = Approximation(
            sites, ep.mean, ep.weights, joint, local.log_likelihood, ep.converged, ep
        )
        whitened = (local.gradient[len(ep.mean) :] - pull) @ joint.spread.effects
        if whitened @ whitened < 10 * max(tolerance, 1e-3) ** 2:
            return found
        sites = sites.given(effects + np.clip(joint.spread.effects @ whitened, -1, 1))
        # Each site moves with its offset.
        moved = sites.shifted(np.zeros(len(sites))) - found.sites.shifted(np.zeros(len(sites)))
        sent = Messages(sent.precision, sent.shift - sent.precision * moved)
    return replace(found, converged=False)


def evidence_weights(found: Approximation[Any], tolerance: float = 1e-10) -> Floats:
    """Give the b for which d log Z = sum(dK * (b a' - R / 2)), with R = inv(K + inv(H)).

    At a fixed point of EP, the evidence does not feel the sites move. Laplace's has an implicit
    term: K moves the mode, the mode moves W, and W is in the determinant (Rasmussen and Williams,
    equations 5.23 and 5.24). That of choices is left out.
    """
    if found.propagation or not isinstance(found.sites, Sites):
        return found.weights / 2
    return found.weights / 2 + toward_mean(found, tolerance)[0].weights[: len(found.mean)]


def toward_mean(found: Approximation[Sites], tolerance: float) -> tuple[Move, Floats]:
    """Give the step from a skewed posterior's mode to its mean, to first order, effects included.

    It answers to what doubt about z adds to each site's expected slope, which is given too.
    """
    sites, skew = found.sites, -0.5 * found.system.site_variances()
    by_own = skew * own.precision_slope if (own := sites.own_terms(found.mean)) else None
    for at, block in sites.in_blocks():
        skew[at] *= block.derivatives(found.mean).precision_slope
    return found.joint.solve(sites.gradient(skew, by_own), tolerance), skew


def likelihood_gradient(found: Approximation[Sites]) -> Floats:
    """Differentiate the log evidence by the likelihood's `theta`."""
    sites, ep = found.sites, found.propagation
    likelihood, data = sites.likelihood, (sites.outcome, sites.weight)
    if not len(likelihood.theta):
        return np.empty(0)
    if ep:
        return likelihood.ep_gradient(sites.shifted(ep.cavity_mean), ep.cavity_variance, *data)
    seen = sites.shifted(sites.design.times(found.mean))
    return likelihood.laplace_gradient(seen, found.system.site_variances(), *data)
