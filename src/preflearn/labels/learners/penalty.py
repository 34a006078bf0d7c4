"""Choosing the logistic learner's penalty by cross-validation on the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from preflearn.arrays import Floats, Ints
from preflearn.labels.learners.logistic import PAIRS_IN_A_TASK
from preflearn.labels.learners.newton import Design, minimise
from preflearn.labels.learners.training import Outcomes, Training, Workers

_N_FOLDS = 5
# A trial takes a sample of the pairs, and of the folds, once it has this many preferences.
_ENOUGH = 30_000
_FEWEST_PAIRS, _MOST_PAIRS = 48, 256
_STEP = 10**0.5
_MOST_STEPS = 20


@dataclass(frozen=True, eq=False)
class Trial:
    """The preferences that are held out, in turn, to compare models.

    Attributes
    ----------
    pairs : list of integer arrays
        A sample of the label pairs, in blocks.
    outcomes : list of Outcomes
        Those of each block.
    fold : (n,) integers
        Each row's fold. Only the first `n_folds` are ever held out.
    """

    pairs: list[Ints]
    outcomes: list[Outcomes]
    fold: Ints
    n_folds: int

    @classmethod
    def plan(cls, training: Training, rng: np.random.Generator) -> Self:
        wanted = int(np.clip(_ENOUGH / training.rows_per_pair, _FEWEST_PAIRS, _MOST_PAIRS))
        sample = np.sort(rng.permutation(training.n_pairs)[:wanted])
        size = 16 if training.is_thin else min(PAIRS_IN_A_TASK, 2**22 // len(training.weight) + 1)
        pairs = np.array_split(sample, -(-len(sample) // size))
        in_a_fold = len(sample) * training.rows_per_pair / _N_FOLDS
        # One row's pairs are far from independent, so enough preferences may be too few rows.
        needed = max(_ENOUGH / in_a_fold, 3000 * _N_FOLDS / len(training.weight))
        fold = rng.permutation(len(training.weight)) % _N_FOLDS
        n_folds = int(min(np.ceil(needed), _N_FOLDS))
        return cls(pairs, [training.outcomes(block) for block in pairs], fold, n_folds)

    def held_out(self) -> tuple[Ints, Ints, Floats, Floats]:
        """List the row, pair, winning weight and losing weight of each held-out preference."""
        parts = []
        for pairs, found in zip(self.pairs, self.outcomes, strict=True):
            for fold in range(self.n_folds):
                pair, position = _cells(found, self.fold, fold)
                net, total = found.net[pair, position], found.total[pair, position]
                rows = np.arange(len(self.fold))[found.rows][position]
                parts.append((rows, pairs[pair], (total + net) / 2, (total - net) / 2))
        row, pair, wins, losses = map(np.concatenate, zip(*parts, strict=True))
        return row, pair, wins.astype(np.float64), losses.astype(np.float64)


def log_loss(probabilities: Floats, wins: Floats, losses: Floats) -> float:
    """Give the mean log loss, to which no one preference may add without bound."""
    held = np.clip(probabilities, 1e-4, 1 - 1e-4)
    return float(-(wins @ np.log(held) + losses @ np.log1p(-held)) / (wins.sum() + losses.sum()))


def choose_penalty(
    design: Design, trial: Trial, workers: Workers, fixed: float | None = None
) -> tuple[float, Floats]:
    """Give the best `C`, and its probabilities for the preferences of `trial.held_out()`.

    The search starts at a penalty that outweighs the data, and weakens it, starting each fit from
    the last, until the held-out loss has stopped falling.
    """
    _, _, wins, losses = trial.held_out()
    tasks = [(block, fold) for block in range(len(trial.pairs)) for fold in range(trial.n_folds)]
    starts: list[Floats | None] = [None] * len(tasks)
    best, least, n_idle = (1.0, np.empty(0)), np.inf, 0
    for C in _path(design, trial) if fixed is None else [fixed]:
        work = [(*task, start) for task, start in zip(tasks, starts, strict=True)]
        fits = workers.map("Choosing the penalty", _fit_fold, work, design, trial, C)
        starts = [weights for weights, _ in fits]
        probabilities = np.concatenate([held_out for _, held_out in fits])
        loss = log_loss(probabilities, wins, losses)
        n_idle = n_idle + 1 if loss > least else 0
        if loss < least:
            best, least = (C, probabilities), loss
        if n_idle == 2:
            break
    return best


def _path(design: Design, trial: Trial) -> list[float]:
    """Give rising values of C, from one at which the data move the weights but little."""
    per_pair = np.mean([found.total.sum(axis=1).mean() for found in trial.outcomes])
    n_rows = design.rows.shape[0]
    squared_length = float((design.rows * design.rows).sum(dtype=np.float64)) / n_rows - 1
    first = np.round(np.log(1 / (per_pair * max(squared_length, 1e-12))) / np.log(_STEP))
    return [float(f"{_STEP**power:.1g}") for power in first + np.arange(_MOST_STEPS)]


def _cells(found: Outcomes, fold_of_row: Ints, fold: int) -> tuple[Ints, ...]:
    return np.nonzero((found.total > 0) & (fold_of_row[found.rows] == fold))


def _fit_fold(
    task: tuple[int, int, Floats | None], design: Design, trial: Trial, C: float
) -> tuple[Floats, Floats]:
    block, fold, start = task
    found = trial.outcomes[block]
    design, _ = design.take(found.rows)
    is_kept = trial.fold[found.rows] != fold
    weights, _ = minimise(design, found.net * is_kept, found.total * is_kept, C, start)
    slopes = weights.astype(np.float32)
    slopes[:, -1] = 0
    pair, position = _cells(found, trial.fold, fold)
    return weights, expit((design.rows @ slopes.T)[position, pair] + weights[pair, -1])
