"""From the probabilities of label pairs to one score for each label."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from preflearn.inference.observations.design import Design
from preflearn.support.arrays import Floats, Ints
from preflearn.support.memory import check_memory
from preflearn.support.options import check_choice

AGGREGATIONS = ("weighted", "vote", "coupling", "slater", "kemeny")

#: Sums that differ only by rounding must tie, or a row's ranks would depend on its block.
_DECIMALS = 9
#: Coupling has no finite solution for probabilities of 0 or 1, so it keeps this far from them.
_LEAST_PROBABILITY = 1e-3
#: Fixes the level of each group of connected labels.
_RIDGE = 1e-6
_MOST_NEWTON_STEPS = 100


@dataclass(frozen=True, eq=False)
class Decision:
    """The `(rows, c)` scores, and the number of rows whose order is not proven to be the best."""

    scores: Floats
    n_unproven: int = 0


def aggregate(
    method: str, probabilities: Floats, pairs: tuple[Ints, Ints], weight: Floats, tie_order: Ints
) -> Decision:
    """Score the labels from the `(rows, k)` probabilities that the first label of a pair wins.

    A pair that is not listed counts as 0.5. `weight` is each pair's amount of training data, and
    `tie_order` lists all labels, starting with the one that wins ties.
    """
    check_choice("aggregation", method, AGGREGATIONS)
    n_labels = len(tie_order)
    if method in ("weighted", "vote"):
        margins = probabilities - 0.5 if method == "weighted" else _sides(probabilities) / 2
        return Decision(_votes(margins, pairs, n_labels))

    what = f"aggregation={method!r} over {n_labels:,} labels"
    check_memory(64 * n_labels**2, what, 'Use "weighted" or "vote".')
    if method == "coupling":
        return Decision(_couple(probabilities, pairs, weight, n_labels))

    from preflearn.labels.best_order import best_orders

    start = to_orders(_votes(probabilities - 0.5, pairs, n_labels), tie_order)
    square = as_square(probabilities, pairs, n_labels)
    orders, proven = best_orders(_sides(square) if method == "slater" else 2 * square - 1, start)
    return Decision(n_labels - 1.0 - np.argsort(orders, axis=1), int((~proven).sum()))


def to_orders(scores: Floats, tie_order: Ints) -> Ints:
    """List each row's labels by falling score, with equal scores in `tie_order`."""
    orders: Ints = tie_order[np.argsort(-scores[:, tie_order], axis=1, kind="stable")]
    return orders


def to_ranks(scores: Floats, tie_order: Ints) -> Ints:
    """Give each label's position in `to_orders`, from 1."""
    ranks = np.empty(scores.shape, dtype=np.int64)
    np.put_along_axis(ranks, to_orders(scores, tie_order), np.arange(1, len(tie_order) + 1), axis=1)
    return ranks


def as_square(probabilities: Floats, pairs: tuple[Ints, Ints], n_labels: int) -> Floats:
    """Spread `(rows, k)` probabilities over `(rows, c, c)`, with 0.5 for the other pairs."""
    first, second = pairs
    square = np.full((len(probabilities), n_labels, n_labels), 0.5)
    square[:, first, second] = probabilities
    square[:, second, first] = 1 - square[:, first, second]
    return square


def _sides(probabilities: Floats) -> Floats:
    sides: Floats = np.sign(np.round(probabilities - 0.5, _DECIMALS + 3))
    return sides


def _net(values: Floats, pairs: tuple[Ints, Ints], n_labels: int) -> Floats:
    """Add each pair's value to its first label, and take it from its second."""
    net: Floats = values @ Design(n_labels, *pairs).matrix
    return net


def _votes(margins: Floats, pairs: tuple[Ints, Ints], n_labels: int) -> Floats:
    return np.round(_net(margins, pairs, n_labels) + (n_labels - 1) / 2, _DECIMALS)


def _couple(
    probabilities: Floats, pairs: tuple[Ints, Ints], weight: Floats, n_labels: int
) -> Floats:
    """Give the centred log strengths s that minimise sum n_ij KL(r_ij, expit(s_i - s_j)).

    This is the criterion of Hastie and Tibshirani (1998). Newton's method reaches its minimum in
    a few steps, where their iterative scaling takes hundreds for probabilities near 0 or 1.
    """
    first, second = pairs
    r = np.clip(probabilities.astype(np.float64), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    n = weight / weight.max()
    diagonal = np.arange(n_labels)

    def loss(s: Floats, r: Floats) -> Floats:
        gap = s[:, first] - s[:, second]
        total: Floats = (np.logaddexp(0, gap) - r * gap) @ n + _RIDGE / 2 * (s**2).sum(axis=1)
        return total

    strengths, active = np.zeros((len(r), n_labels)), np.arange(len(r))
    for _ in range(_MOST_NEWTON_STEPS):
        s, target = strengths[active], r[active]
        mu = expit(s[:, first] - s[:, second])
        gradient = _net(n * (mu - target), pairs, n_labels) + _RIDGE * s
        hessian = np.zeros((len(s), n_labels, n_labels))
        hessian[:, first, second] = hessian[:, second, first] = -n * mu * (1 - mu)
        hessian[:, diagonal, diagonal] = _RIDGE - hessian.sum(axis=2)
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        ceiling = loss(s, target) * (1 + 1e-12)
        while (too_far := loss(s - step, target) > ceiling).any():
            step[too_far] /= 2
        strengths[active] -= step
        active = active[np.abs(step).max(axis=1) > 1e-6]
        if not len(active):
            break
    strengths -= strengths.mean(axis=1, keepdims=True)
    return np.round(strengths, _DECIMALS - 2)
