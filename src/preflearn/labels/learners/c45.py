"""A C4.5 tree (Quinlan 1993, release 8) for each label pair."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from preflearn.labels.learners.c45_growth import Nodes, grow_trees, sorting_keys
from preflearn.labels.learners.c45_pruning import prune_trees
from preflearn.labels.learners.training import Training, Workers, check_arrays, is_within
from preflearn.support.arrays import Floats, Ints
from preflearn.support.compiled import compiled
from preflearn.support.memory import check_memory
from preflearn.support.stored import stored

_PAIRS_IN_A_TASK = 48
# Larger tasks spend their time on fresh memory, which threads must take turns to get.
_CASES_IN_A_TASK = 60_000


@stored("c45-trees")
@dataclass(frozen=True, eq=False)
class C45Trees:
    """The nodes of all the trees, in one list.

    Attributes
    ----------
    n_features : int
    root : (k,) integers
        Each pair's first node.
    feature, child, n_children : (m,) integers
        What a node tests, and where its children lie, side by side. A leaf has none.
    value : (m,) floats
        In a leaf, the probability that the first label wins. In a test of a number, the greatest
        value that goes to the first child. NaN in a test of a category, whose code picks the child.
    share : (m,) single floats
        The share of its parent's cases that a node took, and so of a row that lacks the feature.
    """

    n_features: int
    root: Ints
    feature: Ints
    child: Ints
    n_children: Ints
    value: Floats
    share: Floats

    def __post_init__(self) -> None:
        size = np.size(self.value)
        check_arrays(
            "trees",
            root=(self.root, np.int64, (np.size(self.root),)),
            feature=(self.feature, np.int32, (size,)),
            child=(self.child, np.int32, (size,)),
            n_children=(self.n_children, np.int32, (size,)),
            value=(self.value, np.float64, (size,)),
            share=(self.share, np.float32, (size,)),
        )
        tests = np.flatnonzero(self.n_children)
        child, count = self.child[tests].astype(np.int64), self.n_children[tests]
        if not (
            is_within(self.root, 0, size)
            and is_within(self.feature[tests], 0, self.n_features)
            and is_within(count, 2, size)
            and is_within(child, tests + 1, size + 1 - count.astype(np.int64))
            and (child[1:] >= child[:-1] + count[:-1]).all()
        ):
            raise ValueError("its trees point to nodes or features that they cannot have")

    def probabilities(self, raw: Any, encoded: Any) -> Floats:
        if raw.shape[1] != self.n_features:
            raise ValueError(f"The trees take {self.n_features} features, not {raw.shape[1]}.")
        nodes = (self.feature, self.child, self.n_children, self.value, self.share)
        return _predict(np.ascontiguousarray(raw), self.root, *nodes).T


def fit_c45(raw: Floats, n_levels: Ints, training: Training, workers: Workers) -> C45Trees:
    """Fit on `(n, d)` features. `n_levels` counts each one's categories, and is 0 for a number."""
    what = f"A tree for each of {training.n_pairs:,} label pairs"
    # A pruned tree has about a node for every twenty rows.
    check_memory((200 + 3 * training.rows_per_pair) * training.n_pairs, what, "Use fewer labels.")
    columns = np.ascontiguousarray(raw.T)
    keys = sorting_keys(columns, n_levels)
    if not training.is_thin:
        keys.sort(axis=1)
    shared = (training, columns, n_levels, keys, bool(np.isnan(columns).any()))
    n_pairs = int(np.clip(_CASES_IN_A_TASK // max(training.rows_per_pair, 1), 4, _PAIRS_IN_A_TASK))
    parts = workers.map("Growing trees", _fit_block, training.blocks(n_pairs), *shared)
    offset = 0
    for root, _, child, *_ in parts:
        root += offset
        child += offset
        offset += len(child)
    return C45Trees(len(columns), *map(np.concatenate, zip(*parts, strict=True)))


def _fit_block(
    pairs: Ints, training: Training, columns: Floats, n_levels: Ints, keys: Ints, has_gaps: bool
) -> tuple[Any, ...]:
    found = training.lists(pairs)
    if training.is_thin:
        keys = np.sort(np.take(keys, np.unique(found.row), axis=1), axis=1)
    cases = (found.start, 2 * found.row + (found.sign < 0), found.weight)
    nodes, roots = grow_trees(*cases, keys, columns, n_levels)
    prune_trees(nodes, roots, *cases, columns, has_gaps)
    root, order, child, probability, share = _survivors(nodes, roots)
    kept = nodes[order]
    value = np.where(kept["n_children"] > 0, kept["threshold"], probability)
    feature = np.where(kept["n_children"] > 0, kept["feature"], 0)
    return root, feature, child, kept["n_children"], value, share


def _survivors(nodes: Nodes, roots: Ints) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    """List the nodes that pruning left, tree by tree and level by level."""
    root, order = np.empty(len(roots) - 1, np.int64), np.empty(len(nodes), np.int64)
    child, share = np.zeros(len(nodes), np.int32), np.ones(len(nodes), np.float32)
    probability = np.full(len(nodes), 0.5)
    end = _list_survivors(nodes, roots, root, order, child, probability, share)
    return root, order[:end], child[:end], probability[:end], share[:end]


@compiled
def _list_survivors(
    nodes: Nodes,
    roots: Ints,
    root: Ints,
    order: Ints,
    child: Ints,
    probability: Floats,
    share: Floats,
) -> int:
    end = 0
    for tree in range(len(root)):
        root[tree], order[end] = end, roots[tree]
        at, end = end, end + 1
        while at < end:
            node = nodes[order[at]]
            total = node.wins + node.losses
            if total > 0:
                probability[at] = min(max(node.wins / total, 0.0), 1.0)
            child[at] = end
            for index in range(node.child, node.child + node.n_children):
                # A branch that no case took keeps its parent's probability.
                order[end], probability[end] = index, probability[at]
                share[end] = (nodes[index].wins + nodes[index].losses) / total
                end += 1
            at += 1
    return end


@compiled
def _predict(
    raw: Floats,
    root: Ints,
    feature: Ints,
    child: Ints,
    n_children: Ints,
    value: Floats,
    share: Floats,
) -> Floats:
    out = np.empty((len(root), len(raw)))
    pending = [(0, 1.0) for _ in range(0)]
    for tree in range(len(root)):
        for row in range(len(raw)):
            node, part, total = root[tree], 1.0, 0.0
            while True:
                count = n_children[node]
                if count:
                    x = raw[row, feature[node]]
                    if not math.isnan(x) and not math.isnan(value[node]):
                        node = child[node] + (x > value[node])
                        continue
                    if 0 <= x < count:
                        node = child[node] + int(x)
                        continue
                    for index in range(child[node], child[node] + count):
                        pending.append((index, part * share[index]))
                else:
                    total += part * value[node]
                if not pending:
                    break
                node, part = pending.pop()
            out[tree, row] = min(total, 1.0)
    return out
