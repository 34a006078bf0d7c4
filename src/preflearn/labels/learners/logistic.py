"""A logistic regression for each label pair, with one penalty for all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from preflearn.errors import warn
from preflearn.labels.learners.designs import Design
from preflearn.labels.learners.newton import minimise
from preflearn.labels.learners.training import Training, Workers
from preflearn.support.arrays import Bools, Floats, Ints
from preflearn.support.memory import check_memory
from preflearn.support.stored import stored
from preflearn.support.text import counted

#: The inverse penalty where there are too few rows to choose one.
USUAL_C = 1.0
_PAIRS_IN_A_TASK = 48
# A sparse column is scaled as if at least this share of it were filled, or rare words dominate.
_LEAST_FILL = 0.05


@stored("logistic-pairs")
@dataclass(frozen=True, eq=False)
class LogisticPairs:
    """The log odds that a pair's first label wins are `encoded @ coefficients + intercept`.

    Attributes
    ----------
    coefficients : (p, k) floats
    intercept : (k,) floats
        Infinite for a pair that always went one way.
    C : float
        The inverse penalty of the fit.
    """

    coefficients: Floats
    intercept: Floats
    C: float

    def probabilities(self, raw: Any, encoded: Any) -> Floats:
        margins: Floats = encoded @ self.coefficients
        margins += self.intercept
        expit(margins, out=margins)
        return margins

    def unscaled(self, centre: Floats, scale: Floats) -> "LogisticPairs":
        """Turn a model of `(features - centre) / scale` into one of the features."""
        coefficients = self.coefficients / scale[:, None]
        return LogisticPairs(coefficients, self.intercept - centre @ coefficients, self.C)


def check_size(n_features: int, training: Training) -> None:
    """Refuse a model whose coefficients cannot be held."""
    what = f"Logistic models of {training.n_pairs:,} label pairs on {n_features:,} features"
    check_memory(24 * n_features * training.n_pairs, what, "Use fewer labels or features.")


def standardize_sparse(features: Any, weight: Floats) -> tuple[Any, Floats, Floats]:
    """Give a sparse matrix on the scale of dense features, with its columns' centres and scales.

    Centring changes only the intercept, so it is kept for columns that are mostly filled anyway.
    """
    n, p = features.shape
    column, values = features.indices, features.data
    share = np.repeat(weight / weight.sum(), np.diff(features.indptr)) * (values != 0)
    fill, mean = np.bincount(column, share, p), np.bincount(column, share * values, p)
    empty = np.where(np.bincount(column, values != 0, p) < n, np.maximum(1 - fill, 0), 0)
    variance = np.bincount(column, share * (values - mean[column]) ** 2, p) + empty * mean**2
    scale = np.sqrt(variance * np.maximum(_LEAST_FILL / np.maximum(fill, 1e-300), 1))
    scale[scale <= 1e-12 * np.abs(mean)] = np.inf
    centre = np.where(fill > 0.5, mean, 0.0)
    shift = sparse.csr_array(np.ones((n, 1))) @ sparse.csr_array(centre[None])
    return (features - shift) @ sparse.diags_array(1 / scale), centre, scale


def fit_logistic(design: Design, C: float, training: Training, workers: Workers) -> LogisticPairs:
    """Fit with the inverse penalty `C`, which means what it does in scikit-learn."""
    tasks = training.blocks(_PAIRS_IN_A_TASK)
    parts = workers.map("Fitting logistic models", _fit_block, tasks, training, design, C)
    weights = np.zeros((design.rows.shape[1], training.n_pairs))
    for pairs, (columns, block, _) in zip(tasks, parts, strict=True):
        weights[columns, pairs[0] : pairs[-1] + 1] = block.T
    if n_failed := sum(int((~converged).sum()) for *_, converged in parts):
        warn(
            f"The logistic regression of {counted(n_failed, 'label pair')} did not converge. "
            "A smaller C would help."
        )
    return LogisticPairs(weights[:-1], weights[-1], C)


def _fit_block(
    pairs: Ints, training: Training, design: Design, C: float
) -> tuple[Ints | slice, Floats, Bools]:
    outcomes = training.outcomes(pairs)
    design, columns = design.take(outcomes.rows)
    return columns, *minimise(design, outcomes.net, outcomes.total, C)
