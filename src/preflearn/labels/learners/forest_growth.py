"""Growing one extremely randomised tree (Geurts, Ernst and Wehenkel 2006) for all label pairs.

The default learner's first run waits for this code to compile. A subroutine is optimised again in
every caller, and `min`, `max` and `int` are compiled as subroutines too, so there are few of them.
"""

from typing import Any

import numpy as np

from preflearn.support.arrays import Floats, Ints
from preflearn.support.compiled import compiled, subroutine

#: The columns of a tree's links. A node sends a row left if its `FEATURE` is at most the node's
#: threshold. The training rows are so ordered that each node has a stretch of them, which `MIDDLE`
#: divides. A child that is a leaf has the number 0.
FEATURE, MIDDLE, LEFT, RIGHT = range(4)
#: A node of more rows judges its splits on a sample of this many. Either way the rows in use are
#: copied side by side, since fetching them from all over a large table costs more than the sums.
_MOST_ROWS = 1024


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
    n, width = len(order), targets.shape[1]
    links, thresholds = np.zeros((n, 4), np.int32), np.zeros(n, np.float32)
    size = min(n, _MOST_ROWS)
    near = np.empty((len(columns), size), columns.dtype), np.empty((size, width))
    room = np.arange(len(columns)), np.empty(n + 1, order.dtype), np.empty(width), np.empty(width)
    pending = np.empty((n + 1, 3), np.int64)
    pending[0] = 0, n, 0
    scratch = *near, np.empty(size, order.dtype), pending, room
    n_nodes = _grow(columns, targets, order, leaf_size, n_tries, rng, links, thresholds, *scratch)
    return links[: max(n_nodes, 1)], thresholds[: max(n_nodes, 1)]


@compiled
def _grow(
    columns: Floats,
    targets: Floats,
    order: Ints,
    leaf_size: int,
    n_tries: int,
    rng: np.random.Generator,
    links: Ints,
    thresholds: Floats,
    near_columns: Floats,
    near_targets: Floats,
    places: Ints,
    pending: Ints,
    room: tuple[Ints, Ints, Floats, Floats],
) -> int:
    """Fill in the nodes, and count them. `pending` is a stack of stretches and their parents."""
    # While the branch on `order[start:end]` grows, `places` has its rows' places in the copies.
    start = end = n_nodes = 0
    n_pending = 1
    while n_pending:
        n_pending -= 1
        low, high, parent = pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2]
        size = high - low
        if size <= leaf_size:
            continue
        if low >= end:
            # Copy all the rows if they fit, or else one from each of as many equal stretches.
            count = size if size < len(places) else len(places)
            for k in range(count):
                first, last = k * size // count, (k + 1) * size // count
                places[k] = order[low + first + np.int64(rng.random() * (last - first))]
            for feature in range(len(columns)):
                for k in range(count):
                    near_columns[feature, k] = columns[feature, places[k]]
            for k in range(count):
                row, places[k] = places[k], k
                for column in range(targets.shape[1]):
                    near_targets[k, column] = targets[row, column]
            start, end = low, high if count == size else low
        own = order[low:high]
        values, rows = near_columns, places[low - start : high - start]
        feature, threshold = _best_split(values, near_targets, rows, n_tries, rng, room)
        if high > end:
            values, rows = columns, own
            if feature < 0:
                feature, threshold = _best_split(values, targets, rows, n_tries, rng, room)
        if feature < 0:
            continue
        # Move the rows that go left to the front, in both lists, which may be one and the same.
        n_left = np.uint64(0)
        for k in range(size):
            row = rows[k]
            rows[k], rows[n_left], own[k], own[n_left] = rows[n_left], row, own[n_left], own[k]
            n_left += np.uint64(values[feature, row] <= threshold)
        middle = low + np.int64(n_left)
        links[parent, LEFT + (low >= links[parent, MIDDLE])] = n_nodes
        links[n_nodes, FEATURE], links[n_nodes, MIDDLE] = feature, middle
        thresholds[n_nodes] = threshold
        right, left = n_pending, n_pending + 1
        pending[left, 0], pending[left, 1], pending[left, 2] = low, middle, n_nodes
        pending[right, 0], pending[right, 1], pending[right, 2] = middle, high, n_nodes
        n_pending += 2
        n_nodes += 1
    return n_nodes


@subroutine
def _best_split(
    columns: Floats,
    targets: Floats,
    rows: Ints,
    n_tries: int,
    rng: np.random.Generator,
    room: tuple[Ints, Ints, Floats, Floats],
) -> tuple[int, Any]:
    """Give a feature and its threshold. The feature is -1 if the rows cannot or need not part."""
    features, chosen, whole, part = room
    split, best, n_tried = (-1, np.float32(0)), -1.0, 0
    if _is_uniform(targets, rows):
        return split
    _sum_rows(targets, rows, len(rows), whole)
    for turn in range(len(features)):
        pick = turn + np.int64(rng.random() * (len(features) - turn))
        feature = features[pick]
        features[pick], features[turn] = features[turn], feature
        least = most = columns[feature, rows[0]]
        for k in range(len(rows)):
            value = columns[feature, rows[k]]
            least, most = value if value < least else least, value if value > most else most
        if least == most:
            continue
        position = rng.random()
        threshold: Any = np.float32(least + position * (most - least))
        threshold = threshold if threshold < most else least
        # Either side gives the gain, and the one with the shorter range is likely the smaller.
        count = np.uint64(0)
        for k in range(len(rows)):
            row = chosen[count] = rows[k]
            count += np.uint64((columns[feature, row] <= threshold) == (position < 0.5))
        _sum_rows(targets, chosen, np.int64(count), part)
        # The gain is the fall in squared error, times the whole's mass.
        share, squares = part[-1] / whole[-1], 0.0
        for k in range(len(part) - 1):
            gap = part[k] - share * whole[k]
            squares += gap * gap
        balance = share * (1 - share)
        gain = squares / (balance if balance > 1e-12 else 1e-12)
        # Splits that are equally good but for rounding go to the feature that was drawn first.
        if gain > best * (1 + 1e-9):
            split, best = (feature, threshold), gain
        n_tried += 1
        if n_tried == n_tries or len(rows) == 2:
            break
    return split


@subroutine
def _is_uniform(targets: Floats, rows: Ints) -> bool:
    first = rows[0]
    for index in range(1, len(rows)):
        row = rows[index]
        for k in range(targets.shape[1] - 1):
            gap = targets[row, k] / targets[row, -1] - targets[first, k] / targets[first, -1]
            if abs(gap) > 1e-9:
                return False
    return True


@subroutine
def _sum_rows(targets: Floats, rows: Ints, count: Any, sums: Floats) -> None:
    for k in range(len(sums)):
        sums[k] = 0
    for index in range(count):
        row = rows[index]
        for k in range(len(sums)):
            sums[k] += targets[row, k]
