"""Judges' answers, laid out for compiled loops, and the log likelihood of one answer."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from preflearn.data.merging import merged
from preflearn.data.rows import Rows
from preflearn.support.arrays import Floats, Ints

#: Judges who never contradict themselves would drive the scale of the utilities to infinity. So the
#: prior has a penalty of GAP_PENALTY / 2 times the square of what a gap has beyond SOFT_LIMIT,
#: where an upset is already rarer than 1e-8.
SOFT_LIMIT = 8.0
GAP_PENALTY = 0.005

#: The table of `log_link` has this many pieces to a unit of gap, out to TABLE_LIMIT on either side.
PIECES = 16
TABLE_LIMIT = 32

#: One product of whole matrices beats a loop over the cells, until it has this many entries a cell.
_DENSE = 4


class Answers(NamedTuple):
    """Merged answers, sorted by judge. A cell is one judge's utility for one item.

    Every judge has a cell for each item that they saw, or, if that is a good share, for every item.
    `winner` and `loser` point into the cells. Judge u has the answers from `start[u]` up to
    `start[u + 1]`. Indices are unsigned, which spares compiled code the test for negative ones.
    """

    winner: Ints
    loser: Ints
    weight: Floats
    start: Ints
    cell_judge: Ints
    cell_item: Ints


def gather_answers(rows: Rows, n_items: int) -> Answers:
    """Count an outcome y as y wins and 1 - y losses, and add up each judge's equal answers."""
    wins = merged(rows.as_wins(), n_items, "ordered", "judge")
    assert wins.judge is not None
    order = np.argsort(wins.judge.values, kind="stable")
    judge, judges = wins.judge.values[order], np.arange(len(wins.judge.names) + 1)
    ends = judge.astype(np.int64) * n_items + np.stack([wins.first[order], wins.second[order]])
    cells, index = np.unique(ends, return_inverse=True)
    if (n_all := len(wins.judge.names) * n_items) <= _DENSE * len(cells):
        cells, index = np.arange(n_all), ends
    cell_judge, cell_item = np.divmod(cells, n_items)
    winner, loser = index.reshape(2, -1).astype(np.uint32)
    return Answers(
        winner,
        loser,
        wins.weight[order],
        np.searchsorted(judge, judges).astype(np.uint32),
        cell_judge.astype(np.uint32),
        cell_item.astype(np.uint32),
    )


def probit_terms(gap: Floats) -> tuple[Floats, Floats, Floats]:
    """Give log Phi(gap / sqrt 2), its slope, and its curvature (negated, so positive)."""
    z = gap / math.sqrt(2)
    value = log_ndtr(z)
    mills = np.exp(-0.5 * z**2 - value) / math.sqrt(2 * math.pi)
    return value, mills / math.sqrt(2), np.clip(mills * (mills + z), 0, 1) / 2


def link_table() -> Floats:
    """Give cubic pieces of the log likelihood and penalty, good to 1e-8, as rows of coefficients.

    The outermost pieces are parabolas, so that they also serve beyond the table.
    """
    gap = np.arange(-TABLE_LIMIT * PIECES, TABLE_LIMIT * PIECES + 1) / PIECES
    value, slope, _ = probit_terms(gap)
    excess = gap - np.clip(gap, -SOFT_LIMIT, SOFT_LIMIT)
    value, slope = value - GAP_PENALTY / 2 * excess**2, (slope - GAP_PENALTY * excess) / PIECES
    rise = np.diff(value)
    cubic = slope[:-1] + slope[1:] - 2 * rise
    cubic[[0, -1]] = 0
    return np.column_stack([value[:-1], slope[:-1], rise - slope[:-1] - cubic, cubic])
