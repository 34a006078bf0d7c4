"""The three compact forms in which `LabelPreferences` keeps its rows. Labels are numbers here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from preflearn.data.ranges import join_ranges
from preflearn.support.arrays import Floats, Ints


class Triples(NamedTuple):
    """An entry for each preference, sorted by row."""

    row: Ints
    winner: Ints
    loser: Ints
    weight: Floats


@dataclass(frozen=True, eq=False)
class PairLists:
    """Preferences by label pair: those of pair `k` are the entries `start[k]:start[k + 1]`.

    Rows ascend within a pair. `sign` is 1 where the pair's first label won, and -1 where it lost.
    """

    start: Ints
    row: Ints
    sign: Ints
    weight: Floats


@dataclass(frozen=True, eq=False)
class RankForm:
    """A rank matrix: lower is better, equal is tied, NaN is unknown."""

    ranks: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.ranks.shape[0], self.ranks.shape[1]

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.ranks[rows])

    def moved(self, columns: Ints, n_labels: int) -> Self:
        ranks = np.full((len(self.ranks), n_labels), np.nan)
        ranks[:, columns] = self.ranks
        return type(self)(ranks)

    def to_ranks(self) -> Floats:
        return self.ranks

    def counts(self) -> Ints:
        """Give the number of preferences in each row."""
        ordered, n_labels = np.sort(self.ranks, axis=1), self.shape[1]
        counts = np.full(len(ordered), n_labels * (n_labels - 1) // 2)
        partial = ~(ordered[:, :-1] < ordered[:, 1:]).all(axis=1)
        counts[partial] = _below(ordered[partial])[1].sum(axis=1)
        return counts

    def tops(self) -> tuple[Ints, ...]:
        """Give the rows and the labels that beat some label and lose to none."""
        best = np.fmin.reduce(self.ranks, axis=1, keepdims=True)
        worst = np.fmax.reduce(self.ranks, axis=1, keepdims=True)
        return np.nonzero((self.ranks == best) & (best < worst))

    def signs(self, first: Ints, second: Ints) -> Ints:
        ours, theirs = self._by_label[first], self._by_label[second]
        signs: Ints = (ours < theirs).view(np.int8) - (ours > theirs).view(np.int8)
        return signs

    def triples(self) -> Triples:
        order = np.argsort(self.ranks, axis=1)
        next_worse, n_below = _below(np.take_along_axis(self.ranks, order, axis=1))
        row_start = np.arange(0, order.size, order.shape[1])[:, None]
        above, below = join_ranges((row_start + next_worse).ravel(), n_below.ravel())
        labels = order.ravel()
        return Triples(above // order.shape[1], labels[above], labels[below], np.ones(len(above)))

    @cached_property
    def _by_label(self) -> Floats | Ints:
        """The transpose, in the narrowest type that keeps every rank, which compares fastest."""
        with np.errstate(invalid="ignore", over="ignore"):
            for dtype in (np.uint8, np.float32):
                narrow = self.ranks.astype(dtype)
                if ((narrow == self.ranks) | (np.isnan(narrow) & np.isnan(self.ranks))).all():
                    return np.ascontiguousarray(narrow.T)
        return np.ascontiguousarray(self.ranks.T)


@dataclass(frozen=True, eq=False)
class SetForm:
    """For each row a set of labels that beat all the others, as a boolean CSR matrix."""

    chosen: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.chosen.shape[0], self.chosen.shape[1]

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.chosen[rows])

    def moved(self, columns: Ints, n_labels: int) -> Self:
        parts = (self.chosen.data, columns[self.chosen.indices], self.chosen.indptr)
        return type(self)(sparse.csr_array(parts, shape=(self.shape[0], n_labels), copy=True))

    def to_ranks(self) -> Floats:
        return np.where(self.chosen.toarray(), 1.0, np.inf)

    def counts(self) -> Ints:
        sizes = np.diff(self.chosen.indptr).astype(np.int64)
        counts: Ints = sizes * (self.shape[1] - sizes)
        return counts

    def tops(self) -> tuple[Ints, ...]:
        row, label = self.chosen.nonzero()
        telling = self.counts()[row] > 0
        return row[telling], label[telling]

    def signs(self, first: Ints, second: Ints) -> Ints:
        labels, position = np.unique(np.concatenate([first, second]), return_inverse=True)
        chosen = self._by_label[labels].toarray().view(np.int8)
        signs: Ints = chosen[position[: len(first)]] - chosen[position[len(first) :]]
        return signs

    def triples(self) -> Triples:
        return RankForm(self.to_ranks()).triples()

    @cached_property
    def _by_label(self) -> Any:
        return self.chosen.T.tocsr()


@dataclass(frozen=True, eq=False)
class PairForm:
    """Any preferences, with positive weights. None stands twice, but its reverse may stand too."""

    entries: Triples
    shape: tuple[int, int]

    def take(self, rows: Ints | slice) -> Self:
        start = self._row_start
        counts = start[1:][rows] - start[:-1][rows]
        row, entry = join_ranges(start[:-1][rows], counts)
        _, winner, loser, weight = self.entries
        taken = Triples(row, winner[entry], loser[entry], weight[entry])
        return type(self)(taken, (len(counts), self.shape[1]))

    def moved(self, columns: Ints, n_labels: int) -> Self:
        row, winner, loser, weight = self.entries
        entries = Triples(row, columns[winner], columns[loser], weight)
        return type(self)(entries, (self.shape[0], n_labels))

    def counts(self) -> Ints:
        return np.diff(self._row_start)

    def tops(self) -> tuple[Ints, ...]:
        row, winner, loser, _ = self.entries
        n_labels = self.shape[1]
        return np.divmod(np.setdiff1d(row * n_labels + winner, row * n_labels + loser), n_labels)

    def triples(self) -> Triples:
        return self.entries

    def keys(self) -> Ints:
        """Give `first * n_labels + second` for each preference, where `first < second`."""
        _, winner, loser, _ = self.entries
        keys: Ints = np.minimum(winner, loser) * self.shape[1] + np.maximum(winner, loser)
        return keys

    def lists(self, first: Ints, second: Ints) -> PairLists:
        order, keys = self._by_pair
        wanted = np.minimum(first, second) * self.shape[1] + np.maximum(first, second)
        low, high = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, side="right")
        pair, position = join_ranges(low, high - low)
        entry = order[position]
        row, winner, _, weight = self.entries
        sign = np.where(winner[entry] == first[pair], np.int8(1), np.int8(-1))
        return PairLists(np.append(0, np.cumsum(high - low)), row[entry], sign, weight[entry])

    @cached_property
    def is_plain(self) -> bool:
        """Whether every weight is 1, and no row holds a preference and its reverse."""
        order, keys = self._by_pair
        both_ways = (np.diff(keys) == 0) & (np.diff(self.entries.row[order]) == 0)
        return bool((self.entries.weight == 1).all() and not both_ways.any())

    @cached_property
    def _row_start(self) -> Ints:
        return np.searchsorted(self.entries.row, np.arange(self.shape[0] + 1))

    @cached_property
    def _by_pair(self) -> tuple[Ints, Ints]:
        keys = self.keys()
        # NumPy sorts 16-bit keys by radix, in linear time.
        order = np.argsort(keys.astype(np.uint16) if self.shape[1] <= 256 else keys, kind="stable")
        return order, keys[order]


Form = RankForm | SetForm | PairForm


def _below(ordered: Floats) -> tuple[Ints, Ints]:
    """In sorted rows, give the position of the next worse rank, and the number of worse ones."""
    width = ordered.shape[1]
    ends_tie = np.ones(ordered.shape, dtype=bool)
    ends_tie[:, :-1] = ordered[:, :-1] != ordered[:, 1:]
    after = np.where(ends_tie, np.arange(1, width + 1), width)
    next_worse = np.minimum.accumulate(after[:, ::-1], axis=1)[:, ::-1]
    n_known = np.count_nonzero(~np.isnan(ordered), axis=1, keepdims=True)
    return next_worse, np.maximum(n_known - next_worse, 0)
