"""Laplace or EP behind one call, with what the evidence's gradient needs from either."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from preflearn.inference.contracts import Prior
from preflearn.inference.methods.ep import Messages, Propagation, expectation_propagation
from preflearn.inference.methods.laplace import Mode, laplace, mode_adjoint
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.support.arrays import Floats
from preflearn.support.progress import Progress, silent

Approximation: TypeAlias = Mode[SiteCurvature, Any] | Propagation[Any]


@dataclass(frozen=True, eq=False)
class Start:
    """What an earlier fit of the same sites found."""

    latent: Floats | None = None
    messages: Messages | None = None

    @classmethod
    def of(cls, found: Approximation) -> "Start":
        return cls(found.mean, found.messages if isinstance(found, Propagation) else None)


def approximate(
    method: str,
    prior: Prior[SiteCurvature, Any],
    sites: Sites,
    start: Start,
    *,
    rough: bool = False,
    progress: Progress = silent,
) -> Approximation:
    """Run `"laplace"` or `"ep"`. A `rough` result is good enough to compare evidences."""
    if method == "laplace":
        tolerance = 1e-3 if rough else 1e-10
        return laplace(prior, sites, start=start.latent, tolerance=tolerance, progress=progress)
    messages = start.messages
    if messages is None and sites.likelihood.smooth:
        messages = Messages.at(
            sites, laplace(prior, sites, start=start.latent, tolerance=1e-2).mean
        )
    tolerance = 2e-2 if rough else 1e-4
    return expectation_propagation(
        prior, sites, start=messages, tolerance=tolerance, progress=progress
    )


def evidence_weights(found: Approximation, sites: Sites) -> Floats:
    """Give the b for which d log Z = sum(dK * (b a' - R / 2)), with R = inv(K + inv(H)).

    At a fixed point of EP, the evidence does not feel the sites move. Laplace's feels the mode.
    """
    if isinstance(found, Propagation):
        return found.weights / 2
    return found.weights / 2 + mode_adjoint(found, sites)


def likelihood_gradient(found: Approximation, sites: Sites) -> Floats:
    """Differentiate the log evidence by the likelihood's own parameters."""
    likelihood, data = sites.likelihood, (sites.outcome, sites.weight)
    if not len(likelihood.theta):
        return np.empty(0)
    if isinstance(found, Propagation):
        return likelihood.ep_gradient(found.cavity_mean, found.cavity_variance, *data)
    seen = sites.design.times(found.mean)
    return likelihood.laplace_gradient(seen, found.system.site_variances(), *data)
