"""The three compact forms in which `LabelPreferences` keeps its rows. Labels are numbers here."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from preflearn.data.ranges import join_ranges
from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats, Ints
from preflearn.support.memory import check_memory

#: Rows are expanded in blocks of about this many cells or preferences.
_BLOCK = 2**19
#: Listing a preference costs about as much as comparing this many cells of a rank matrix.
_LISTING_COST = 16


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

    @property
    def pair(self) -> Ints:
        """The pair of each entry."""
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))


class Form(ABC):
    """All that the learners and the metrics ask of the preferences of n rows among c labels."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def take(self, rows: Ints | slice) -> Self: ...

    @abstractmethod
    def moved(self, columns: Ints, n_labels: int) -> Self:
        """Make label `i` the label `columns[i]` of `n_labels`."""

    @abstractmethod
    def to_ranks(self) -> Floats: ...

    @abstractmethod
    def tops(self) -> tuple[Ints, ...]:
        """Give the rows and the labels that beat some label and lose to none."""

    @abstractmethod
    def signs(self, first: Ints, second: Ints) -> Ints:
        """Give `(k, n)` bytes: 1 where `first` is preferred, -1 where `second` is, else 0."""

    @cached_property
    @abstractmethod
    def counts(self) -> Ints:
        """The number of preferences in each row."""

    @cached_property
    def n_preferences(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def is_plain(self) -> bool:
        """Whether `signs` tells all: every weight is 1, and no row has a pair both ways."""
        return True

    @property
    def is_thin(self) -> bool:
        """Whether the rows say so little that listing beats comparing every pair of columns."""
        return _LISTING_COST * self.n_preferences < self.shape[0] * self.shape[1] ** 2 / 2

    def blocks(self) -> Iterator[tuple[slice, Self]]:
        """Cut the rows into blocks that are small enough to expand."""
        n_rows, n_labels = self.shape
        step = max(1, _BLOCK // max(n_labels + self.n_preferences // max(n_rows, 1), 1))
        for start in range(0, n_rows, step):
            rows = slice(start, min(start + step, n_rows))
            yield rows, self.take(rows)

    def expand(self) -> Triples:
        """List the preferences of one block."""
        ranks = self.to_ranks()
        order = np.argsort(ranks, axis=1)
        next_worse, n_below = _below(np.take_along_axis(ranks, order, axis=1))
        row_start = np.arange(0, order.size, order.shape[1])[:, None]
        above, below = join_ranges((row_start + next_worse).ravel(), n_below.ravel())
        labels = order.ravel()
        return Triples(above // order.shape[1], labels[above], labels[below], np.ones(len(above)))

    def triples(self) -> Triples:
        """List every preference."""
        total = self.n_preferences
        check_memory(64 * total, f"Listing {total:,} preferences", "Use fewer labels or rows.")
        columns, done = np.empty((3, total), dtype=np.intp), 0
        for rows, block in self.blocks():
            row, winner, loser, _ = block.expand()
            for column, values in zip(columns, (row + rows.start, winner, loser), strict=True):
                column[done : done + len(row)] = values
            done += len(row)
        return Triples(columns[0], columns[1], columns[2], np.ones(total))

    def seen_pairs(self) -> tuple[Ints, Ints]:
        """Give the label pairs that some row has a preference on: sorted, with first < second."""
        n_labels = self.shape[1]
        n_pairs = n_labels * (n_labels - 1) // 2
        most = min(n_pairs, self.n_preferences)
        what = f"{n_labels:,} labels make up to {most:,} pairs, which"
        check_memory(200 * most, what, "Use fewer labels.")
        if isinstance(self, PairForm) or most < n_pairs:
            return np.divmod(np.unique(self._listed.keys()), n_labels)
        if (self.counts == n_pairs).any():
            return np.triu_indices(n_labels, 1)
        seen = np.zeros(n_labels**2, dtype=bool)
        for _, block in self.blocks():
            seen[PairForm(block.expand(), block.shape).keys()] = True
            if np.count_nonzero(seen) == n_pairs:
                break
        return np.divmod(np.flatnonzero(seen), n_labels)

    def lists(self, first: Ints, second: Ints) -> PairLists:
        """List the preferences on these pairs, at a cost that follows their number."""
        if self.is_thin:
            return self._listed.lists(first, second)
        signs, rows = self.signs(first, second), np.arange(self.shape[0])
        if signs.all():
            start = np.arange(len(first) + 1) * len(rows)
            return PairLists(start, np.tile(rows, len(first)), signs.ravel(), np.ones(signs.size))
        known = signs != 0
        row = np.broadcast_to(rows, signs.shape)[known]
        start = np.append(0, np.cumsum(np.count_nonzero(known, axis=1)))
        return PairLists(start, row, signs[known], np.ones(len(row)))

    def pair_totals(self, first: Ints, second: Ints, weight: Floats) -> Floats:
        """Give the weight of all preferences on each pair, given a weight for each row."""
        if self.is_plain and (2 * self.counts == self.shape[1] ** 2 - self.shape[1]).all():
            return np.full(len(first), weight.sum())
        totals, step = np.zeros(len(first)), max(1, _BLOCK * len(first) // self.n_preferences)
        for start in range(0, len(first), step):
            some = slice(start, start + step)
            lists = self.lists(first[some], second[some])
            weights = lists.weight * weight[lists.row]
            totals[some] = np.bincount(lists.pair, weights, len(first[some]))
        return totals

    def agreement(self, ranks: Floats | Ints) -> tuple[Floats, Floats]:
        """By row, the weight of preferences that `ranks` keeps less those it reverses; and all."""
        net, total = np.zeros((2, self.shape[0]))
        for rows, block in self.blocks():
            if self.is_thin:
                row, winner, loser, weight = block.expand()
                kept = _signs(ranks[rows][row, winner], ranks[rows][row, loser])
                net[rows] = np.bincount(row, weight * kept, block.shape[0])
                total[rows] = np.bincount(row, weight, block.shape[0])
            else:
                pairs = np.triu_indices(self.shape[1], 1)
                predicted = RankForm(np.asarray(ranks[rows], dtype=np.float64)).signs(*pairs)
                net[rows] = np.multiply(block.signs(*pairs), predicted).sum(axis=0)
                total[rows] = self.counts[rows]
        return net, total

    @cached_property
    def _listed(self) -> "PairForm":
        return PairForm(self.triples(), self.shape)


@dataclass(frozen=True, eq=False)
class RankForm(Form):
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

    @cached_property
    def counts(self) -> Ints:
        ordered, n_labels = np.sort(self.ranks, axis=1), self.shape[1]
        counts = np.full(len(ordered), n_labels * (n_labels - 1) // 2)
        partial = ~(ordered[:, :-1] < ordered[:, 1:]).all(axis=1)
        counts[partial] = _below(ordered[partial])[1].sum(axis=1)
        return counts

    def tops(self) -> tuple[Ints, ...]:
        best = np.fmin.reduce(self.ranks, axis=1, keepdims=True)
        worst = np.fmax.reduce(self.ranks, axis=1, keepdims=True)
        return np.nonzero((self.ranks == best) & (best < worst))

    def signs(self, first: Ints, second: Ints) -> Ints:
        return _signs(self._by_label[first], self._by_label[second])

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
class SetForm(Form):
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

    @cached_property
    def counts(self) -> Ints:
        sizes = np.diff(self.chosen.indptr).astype(np.int64)
        counts: Ints = sizes * (self.shape[1] - sizes)
        return counts

    def tops(self) -> tuple[Ints, ...]:
        row, label = self.chosen.nonzero()
        kept = self.counts[row] > 0
        return row[kept], label[kept]

    def signs(self, first: Ints, second: Ints) -> Ints:
        labels, position = np.unique(np.concatenate([first, second]), return_inverse=True)
        chosen = self._by_label[labels].toarray().view(np.int8)
        signs: Ints = chosen[position[: len(first)]] - chosen[position[len(first) :]]
        return signs

    @cached_property
    def _by_label(self) -> Any:
        return self.chosen.T.tocsr()


@dataclass(frozen=True, eq=False)
class PairForm(Form):
    """Any preferences, with positive weights. None stands twice, but its reverse may stand too."""

    entries: Triples
    shape: tuple[int, int] = (0, 0)
    is_thin = True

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

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self._row_start)

    def tops(self) -> tuple[Ints, ...]:
        row, winner, loser, _ = self.entries
        n_labels = self.shape[1]
        return np.divmod(np.setdiff1d(row * n_labels + winner, row * n_labels + loser), n_labels)

    def triples(self) -> Triples:
        return self.entries

    expand = triples

    def to_ranks(self) -> Floats:
        raise PreferenceDataError(
            "These preferences were given as single pairs, which need not form a ranking, so "
            "they have no rank matrix."
        )

    def signs(self, first: Ints, second: Ints) -> Ints:
        lists, sides = self.lists(first, second), np.zeros((2, len(first), self.shape[0]))
        sides[(lists.sign < 0).view(np.int8), lists.pair, lists.row] = lists.weight
        return _signs(sides[1], sides[0])

    def keys(self) -> Ints:
        """Give `first * n_labels + second` for each preference, where `first < second`."""
        _, winner, loser, _ = self.entries
        keys: Ints = np.minimum(winner, loser) * self.shape[1] + np.maximum(winner, loser)
        return keys

    def lists(self, first: Ints, second: Ints) -> PairLists:
        (order, keys), first = self._by_pair, np.asarray(first, np.intp)
        wanted = np.minimum(first, second) * self.shape[1] + np.maximum(first, second)
        low, high = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, side="right")
        pair, position = join_ranges(low, high - low)
        entry = order[position]
        row, winner, _, weight = self.entries
        sign = np.where(winner[entry] == first[pair], np.int8(1), np.int8(-1))
        return PairLists(np.append(0, np.cumsum(high - low)), row[entry], sign, weight[entry])

    @cached_property
    def is_plain(self) -> bool:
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


def _signs(ours: Floats | Ints, theirs: Floats | Ints) -> Ints:
    """Give bytes: 1 where our rank is the better, -1 where theirs is, else 0."""
    signs: Ints = (ours < theirs).view(np.int8) - (ours > theirs).view(np.int8)
    return signs


def _below(ordered: Floats) -> tuple[Ints, Ints]:
    """In sorted rows, give the position of the next worse rank, and the number of worse ones."""
    width = ordered.shape[1]
    ends_tie = np.ones(ordered.shape, dtype=bool)
    ends_tie[:, :-1] = ordered[:, :-1] != ordered[:, 1:]
    after = np.where(ends_tie, np.arange(1, width + 1), width)
    next_worse = np.minimum.accumulate(after[:, ::-1], axis=1)[:, ::-1]
    n_known = np.count_nonzero(~np.isnan(ordered), axis=1, keepdims=True)
    return next_worse, np.maximum(n_known - next_worse, 0)
