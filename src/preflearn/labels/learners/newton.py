"""Newton's method for many ridge-penalised logistic regressions on the same rows.

Problem j minimises  sum_i loss(x_i . w_j) + |w_j|^2 / (2 C),  where the last weight is an intercept
that goes unpenalised.
"""

import numpy as np

from preflearn.labels.learners.designs import Design, NarrowDesign
from preflearn.support.arrays import Bools, Floats, Ints
from preflearn.support.compiled import compiled

_MOST_STEPS = 100
_SAMPLE_EVERY, _FEWEST_SAMPLED = 8, 240


def minimise(
    design: Design,
    net: Floats,
    total: Floats,
    C: float,
    start: Floats | None = None,
    last_move: float = 0.01,
) -> tuple[Floats, Bools]:
    """Give the `(b, p)` weights for `(b, n)` outcomes, and which of the problems converged.

    The fit ends on a step that moves the log odds of the doubtful rows by less than `last_move`.
    Where one side never won, the intercept is infinite and the other weights are zero.
    """
    ridge = np.append(np.full(design.rows.shape[1] - 1, 1 / C), 0.0)
    weights = _first_guess(design, net, total, C) if start is None else start.copy()
    active = _set_aside_unanimous(weights, net, total)
    # Single precision cannot tell a smaller loss from none, which separable rows would chase.
    resolution = 1e-7 * total.sum(axis=1)
    last_step, last_descent = np.zeros(weights.shape), np.full(len(weights), np.inf)
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        slope = design.slope(weights[active], active, net, total, ridge)
        left = _advance(weights, active, *slope, last_step, last_descent, last_move**2, resolution)
        active = active[:left]
    converged = np.ones(len(net), dtype=bool)
    converged[active] = False
    return weights, converged


def _first_guess(design: Design, net: Floats, total: Floats, C: float) -> Floats:
    """Start from a rough fit to a sample of the rows, if they are many, and otherwise from zero."""
    n, p = design.rows.shape
    if not isinstance(design, NarrowDesign) or n < _SAMPLE_EVERY * max(_FEWEST_SAMPLED, 20 * p):
        return np.zeros((len(net), p))
    some = slice(None, None, _SAMPLE_EVERY)
    sample = NarrowDesign(design.rows[some].copy(), design.products[some].copy())
    outcomes = (net[:, some].copy(), total[:, some].copy())
    weights, _ = minimise(sample, *outcomes, _SAMPLE_EVERY * C, last_move=1.0)
    return np.nan_to_num(weights, posinf=0, neginf=0)


def _set_aside_unanimous(weights: Floats, net: Floats, total: Floats) -> Ints:
    """Set the weights of the problems that went one way only, and give the others."""
    has_won, has_lost = (net > -total).any(axis=1), (net < total).any(axis=1)
    weights[~(has_won & has_lost)] = 0.0
    weights[has_won & ~has_lost, -1], weights[has_lost & ~has_won, -1] = np.inf, -np.inf
    return np.flatnonzero(has_won & has_lost)


@compiled
def _advance(
    weights: Floats,
    active: Ints,
    gradient: Floats,
    step: Floats,
    mass: Floats,
    last_step: Floats,
    last_descent: Floats,
    tolerance: float,
    resolution: Floats,
) -> int:
    """Take each problem's step, or take back half of its last one. Count those still unfinished.

    Those move to the front of `active`. The objective is convex, so a step after which it still
    falls along the step has lowered it. A step that ends on a rise stands only if the rise is
    gentle and the next step promises less.
    """
    count = 0
    for place in range(len(active)):
        j, descent, rise = active[place], 0.0, 0.0
        promised = last_descent[j]
        for k in range(weights.shape[1]):
            descent -= gradient[place, k] * step[place, k]
            rise += gradient[place, k] * last_step[j, k]
        retreats = rise > 0 and not (rise < promised / 2 and descent < promised)
        # Far from the optimum of nearly separable data, Newton's steps all fall short alike.
        stride = 1.6 if rise < -0.1 * promised else 1.0
        last_descent[j] = promised / 2 if retreats else stride * descent
        for k in range(weights.shape[1]):
            move = last_step[j, k] = last_step[j, k] / 2 if retreats else stride * step[place, k]
            weights[j, k] += -move if retreats else move
        active[count] = j
        count += retreats or not descent <= tolerance * mass[place] + resolution[j]
    return count
