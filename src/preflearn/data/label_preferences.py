"""Preferences among a fixed set of labels, some for each row of a table."""

from numbers import Integral
from typing import Any, Literal, Self, TypeVar

import numpy as np
from scipy import sparse

from preflearn.data import label_inputs as inputs
from preflearn.data.label_forms import Form, PairForm, RankForm, SetForm
from preflearn.data.names import as_distinct_names, factorize, locate
from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats, Ints, Names
from preflearn.support.memory import check_memory
from preflearn.support.options import check_count
from preflearn.support.text import counted, listed

Kind = Literal["ranks", "classes", "multilabel", "pairs"]
Built = TypeVar("Built", bound="LabelPreferences")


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
        return _build(cls, RankForm(ranks), "ranks", *inputs.column_labels(Y, ranks.shape, labels))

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
        return _build(cls, SetForm(chosen), "classes", names, True)

    @classmethod
    def from_multilabel(cls, Y: Any, *, labels: Any = None) -> Self:
        """Take an `(n, c)` matrix, dense or sparse: each label marked 1 beats each marked 0.

        NaN is unknown. A data frame's columns name the labels, unless `labels` does.
        """
        form = inputs.as_sets(Y)
        return _build(cls, form, "multilabel", *inputs.column_labels(Y, form.shape, labels))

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
        return _build(cls, PairForm(entries, (n_rows, len(names))), "pairs", names, named)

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
        return _build(type(self), self._form.take(key), self._kind, self.labels, self._named)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.to_ranks(), dtype=dtype)

    def __repr__(self) -> str:
        sizes = zip(
            (*self.shape, self._form.n_preferences), ("row", "label", "preference"), strict=True
        )
        return f"<LabelPreferences: {', '.join(counted(*size) for size in sizes)}>"

    def to_ranks(self) -> Floats:
        """Give the `(n, c)` rank matrix. A class or a relevant label is 1, and the others `inf`."""
        return self._form.to_ranks().copy()

    def to_pairs(self) -> tuple[Ints, Names, Names, Floats]:
        """Give the rows, winners, losers and weights of all preferences, as `from_pairs` takes."""
        row, winner, loser, weight = self._form.triples()
        return row.copy(), self.labels[winner], self.labels[loser], weight.copy()


def _build(cls: type[Built], form: Form, kind: Kind, labels: Names, named: bool) -> Built:
    built = cls.__new__(cls)
    built._form, built._kind, built._named = form, kind, named
    built.labels, built.notes = labels, ()
    return built


def as_label_preferences(Y: Any) -> LabelPreferences:
    """Take what an estimator takes: preferences, a rank matrix, or a vector of classes."""
    if isinstance(Y, LabelPreferences):
        return Y
    if (classes := inputs.class_vector(Y)) is not None:
        return LabelPreferences.from_classes(classes)
    preferences = LabelPreferences.from_ranks(Y)
    inputs.doubt_indicators(Y, preferences.to_ranks())
    return preferences


def form_of(Y: LabelPreferences) -> Form:
    return Y._form


def kind_of(Y: LabelPreferences) -> Kind:
    return Y._kind


def with_triples(
    Y: LabelPreferences, row: Ints, winner: Ints, loser: Ints, weight: Floats
) -> LabelPreferences:
    """Give the rows and labels of `Y` with other preferences, whose labels are numbers."""
    numbered = Y.from_pairs(row, winner, loser, n_rows=len(Y), labels=Y.n_labels, weight=weight)
    return _build(type(Y), form_of(numbered), "pairs", Y.labels, Y._named)


def with_ties_halved(Y: LabelPreferences) -> LabelPreferences:
    """Give two tied labels half a win each. Classes and single pairs hold no ties."""
    if kind_of(Y) not in ("ranks", "multilabel"):
        return Y
    what = f"The ties among {Y.n_labels:,} labels in {counted(len(Y), 'row')}"
    check_memory(64 * len(Y) * Y.n_labels**2, what, 'Use ties="ignore".')
    ranks = Y.to_ranks()
    no_worse = (ranks[:, :, None] <= ranks[:, None, :]) & ~np.eye(Y.n_labels, dtype=bool)
    row, winner, loser = np.nonzero(no_worse)
    tied = no_worse[row, loser, winner]
    return with_triples(Y, row, winner, loser, 1 - tied / 2) if tied.any() else Y


def on_labels(Y: LabelPreferences, labels: Names) -> LabelPreferences:
    """Put the preferences in the order of `labels`. Labels that are not in it come last.

    Columns go by name if they have names and `labels` is more than column numbers, and
    otherwise by position. Only classes and single pairs may differ in their labels.
    """
    form, kind, named = Y._form, Y._kind, Y._named
    columns = locate(Y.labels, labels)
    new = columns < 0
    if kind in ("ranks", "multilabel") or not named:
        by_name = named and not np.array_equal(labels, np.arange(len(labels)))
        if Y.n_labels != len(labels):
            raise PreferenceDataError(
                f"The preferences have {counted(Y.n_labels, 'label')}, but the predictions "
                f"have {len(labels)}."
            )
        if by_name and new.any():
            raise PreferenceDataError(
                f"The predictions lack {listed(Y.labels[new])}. They have {listed(labels)}."
            )
        if not named or new.any():
            return _build(type(Y), form, kind, labels, named)
    if np.array_equal(columns, np.arange(len(labels))):
        return Y
    if new.all() and Y.labels.dtype != labels.dtype:
        raise PreferenceDataError(
            f"The labels {listed(Y.labels)} are none of those predicted: {listed(labels)}."
        )
    columns[new] = len(labels) + np.arange(new.sum())
    every = as_distinct_names([*labels.tolist(), *Y.labels[new].tolist()], "labels")
    return _build(type(Y), form.moved(columns, len(every)), kind, every, True)
