"""Growing C4.5 trees, one for each label pair, from features that were sorted once for all.

A *case* is a row with the side that it takes: `2 * row` if the pair's first label won, and
`2 * row + 1` if it lost. An *entry* is a case in the low half of 64 bits, with the rank of its
value of one feature in the high half. A node owns one sorted list of entries for each feature, end
to end, so one pass that keeps a child's cases gives all that child's lists, still sorted.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from preflearn.support.arrays import Bools, Floats, Ints
from preflearn.support.compiled import compiled, subroutine

#: Children follow their parent, side by side from `child`. A leaf has none. A split on a category
#: has the threshold NaN. `errors` is room for pruning's estimate.
NODE = np.dtype(
    [(name, np.int32) for name in ("feature", "child", "n_children", "parent")]
    + [(name, np.float64) for name in ("threshold", "wins", "losses", "errors")]
)
Nodes = NDArray[Any]

_CASE = 2**32 - 1
_MISSING = 2**31 - 1
_FEWEST_CASES = 2
_TINY = 1e-6
# Costs that differ by less than this are equal but for rounding, and the lower threshold wins.
_ROUNDING = 1e-8


def sorting_keys(columns: Floats, n_levels: Ints) -> Ints:
    """Give the `(d, n)` entries of all rows as winning cases, not yet sorted."""
    ranks = np.empty(columns.shape, np.int64)
    for rank, column, levels in zip(ranks, columns, n_levels, strict=True):
        codes = column if levels else np.unique(column, return_inverse=True)[1]
        rank[:] = np.where(np.isnan(column), _MISSING, codes)
    return ranks << 32 | np.arange(columns.shape[1]) << 1


def grow_trees(
    start: Ints, cases: Ints, amounts: Floats, keys: Ints, columns: Floats, n_levels: Ints
) -> tuple[Nodes, Ints]:
    """Grow tree k on `cases[start[k]:start[k + 1]]`. Give the nodes, and where each tree starts.

    `amounts` weighs the cases. `keys` are sorted, and cover at least the rows of these cases.
    `n_levels` counts each feature's categories, and is 0 for a number.
    """
    (d, n), rank = columns.shape, keys >> 32
    has_ties, has_gaps = (rank[:, 1:] == rank[:, :-1]).any(axis=1), _MISSING in rank[:, -1]
    counts = np.arange(2.0 * keys.shape[1] + 1)
    table, marks = counts * np.log2(np.maximum(counts, 1)), np.empty((2, len(counts) + 1))
    nodes, roots = np.zeros(1024, NODE), np.zeros(len(start), np.int64)
    nodes = _grow(
        (start, cases, amounts),
        (keys, columns, n_levels, has_ties, np.ones(d, bool), has_gaps),
        (*np.zeros((2, 2 * n)), *np.zeros((2, 2 * n), np.uint8)),
        (table, np.empty((3, d)), marks, np.empty(marks.shape, np.int64)),
        np.empty(3 * keys.size + 1, np.int64),
        np.empty(n_levels.max() + 3, np.int64),
        nodes,
        roots,
    )
    return nodes[: roots[-1]], roots


@compiled
def _grow(
    lists_of_cases: tuple[Ints, Ints, Floats],
    features: tuple[Ints, Floats, Ints, Bools, Bools, bool],
    by_case: tuple[Any, ...],
    for_scoring: tuple[Floats, Floats, Floats, Ints],
    entries: Ints,
    bounds: Ints,
    nodes: Nodes,
    roots: Ints,
) -> Nodes:
    """Set `roots`, and give `nodes`, which may have had to grow."""
    start, cases, amounts = lists_of_cases
    keys, columns, n_levels, has_ties, all_tied, has_gaps = features
    given, weight, present, kept = by_case
    table, scores, marks, tallies = for_scoring
    d, n_nodes = len(columns), 0
    for tree in range(len(start) - 1):
        size, is_counted, has_twins = 0, True, False
        nodes = _with_room(nodes, n_nodes + 1)
        root = nodes[n_nodes]
        root.parent, root.n_children, root.wins, root.losses = -1, 0, 0.0, 0.0
        for k in range(start[tree], start[tree + 1]):
            case = cases[k] & _CASE
            size += 1 - present[case]
            present[case] = 1
            given[case] += amounts[k]
            weight[case] = given[case]
            is_counted &= given[case] == 1
            has_twins |= present[case ^ 1] == 1
        tied = all_tied if has_twins else has_ties
        entries = _with_room(entries, d * size + 1)
        _gather(keys, present, entries)
        total, root.losses = _mass(entries, 0, size, weight)
        root.wins = total - root.losses
        pending = [(n_nodes, 0, size)]
        n_nodes += 1
        n_cases = size

        while pending:
            index, at, size = pending.pop()
            if not _may_split(nodes[index]):
                continue
            lists = entries[at : at + d * size]
            is_whole = not has_gaps or _reweigh(nodes, index, lists[:size], columns, given, weight)
            if is_counted and is_whole:
                _score_features(lists, n_levels, tied, None, table, tallies, scores)
            else:
                _score_features(lists, n_levels, tied, weight, None, marks, scores)
            feature = _choose_feature(scores, n_levels, n_cases)
            if feature < 0:
                continue

            n_children = n_levels[feature] or 2
            nodes = _with_room(nodes, n_nodes + n_children)
            node, ordered = nodes[index], lists[feature * size : (feature + 1) * size]
            node.feature, node.child, node.n_children = feature, n_nodes, n_children
            n_nodes += n_children
            if n_levels[feature]:
                node.threshold = np.nan
                for level in range(n_children):
                    bounds[level] = _position(ordered, level)
            else:
                bounds[0], bounds[1] = 0, int(scores[2, feature])
                node.threshold = _threshold(
                    ordered, bounds[1], keys[feature], columns[feature], present
                )
            n_known = bounds[n_children] = _position(ordered, _MISSING)
            largest = _weigh_children(nodes, index, ordered, bounds, weight)

            # The largest child overwrites its parent, so it is filtered last and taken up last.
            top = at + d * size
            pending.append(
                (node.child + largest, at, size - n_known + bounds[largest + 1] - bounds[largest])
            )
            for turn in range(1, n_children + 1):
                branch = (largest + turn) % n_children
                if not _may_split(nodes[node.child + branch]):
                    continue
                low, high = bounds[branch], bounds[branch + 1]
                for k in range(size):
                    kept[ordered[k] & _CASE] = (low <= k < high) | (k >= n_known)
                if branch == largest:
                    _filter(lists, kept, entries[at:])
                else:
                    child_size = size - n_known + high - low
                    entries = _with_room(entries, top + d * child_size + 1)
                    _filter(lists, kept, entries[top:])
                    pending.append((node.child + branch, top, child_size))
                    top += d * child_size

        roots[tree + 1] = n_nodes
        for k in range(start[tree], start[tree + 1]):
            present[cases[k] & _CASE] = given[cases[k] & _CASE] = 0
    return nodes


@subroutine
def _with_room(array: NDArray[Any], size: int) -> NDArray[Any]:
    if size <= len(array):
        return array
    larger = np.empty(2 * size, array.dtype)
    for k in range(len(array)):
        larger[k] = array[k]
    return larger


@subroutine
def _gather(keys: Ints, present: Ints, out: Ints) -> None:
    end = np.uint64(0)
    for feature in range(len(keys)):
        for k in range(keys.shape[1]):
            key = out[end] = keys[feature, k]
            end += present[key & _CASE]
            out[end] = key + 1
            end += present[(key & _CASE) + 1]


@subroutine
def _filter(entries: Ints, kept: Ints, out: Ints) -> None:
    # Always writing, and stepping on only for a kept case, leaves no branch to mispredict.
    end = np.uint64(0)
    for k in range(len(entries)):
        entry = entries[k]
        out[end] = entry
        end += kept[entry & _CASE]


@subroutine
def _may_split(node: Any) -> bool:
    is_mixed = node.wins > _TINY and node.losses > _TINY
    return bool(is_mixed and node.wins + node.losses > 2 * _FEWEST_CASES - _TINY)


@subroutine
def _reweigh(
    nodes: Nodes, index: int, entries: Ints, columns: Floats, given: Floats, weight: Floats
) -> bool:
    """Set how much of each case reaches a node, and say whether all of them reach it whole."""
    for entry in entries:
        weight[entry & _CASE] = given[entry & _CASE]
    is_whole, node = True, nodes[index]
    while node.parent >= 0:
        parent = nodes[node.parent]
        share = (node.wins + node.losses) / (parent.wins + parent.losses)
        for entry in entries:
            if math.isnan(columns[parent.feature, (entry & _CASE) >> 1]):
                weight[entry & _CASE] *= share
                is_whole = False
        node = parent
    return is_whole


@subroutine
def _weigh_children(nodes: Nodes, index: int, ordered: Ints, bounds: Ints, weight: Floats) -> int:
    """Set up a node's children, sharing out the cases without a value. Give the largest."""
    node, largest = nodes[index], 0
    unknown, unknown_lost = _mass(ordered, bounds[node.n_children], len(ordered), weight)
    known = _mass(ordered, 0, bounds[node.n_children], weight)[0] if unknown else 1.0
    for branch in range(node.n_children):
        total, lost = _mass(ordered, bounds[branch], bounds[branch + 1], weight)
        share = total / known
        child = nodes[node.child + branch]
        child.parent, child.n_children = index, 0
        child.losses = lost + share * unknown_lost
        child.wins = total + share * unknown - child.losses
        if bounds[branch + 1] - bounds[branch] > bounds[largest + 1] - bounds[largest]:
            largest = branch
    return largest


