"""The search for the most probable hyperparameters.

Each step costs a factorisation, so steps must be few. This is L-BFGS, but starting each step from
the problem's own estimate of the curvature, which SciPy's optimisers cannot be given.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol, TypeVar

import numpy as np

from preflearn.inference.hyperprior import Hyperprior
from preflearn.support.arrays import Bools, Floats
from preflearn.support.progress import Progress

#: No log hyperparameter moves further in one step.
_LONGEST_STEP = 2.0
_MOST_TRIES = 5
_MEMORY = 12
#: The prior adapts for this many steps, and then holds still so that the search must end.
_ADAPTING_STEPS = 10


class Trial(Protocol):
    """The log evidence at one point. Derivatives are asked for only once it is accepted."""

    @property
    def value(self) -> float: ...

    def gradient(self) -> Floats: ...

    def information_root(self) -> Floats:
        """Give a J for which J'J estimates minus the Hessian, by the hyperprior's coordinates."""


T = TypeVar("T", bound=Trial)


def maximize(
    evaluate: Callable[[Floats], T],
    start: Floats,
    prior: Hyperprior,
    *,
    stiffness: float,
    rest: Floats,
    tolerance: float,
    most_steps: int,
    progress: Progress,
) -> tuple[Floats, T, bool]:
    """Give the best point, the last trial, and whether less than `tolerance` was left to gain.

    `prior` covers the first coordinates. The others have independent normal priors about `rest`,
    of the precision `stiffness`.
    """
    size = len(prior.mean)
    extra = np.full(len(rest), np.inf)
    low, high = np.concatenate([prior.low, -extra]), np.concatenate([prior.high, extra])

    def log_prior(point: Floats) -> float:
        stretch = float(np.square(point[size:] - rest).sum())
        return prior.log_density(point[:size]) - stiffness * stretch / 2

    def pull(point: Floats) -> Floats:
        return np.concatenate([prior.gradient(point[:size]), stiffness * (rest - point[size:])])

    point = np.clip(start, low, high)
    trial = evaluate(point)
    gradient = trial.gradient()
    #: Earlier points with the evidence's gradient alone, since the prior may change.
    path = [(point, gradient)]
    for step in range(most_steps):
        progress("Learning the kernel", step, None)
        root = trial.information_root()
        if step < _ADAPTING_STEPS:
            prior = prior.adapted(point[:size], gradient[:size], root)
        height, slope = trial.value + log_prior(point), gradient + pull(point)
        history = [
            (b - a, at_a + pull(a) - at_b - pull(b)) for (a, at_a), (b, at_b) in pairwise(path)
        ]
        free = ~(((point <= low) & (slope <= 0)) | ((point >= high) & (slope >= 0)))
        direction = _direction(slope, root, prior, history, free)
        promise = float(slope @ direction)
        longest = float(np.abs(direction).max(initial=0))
        if promise / 2 < tolerance:  # so short a step is taken on trust
            return np.clip(point + direction / max(longest, 1), low, high), trial, True
        length = min(1.0, _LONGEST_STEP / longest)
        for _ in range(_MOST_TRIES):
            moved = np.clip(point + length * direction, low, high)
            attempt = evaluate(moved)
            gain = attempt.value + log_prior(moved) - height
            if gain > 0:
                break
            # Go to the top of the parabola through what is known.
            top = length * promise / (2 * (length * promise - gain)) if np.isfinite(gain) else 0
            length *= max(top, 0.1)
        else:
            if not history:  # the gain is below the noise of the approximation itself
                return point, trial, promise / 2 < 100 * tolerance
            path = path[-1:]
            continue
        point, trial, gradient = moved, attempt, attempt.gradient()
        path = [*path[-_MEMORY:], (point, gradient)]
    return point, trial, False


def _direction(
    slope: Floats,
    root: Floats,
    prior: Hyperprior,
    history: Sequence[tuple[Floats, Floats]],
    free: Bools,
) -> Floats:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4) over the free coordinates."""
    pairs = [(move * free, change * free) for move, change in history]
    pairs = [(move, change) for move, change in pairs if move @ change > 1e-10]
    direction, shares = slope * free, []
    for move, change in reversed(pairs):
        shares.append(move @ direction / (move @ change))
        direction -= shares[-1] * change

    size = len(prior.mean)
    direction[:size] = prior.newton_step(direction[:size], root, free[:size])
    if len(slope) > size:
        scale = 0.2 / (np.abs(slope[size:]).max() or 1.0)
        for move, change in pairs:
            if (agreement := float(move[size:] @ change[size:])) > 0:
                scale = agreement / float(change[size:] @ change[size:])
        direction[size:] *= scale

    for (move, change), share in zip(pairs, reversed(shares), strict=True):
        direction += (share - change @ direction / (move @ change)) * move
    return direction
