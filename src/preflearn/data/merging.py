"""The one function that merges repeated comparisons."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from preflearn.data.names import number_keys
from preflearn.data.rows import Rows, taken
from preflearn.support.arrays import Bools, Floats, Ints, blocks

#: What may keep two rows on one pair apart.
Key = Literal["ordered", "covariates", "subset", "time", "judge", "margin"]
#: The multiplier of Fibonacci hashing.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 2**15


def merged(rows: Rows, n_items: int, *by: Key) -> Rows:
    """Give one row for each distinct pair and value of the columns `by`, sorted by pair.

    It has their total weight and mean outcome, and none of the other columns. The lower item
    stands first, unless `by` keeps the order and the row has one. So the cost of a fit follows the
    distinct rows, and its result does not depend on the order in which they came. Games of teams,
    and those kept apart by their margins, seldom repeat, so they stay as they are.
    """
    context: dict[str, Any] = {name: getattr(rows, name) for name in by if name != "ordered"}
    context = {name: column for name, column in context.items() if column is not None}
    ordered = rows.ordered if "ordered" in by else np.broadcast_to(False, len(rows))
    sides = rows.first, rows.second, rows.outcome, rows.weight, ordered
    rows = Rows(*sides, **context, tied=rows.tied, mates=rows.mates)
    if rows.mates is not None or "margin" in by:
        return replace(rows, tied=rows.tie_weight).take(rows.weight > 0)
    entry = None
    if context or 2 * n_items**2 > len(rows):
        key, entry, columns = _entries(rows, n_items, context)
    else:  # Few enough pairs to give each its place.
        key, columns = np.arange(2 * n_items**2), {}
    weight, outcome, tied = (np.zeros(len(key)) for _ in range(3))
    for at in blocks(len(rows), _BLOCK):
        block = rows.take(at)
        place = _keys(block, n_items) if entry is None else entry[at]
        share = np.where(_is_kept(block), block.outcome, 1 - block.outcome)
        np.add.at(weight, place, np.ascontiguousarray(block.weight, dtype=np.float64))
        np.add.at(outcome, place, block.weight * share)
        if (tie_weight := block.tie_weight).any():
            np.add.at(tied, place, tie_weight)
    del entry
    np.divide(outcome, weight, out=outcome, where=(used := weight > 0))
    ordered = np.bitwise_and(key, 1, dtype=np.int8, casting="unsafe").view(bool)
    key >>= 1
    first, second = np.divmod(key, n_items, out=(np.empty_like(key), key))
    found = Rows(first, second, outcome, weight, ordered, tied=tied, **columns)
    return found if used.all() else found.take(used)


def _is_kept(rows: Rows) -> Bools:
    """Whether each row's first item stays first."""
    return rows.ordered | (rows.first < rows.second)


def _keys(rows: Rows, n_items: int) -> Ints:
    """Return 2 (first n + second) + ordered, for the rows as they are turned."""
    key = np.where(_is_kept(rows), rows.first, rows.second).astype(np.int64, copy=False)
    key *= n_items - 1
    key += rows.first
    key += rows.second
    key <<= 1
    key += rows.ordered
    return key


def _entries(
    rows: Rows, n_items: int, context: dict[str, Any]
) -> tuple[Ints, Ints, dict[str, Any]]:
    """Return the merged rows' keys, each row's position among them, and their `context`."""
    pairs, pair = number_keys(_keys(rows, n_items))
    if not context:
        return pairs, pair, {}
    entry, size = pair, len(pairs)
    for name, column in context.items():
        if name != "covariates" and size < len(rows):
            levels, level = np.unique(getattr(column, "values", column), return_inverse=True)
            distinct, entry = number_keys(entry * len(levels) + level)
            size = len(distinct)
    turned = {}
    if covariates := context.get("covariates"):
        kept, values = _is_kept(rows), covariates.values
        values = values if kept.all() else values * (2.0 * kept - 1)[:, None]
        order, values, new = _sorted_with_runs(entry, values)
        example, entry = order[new], np.empty_like(entry)
        entry[order] = np.cumsum(new) - 1
        turned["covariates"] = replace(covariates, values=values if new.all() else values[new])
    else:
        example = np.empty(size, dtype=np.intp)
        example[entry] = np.arange(len(rows))
    others = {name: taken(context[name], example) for name in context.keys() - turned}
    return pairs[pair[example]], entry, others | turned


def _sorted_with_runs(entry: Ints, values: Floats) -> tuple[Ints, Floats, Bools]:
    """Sort by `entry`, and within one by a hash of `values`, so that one sort serves all columns.

    The results are the order, the values in it, and which rows differ from the one before. Equal
    rows that a collision of hashes parts stay two rows, which is no error.
    """
    size, width = values.shape
    row_bits = size.bit_length()
    spare = 63 - row_bits - int(entry.max(initial=0)).bit_length()
    mixed = np.einsum("ij,j->i", values, np.random.default_rng(0).random(width)) + 0.0
    digest = mixed.view(np.uint64) * _GOLDEN >> np.uint64(64 - spare)
    keys = np.sort((entry << spare | digest.view(np.int64)) << row_bits | np.arange(size))
    order = keys & (2**row_bits - 1)
    values, new = values.take(order, axis=0), np.diff(keys >> row_bits, prepend=-1) != 0
    alike = np.flatnonzero(~new)
    new[alike] = (values[alike] != values[alike - 1]).any(axis=1)
    return order, values, new
