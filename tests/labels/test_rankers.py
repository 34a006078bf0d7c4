"""What every label ranker must do alike."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import preflearn
from preflearn import (
    ConstraintRanker,
    GPLabelRanker,
    LabelPreferences,
    PairwiseRanker,
    PreferenceDataError,
    PreferenceWarning,
)
from preflearn.datasets import make_expected_utility, randomize_preferences
from preflearn.labels.aggregation import AGGREGATIONS

LINEAR = {"pairwise": PairwiseRanker("logistic", C=10.0), "constraint": ConstraintRanker(C=1.0)}
RANKERS = {**LINEAR, "gp": GPLabelRanker()}
X, Y = make_expected_utility(60, 4, 3, random_state=3)


@pytest.fixture(params=RANKERS)
def ranker(request):
    return clone(RANKERS[request.param])


def test_the_predictions_agree_with_each_other_and_survive_saving(ranker, tmp_path):
    ranks = ranker.fit(X[:40], Y[:40]).predict(X)
    assert ranker.score(X[40:], Y[40:]) > 0.8
    np.testing.assert_array_equal(ranks.argsort(), (-ranker.decision_function(X)).argsort())
    pairwise = ranker.predict_pairwise(X)
    np.testing.assert_allclose(pairwise + pairwise.transpose(0, 2, 1), 1)
    sure = ranker.predict_partial_order(X, threshold=0.9)
    assert 0 < sure.sum() < 6 * len(X)
    assert (ranks[:, :, None] < ranks[:, None, :])[sure].all()
    preflearn.save(ranker, tmp_path / "ranker.plm")
    loaded = preflearn.load(tmp_path / "ranker.plm")
    np.testing.assert_array_equal(loaded.predict_pairwise(X), pairwise)
    np.testing.assert_array_equal(loaded.predict(X), ranks)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_go_by_name_and_may_hold_text_and_blanks(ranker, frame):
    season, noise = ["summer", "winter"] * 15, [0.5, None, 1.5] * 10
    features = frame({"season": season, "noise": noise})
    ranks = frame({"tea": [2, 1] * 15, "cola": [1, 2] * 15})
    ranker.fit(features, ranks)
    assert ranker.labels_.tolist() == ["tea", "cola"]
    assert ranker.feature_names_in_.tolist() == ["season", "noise"]
    assert ranker.score(features[["noise", "season"]], ranks[["cola", "tea"]]) == 1
    with pytest.raises(PreferenceDataError, match='lack "noise"'):
        ranker.predict(features[["season"]])
    with pytest.raises(PreferenceDataError, match='lack "milk"'):
        ranker.score(features, frame({"tea": [2, 1] * 15, "milk": [1, 2] * 15}))


def test_cyclic_preferences_pass_through_a_pipeline_and_a_search(ranker):
    noisy = randomize_preferences(Y, 0.1, random_state=0)
    pipeline = make_pipeline(StandardScaler(), ranker)
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True]}, cv=2, error_score="raise")
    assert search.fit(X, noisy).best_score_ > 0.7


def test_a_class_that_training_never_saw_is_scored_as_ranked_last(ranker):
    rows, classes = np.array([[0.0], [1], [8], [9]] * 3), ["a", "a", "b", "b"] * 3
    ranker.fit(rows, classes)
    with pytest.warns(PreferenceWarning, match='lack "c"'):
        assert ranker.score([[0], [9], [9]], ["a", "b", "c"]) == pytest.approx(1 / 3)
    assert ranker.score([[9]], ["b"]) == 1


def test_features_that_say_nothing_give_one_ranking(ranker):
    ranks = ranker.fit(np.ones((12, 2)), [[2, 3, 1]] * 11 + [[1, 2, 3]]).predict([[1, 1], [5, 0]])
    assert ranks.tolist() == [[2, 3, 1]] * 2


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y[:-1], {}, "60 rows, but the preferences have 59"),
        (np.ones((60, 3)) * 2, {}, "no preferences"),
        (np.full((60, 3), np.nan), {}, "no preferences"),
        (["a"] * 60, {}, "two labels"),
        (X[:, 0], {}, "continuous"),
        (Y, {"sample_weight": -np.ones(60)}, "weight is -1"),
    ],
)
def test_bad_preferences_are_refused(ranker, y, options, message):
    with pytest.raises(PreferenceDataError, match=message):
        ranker.fit(X, y, **options)


def test_too_many_labels_are_refused_and_the_old_fit_stays(ranker):
    before = ranker.fit(X, Y).predict(X)
    with pytest.raises(PreferenceDataError, match="GB of memory"):
        ranker.fit(np.arange(300_000.0)[:, None], np.arange(300_000))
    np.testing.assert_array_equal(ranker.predict(X), before)


def test_rows_too_far_out_to_compute_with_are_refused(ranker):
    ranker.fit(X, Y)
    assert np.isfinite(ranker.predict_pairwise([[1e110, -1e110, 0]])).all()
    for method in (ranker.decision_function, ranker.predict_pairwise):
        with pytest.raises(PreferenceDataError, match=r"at most 1e\+120"):
            method([[0, -1e300, 0]])


@pytest.mark.parametrize("name", LINEAR)
def test_a_huge_unit_is_refused_only_where_features_are_not_standardised(name):
    ranker = clone(LINEAR[name])
    assert ranker.fit(1e300 * X, Y).score(1e300 * X, Y) > 0.8
    with pytest.raises(PreferenceDataError, match=r"at most 1e\+120"):
        ranker.fit(sparse.csr_array(1e300 * X), Y)


def test_cross_val_predict_gives_ranks_but_no_scores_from_recoded_ranks():
    ranker = clone(LINEAR["constraint"])
    ranks = cross_val_predict(ranker, X, Y, cv=2)
    np.testing.assert_array_equal(ranks[30:], ranker.fit(X[:30], Y[:30]).predict(X[30:]))
    with pytest.raises(AttributeError, match="classes_"):
        cross_val_predict(ranker, X, Y, cv=2, method="decision_function")


@pytest.mark.parametrize("name", LINEAR)
def test_every_sparse_format_gives_the_same_model(name):
    rows = StandardScaler().fit_transform(X)
    dense = clone(LINEAR[name]).fit(rows, Y)
    expected = dense.decision_function(rows)
    for form in (sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_array):
        ranker = clone(LINEAR[name]).fit(form(rows), Y)
        for model, given in ((ranker, form(rows)), (ranker, rows), (dense, form(rows))):
            np.testing.assert_allclose(model.decision_function(given), expected, atol=0.01)


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_a_row_does_not_depend_on_its_block_or_on_the_threads(aggregation, monkeypatch):
    ranker = PairwiseRanker("logistic", C=1.0, aggregation=aggregation)
    together = ranker.fit(X, randomize_preferences(Y, 0.9, random_state=0)).predict(X)
    monkeypatch.setattr("preflearn.labels.base._BLOCK", 1)
    np.testing.assert_array_equal(ranker.set_params(n_jobs=2).predict(X[::-1]), together[::-1])


def test_tied_votes_go_by_how_often_a_label_was_top_and_then_by_the_seed():
    winners, losers = list("abbbcc"), list("bcccaa")
    cycle = LabelPreferences.from_pairs(range(6), winners, losers, n_rows=6, labels=list("abcde"))
    found = set()
    for seed in range(8):
        ranker = PairwiseRanker("logistic", C=1.0, aggregation="vote", random_state=seed)
        found.add(tuple(ranker.fit(np.zeros((6, 1)), cycle).predict([[0]])[0]))
    assert found == {(3, 1, 2, 4, 5), (3, 1, 2, 5, 4)}
    assert ranker.pair_weight_.tolist() == [1, 2, 3]


@pytest.mark.slow
def test_an_order_that_is_not_proven_is_reported():
    rows, ranks = make_expected_utility(10, 40, 2, random_state=0)
    ranker = PairwiseRanker("logistic", C=1.0, aggregation="kemeny")
    ranker.fit(rows, randomize_preferences(ranks, 1.0, random_state=0))
    with pytest.warns(PreferenceWarning, match="For 3 of 3 rows.*local search"):
        ranker.predict(rows[:3])


def test_multilabel_sets_are_cross_validated():
    sets = LabelPreferences.from_multilabel(Y <= 2)
    assert cross_val_score(LINEAR["pairwise"], X, sets, cv=2, error_score="raise").min() > 0.8
