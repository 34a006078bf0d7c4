"""The leapfrog integrator, and Metropolis's rule."""

from collections.abc import Callable
from typing import Any

import numpy as np

from preflearn.support.arrays import Bools, Floats


def leapfrog(
    slope_at: Callable[[Floats], tuple[Any, ...]],
    position: Floats,
    momentum: Floats,
    slope: Floats,
    step: Floats | float,
    n_steps: int,
) -> tuple[Any, ...]:
    """Follow Hamilton's equations in place, from where the log density has this `slope`.

    `slope_at` gives that slope, and then whatever else is wanted: its last answer is returned. Each
    entry may have a `step` of its own in place of a mass.
    """
    momentum += step / 2 * slope
    for left in range(n_steps, 0, -1):
        position += step * momentum
        found = slope_at(position)
        momentum += (step if left > 1 else step / 2) * found[0]
    return found


def accept(log_ratio: Floats, rng: np.random.Generator) -> Bools:
    """Metropolis's rule, for each of several independent proposals. NaN is refused."""
    return log_ratio > -rng.standard_exponential(len(log_ratio))


def accept_one(log_ratio: float, rng: np.random.Generator) -> bool:
    return bool(log_ratio > -rng.standard_exponential())