@subroutine
def _threshold(ordered: Ints, cut: int, keys: Ints, column: Floats, present: Ints) -> float:
    """Give the greatest value among the tree's cases that is not above the middle of the cut."""
    below, above = column[(ordered[cut - 1] & _CASE) >> 1], column[(ordered[cut] & _CASE) >> 1]
    middle = below / 2 + above / 2
    if not below <= middle < above:
        return float(below)
    low, high = 0, len(keys)
    while high - low > 1:
        half = (low + high) >> 1
        if column[(keys[half] & _CASE) >> 1] <= middle:
            low = half
        else:
            high = half
    while not (present[keys[low] & _CASE] or present[(keys[low] & _CASE) + 1]):
        low -= 1
    return float(column[(keys[low] & _CASE) >> 1])


@subroutine
def _position(ordered: Ints, rank: int) -> int:
    """Count the entries whose value ranks below `rank`."""
    low, high = 0, len(ordered)
    if ordered[high - 1] >> 32 < rank:
        return high
    while low < high:
        half = (low + high) >> 1
        if ordered[half] >> 32 < rank:
            low = half + 1
        else:
            high = half
    return low


@subroutine
def _choose_feature(scores: Floats, n_levels: Ints, n_cases: int) -> int:
    """Give the feature with the best gain ratio among those of at least average gain, or -1."""
    # A feature with very many categories has a gain that flatters it, and stays out of the average.
    any_modest = False
    for levels in n_levels:
        any_modest |= levels < 0.3 * n_cases - _TINY
    gains, count = 0.0, 0
    for feature, levels in enumerate(n_levels):
        if scores[0, feature] > -1 and (levels < 0.3 * n_cases - _TINY or not any_modest):
            gains += scores[0, feature]
            count += 1
    chosen, best = -1, 0.0
    for feature in range(len(n_levels) if count else 0):
        if scores[0, feature] >= gains / count - 1e-3 and scores[1, feature] > best + _TINY:
            chosen, best = feature, scores[1, feature]
    return chosen


