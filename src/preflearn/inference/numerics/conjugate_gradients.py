"""Preconditioned conjugate gradients, for one right-hand side or a block of them."""

from collections.abc import Callable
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
    direction = precondition(residual).copy()
    solution, scratch = np.zeros_like(direction), np.empty_like(direction)
    first = remaining = _dots(residual, direction[:size])
    gained = np.zeros_like(first)
    for _ in range(most_steps):
        if not (active := remaining > np.maximum(goal(first, gained), 0)).any():
            break
        image = times(direction)
        length = _ratio(remaining, _dots(direction[:size], image), active)
        if not length.any():  # rounding has left no curvature along any direction
            break
        solution += np.multiply(direction, length, out=scratch)
        residual -= np.multiply(image, length, out=image)
        gained = gained + length * remaining
        guess = precondition(residual)
        previous, remaining = remaining, _dots(residual, guess[:size])
        direction *= _ratio(remaining, previous, active)
        direction += guess
    return solution, bool(np.all(remaining <= np.maximum(goal(first, gained), 0)))


def _dots(left: Floats, right: Floats) -> Any:
    return left @ right if left.ndim == 1 else np.einsum("ij,ij->j", left, right)


def _ratio(top: Any, bottom: Any, active: Any) -> Any:
    return np.divide(top, bottom, out=np.zeros_like(top), where=active & (bottom > 0))
