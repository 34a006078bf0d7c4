"""Tversky's rule of choice, and what follows from it. Leading axes are draws."""

import numpy as np
from scipy.special import expit, xlogy

from preflearn.data.comparisons import Comparisons, rows_of
from preflearn.data.merging import merged
from preflearn.support.arrays import Floats, Ints

#: Keeps the score of an item that always wins finite, and moves any other by about this share.
_RIDGE = 1e-7


def count_wins(votes: Comparisons) -> Floats:
    """Give how often the row's item was chosen over the column's. A tie is half to each."""
    size = len(votes.items)
    wins, table = merged(rows_of(votes).as_wins(), size, "ordered"), np.zeros((size, size))
    table[wins.first, wins.second] = wins.weight
    return table


def leads(aspects: Floats | Ints, weights: Floats) -> Floats:
    """Give the `(..., n, n)` weight that the row's item has and the column's lacks."""
    lead: Floats = (aspects * weights[..., None, :]) @ (1 - aspects).mT
    return lead


def choice_chances(lead: Floats, lapse: float) -> Floats:
    """Give the chance that the row's item is chosen. Items with the same aspects are even."""
    total = lead + lead.mT
    share: Floats = np.divide(lead, total, out=np.full(lead.shape, 0.5), where=total > 0)
    return lapse + (1 - 2 * lapse) * share


def deviance(wins: Floats, chances: Floats) -> float:
    """Give twice the log likelihood lost against a free probability for each pair."""
    return max(2 * float((xlogy(wins, choice_chances(wins, 0)) - xlogy(wins, chances)).sum()), 0.0)


def sharing(aspects: Floats | Ints, weights: Floats) -> Floats:
    """Give the weight that two items both have, over the weight that either has.

    An aspect of all the items plays no part in any choice, and is left out.
    """
    both = (aspects * (weights * ~aspects.all(axis=-2))[..., None, :]) @ aspects.mT
    own = np.diagonal(both, axis1=-2, axis2=-1)
    either = own[..., None] + own[..., None, :] - both
    share: Floats = np.divide(both, either, out=np.ones(both.shape), where=either > 0)
    return share


def matching_scores(chances: Floats) -> tuple[Floats, Floats]:
    """Give the centred log odds under which each item has its mean chance against the others.

    Where no aspects are shared these are the Bradley-Terry scores. The second result is the
    derivative of the items' summed chances by the scores, made invertible.
    """
    size = chances.shape[-1]
    wanted, scores = chances.sum(axis=-1), np.zeros(chances.shape[:-1])
    for _ in range(100):
        implied = expit(scores[..., None] - scores[..., None, :])
        slope = implied * (1 - implied)
        hessian = np.eye(size) * (slope.sum(axis=-1) + _RIDGE)[..., None] - slope + 1 / size
        gradient = wanted - implied.sum(axis=-1) - _RIDGE * scores
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        longest = np.abs(step).max(axis=-1, keepdims=True)
        scores += step / np.maximum(longest / 2, 1)
        if longest.max() < 1e-7:
            break
    return scores, hessian
