"""The order of labels that reverses the least weight of preferences.

The problem is NP-hard, but only labels that lie on common cycles need a search. Such a group, a
strongly connected component, is solved exactly by dynamic programming if it is small. Otherwise a
local search finds an order, which a linear program then tries to improve and to prove the best.
"""

import numpy as np
from scipy import sparse

from preflearn.support.arrays import Bools, Floats, Ints
from preflearn.support.compiled import compiled

MOST_FOR_SUBSETS = 22
MOST_FOR_PROGRAM = 50
#: A row's linear programs may hold this many constraints in all. Unlike a limit on time, it gives
#: the same result on every run.
_MOST_CONSTRAINTS = 6000


def best_orders(margins: Floats, start: Ints) -> tuple[Ints, Bools]:
    """Give each row's best order, and whether it is proven to be the best.

    `margins[row, i, j]`, where positive, is the cost of putting `j` before `i`. Equally good
    orders are told apart by their likeness to `start`, the `(rows, c)` orders to start from.
    """
    costs = np.maximum(margins, 0, dtype=np.float64)
    orders, sizes = _search(costs, np.ascontiguousarray(start, np.int64), MOST_FOR_SUBSETS)
    proven: Bools = sizes.max(axis=1) <= MOST_FOR_PROGRAM
    middling = (sizes > MOST_FOR_SUBSETS) & (sizes <= MOST_FOR_PROGRAM)
    for row, place in zip(*np.nonzero(middling), strict=True):
        group = orders[row, place : place + sizes[row, place]]
        order, is_best = _by_program(costs[row][np.ix_(group, group)])
        group[:] = group[order]
        proven[row] &= is_best
    return orders, proven


