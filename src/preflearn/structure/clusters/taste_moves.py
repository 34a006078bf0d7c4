"""The cluster sampler's compiled moves that look at the answers."""

import math

import numpy as np

from preflearn.structure.clusters.answers import PIECES, TABLE_LIMIT, Answers, link_table
from preflearn.support.arrays import Floats, Ints
from preflearn.support.compiled import compiled, subroutine

_LINK = link_table()
_LAST_PIECE = float(len(_LINK) - 1)


@subroutine
def log_link(gap: float) -> tuple[float, float]:
    """Give the log likelihood of a win by `gap`, and its slope."""
    place = (gap + TABLE_LIMIT) * PIECES
    # Written so that NaN, from a trajectory that diverged, still lands inside the table.
    piece = np.uint32(_LAST_PIECE if place > _LAST_PIECE else place if place > 0 else 0.0)
    t = place - piece
    a, b, c, d = _LINK[piece, 0], _LINK[piece, 1], _LINK[piece, 2], _LINK[piece, 3]
    return a + t * (b + t * (c + t * d)), PIECES * (b + t * (2 * c + 3 * t * d))


@compiled
def log_likelihood(winner: Ints, loser: Ints, weight: Floats, utility: Floats) -> float:
    """Give the log likelihood of all answers, from the utility of each cell."""
    total = 0.0
    for a in range(len(weight)):
        total += weight[a] * log_link(utility[winner[a]] - utility[loser[a]])[0]
    return total


@compiled
def add_slopes(
    winner: Ints,
    loser: Ints,
    weight: Floats,
    start: Ints,
    utility: Floats,
    fit: Floats,
    pull: Floats,
) -> None:
    """Put each judge's log likelihood in `fit`, and add its slope in each cell to `pull`."""
    for judge in range(len(fit)):
        total = 0.0
        for a in range(start[judge], start[judge + 1]):
            won, lost, count = winner[a], loser[a], weight[a]
            value, slope = log_link(utility[won] - utility[lost])
            total += count * value
            pull[won] += count * slope
            pull[lost] -= count * slope
        fit[judge] = total


@compiled
def cell_products(left: Floats, row: Ints, right: Floats, column: Ints, products: Floats) -> None:
    """Set each cell of `products` to `left[row] . right[column]`."""
    for cell in range(len(products)):
        products[cell] = _dot(left, row[cell], right, column[cell])


@compiled
def add_forces(force: Floats, row: Ints, right: Floats, column: Ints, pull: Floats) -> None:
    """Carry the cells' slopes back to the rows: the transpose of `cell_products`."""
    for cell in range(len(pull)):
        i, j, strength = row[cell], column[cell], pull[cell]
        for m in range(right.shape[1]):
            force[i, m] += strength * right[j, m]


@compiled
def relocate(
    answers: Answers,
    own: Floats,
    factors: Floats,
    centres: Floats,
    utility: Floats,
    sizes: Ints,
    cluster: Ints,
    concentration: float,
    spares: Floats,
    rng: np.random.Generator,
) -> None:
    """Draw each judge's cluster given their offset from its centre, whose utilities are `own`.

    This is Neal's (2000) algorithm 8, with one centre from the prior for each judge in `spares`.
    `centres`, their `utility` for each item, and `sizes` come with empty slots at the end.
    The draw is the largest log probability plus Gumbel noise: since an answer can only lower the
    sum, a cluster is dropped as soon as it falls behind, which for most is after a few answers.
    """
    winner, loser, weight, start, _, item, cell_start = answers
    n_slots, top = len(sizes), 0
    while top < n_slots and sizes[top]:
        top += 1
    for judge in range(len(cluster)):
        spare = home = cluster[judge]
        sizes[home] -= 1
        if sizes[home]:
            spare = 0
            while spare < n_slots and sizes[spare]:
                spare += 1
            if spare < n_slots:
                for cell in range(cell_start[judge], cell_start[judge + 1]):
                    utility[spare, item[cell]] = _dot(factors, item[cell], spares, judge)
        best, chosen = -math.inf, home
        for turn in range(-1, top + (top < n_slots)):
            k = home if turn < 0 else turn
            if turn == home or not (sizes[k] or k == spare):
                continue
            score = math.log((sizes[k] if sizes[k] else concentration) / -math.log(rng.random()))
            for a in range(start[judge], start[judge + 1]):
                if score < best:
                    break
                won, lost = winner[a], loser[a]
                shared = utility[k, item[won]] - utility[k, item[lost]]
                score += weight[a] * log_link(shared + own[won] - own[lost])[0]
            if score > best:
                best, chosen = score, k
        if chosen != home and chosen == spare:
            top += spare == top
            for m in range(centres.shape[1]):
                centres[spare, m] = spares[judge, m]
            for i in range(len(factors)):
                utility[spare, i] = _dot(factors, i, spares, judge)
        cluster[judge] = chosen
        sizes[chosen] += 1


@compiled
def reseat_among(noisy_fit: Floats, cluster: Ints, sizes: Ints) -> None:
    """As `relocate` but for new clusters, from the log likelihoods plus Gumbel noise in each."""
    for judge in range(len(cluster)):
        if sizes[cluster[judge]] > 1:
            sizes[cluster[judge]] -= 1
            best = -math.inf
            for k in range(len(sizes)):
                score = math.log(sizes[k]) + noisy_fit[judge, k]
                if score > best:
                    best, cluster[judge] = score, k
            sizes[cluster[judge]] += 1


@subroutine
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    total = 0.0
    for m in range(left.shape[1]):
        total += left[i, m] * right[j, m]
    return total
