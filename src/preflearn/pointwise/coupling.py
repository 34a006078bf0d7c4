"""From the chances within each pair of classes to the chances of all the classes."""

import numpy as np

from preflearn.support.arrays import Floats, blocks

#: Keeps the equations solvable when several pairs are certain.
_MARGIN = 1e-9


def couple(later_wins: Floats, n_classes: int) -> Floats:
    """Turn `(n, k)` chances of each pair's later class, in `triu_indices` order, into `(n, c)`.

    With r_ij the chance of i against j, the result minimises sum((r_ji p_i - r_ij p_j)^2) under
    sum(p) = 1. That is the second method of Wu, Lin and Weng (2004): one linear system for each
    row, whose solution is never negative, and is p itself when r_ij = p_i / (p_i + p_j).
    """
    if n_classes == 2:
        return np.hstack([1 - later_wins, later_wins])
    first, second = np.triu_indices(n_classes, 1)
    every, last = np.arange(n_classes), np.eye(n_classes + 1)[:, -1:]
    chances = np.empty((len(later_wins), n_classes))
    for rows in blocks(len(chances), max(1, 2**20 // n_classes**2)):
        block = np.clip(later_wins[rows], _MARGIN, 1 - _MARGIN)
        beats = np.zeros((len(block), n_classes, n_classes))
        beats[:, first, second], beats[:, second, first] = 1 - block, block
        system = np.ones((len(block), n_classes + 1, n_classes + 1))
        system[:, :-1, :-1] = -beats * beats.transpose(0, 2, 1)
        system[:, every, every] = np.square(beats).sum(axis=1)
        system[:, -1, -1] = 0
        chances[rows] = np.maximum(np.linalg.solve(system, last)[:, :-1, 0], 0)
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))
