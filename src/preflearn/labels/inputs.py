"""Checks of what a label ranker is given. Some messages keep scikit-learn's usual words."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from preflearn.data.columns import check_weights
from preflearn.data.encoding import FeatureEncoder, check_range
from preflearn.data.features import FeatureTable
from preflearn.data.label_preferences import LabelPreferences, as_label_preferences, form_of
from preflearn.errors import PreferenceDataError, RowError
from preflearn.support.arrays import Floats
from preflearn.support.memory import check_memory
from preflearn.support.text import counted

#: A `FeatureTable`, or a CSR matrix of finite floats.
Features: TypeAlias = Any


def as_features(X: Any) -> Features:
    """Check that `X` is a table with some rows and some columns."""
    if isinstance(X, FeatureTable):
        return X
    shape = X.shape if hasattr(X, "shape") else np.asarray(X, dtype=object).shape
    if len(shape) != 2:
        raise PreferenceDataError(
            f"X must be rows of equal length, but has shape {shape}. Reshape your data: "
            "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row."
        )
    if 0 in shape:
        what = "feature" if shape[0] else "sample"
        raise PreferenceDataError(
            f"X has 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
        )
    return _as_csr(X) if sparse.issparse(X) else FeatureTable.of(X)


def width(features: Features) -> int:
    return int(features.shape[1] if sparse.issparse(features) else len(features.columns))


def take(features: Features, rows: Any) -> Features:
    return features[rows] if sparse.issparse(features) else features.take(rows)


def training_rows(
    features: Features, y: Any, sample_weight: Any
) -> tuple[Features, LabelPreferences, Floats]:
    """Check the preferences and weights against the features, and drop the rows of weight 0."""
    if y is None:
        raise PreferenceDataError(
            "A label ranker requires y to be passed, but the target y is None."
        )
    Y = as_label_preferences(y)
    n_rows = features.shape[0] if sparse.issparse(features) else len(features)
    if len(Y) != n_rows:
        raise PreferenceDataError(
            f"X has {counted(n_rows, 'row')}, but the preferences have {len(Y):,}. "
            "They need one for each row of X."
        )
    if Y.n_labels < 2:
        raise PreferenceDataError("A ranking needs two labels, but y has one class or column.")
    weight = check_weights(sample_weight, n_rows)
    if not weight.any():
        raise PreferenceDataError("Every sample weight is zero, so there is nothing to learn from.")
    if not weight.all():
        features, Y, weight = take(features, weight > 0), Y[weight > 0], weight[weight > 0]
    if form_of(Y).n_preferences == 0:
        raise PreferenceDataError(
            "There are no preferences to learn from: in every row, the labels are tied or unknown."
        )
    return features, Y, weight


def as_fitted(X: Any, encoder: FeatureEncoder | None, n_features: int, model: str) -> Any:
    """Give new rows in the form that the model was fitted on: raw values, or a CSR matrix."""
    features = as_features(X)
    origins = (getattr(features, "origin", "array"), getattr(encoder, "origin", "array"))
    if "array" in origins and width(features) != n_features:
        raise PreferenceDataError(
            f"X has {width(features)} features, but {model} is expecting {n_features} features as "
            "input."
        )
    if encoder is None:
        if isinstance(features, FeatureTable) and features.categorical.any():
            raise PreferenceDataError("The model was fitted on numbers, but X holds text.")
        return features if sparse.issparse(features) else _as_csr(features.values)
    if sparse.issparse(features):
        size = 16 * features.shape[0] * n_features
        check_memory(size, "The model is dense, and these rows", "Predict fewer rows at a time.")
        features = features.toarray()
    return encoder.align(features)


def _as_csr(X: Any) -> Any:
    if X.dtype.kind == "c":
        raise PreferenceDataError("Complex data not supported: features must be real numbers.")
    matrix = sparse.csr_array(X, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    if (bad := np.flatnonzero(~np.isfinite(matrix.data))).size:
        row = int(np.searchsorted(matrix.indptr, bad[0], side="right")) - 1
        raise RowError(row, "sparse features cannot be NaN or inf. Fill them in first.")
    check_range(matrix.data)
    return matrix
