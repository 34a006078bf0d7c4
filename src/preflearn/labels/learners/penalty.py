"""Choosing the logistic learner's penalty by cross-validation on the training rows."""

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
    weights: list[Floats] = []
    starts: Sequence[Floats | None] = [None] * len(inner.parts)
    best, least, n_idle = (path[0], inner.outcome), np.inf, 0
    for C in path:
        tasks = list(zip(inner.parts, starts, strict=True))
        fits = workers.map("Choosing the penalty", _fit_part, tasks, by_block, inner, C)
        forecast = np.concatenate([part for _, part in fits])
        loss = inner.log_loss(forecast)
        n_idle = 0 if loss < least - _LEAST_FALL else n_idle + 1
        if loss < least:
            best, least = (C, forecast), loss
        if n_idle >= 2 and soonest_end <= C:
            break
        # The weights are nearly straight in log C, so the next fit starts as far on again.
        before, weights = weights, [np.nan_to_num(w, posinf=0, neginf=0) for w, _ in fits]
        starts = [2 * now - last for now, last in zip(weights, before or weights, strict=True)]
    return best


def _path(design: Design, inner: InnerFolds) -> tuple[list[float], float]:
    """Give rising values of C, and the one below which a flat loss may only mean too little fit."""
    n_rows, n_features = design.rows.shape[0], design.rows.shape[1] - 1
    per_pair = sum(float(found.total.sum()) for found in inner.blocks) / len(inner.pairs)
    squared_length = float((design.rows * design.rows).sum(dtype=np.float64)) / n_rows - 1
    first = 1 / (per_pair * max(squared_length, 1e-3))
    powers = np.round(2 * np.log10(first)) + np.arange(_MOST_STEPS)
    return [float(f"{10 ** (k / 2):.1g}") for k in powers], 10 * first * min(n_features, 100)


def _fit_part(
    task: tuple[HeldOut, Floats | None], by_block: list[list[Design]], inner: InnerFolds, C: float
) -> tuple[Floats, Floats]:
    part, start = task
    found, designs = inner.blocks[part.block], by_block[part.block]
    design = designs[part.fold % len(designs)]
    is_kept = inner.fold[found.rows] != part.fold
    weights, _ = minimise(design, found.net * is_kept, found.total * is_kept, C, start, _SLACK)
    slopes = weights.astype(np.float32)
    slopes[:, -1] = 0
    margins = (design.rows @ slopes.T)[part.position, part.pair] + weights[part.pair, -1]
    return weights, expit(margins)
