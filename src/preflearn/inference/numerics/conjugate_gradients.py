"""Preconditioned conjugate gradients, for one right-hand side or a block of them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from preflearn.support.arrays import Floats


def conjugate_gradients(
    times: Callable[[Floats], Floats],
    precondition: Callable[[Floats], Floats],
    right: Floats,
    goal: Callable[[Any, Any], Any],
    most_steps: int,
) -> tuple[Floats, bool]:
    """Solve `times(x) = right` for each column, and say whether all of them reached their goal.

    A column stops once its squared preconditioned residual is at most `goal(first, gained)`, where
    `first` is that residual at the start, and `gained` is `right @ x` so far.

    `precondition` may put further rows under its answer, if they are linear in it. They reach
    `times` under each direction, and come back under the solution.
    """
    size, residual = len(right), right.copy()
    dots, some = (np.dot, bool) if right.ndim == 1 else (partial(np.einsum, "ij,ij->j"), np.any)
    direction = precondition(residual).copy()
    solution, scratch = np.zeros_like(direction), np.empty_like(direction)
    first = remaining = abs(dots(residual, direction[:size]))
    gained = 0 * first
    for _ in range(most_steps):
        if not some(active := remaining > goal(first, gained)):
            return solution, True
        image = times(direction)
        curvature = dots(direction[:size], image)
        if not some(active := active & (curvature > 0)):  # rounding has left no way down
            break
        # A column that has stopped gets a length of 0, and never divides by 0.
        length = active * remaining / (curvature * active + ~active)
        solution += np.multiply(direction, length, out=scratch)
        residual -= np.multiply(image, length, out=image)
        gained = gained + length * remaining
        guess = precondition(residual)
        previous, remaining = remaining, dots(residual, guess[:size])
        direction *= active * remaining / (previous * active + ~active)
        direction += guess
    return solution, not some(remaining > goal(first, gained))
