"""Choosing the logistic learner's penalty by cross-validation on the training rows."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from preflearn.labels.learners.designs import Design
from preflearn.labels.learners.inner_folds import HeldOut, InnerFolds
from preflearn.labels.learners.newton import minimise
from preflearn.labels.learners.training import Workers
from preflearn.support.arrays import Floats

_MOST_STEPS = 20
# Fits that only serve to compare penalties may stop this far from the optimum, in log odds.
_SLACK = 0.15
_LEAST_FALL = 1e-4


def choose_penalty(
    designs: Sequence[Design], inner: InnerFolds, workers: Workers, fixed: float | None = None
) -> tuple[float, Floats]:
    """Give the `C` of least held-out log loss, or else the `fixed` one, with its forecast.

    `designs` has the features to use while each fold is held out, or one entry for all folds.
    The search starts at a penalty that outweighs the data, and weakens it about threefold at a
    time, until the loss has twice failed to fall.
    """
    path, soonest_end = _path(designs[0], inner) if fixed is None else ([fixed], fixed)
    by_block = [[design.take(found.rows)[0] for design in designs] for found in inner.blocks]
    trails: Sequence[list[Floats]] = [[] for _ in inner.parts]
    best, least, n_idle = (path[0], [inner.outcome]), np.inf, 0
    while path and n_idle < 2:
        # The search cannot end within this stretch, so the tasks need not wait for each other.
        count = max(bisect_left(path, soonest_end) + 1, 2 - n_idle)
        stretch, path = path[:count], path[count:]
        tasks = list(zip(inner.parts, trails, strict=True))
        fits = workers.map("Choosing the penalty", _fit_part, tasks, by_block, inner, stretch)
        trails, forecasts, losses = zip(*fits, strict=True)
        for k, loss in enumerate(np.sum(losses, axis=0)):
            n_idle = 0 if loss < least - _LEAST_FALL else n_idle + 1
            if loss < least:
                best, least = (stretch[k], [part[k] for part in forecasts]), loss
    return best[0], np.concatenate(best[1])


def _path(design: Design, inner: InnerFolds) -> tuple[list[float], float]:
    """Give rising values of C, and the one below which a flat loss may only mean too little fit."""
    n_rows, n_features = design.rows.shape[0], design.rows.shape[1] - 1
    per_pair = sum(float(found.total.sum()) for found in inner.blocks) / len(inner.pairs)
    squared_length = float((design.rows * design.rows).sum(dtype=np.float64)) / n_rows - 1
    first = 1 / (per_pair * max(squared_length, 1e-3))
    powers = np.round(2 * np.log10(first)) + np.arange(_MOST_STEPS)
    return [float(f"{10 ** (k / 2):.1g}") for k in powers], 10 * first * min(n_features, 100)


def _fit_part(
    task: tuple[HeldOut, list[Floats]],
    by_block: list[list[Design]],
    inner: InnerFolds,
    stretch: list[float],
) -> tuple[list[Floats], list[Floats], list[float]]:
    """Go on from the weights of the last two fits. Give those, and each C's forecast and loss."""
    part, trail = task
    found, designs = inner.blocks[part.block], by_block[part.block]
    design = designs[part.fold % len(designs)]
    is_kept = inner.fold[found.rows] != part.fold
    net, total = found.net * is_kept, found.total * is_kept
    cells, forecasts = part.position * len(net) + part.pair, []
    for C in stretch:
        # The weights are nearly straight in log C, so the next fit starts as far on again.
        start = 2 * trail[-1] - trail[0] if trail else None
        weights, _ = minimise(design, net, total, C, start, _SLACK)
        trail = [*trail[-1:], np.where(np.isfinite(weights), weights, 0)]
        slopes = weights.astype(np.float32)
        slopes[:, -1] = 0
        margins = (design.rows @ slopes.T).take(cells) + weights[:, -1].take(part.pair)
        forecasts.append(expit(margins))
    return trail, forecasts, [inner.log_loss(forecast, part) for forecast in forecasts]
