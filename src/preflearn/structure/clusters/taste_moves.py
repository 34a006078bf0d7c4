"""The cluster sampler's compiled moves that look at the answers."""

import math

import numpy as np

from preflearn.structure.clusters.answers import PIECES, TABLE_LIMIT, link_table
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
        i, j, total = row[cell], column[cell], 0.0
        for m in range(left.shape[1]):
            total += left[i, m] * right[j, m]
        products[cell] = total


@compiled
def add_forces(force: Floats, row: Ints, right: Floats, column: Ints, pull: Floats) -> None:
    """Carry the cells' slopes back to the rows: the transpose of `cell_products`."""
    for cell in range(len(pull)):
        i, j, strength = row[cell], column[cell], pull[cell]
        for m in range(right.shape[1]):
            force[i, m] += strength * right[j, m]


@compiled
def relocate(
    winner: Ints,
    loser: Ints,
    weight: Floats,
    start: Ints,
    item: Ints,
    own: Floats,
    with_spare: Floats,
    shared: Floats,
    sizes: Ints,
    cluster: Ints,
    concentration: float,
    first: int,
    rng: np.random.Generator,
) -> int:
    """Draw the clusters of the judges from `first` on, and give the one who opens a new cluster.

    This is Neal's (2000) algorithm 8. A cell's utility is its `own` plus the cluster's `shared` one
    for its `item`, or in a new cluster that `with_spare` centre. The caller enters a new cluster
    in `shared` and goes on, until the result is the number of judges.

    The draw is the largest log probability plus Gumbel noise: since an answer can only lower the
    sum, a cluster is dropped as soon as it falls behind, which for most is after a few answers.
    """
    for judge in range(first, len(cluster)):
        home = cluster[judge]
        sizes[home] -= 1
        best, chosen, may_open = -math.inf, home, sizes[home] > 0
        for turn in range(-1, len(shared)):
            k = home if turn < 0 else turn
            is_new = may_open and not sizes[k]
            if turn == home or not (sizes[k] or is_new or turn < 0):
                continue
            may_open &= not is_new
            score = math.log((sizes[k] if sizes[k] else concentration) / -math.log(rng.random()))
            for a in range(start[judge], start[judge + 1]):
                if score < best:
                    break
                won, lost = winner[a], loser[a]
                if is_new:
                    gap = with_spare[won] - with_spare[lost]
                else:
                    gap = shared[k, item[won]] - shared[k, item[lost]] + own[won] - own[lost]
                score += weight[a] * log_link(gap)[0]
            if score > best:
                best, chosen = score, k
        cluster[judge] = chosen
        sizes[chosen] += 1
        if chosen != home and sizes[chosen] == 1:
            return judge
    return len(cluster)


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
