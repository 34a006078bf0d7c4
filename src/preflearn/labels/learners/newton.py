"""Newton's method for many ridge-penalised logistic regressions on the same rows.

Problem j minimises  sum_i loss(x_i . w_j) + |w_j|^2 / (2 C),  where the last weight is an intercept
that goes unpenalised.
"""

import numpy as np

from preflearn.arrays import Bools, Floats
from preflearn.labels.learners.designs import Design, NarrowDesign, Slope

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
    has_won, has_lost = (net > -total).any(axis=1), (net < total).any(axis=1)
    weights[~(has_won & has_lost)] = 0
    weights[has_won & ~has_lost, -1], weights[has_lost & ~has_won, -1] = np.inf, -np.inf
    active = np.flatnonzero(has_won & has_lost)
    w = weights[active]
    # Single precision cannot tell a smaller loss from none, which separable rows would chase.
    resolution = 1e-7 * total.sum(axis=1)
    last_step, last_descent = np.zeros_like(w), np.full(len(w), np.inf)
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        slope = design.slope(w, active, net, total, ridge)
        descent = _advance(w, slope, last_step, last_descent)
        is_done = descent <= last_move**2 * slope.mass + resolution[active]
        weights[active] = w
        if is_done.any():
            active, w, last_step, last_descent = (
                part[~is_done] for part in (active, w, last_step, last_descent)
            )
    converged = np.ones(len(net), dtype=bool)
    converged[active] = False
    return weights, converged


def _first_guess(design: Design, net: Floats, total: Floats, C: float) -> Floats:
    """Start from a rough fit to a sample of the rows, if they are many, and otherwise from zero."""
    n, p = design.rows.shape
    if not isinstance(design, NarrowDesign) or n < _SAMPLE_EVERY * max(_FEWEST_SAMPLED, 20 * p):
        return np.zeros((len(net), p))
    some = slice(None, None, _SAMPLE_EVERY)
    sample = NarrowDesign(design.rows[some].copy(order="F"), design.products[some].copy())
    outcomes = (net[:, some].copy(), total[:, some].copy())
    weights, _ = minimise(sample, *outcomes, _SAMPLE_EVERY * C, last_move=1.0)
    return np.nan_to_num(weights, posinf=0, neginf=0)


def _advance(w: Floats, slope: Slope, last_step: Floats, last_descent: Floats) -> Floats:
    """Take each problem's step, or take back half of its last one. Give the fall it promises.

    The objective is convex, so a step after which it still falls along the step has lowered it.
    A step that ends on a rise stands only if the rise is gentle and the next step promises less.
    """
    gradient, step, _ = slope
    descent = -np.einsum("ij,ij->i", gradient, step)
    rise = np.einsum("ij,ij->i", gradient, last_step)
    overshot = (rise > 0) & ~((rise < last_descent / 2) & (descent < last_descent))
    # Far from the optimum of nearly separable data, Newton's steps all fall short alike.
    stride = np.where(rise < -0.1 * last_descent, 1.6, 1.0)
    last_descent[:] = np.where(overshot, last_descent / 2, stride * descent)
    halved = last_step[overshot] / 2
    np.multiply(step, stride[:, None], out=last_step)
    last_step[overshot] = -halved
    w += last_step
    last_step[overshot] = halved
    return np.where(overshot, np.inf, descent)
