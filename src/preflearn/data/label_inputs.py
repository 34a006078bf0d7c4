"""Checks of the forms in which users give preferences among labels."""

from typing import Any

import numpy as np
from scipy import sparse

from preflearn.data.columns import check_weights
from preflearn.data.label_forms import RankForm, SetForm, Triples
from preflearn.data.names import as_distinct_names, factorize, locate, nearest_match
from preflearn.errors import PreferenceDataError, RowError, warn
from preflearn.support.arrays import Floats, Ints, Names
from preflearn.support.text import counted, quoted

_MULTILABEL = "If 1 marks a relevant label, use LabelPreferences.from_multilabel."


def class_vector(Y: Any) -> Any:
    """Give `Y` as a flat vector if it has one cell a row, and `None` if it is a matrix."""
    if sparse.issparse(Y):
        raise PreferenceDataError(f"Ranks cannot be a sparse matrix. {_MULTILABEL}")
    if hasattr(Y, "columns") and len(Y.columns) != 1:
        return None
    try:
        array = np.asarray(Y)
    except ValueError:
        raise PreferenceDataError(
            "The rows of Y differ in length. Give a rank for every label, or NaN if it is unknown."
        ) from None
    if array.dtype.kind in "US" and isinstance(Y, list | tuple):
        array = np.asarray(Y, dtype=object)  # or NumPy would turn a NaN into the class "nan"
    return array.ravel() if array.ndim == 1 or array.shape[1:] == (1,) else None


def as_classes(y: Any) -> tuple[Names, Ints]:
    """Give the distinct classes, sorted, and the position of each row's class among them."""
    if (vector := class_vector(y)) is None:
        raise PreferenceDataError("The classes must be a vector, with one class for each row.")
    if vector.dtype.kind == "f" and (np.isfinite(vector) & (vector != np.floor(vector))).any():
        raise PreferenceDataError(
            "Unknown label type: continuous. A flat y holds classes, which are strings or "
            "integers. Ranks need a matrix with a column for each label."
        )
    return factorize(vector, "the class")


def as_matrix(Y: Any, what: str) -> Floats:
    """Copy a matrix or a data frame into floats, with NaN for its blanks."""
    if sparse.issparse(Y):
        raise PreferenceDataError(f"{what} cannot be a sparse matrix. {_MULTILABEL}")
    try:
        if hasattr(Y, "iloc"):
            Y = Y.astype("float64") if Y.ndim != 2 else Y.to_numpy(np.float64, na_value=np.nan)
        if np.iscomplexobj(np.asarray(Y)):
            raise TypeError("Complex data not supported")
        matrix = np.array(Y, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise PreferenceDataError(
            f"{what} must be numbers, with a column for each label: {error}."
        ) from None
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise PreferenceDataError(f"{what} must be rows by labels, not of shape {matrix.shape}.")
    return matrix


def doubt_indicators(Y: Any, ranks: Floats) -> None:
    """Speak up if `Y` looks like multi-label indicators, which as ranks would be upside down."""
    if not ((ranks == 0) | (ranks == 1) | np.isnan(ranks)).all():
        return
    if np.asarray(Y).dtype == bool:
        raise PreferenceDataError(f"Y holds true and false, which are not ranks. {_MULTILABEL}")
    zeros, ones = ((ranks == mark).sum(axis=1) for mark in (0, 1))
    if zeros.any() and (np.maximum(zeros, ones) > 1).any():
        warn(f"Y holds only 0 and 1, and is read as ranks, so 0 is the better. {_MULTILABEL}")


def as_sets(Y: Any) -> SetForm | RankForm:
    """Check multi-label indicators. Only a rank matrix can hold unknown cells."""
    if sparse.issparse(Y):
        marks = sparse.csr_array(Y, dtype=np.float64, copy=True)
        marks.sum_duplicates()
        marks.eliminate_zeros()
    else:
        marks = sparse.csr_array(as_matrix(Y, "Multi-label indicators"))
    unknown = np.isnan(marks.data)
    if (bad := np.flatnonzero((marks.data != 1) & ~unknown)).size:
        row = int(np.searchsorted(marks.indptr, bad[0], side="right")) - 1
        raise RowError(row, f"a label is marked {marks.data[bad[0]]:g}, but a mark is 0 or 1.")
    if unknown.any():
        dense = marks.toarray()
        return RankForm(np.where(dense == 0, np.inf, dense))
    return SetForm(marks.astype(bool))


def column_labels(Y: Any, shape: tuple[int, ...], labels: Any) -> tuple[Names, bool]:
    """Give the labels of a matrix's columns, and whether they are more than column numbers."""
    if labels is None and not hasattr(Y, "columns"):
        return np.arange(shape[1]), False
    names = as_distinct_names(list(Y.columns) if labels is None else labels, "labels")
    if len(names) != shape[1]:
        raise PreferenceDataError(
            f"Y has {counted(shape[1], 'column')}, but labels has {counted(len(names), 'name')}."
        )
    return names, labels is not None or not np.array_equal(names, np.arange(len(names)))


def among_labels(column: tuple[Names, Ints], labels: Names) -> Ints:
    """Give the position in `labels` of each name in a factorised column."""
    distinct, codes = column
    index = locate(distinct, labels)[codes]
    if (lacking := np.flatnonzero(index < 0)).size:
        name = distinct[codes[lacking[0]]]
        cause = f"{quoted(name)} is not among the labels.{nearest_match(name, labels)}"
        raise RowError(int(lacking[0]), cause)
    return index


def as_triples(
    rows: Any, sides: tuple[tuple[Names, Ints], ...], weight: Any, n_rows: int, labels: Names
) -> Triples:
    """Check single preferences, sort them by row, and add up the repeats."""
    winner, loser = (among_labels(side, labels) for side in sides)
    row = np.asarray(rows)
    if row.ndim != 1 or row.dtype.kind not in "iuf":
        raise PreferenceDataError("rows must be a flat list of row numbers.")
    if not len(row) == len(winner) == len(loser):
        raise PreferenceDataError(
            "rows, winners and losers must be equally long, but have "
            f"{len(row):,}, {len(winner):,} and {len(loser):,} entries."
        )
    if (bad := np.flatnonzero(~((row >= 0) & (row < n_rows) & (row == np.floor(row))))).size:
        raise RowError(int(bad[0]), f"the row number {row[bad[0]]} is not from 0 to {n_rows - 1}.")
    if (bad := np.flatnonzero(winner == loser)).size:
        cause = f"{quoted(labels[winner[bad[0]]])} is preferred to itself. Remove that preference."
        raise RowError(int(bad[0]), cause)
    weights = check_weights(weight, len(row))
    shape = (max(n_rows, 1), max(len(labels), 1), max(len(labels), 1))
    keys = np.ravel_multi_index((row.astype(np.intp), winner, loser), shape)[weights > 0]
    distinct, position = np.unique(keys, return_inverse=True)
    row, winner, loser = map(np.ascontiguousarray, np.unravel_index(distinct, shape))
    summed = np.bincount(position, weights[weights > 0], len(distinct))
    return Triples(row, winner, loser, summed.astype(np.float64))
