"""The training preferences that a forest keeps, and their weighted sums over a row's neighbours.

Keeping each row's preferences once takes far less room than every pair's probability in every leaf.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from preflearn.data.label_forms import PairForm
from preflearn.labels.learners.training import Training, check_arrays, is_within
from preflearn.support.arrays import Floats, Ints
from preflearn.support.compiled import compiled
from preflearn.support.stored import stored

# Neighbours' weights become whole numbers that add up to this, since only integer sums vectorise.
_UNIT = 2**30


@stored("kept-ranks")
@dataclass(frozen=True, eq=False)
class KeptRanks:
    """An `(n, c)` rank matrix, and the `(k, 2)` label pairs that are asked about."""

    ranks: Floats
    pairs: Ints

    def __post_init__(self) -> None:
        (n_rows, n_labels), n_pairs = self.ranks.shape, len(self.pairs)
        check_arrays(
            "forest",
            ranks=(self.ranks, np.float32, (n_rows, n_labels)),
            pairs=(self.pairs, np.int64, (n_pairs, 2)),
        )
        if not is_within(self.pairs, 0, n_labels):
            raise ValueError("its forest has pairs of labels that do not exist")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ranks), len(self.pairs)

    def on_pairs(self, pairs: Ints) -> "KeptRanks":
        return KeptRanks(self.ranks, self.pairs[pairs])

    def tally(self, neighbours: Any) -> tuple[Floats, Floats]:
        """Give each pair's wins and losses under the weights in each row of a CSR matrix."""
        shares = (neighbours.data * _UNIT).astype(np.int32)
        start, rows = neighbours.indptr.astype(np.int64), neighbours.indices.astype(np.uint32)
        wins, losses = (np.empty((len(start) - 1, len(self.pairs))) for _ in range(2))
        by_label = np.empty((self.ranks.shape[1], np.diff(start).max(initial=0)), np.float32)
        _tally(start, rows, shares, self.ranks, self.pairs, by_label, wins, losses)
        return wins, losses


@stored("kept-lists")
@dataclass(frozen=True, eq=False)
class KeptLists:
    """Sparse `(n, k)` weights with which each pair's first label wins and loses in each row."""

    wins: Any
    losses: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.wins.shape[0], self.wins.shape[1]

    def on_pairs(self, pairs: Ints) -> "KeptLists":
        return KeptLists(self.wins[:, pairs], self.losses[:, pairs])

    def tally(self, neighbours: Any) -> tuple[Floats, Floats]:
        """Give each pair's wins and losses under the weights in each row of a CSR matrix."""
        return (neighbours @ self.wins).toarray(), (neighbours @ self.losses).toarray()


Kept = KeptRanks | KeptLists


def keep(training: Training) -> Kept:
    """Put the preferences in whichever form is the smaller."""
    Y = training.preferences
    if not isinstance(Y, PairForm) and not training.is_thin:
        ranks = rankdata(Y.to_ranks(), axis=1, nan_policy="omit").astype(np.float32, order="C")
        return KeptRanks(ranks, np.column_stack([training.first, training.second]).astype(np.int64))
    found = Y.lists(training.first, training.second)
    sides = (found.sign > 0, found.sign < 0)
    shape = (Y.shape[0], training.n_pairs)
    return KeptLists(
        *(sparse.csr_array((found.weight[s], (found.row[s], found.pair[s])), shape) for s in sides)
    )


@compiled
def _tally(
    start: Ints,
    rows: Ints,
    shares: Ints,
    ranks: Floats,
    pairs: Ints,
    by_label: Floats,
    wins: Floats,
    losses: Floats,
) -> None:
    """Set `wins` and `losses`. `by_label` has room for the ranks of any one query's neighbours."""
    for query in range(len(wins)):
        low, high = start[query], start[query + 1]
        for k in range(high - low):
            row = rows[low + k]
            for label in range(len(by_label)):
                by_label[label, k] = ranks[row, label]
        for pair in range(len(pairs)):
            first, second = pairs[pair, 0], pairs[pair, 1]
            won = lost = np.int32(0)
            for k in range(high - low):
                share, ours, theirs = (
                    shares[np.uint64(low + k)],
                    by_label[first, k],
                    by_label[second, k],
                )
                won = np.int32(won + share * (ours < theirs))
                lost = np.int32(lost + share * (ours > theirs))
            wins[query, pair], losses[query, pair] = won / _UNIT, lost / _UNIT
