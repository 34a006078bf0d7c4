"""A logistic regression for each label pair, with one penalty for all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from preflearn.arrays import Bools, Floats, Ints
from preflearn.errors import warn
from preflearn.labels.learners.newton import Design, minimise
from preflearn.labels.learners.training import Training, Workers
from preflearn.memory import check_memory
from preflearn.stored import stored
from preflearn.text import counted

PAIRS_IN_A_TASK = 48


@stored("logistic-pairs")
@dataclass(frozen=True, eq=False)
class LogisticPairs:
    """The log odds that a pair's first label wins are `encoded @ coefficients + intercept`.

    Attributes
    ----------
    coefficients : (p, k) floats
    intercept : (k,) floats
        Infinite for a pair that always went one way.
    """

    coefficients: Floats
    intercept: Floats

    def probabilities(self, raw: Any, encoded: Any) -> Floats:
        margins: Floats = encoded @ self.coefficients
        margins += self.intercept
        expit(margins, out=margins)
        return margins


def check_size(n_features: int, training: Training) -> None:
    """Refuse a model whose coefficients cannot be held."""
    what = f"Logistic models of {training.n_pairs:,} label pairs on {n_features:,} features"
    check_memory(16 * n_features * training.n_pairs, what, "Use fewer labels or features.")


def fit_logistic(design: Design, C: float, training: Training, workers: Workers) -> LogisticPairs:
    """Fit with the inverse penalty `C`, which means what it does in scikit-learn."""
    tasks = training.blocks(PAIRS_IN_A_TASK)
    parts = workers.map("Fitting logistic models", _fit_block, tasks, training, design, C)
    weights = np.zeros((design.rows.shape[1], training.n_pairs))
    for pairs, (columns, block, _) in zip(tasks, parts, strict=True):
        weights[columns, pairs[0] : pairs[-1] + 1] = block.T
    if n_failed := sum(np.count_nonzero(~converged) for *_, converged in parts):
        warn(
            f"The logistic regression of {counted(n_failed, 'label pair')} did not converge. "
            "A smaller C would help."
        )
    return LogisticPairs(weights[:-1], weights[-1])


def _fit_block(
    pairs: Ints, training: Training, design: Design, C: float
) -> tuple[Ints | slice, Floats, Bools]:
    outcomes = training.outcomes(pairs)
    design, columns = design.take(outcomes.rows)
    return columns, *minimise(design, outcomes.net, outcomes.total, C)
