"""A few numbers for each row that stand for all its preferences, for learners that regress."""

import numpy as np

from preflearn.labels.learners.training import Training
from preflearn.support.arrays import Floats

_MOST_COLUMNS = 128
_MOST_TRENDS = 8
# With fewer rows for each feature, a trend fits the training rows far better than new ones.
_ROWS_PER_FEATURE = 10


def surplus_wins(training: Training, rng: np.random.Generator) -> Floats:
    """Give each label's wins in each row, beyond those that the pairs' overall rates would give.

    A last column holds the weight of the row's preferences. Very many labels share columns, with
    random signs, which keeps the distances between rows on average.
    """
    n_rows, n_labels = training.preferences.shape
    width = min(n_labels, _MOST_COLUMNS)
    column = np.arange(n_labels) % width
    sign = np.ones(n_labels) if width == n_labels else rng.choice([-1.0, 1.0], n_labels)
    targets = np.zeros((n_rows, width + 1))
    for pairs in training.blocks(128):
        found = training.outcomes(pairs)
        net, total = found.net.astype(np.float64), found.total.astype(np.float64)
        net -= total * (net.sum(axis=1) / np.maximum(total.sum(axis=1), 1e-300))[:, None]
        credit = np.zeros((len(pairs), width))
        for labels, side in ((training.first[pairs], 1), (training.second[pairs], -1)):
            credit[np.arange(len(pairs)), column[labels]] += side * sign[labels]
        targets[found.rows, :-1] += net.T @ credit
        targets[found.rows, -1] += total.sum(axis=0)
    return targets


def can_show_trends(n_rows: int, n_features: int) -> bool:
    return n_features > 1 and n_rows >= _ROWS_PER_FEATURE * n_features


def leading_trends(encoded: Floats, targets: Floats) -> Floats:
    """Give the `(p, k)` directions of the features along which `surplus_wins` change most.

    They are the principal components of a ridge regression's fitted values.
    """
    p, mass, wins = encoded.shape[1], targets[:, -1], targets[:, :-1]
    centred = encoded - mass @ encoded / mass.sum()
    gram = (centred.T * mass) @ centred
    slopes = np.linalg.solve(gram + p * mass.mean() * np.eye(p), centred.T @ wins)
    spread, axes = np.linalg.eigh(slopes.T @ gram @ slopes)
    trends: Floats = slopes @ axes[:, spread > 1e-6 * spread[-1]][:, -_MOST_TRENDS:]
    return trends
