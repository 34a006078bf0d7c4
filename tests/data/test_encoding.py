import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import StandardScaler

from preflearn import PreferenceDataError, PreferenceWarning
from preflearn.data.encoding import FeatureEncoder

COLUMNS = {"size": [1.0, None, 3.0, 8.0], "kind": ["x", "y", "z", "x"], "on": [True, False] * 2}


def encoded(features, **options):
    return FeatureEncoder.fit(features, **options).transform(features)


@pytest.mark.parametrize("unit", [1e-200, 1e-6, 1, 1e6, 1e200])
def test_numbers_are_standardised_in_any_unit_and_constants_left_out(unit):
    X = np.random.default_rng(0).normal(3, 2, (20, 3))
    with_constant = np.column_stack([X, np.full(20, 0.1)]) * unit
    np.testing.assert_allclose(encoded(with_constant), StandardScaler().fit_transform(X))


@pytest.mark.parametrize("far", [1e160, -1.7e308])
def test_a_value_whose_square_would_overflow_is_refused(far):
    with pytest.raises(PreferenceDataError, match=r"at most 1e\+120"):
        FeatureEncoder.fit([0.0, 1.0]).transform([far])


def test_without_standardising_numbers_stay_as_they_are():
    X = np.array([[1.0, 5, 0], [2, 5, 0]])
    np.testing.assert_array_equal(encoded(X, standardize=False), X)


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.DataFrame, lambda columns: list(zip(*columns.values(), strict=True))]
)
def test_categories_and_gaps_become_indicators(form):
    expected = [[1, 0, 1, 0, 0, 1], [4, 1, 0, 1, 0, 0], [3, 0, 0, 0, 1, 1], [8, 0, 1, 0, 0, 0]]
    np.testing.assert_allclose(encoded(form(COLUMNS), standardize=False), expected)
    assert FeatureEncoder.fit(form(COLUMNS)).source.tolist() == [0, 0, 1, 1, 1, 2]


def test_later_frames_are_matched_by_column_name_and_category():
    train = pd.DataFrame(COLUMNS)
    encoder = FeatureEncoder.fit(train)
    later = pl.DataFrame(COLUMNS)[2:].select("on", "kind", "size")
    np.testing.assert_allclose(encoder.transform(later), encoder.transform(train)[2:])
    with pytest.raises(PreferenceDataError, match='lack "size"'):
        encoder.transform(later.drop("size"))
    with pytest.raises(PreferenceDataError, match='"big", but was a number'):
        encoder.transform(later.with_columns(size=pl.lit("big")))
    with pytest.warns(PreferenceWarning, match='not seen at fit.*"w"'):
        assert not encoder.transform(later.with_columns(kind=pl.lit("w")))[:, 2:5].any()


def test_text_that_names_each_row_is_not_a_feature():
    frame = pd.DataFrame({"id": [f"row {k}" for k in range(12)], "x": range(12)})
    with pytest.warns(PreferenceWarning, match='"id".*not used'):
        assert encoded(frame).shape == (12, 1)


@pytest.mark.parametrize("bad", [[[1, np.inf]], [[1, 2], [3]], np.ones((2, 2, 2)), np.ones((2, 0))])
def test_unusable_features_are_refused(bad):
    with pytest.raises(PreferenceDataError):
        FeatureEncoder.fit(bad)


def test_a_weight_counts_as_copies_of_the_row():
    frame, copies = pd.DataFrame(COLUMNS), np.array([3, 2, 1, 1])
    repeated = FeatureEncoder.fit(frame.loc[frame.index.repeat(copies)])
    np.testing.assert_allclose(encoded(frame, weight=copies), repeated.transform(frame))
