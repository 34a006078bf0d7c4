"""Preferences among a fixed set of labels, some for each row of a table."""

from collections.abc import Iterator
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from preflearn.data import label_inputs as inputs
from preflearn.data.label_forms import Form, PairForm, PairLists, RankForm, SetForm, Triples
from preflearn.data.names import as_distinct_names, factorize, locate
from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats, Ints, Names
from preflearn.support.memory import check_memory
from preflearn.support.options import check_count
from preflearn.support.text import counted, listed

Kind = Literal["ranks", "classes", "multilabel", "pairs"]

#: Rows are expanded in blocks of about this many cells or preferences.
_BLOCK = 2**19
#: Listing a preference costs about as much as comparing this many cells of a rank matrix.
_LISTING_COST = 16


class LabelPreferences:
    """For each row, any set of preferences among the same labels: partial, tied or cyclic.

    Make it with `from_ranks`, `from_classes`, `from_multilabel` or `from_pairs`. Slice it like an
    array of rows. A slice keeps all the labels, so scikit-learn's splitters work on it.

    Attributes
    ----------
    labels : (c,) names
    n_labels : int
    notes : tuple of str
        What a reader found in the file.

    Examples
    --------
    >>> LabelPreferences.from_ranks([[1, 2, 3], [2, 1, np.nan]], labels=["tea", "milk", "cola"])
    <LabelPreferences: 2 rows, 3 labels, 4 preferences>
    """

    _form: Form
    _kind: Kind
    #: Whether the labels have names of their own, and are not mere column numbers.
    _named: bool
    labels: Names
    notes: tuple[str, ...]

    def __init__(self, *_: Any, **__: Any) -> None:
        raise TypeError(
            "Use LabelPreferences.from_ranks, from_classes, from_multilabel or from_pairs."
        )

    @classmethod
    def from_ranks(cls, Y: Any, *, labels: Any = None) -> Self:
        """Take an `(n, c)` matrix in which a cell is the position of its column's label.

        Lower is better, equal is tied, NaN is unknown, and `inf` is below all ranked labels. Gaps
        are fine. A data frame's columns name the labels, unless `labels` does.
        """
        ranks = inputs.as_matrix(Y, "Ranks")
        return cls._build(RankForm(ranks), "ranks", *inputs.column_labels(Y, ranks.shape, labels))

    @classmethod
    def from_classes(cls, y: Any, *, labels: Any = None) -> Self:
        """Take a class for each row, which is preferred to every other label.

        `labels` lists all labels, in the order wanted. The default is the classes, sorted.
        """
        classes = inputs.as_classes(y)
        names = classes[0] if labels is None else as_distinct_names(labels, "labels")
        index = inputs.among_labels(classes, names)
        parts = (np.ones(len(index), dtype=bool), index, np.arange(len(index) + 1))
        chosen = sparse.csr_array(parts, shape=(len(index), len(names)))
        return cls._build(SetForm(chosen), "classes", names, True)

    @classmethod
    def from_multilabel(cls, Y: Any, *, labels: Any = None) -> Self:
        """Take an `(n, c)` matrix, dense or sparse: each label marked 1 beats each marked 0.

        NaN is unknown. A data frame's columns name the labels, unless `labels` does.
        """
        form = inputs.as_sets(Y)
        return cls._build(form, "multilabel", *inputs.column_labels(Y, form.shape, labels))

    @classmethod
    def from_pairs(
        cls, rows: Any, winners: Any, losers: Any, *, n_rows: int, labels: Any, weight: Any = None
    ) -> Self:
        """Take single preferences: in row `rows[k]`, label `winners[k]` beats `losers[k]`.

        Parameters
        ----------
        rows : m integers
            Row numbers from 0, in any order. A row may have no preferences, or cyclic ones.
        winners, losers : m names
        n_rows : int
        labels : c names, or the number c for the labels 0 to c - 1
        weight : m numbers, optional
            How many times each preference was stated. Repeats add up.
        """
        n_rows = check_count("n_rows", n_rows, at_least=0)
        named = not isinstance(labels, Integral)
        names = as_distinct_names(labels if named else range(labels), "labels")
        sides = (factorize(winners, "a winner"), factorize(losers, "a loser"))
        entries = inputs.as_triples(rows, sides, weight, n_rows, names)
        return cls._build(PairForm(entries, (n_rows, len(names))), "pairs", names, named)

    @classmethod
    def _of(cls, Y: Any, labels: Any = None) -> "LabelPreferences":
        """Take what an estimator takes: preferences, a rank matrix, or a vector of classes."""
        if isinstance(Y, LabelPreferences):
            return Y
        if (classes := inputs.class_vector(Y)) is not None:
            return cls.from_classes(classes, labels=labels)
        preferences = cls.from_ranks(Y, labels=labels)
        inputs.doubt_indicators(Y, preferences.to_ranks())
        return preferences

    @classmethod
    def _build(cls, form: Form, kind: Kind, labels: Names, named: bool) -> Self:
        built = cls.__new__(cls)
        built._form, built._kind, built._named = form, kind, named
        built.labels, built.notes = labels, ()
        return built

    @property
    def n_labels(self) -> int:
        return len(self.labels)

    @property
    def shape(self) -> tuple[int, int]:
        """`(n, c)`: rows and labels."""
        return self._form.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Self:
        if isinstance(key, tuple):
            if len(key) != 2 or not (key[1] is Ellipsis or str(key[1]) == str(slice(None))):
                raise IndexError("LabelPreferences can be sliced by row only.")
            key = key[0]
        if not isinstance(key, slice):
            key = np.atleast_1d(np.asarray(key))
            key = np.arange(len(self))[key] if key.size else key.astype(np.intp)
        return self._build(self._form.take(key), self._kind, self.labels, self._named)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.to_ranks(), dtype=dtype)

    def __repr__(self) -> str:
        sizes = zip(
            (*self.shape, self._n_preferences()), ("row", "label", "preference"), strict=True
        )
        return f"<LabelPreferences: {', '.join(counted(*size) for size in sizes)}>"

    def to_ranks(self) -> Floats:
        """Give the `(n, c)` rank matrix. A class or a relevant label is 1, and the others `inf`."""
        if isinstance(self._form, PairForm):
            raise PreferenceDataError(
                "These preferences were given as single pairs, which need not form a ranking, so "
                "they have no rank matrix."
            )
        return self._form.to_ranks().copy()

    def to_pairs(self) -> tuple[Ints, Names, Names, Floats]:
        """Give the rows, winners, losers and weights of all preferences, as `from_pairs` takes."""
        row, winner, loser, weight = self._triples()
        return row.copy(), self.labels[winner], self.labels[loser], weight.copy()

    @cached_property
    def _counts(self) -> Ints:
        """The number of preferences in each row."""
        return self._form.counts()

    def _n_preferences(self) -> int:
        return int(self._counts.sum())

    @property
    def _is_plain(self) -> bool:
        """Whether `_pair_signs` tells all: no weights, and no row with a pair both ways."""
        return not isinstance(self._form, PairForm) or self._form.is_plain

    def _top_counts(self, weight: Floats) -> Floats:
        """Give, for each label, the weight of the rows in which it wins and never loses."""
        row, label = self._form.tops()
        return np.bincount(label, weight[row], self.n_labels).astype(np.float64)

    def _triples(self) -> Triples:
        """List every preference."""
        if isinstance(self._form, PairForm):
            return self._form.entries
        total = self._n_preferences()
        check_memory(64 * total, f"Listing {total:,} preferences", "Use fewer labels or rows.")
        columns, done = np.empty((3, total), dtype=np.intp), 0
        for rows in self._row_blocks():
            row, winner, loser, _ = self._form.take(rows).triples()
            for column, values in zip(columns, (row + rows.start, winner, loser), strict=True):
                column[done : done + len(row)] = values
            done += len(row)
        return Triples(columns[0], columns[1], columns[2], np.ones(total))

    def _seen_pairs(self) -> tuple[Ints, Ints]:
        """Give the label pairs that some row has a preference on: sorted, with first < second."""
        n_pairs = self.n_labels * (self.n_labels - 1) // 2
        most = min(n_pairs, self._n_preferences())
        what = f"{self.n_labels:,} labels make up to {most:,} pairs, which"
        check_memory(200 * most, what, "Use fewer labels.")
        if isinstance(self._form, PairForm) or most < n_pairs:
            return np.divmod(np.unique(self._listed.keys()), self.n_labels)
        if (self._counts == n_pairs).any():
            return np.triu_indices(self.n_labels, 1)
        seen = np.zeros(self.n_labels**2, dtype=bool)
        for rows in self._row_blocks():
            seen[PairForm(self._form.take(rows).triples(), self.shape).keys()] = True
            if np.count_nonzero(seen) == n_pairs:
                break
        return np.divmod(np.flatnonzero(seen), self.n_labels)

    def _pair_signs(self, first: Ints, second: Ints) -> Ints:
        """Give `(k, n)` bytes: 1 where `first` is preferred, -1 where `second` is, else 0."""
        if not isinstance(self._form, PairForm):
            return self._form.signs(first, second)
        wins, losses = self._pair_block(first, second)
        signs: Ints = (wins > losses).view(np.int8) - (wins < losses).view(np.int8)
        return signs

    def _pair_block(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """Give the `(k, n)` weights with which `first` beats `second`, and loses to it."""
        if not isinstance(self._form, PairForm):
            signs = self._form.signs(first, second)
            return (signs > 0).astype(np.float64), (signs < 0).astype(np.float64)
        lists = self._pair_lists(first, second)
        pair = np.repeat(np.arange(len(first)), np.diff(lists.start))
        block = np.zeros((2, len(first), len(self)))
        block[(lists.sign < 0).view(np.int8), pair, lists.row] = lists.weight
        return block[0], block[1]

    def _pair_lists(self, first: Ints, second: Ints) -> PairLists:
        """List the preferences on these pairs, at a cost that follows their number."""
        if isinstance(self._form, PairForm) or self._is_thin:
            return self._listed.lists(np.asarray(first, np.intp), np.asarray(second, np.intp))
        signs = self._form.signs(first, second)
        if signs.all():
            start, row = np.arange(len(first) + 1) * len(self), np.arange(len(self))
            return PairLists(start, np.tile(row, len(first)), signs.ravel(), np.ones(signs.size))
        known = signs != 0
        row = np.broadcast_to(np.arange(len(self)), signs.shape)[known]
        start = np.append(0, np.cumsum(np.count_nonzero(known, axis=1)))
        return PairLists(start, row, signs[known], np.ones(len(row)))

    def _pair_totals(self, first: Ints, second: Ints, weight: Floats) -> Floats:
        """Give the weight of all preferences on each pair, given a weight for each row."""
        if self._kind != "pairs" and (2 * self._counts == self.n_labels**2 - self.n_labels).all():
            return np.full(len(first), weight.sum())
        totals, step = np.zeros(len(first)), max(1, _BLOCK * len(first) // self._counts.sum())
        for start in range(0, len(first), step):
            lists = self._pair_lists(first[start : start + step], second[start : start + step])
            sizes = np.diff(lists.start)
            pair = np.repeat(np.arange(len(sizes)), sizes)
            weights = lists.weight * weight[lists.row]
            totals[start : start + step] = np.bincount(pair, weights, len(sizes))
        return totals

    def _agreement(self, ranks: Floats | Ints) -> tuple[Floats, Floats]:
        """By row, the weight of preferences that `ranks` keeps less those it reverses; and all."""
        net, total = np.zeros(len(self)), np.zeros(len(self))
        for rows in self._row_blocks():
            form, size = self._form.take(rows), rows.stop - rows.start
            if isinstance(form, PairForm) or self._is_thin:
                row, winner, loser, weight = form.triples()
                ours, theirs = ranks[rows][row, winner], ranks[rows][row, loser]
                kept = (ours < theirs).view(np.int8) - (ours > theirs).view(np.int8)
                net[rows] = np.bincount(row, weight * kept, size)
                total[rows] = np.bincount(row, weight, size)
            else:
                pairs = np.triu_indices(self.n_labels, 1)
                predicted = RankForm(np.asarray(ranks[rows], dtype=np.float64)).signs(*pairs)
                net[rows] = np.multiply(form.signs(*pairs), predicted).sum(axis=0)
                total[rows] = self._counts[rows]
        return net, total

    def _on_labels(self, labels: Names) -> Self:
        """Put the preferences in the order of `labels`. Labels that are not in it come last.

        Columns go by name if they have names and `labels` is more than column numbers, and
        otherwise by position. Only classes and single pairs may differ in their labels.
        """
        columns = locate(self.labels, labels)
        new = columns < 0
        if self._kind in ("ranks", "multilabel") or not self._named:
            by_name = self._named and not np.array_equal(labels, np.arange(len(labels)))
            if self.n_labels != len(labels):
                raise PreferenceDataError(
                    f"The preferences have {counted(self.n_labels, 'label')}, but the predictions "
                    f"have {len(labels)}."
                )
            if by_name and new.any():
                raise PreferenceDataError(
                    f"The predictions lack {listed(self.labels[new])}. They have {listed(labels)}."
                )
            if not self._named or new.any():
                return self._build(self._form, self._kind, labels, self._named)
        if np.array_equal(columns, np.arange(len(labels))):
            return self
        if new.all() and self.labels.dtype != labels.dtype:
            raise PreferenceDataError(
                f"The labels {listed(self.labels)} are none of those predicted: {listed(labels)}."
            )
        columns[new] = len(labels) + np.arange(new.sum())
        every = as_distinct_names([*labels.tolist(), *self.labels[new].tolist()], "labels")
        return self._build(self._form.moved(columns, len(every)), self._kind, every, True)

    @cached_property
    def _is_thin(self) -> bool:
        """Whether the rows say so little that listing beats comparing every pair of columns."""
        return _LISTING_COST * self._n_preferences() < len(self) * self.n_labels**2 / 2

    @cached_property
    def _listed(self) -> PairForm:
        form = self._form
        return form if isinstance(form, PairForm) else PairForm(self._triples(), self.shape)

    def _row_blocks(self) -> Iterator[slice]:
        width = self.n_labels + (self._n_preferences() // max(len(self), 1))
        step = max(1, _BLOCK // max(width, 1))
        return (slice(row, min(row + step, len(self))) for row in range(0, len(self), step))