def _by_program(cost: Floats) -> tuple[Ints, bool]:
    """Improve on the order 0, 1, ..., and say whether the result meets a lower bound.

    The bound lets pairs be swapped by fractions, and bans each 3-cycle once it appears. It is
    usually met when the preferences are nearly transitive. Where it is not, branching on the
    fractions takes many seconds a row, so none is tried.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    m = len(cost)
    first, second = np.triu_indices(m, 1)
    variable = np.zeros((m, m), dtype=np.intp)
    variable[first, second] = np.arange(len(first))
    upper = np.triu(np.ones((m, m), dtype=bool), 1)
    i, j, k = np.nonzero(upper[:, :, None] & upper[None])
    triangles = np.column_stack([variable[i, j], variable[j, k], variable[i, k]])
    parts = (np.tile([1.0, 1.0, -1.0], len(i)), triangles.ravel(), np.arange(len(i) + 1) * 3)
    bans = sparse.csr_array(parts, shape=(len(i), len(first)))

    # A variable is 1 if its pair is swapped, so the objective is the change in cost.
    change = cost[first, second] - cost[second, first]
    whole = np.array_equal(change, np.round(change))
    swapped, banned = (change < 0) * 1.0, np.zeros(len(i), dtype=bool)
    bound, best, least, spent = change @ swapped, np.arange(m), 0.0, 0
    while least > (np.ceil(bound - 1e-6) if whole else bound) + 1e-7:
        broken = np.abs(bans @ swapped - 0.5) > 0.5 + 1e-6
        banned |= broken
        spent += int(banned.sum())
        if spent > _MOST_CONSTRAINTS:
            return best, False
        if broken.any():
            rules = LinearConstraint(bans[banned], 0, 1)
            result = milp(change, constraints=rules, bounds=Bounds(0, 1))
            if not result.success:
                return best, False
            swapped, bound = result.x, result.fun
        n_ahead = np.bincount(first, swapped, m) + np.bincount(second, 1 - swapped, m)
        order = np.argsort(n_ahead, kind="stable")
        order = order[_by_moves(cost[np.ix_(order, order)])]
        place = np.argsort(order)
        if (found := float(change @ (place[first] > place[second]))) < least - 1e-9:
            best, least = order, found
        elif not broken.any():
            return best, False
    return best, True


@compiled
def _search(costs: Floats, start: Ints, most_for_subsets: int) -> tuple[Ints, Ints]:
    """Give the orders, and the size of each component at the place where it begins."""
    n_rows, c = start.shape
    orders, sizes = np.empty((n_rows, c), np.int64), np.zeros((n_rows, c), np.int64)
    for row in range(n_rows):
        _components(costs[row], start[row], orders[row], sizes[row])
        for place in range(c):
            m = sizes[row, place]
            if m < 2:
                continue
            group = orders[row, place : place + m].copy()
            # Leaving the starting order has a tiny cost, which settles ties and nothing else.
            cost = np.empty((m, m))
            for i in range(m):
                for j in range(m):
                    cost[i, j] = costs[row, group[i], group[j]] + (1e-11 if i < j else 0.0)
            order = _by_subsets(cost) if m <= most_for_subsets else _by_moves(cost)
            for i in range(m):
                orders[row, place + i] = group[order[i]]
    return orders, sizes


@compiled
def _components(cost: Floats, start: Ints, order: Ints, sizes: Ints) -> None:
    """List the strongly connected components so that no preference points back between them."""
    c = len(start)
    reaches = np.empty((c, c), np.uint8)
    for i in range(c):
        for j in range(c):
            reaches[i, j] = i == j or cost[start[i], start[j]] > 0
    for via in range(c):
        for i in range(c):
            if reaches[i, via] and i != via:
                for j in range(c):
                    reaches[i, j] |= reaches[via, j]
    waiting_for = np.zeros(c, np.int64)
    for i in range(c):
        for j in range(c):
            waiting_for[j] += reaches[i, j] > reaches[j, i]
    place = 0
    while place < c:
        head, begin = 0, place
        while waiting_for[head] != 0:
            head += 1
        for i in range(c):
            if reaches[head, i] and reaches[i, head]:
                order[place], waiting_for[i] = start[i], -1
                place += 1
        sizes[begin] = place - begin
        for j in range(c):
            if reaches[head, j] > reaches[j, head]:
                waiting_for[j] -= place - begin


@compiled
def _by_subsets(cost: Floats) -> Ints:
    """Find the best order exactly, from the best cost of each set of labels that could lead it.

    A set is dropped once its cost, with all that it reverses against the other labels, exceeds
    that of a known order. For nearly transitive preferences that leaves few sets.
    """
    m = len(cost)
    order = _by_moves(cost)
    bound = 1e-9
    for i in range(m):
        for j in range(i):
            bound += cost[order[i], order[j]]
    full = (1 << m) - 1
    least, last = np.full(full + 1, np.inf), np.zeros(full + 1, np.int8)
    least[0] = 0.0
    for placed in range(full):
        if least[placed] > bound:
            continue
        for label in range(m):
            grown = placed | 1 << label
            if grown == placed:
                continue
            total = least[placed]
            for other in range(m):
                total += cost[other, label] * (1 - (grown >> other & 1))
            if total < least[grown]:
                least[grown], last[grown] = total, label
    for place in range(m - 1, -1, -1):
        order[place] = last[full]
        full ^= 1 << order[place]
    return order


@compiled
def _by_moves(cost: Floats) -> Ints:
    """From the order 0, 1, ..., move single labels to their best places until no move gains."""
    m = len(cost)
    order = np.arange(m)
    improved = True
    while improved:
        improved = False
        for place in range(m):
            label, target, most = order[place], place, 1e-12
            for way in (-1, 1):
                gain, to = 0.0, place + way
                while 0 <= to < m:
                    gain += way * (cost[order[to], label] - cost[label, order[to]])
                    if gain > most:
                        target, most = to, gain
                    to += way
            way = 1 if target > place else -1
            for to in range(place, target, way):
                order[to] = order[to + way]
            order[target] = label
            improved |= target != place
    return order
