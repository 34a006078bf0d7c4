"""Partial orders of labels, which abstain on doubtful pairs."""

import numpy as np

from preflearn.support.arrays import Bools, Floats
from preflearn.support.compiled import compiled


@compiled
def partial_orders(probabilities: Floats, threshold: float) -> Bools:
    """Turn `(rows, c, c)` probabilities into transitive relations without cycles.

    A chain of preferences is as strong as its weakest link. Label i is put before j if its
    strongest chain to j reaches `threshold`, and is stronger than any chain back. That relation
    is transitive (Schulze's beat paths). Without cycles, it is the transitive closure of the
    pairs that reach the threshold.
    """
    n_rows, c, _ = probabilities.shape
    before = np.zeros((n_rows, c, c), dtype=np.bool_)
    strength = np.empty((c, c))
    for row in range(n_rows):
        for i in range(c):
            for j in range(c):
                p = probabilities[row, i, j]
                strength[i, j] = p if p >= threshold and p > 0.5 else 0.0
        for via in range(c):
            for i in range(c):
                link = strength[i, via]
                if link > 0 and i != via:
                    for j in range(c):
                        strength[i, j] = max(strength[i, j], min(link, strength[via, j]))
        for i in range(c):
            for j in range(c):
                before[row, i, j] = strength[i, j] > strength[j, i]
    return before