@subroutine
def _score_features(
    lists: Ints,
    n_levels: Ints,
    has_ties: Bools,
    weight: Floats | None,
    table: Floats | None,
    marks: NDArray[Any],
    scores: Floats,
) -> None:
    """Set each feature's gain (-1 if it offers no split), gain ratio and cut, in `scores`' rows.

    This is compiled twice: with a `table` of x log2 x where every case counts once, and otherwise
    with each case's `weight`.
    """
    size = len(lists) // len(n_levels)
    whole, whole_lost = _mass(lists, 0, size, weight)
    for feature, levels in enumerate(n_levels):
        ordered = lists[feature * size : (feature + 1) * size]
        n_known = _position(ordered, _MISSING)
        unknown, unknown_lost = _mass(ordered, n_known, size, weight)
        total, lost = whole - unknown, whole_lost - unknown_lost
        before = _bits(total, lost, table)
        scores[0, feature] = -1
        if levels:
            after, spread, n_filled, low = 0.0, 0.0, 0, 0
            while low < n_known:
                high = _position(ordered, (ordered[low] >> 32) + 1)
                part, part_lost = _mass(ordered, low, high, weight)
                after += _bits(part, part_lost, table)
                spread += _xlogx(part, table)
                n_filled += part > _FEWEST_CASES - _TINY
                low = high
            if n_filled < 2:
                continue
        else:
            fewest = min(max(0.05 * total, _FEWEST_CASES), 25) - _TINY
            if total < 2 * fewest or n_known < 2:
                continue
            low, high = _allowed_cuts(ordered, n_known, fewest, weight)
            n_cuts = high + 1 - low
            if has_ties[feature]:
                n_cuts = _count_steps(ordered, low, high + 1)
            if n_cuts <= 0:
                continue
            # Naming one of the thresholds costs log2(thresholds) bits (Quinlan 1996).
            charge = math.log2(n_cuts)
            limit = before - charge - _TINY * whole
            cut, after = _best_cut(ordered, low, high, total, lost, limit, weight, table, marks)
            if cut < 0:
                continue
            after += charge
            part = _mass(ordered, 0, cut, weight)[0]
            spread = _xlogx(part, table) + _xlogx(total - part, table)
            scores[2, feature] = cut
        split_bits = _xlogx(whole, table) - spread - _xlogx(unknown, table)
        scores[0, feature] = (before - after) / whole
        scores[1, feature] = (before - after) / split_bits


