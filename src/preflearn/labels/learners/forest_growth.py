"""Growing one extremely randomised tree (Geurts, Ernst and Wehenkel 2006) for all label pairs."""

from typing import Any

import numpy as np

from preflearn.arrays import Floats, Ints
from preflearn.compiled import compiled, subroutine

#: The columns of a tree's links. A node sends a row left if its `FEATURE` is at most the node's
#: threshold. The training rows are so ordered that each node has a stretch of them, which `MIDDLE`
#: divides. A child that is a leaf has the number 0.
FEATURE, MIDDLE, LEFT, RIGHT = range(4)


@compiled
def grow_tree(
    columns: Floats,
    targets: Floats,
    order: Ints,
    leaf_size: int,
    n_tries: int,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Give a tree's `(m, 4)` links and its m thresholds, and permute the rows in `order`.

    `targets` holds each row's mass in its last column, and its targets times that mass in the
    others. A node tries `n_tries` features that vary in it, each at one random threshold, and
    keeps the split that most lowers the targets' squared error.
    """
    d, n = len(columns), len(order)
    links, thresholds = np.zeros((n, 4), np.int32), np.zeros(n, np.float32)
    features, chosen = np.arange(d), np.empty(n + 1, order.dtype)
    whole, part = np.empty(targets.shape[1]), np.empty(targets.shape[1])
    pending = [(0, n, 0, 0)]
    n_nodes = 0
    while pending:
        low, high, parent, side = pending.pop()
        rows = order[low:high]
        if len(rows) <= leaf_size or _is_uniform(targets, rows):
            continue
        _sum_rows(targets, rows, len(rows), whole)
        best, n_tried = -1.0, 0
        for turn in range(d):
            pick = turn + int(rng.random() * (d - turn))
            feature = features[pick]
            features[pick], features[turn] = features[turn], feature
            least, most = _extent(columns, feature, rows)
            if least == most:
                continue
            position = rng.random()
            threshold: Any = np.float32(least + position * (most - least))
            threshold = threshold if threshold < most else least
            # Either side gives the gain, and the one with the shorter range is likely the smaller.
            count = _select(columns, feature, rows, threshold, position < 0.5, chosen)
            _sum_rows(targets, chosen, count, part)
            gain = _gain(part, whole)
            # Splits that are equally good but for rounding go to the feature that was drawn first.
            if gain > best * (1 + 1e-9):
                best, links[n_nodes, FEATURE], thresholds[n_nodes] = gain, feature, threshold
            n_tried += 1
            if n_tried == n_tries or len(rows) == 2:
                break
        if not n_tried:
            continue

        middle = low + _partition(columns[links[n_nodes, FEATURE]], rows, thresholds[n_nodes])
        links[n_nodes, MIDDLE] = middle
        links[parent, LEFT + side] = n_nodes
        pending.append((middle, high, n_nodes, 1))
        pending.append((low, middle, n_nodes, 0))
        n_nodes += 1
    return links[: max(n_nodes, 1)], thresholds[: max(n_nodes, 1)]


@subroutine
def _is_uniform(targets: Floats, rows: Ints) -> bool:
    first = rows[0]
    for row in rows[1:]:
        for k in range(targets.shape[1] - 1):
            gap = targets[row, k] / targets[row, -1] - targets[first, k] / targets[first, -1]
            if abs(gap) > 1e-9:
                return False
    return True


@subroutine
def _extent(columns: Floats, feature: int, rows: Ints) -> tuple[float, float]:
    least = most = columns[feature, rows[0]]
    for k in range(len(rows)):
        value = columns[feature, rows[k]]
        least, most = min(least, value), max(most, value)
    return least, most


@subroutine
def _select(
    columns: Floats, feature: int, rows: Ints, threshold: float, left: bool, chosen: Ints
) -> int:
    """List the rows on one side of a split, and count them."""
    count = np.uint64(0)
    for k in range(len(rows)):
        row = chosen[count] = rows[k]
        count += np.uint64((columns[feature, row] <= threshold) == left)
    return int(np.int64(count))


@subroutine
def _partition(column: Floats, rows: Ints, threshold: float) -> int:
    """Move the rows that go left to the front, and count them."""
    count = np.uint64(0)
    for k in range(len(rows)):
        row = rows[k]
        rows[k], rows[count] = rows[count], row
        count += np.uint64(column[row] <= threshold)
    return int(np.int64(count))


@subroutine
def _sum_rows(targets: Floats, rows: Ints, count: int, sums: Floats) -> None:
    for k in range(len(sums)):
        sums[k] = 0
    for index in range(count):
        row = rows[index]
        for k in range(len(sums)):
            sums[k] += targets[row, k]


@subroutine
def _gain(part: Floats, whole: Floats) -> float:
    """Give the fall in squared error from splitting off a part, times the whole's mass."""
    share, squares = part[-1] / whole[-1], 0.0
    for k in range(len(part) - 1):
        squares += (part[k] - share * whole[k]) ** 2
    return float(squares / max(share * (1 - share), 1e-12))
