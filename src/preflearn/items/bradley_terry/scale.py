"""The prior scale of the scores, chosen by the evidence."""

import math
from collections.abc import Callable

from preflearn.inference.methods.approximation import Approximation, Start

_MOST_ROUNDS = 40
_TOLERANCE = 1e-3


def learn_scale(
    fit: Callable[[float, Start], Approximation], found: Approximation
) -> Approximation:
    """From a first fit, move to the scale s of most evidence, where log s is standard normal."""
    here = -0.5 * math.log(found.system.ridge)
    low, high, step = -math.inf, math.inf, _step(found)
    stride = step
    for _ in range(_MOST_ROUNDS):  # secants, kept within a bracket
        there = here + max(-1.0, min(stride, 1.0))
        if not low < there < high:
            there = (low + high) / 2
        found = fit(math.exp(there), found.start)
        following = _step(found)
        if abs(following) < _TOLERANCE / 10 or high - low < _TOLERANCE:
            break
        low, high = (there, high) if following > 0 else (low, there)
        fall = (step - following) / (there - here) if there != here else 1.0
        stride = following / fall if fall > 0 else math.copysign(2 * (there - here), following)
        if abs(stride) < _TOLERANCE and fall < 2:
            break
        here, step = there, following
    return found


def _step(found: Approximation) -> float:
    """Give the slope in log s over a bound on its curvature: about MacKay's update."""
    ridge = found.system.ridge
    fitted, determined = ridge * float(found.mean @ found.mean), max(found.system.n_determined(), 0)
    return float((fitted - determined + 0.5 * math.log(ridge)) / (fitted + determined + 1))