@subroutine
def _allowed_cuts(
    ordered: Ints, n_known: int, fewest: float, weight: Floats | None
) -> tuple[int, int]:
    """Give the first and the last cut that leave `fewest` cases on each side."""
    if weight is None:
        return math.ceil(fewest), n_known - math.ceil(fewest)
    low, high, left, right = 0, n_known, 0.0, 0.0
    while left < fewest and low < n_known:
        left += weight[ordered[low] & _CASE]
        low += 1
    while right < fewest and high > 0:
        high -= 1
        right += weight[ordered[high] & _CASE]
    return low, high


@subroutine
def _best_cut(
    ordered: Ints,
    low: int,
    high: int,
    total: float,
    lost: float,
    limit: float,
    weight: Floats | None,
    table: Floats | None,
    marks: NDArray[Any],
) -> tuple[int, float]:
    """Give the cut from `low` to `high` that leaves fewest bits, or -1 if none is under `limit`.

    The bits left are concave in the wins and losses to the left of the cut. So over a run of cuts
    they are at least their least value at the corners of the run's box, and most runs can be
    passed over unread.
    """
    run = 4 if high - low < 48 else 8 if high - low < 400 else 32
    n_runs = (high - low) // run + 1
    left, left_lost = _mass(ordered, 0, low, weight)
    for index in range(n_runs + 1):
        edge = min(low + index * run, high)
        marks[0, index], marks[1, index] = left, left_lost
        if _is_step(ordered, edge):
            limit = min(limit, _bits_after(left, left_lost, total, lost, table) + 2 * _ROUNDING)
        part, part_lost = _mass(ordered, edge, min(edge + run, high), weight)
        left, left_lost = left + part, left_lost + part_lost

    best = -1
    for index in range(n_runs):
        left, left_lost = marks[0, index], marks[1, index]
        end, end_lost = marks[0, index + 1], marks[1, index + 1]
        floor = min(
            _bits_after(left, left_lost, total, lost, table),
            _bits_after(end, end_lost, total, lost, table),
            _bits_after(left + end_lost - left_lost, end_lost, total, lost, table),
            _bits_after(end - end_lost + left_lost, left_lost, total, lost, table),
        )
        if floor >= limit:
            continue
        for cut in range(low + index * run, min(low + (index + 1) * run, high + 1)):
            bits = _bits_after(left, left_lost, total, lost, table)
            if bits < limit - _ROUNDING and _is_step(ordered, cut):
                best, limit = cut, bits
            part, part_lost = _mass(ordered, cut, cut + 1, weight)
            left, left_lost = left + part, left_lost + part_lost
    return best, limit


@subroutine
def _mass(entries: Ints, low: int, high: int, weight: Floats | None) -> tuple[Any, Any]:
    """Give the weight of a stretch of entries, and that of its losses."""
    if weight is None:
        count = 0
        for k in range(np.uint64(low), np.uint64(high)):
            count += entries[k] & 1
        return high - low, count
    total, lost = 0.0, 0.0
    for k in range(np.uint64(low), np.uint64(high)):
        total += weight[entries[k] & _CASE]
        lost += weight[entries[k] & _CASE] * (entries[k] & 1)
    return total, lost


@subroutine
def _is_step(ordered: Ints, cut: Any) -> bool:
    return bool(ordered[np.uint64(cut - 1)] >> 32 != ordered[np.uint64(cut)] >> 32)


@subroutine
def _count_steps(ordered: Ints, low: int, high: int) -> int:
    count = 0
    for cut in range(low, high):
        count += _is_step(ordered, cut)
    return count


@subroutine
def _bits_after(left: Any, left_lost: Any, total: Any, lost: Any, table: Floats | None) -> float:
    return _bits(left, left_lost, table) + _bits(total - left, lost - left_lost, table)


@subroutine
def _bits(total: Any, lost: Any, table: Floats | None) -> float:
    """Give the weight of some cases times the entropy of their outcomes."""
    return _xlogx(total, table) - _xlogx(lost, table) - _xlogx(total - lost, table)


@subroutine
def _xlogx(x: Any, table: Floats | None) -> float:
    if table is None:
        return float(x * math.log2(x)) if x > _ROUNDING else 0.0
    return float(table[np.uint64(x)])
