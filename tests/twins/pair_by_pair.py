"""Label preferences of every awkward kind, and their examples listed one pair at a time."""

import numpy as np

from preflearn import LabelPreferences

KINDS = ("complete", "partial", "classes", "inconsistent")


def simulate(X, kind, rng, n_labels=3, noise=0.7):
    """Give preferences that follow the features, with noise."""
    n = len(X)
    filled = np.nan_to_num(X - np.nanmean(X, axis=0))
    utility = filled @ rng.normal(size=(X.shape[1], n_labels))
    utility = utility / utility.std() + noise * rng.normal(size=utility.shape)
    if kind == "complete":
        return LabelPreferences.from_ranks(-utility)
    if kind == "partial":
        tied = np.round(-2 * utility)
        return LabelPreferences.from_ranks(np.where(rng.random(tied.shape) < 0.2, np.nan, tied))
    if kind == "classes":
        return LabelPreferences.from_classes(utility.argmax(axis=1), labels=range(n_labels))
    rows, first = rng.integers(n, size=3 * n), rng.integers(n_labels, size=3 * n)
    second = (first + rng.integers(1, n_labels, size=3 * n)) % n_labels
    won = utility[rows, first] - utility[rows, second] > rng.normal(size=3 * n)
    sides = np.where(won, [first, second], [second, first])
    weight = rng.choice([0.5, 1, 2], size=3 * n)
    return LabelPreferences.from_pairs(rows, *sides, n_rows=n, labels=n_labels, weight=weight)


def examples(Y):
    """Yield each seen pair with its rows, whether its first label won there, and the weights."""
    rows, winners, losers, weight = Y.to_pairs()
    first, second = np.minimum(winners, losers), np.maximum(winners, losers)
    for a, b in sorted(set(zip(first.tolist(), second.tolist(), strict=True))):
        ours = (first == a) & (second == b)
        yield a, b, rows[ours], winners[ours] == a, weight[ours]
