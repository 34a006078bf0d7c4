"""C4.5's pruning: a subtree gives way to a leaf, or to its own largest branch, if that is
expected to err no more.

Nodes and cases are those of `c45_growth`. The cases at a node are a stretch of one long list, and
the cases of the child being visited follow them.
"""

import math
from typing import Any

import numpy as np

from preflearn.labels.learners.c45_growth import Nodes
from preflearn.support.arrays import Floats, Ints
from preflearn.support.compiled import compiled, subroutine

_CONFIDENCE = 0.25
_Z = 0.6744897501960817  # the normal deviate that is passed with that probability
# The simpler tree is taken unless it is worse by more than this many errors.
_SLACK = 0.1 + 1e-6


@compiled
def prune_trees(
    nodes: Nodes,
    roots: Ints,
    start: Ints,
    cases: Ints,
    amounts: Floats,
    columns: Floats,
    has_gaps: bool,
) -> None:
    """Prune in place the trees that `grow_trees` gave for these cases."""
    for tree in range(len(roots) - 1):
        depth = _collapse(nodes, roots[tree], roots[tree + 1])
        size = start[tree + 1] - start[tree]
        if depth == 0:
            continue
        listed, weight = np.empty((depth + 2) * size, np.int64), np.empty((depth + 2) * size)
        for k in range(size):
            listed[k], weight[k] = cases[start[tree] + k], amounts[start[tree] + k]
        _prune(nodes, roots[tree], size, listed, weight, columns, has_gaps)


@subroutine
def _collapse(nodes: Nodes, root: int, end: int) -> int:
    """Make a leaf of each subtree that mends no training error. Give the tree's depth."""
    height = np.empty(end - root, np.int64)
    for index in range(end - 1, root - 1, -1):
        node, below, tallest = nodes[index], 0.0, 0
        node.errors = min(node.wins, node.losses)
        for child in range(node.child, node.child + node.n_children):
            below += nodes[child].errors
            tallest = max(tallest, height[child - root])
        if node.n_children and below < node.errors - 1e-3:
            node.errors, height[index - root] = below, tallest + 1
        else:
            node.n_children = height[index - root] = 0
    return int(height[0])


@subroutine
def _prune(
    nodes: Nodes, root: int, size: int, cases: Ints, weight: Floats, columns: Floats, has_gaps: bool
) -> None:
    path = [(root, 0, size, 0, False)]
    while path:
        index, low, high, branch, is_stale = path.pop()
        node = nodes[index]
        if branch < node.n_children:
            path.append((index, low, high, branch + 1, is_stale))
            child, end = nodes[node.child + branch], high
            if is_stale or child.n_children:
                end = _send(node, branch, True, cases, weight, low, high, columns, has_gaps)
            if is_stale:
                child.wins, child.losses = _outcomes(cases, weight, high, end)
            path.append((node.child + branch, high, end, 0, is_stale))
            continue

        as_leaf = node.errors = _estimate(node.wins, node.losses)
        if not node.n_children:
            continue
        as_tree, largest, most = 0.0, 0, 0.0
        for branch in range(node.n_children):
            child = nodes[node.child + branch]
            as_tree += child.errors
            if child.wins + child.losses > most - 1e-6:
                largest, most = branch, child.wins + child.losses
        heir = nodes[node.child + largest]
        if not heir.n_children:
            as_branch = as_leaf
        elif has_gaps:
            as_branch = _errors(
                nodes, node.child + largest, cases, weight, low, high, columns, True
            )
        else:
            # The branch's own cases would go where they went, so only the others need sending.
            end = _send(node, largest, False, cases, weight, low, high, columns, has_gaps)
            as_branch = _errors(
                nodes, node.child + largest, cases, weight, high, end, columns, False
            )

        if as_leaf <= min(as_tree, as_branch) + _SLACK:
            node.n_children = 0
        elif as_branch <= as_tree + _SLACK:
            node.feature, node.threshold = heir.feature, heir.threshold
            node.child, node.n_children = heir.child, heir.n_children
            path.append((index, low, high, 0, True))
        else:
            node.errors = as_tree


@subroutine
def _errors(
    nodes: Nodes,
    root: int,
    cases: Ints,
    weight: Floats,
    low: int,
    high: int,
    columns: Floats,
    afresh: bool,
) -> float:
    """Estimate a subtree's errors with these cases in place of its own, or else added to them."""
    errors = 0.0
    path = [(root, low, high, 0)]
    while path:
        index, low, high, branch = path.pop()
        node = nodes[index]
        if low == high:
            errors += 0.0 if afresh else node.errors
        elif not node.n_children:
            wins, losses = _outcomes(cases, weight, low, high)
            if not afresh:
                wins, losses = wins + node.wins, losses + node.losses
            errors += _estimate(wins, losses)
        else:
            if branch + 1 < node.n_children:
                path.append((index, low, high, branch + 1))
            end = _send(node, branch, True, cases, weight, low, high, columns, afresh)
            path.append((node.child + branch, high, end, 0))
    return errors


@subroutine
def _send(
    node: Any,
    branch: int,
    taking: bool,
    cases: Ints,
    weight: Floats,
    low: int,
    high: int,
    columns: Floats,
    has_gaps: bool,
) -> int:
    """Append at `high` the cases that take a branch (or that do not). Give the list's new end."""
    feature, threshold = np.uint64(node.feature), node.threshold
    least, most = (-np.inf, threshold) if branch == 0 else (threshold, np.inf)
    if math.isnan(threshold):
        least, most = branch - 0.5, branch + 0.5
    end = np.uint64(high)
    for k in range(np.uint64(low), np.uint64(high)):
        case = cases[k]
        value = columns[feature, np.uint64(case >> 1)]
        cases[end], weight[end] = case, weight[k]
        end += np.uint64(((least < value) & (value <= most)) == taking)
    stop = np.int64(end)
    if has_gaps:
        sent, known = 0.0, 0.0
        for k in range(high, stop):
            sent += weight[k]
        for k in range(low, high):
            known += 0.0 if math.isnan(columns[feature, cases[k] >> 1]) else weight[k]
        share = sent / known if known > 0 else 1 / node.n_children
        for k in range(low, high if share > 0 else low):
            if math.isnan(columns[feature, cases[k] >> 1]):
                cases[stop], weight[stop] = cases[k], share * weight[k]
                stop += 1
    return int(stop)


@subroutine
def _outcomes(cases: Ints, weight: Floats, low: int, high: int) -> tuple[float, float]:
    wins, losses = 0.0, 0.0
    for k in range(np.uint64(low), np.uint64(high)):
        wins += weight[k] * (1 - (cases[k] & 1))
        losses += weight[k] * (cases[k] & 1)
    return wins, losses


@subroutine
def _estimate(wins: float, losses: float) -> float:
    """Give a leaf's cases times the upper confidence limit of its error rate."""
    total, wrong = wins + losses, min(wins, losses)
    if total < 1e-6:
        return 0.0
    if wrong >= 1:
        return _normal_limit(total, wrong)
    # The binomial limit is exact at no errors, and is interpolated from there to one.
    at_none = total * (1 - math.exp(math.log(_CONFIDENCE) / total))
    return at_none + wrong * (_normal_limit(total, 1.0) - at_none) if wrong else at_none


@subroutine
def _normal_limit(total: float, wrong: float) -> float:
    if wrong + 0.5 >= total:
        return max(total, wrong)
    wrong += 0.5
    spread = _Z * math.sqrt(wrong * (1 - wrong / total) + _Z**2 / 4)
    return total * (wrong + _Z**2 / 2 + spread) / (total + _Z**2)
