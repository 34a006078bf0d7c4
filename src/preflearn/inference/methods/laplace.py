"""Laplace's approximation: the Gaussian at the posterior's mode, found by Newton's method."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from preflearn.inference.contracts import C, Curvature, Expansion, Observations, Prior, S
from preflearn.support.arrays import Floats
from preflearn.support.progress import Progress, silent

H = TypeVar("H", bound=Curvature)

_MOST_STEPS = 100
_MOST_HALVINGS = 40
#: Early steps aim at a poor quadratic model, so each is solved only this well.
_STEP_TOLERANCE = 1e-2


@dataclass(frozen=True, eq=False)
class Mode(Generic[C, S]):
    """The Gaussian at the mode. `system` holds its covariance, and `mean = m + K weights`.

    `log_joint` is the log likelihood there, less half the prior's quadratic form.
    """

    mean: Floats
    weights: Floats
    expansion: Expansion[C]
    system: S
    log_joint: float
    converged: bool

    @property
    def curvature(self) -> C:
        return self.expansion.curvature

    @property
    def log_evidence(self) -> float:
        return self.log_joint - 0.5 * self.system.log_determinant()


def laplace(
    prior: Prior[H, S],
    observations: Observations[H],
    *,
    start: Floats | None = None,
    at_start: Expansion[H] | None = None,
    tolerance: float = 1e-9,
    progress: Progress = silent,
) -> Mode[H, S]:
    """Find the mode, starting near the latent vector `start` if one is given.

    It stops after a step that promised to raise the log posterior by less than `tolerance`.
    `at_start` spares a pass over the observations, if an earlier fit of them ended at `start`.
    """
    latent, weights = prior.mean, np.zeros_like(prior.mean)
    if start is not None:
        # The weights of `start` are unknown, but a whole Newton step from it does not need them.
        local = at_start or observations.expand(start)
        target = local.gradient + local.curvature.times(start - prior.mean)
        move = prior.condition(local.curvature).solve(target, _STEP_TOLERANCE**2)
        latent, weights = latent + move.latent, move.weights
    local = observations.expand(latent)
    height = local.log_likelihood - 0.5 * float(weights @ (latent - prior.mean))

    converged = False
    for step in range(_MOST_STEPS):
        progress("Newton steps", step, None)
        residual = local.gradient - weights
        move = prior.condition(local.curvature).solve(residual, _STEP_TOLERANCE)
        promise = 0.5 * float(residual @ move.latent)
        rounding = 1e-13 * abs(height)
        # So short a last step leaves the curvature as it is, and needs no pass over the data.
        if converged := max(promise, 0.01 * np.abs(move.latent).max(initial=0)) < rounding:
            latent, weights = latent + move.latent, weights + move.weights
            break
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            new_latent, new_weights = latent + length * move.latent, weights + length * move.weights
            trial = observations.expand(new_latent)
            new_height = trial.log_likelihood - 0.5 * float(new_weights @ (new_latent - prior.mean))
            if new_height >= height - rounding or promise < tolerance:
                break
        else:
            converged = promise < 1e4 * (tolerance + rounding)
            break
        latent, weights, local, height = new_latent, new_weights, trial, new_height
        if converged := promise < tolerance + rounding:
            break
    system = prior.condition(local.curvature)
    return Mode(latent, weights, local, system, height, converged)
