"""What `PairwiseRanker` must do with every learner."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from twins.pair_by_pair import simulate

import preflearn
from preflearn import LabelPreferences, PairwiseRanker, PreferenceDataError
from preflearn.labels.learners import training

BUILT_IN = ["auto", "logistic", "c45", "forest"]
LEARNERS = [*BUILT_IN, pytest.param(LogisticRegression(), id="classifier")]
X = np.random.default_rng(0).normal(size=(60, 3))
Y = simulate(X, "partial", np.random.default_rng(1), n_labels=4, noise=0.2)


def ranker(estimator, **options):
    return PairwiseRanker(estimator, n_trees=10, **options)


@pytest.mark.parametrize("estimator", LEARNERS)
def test_an_unseen_pair_is_even_and_a_unanimous_one_is_certain(estimator):
    flipped = X[:, 0] > 0
    winners, losers = np.append(flipped, [2] * 5), np.append(~flipped, [3] * 5)
    some = LabelPreferences.from_pairs(np.arange(65) % 60, winners, losers, n_rows=60, labels=5)
    fitted = ranker(estimator).fit(X, some)
    pairwise = fitted.predict_pairwise(X)
    assert fitted.pairs_.tolist() == [[0, 1], [2, 3]]
    assert "8 label pairs" in fitted.notes_[0]
    assert ((pairwise[:, 1, 0] > 0.5) == flipped).mean() > 0.9
    np.testing.assert_allclose(pairwise[:, 2, 3], 1)
    assert (pairwise[:, 4] == 0.5).all()


@pytest.mark.parametrize("estimator", LEARNERS)
def test_results_do_not_depend_on_the_threads(estimator, monkeypatch):
    monkeypatch.setattr(training, "_WORTH_SHARING", 0)
    one, two = (ranker(estimator, n_jobs=k).fit(X, Y).predict_pairwise(X) for k in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("estimator", BUILT_IN)
def test_the_units_of_the_features_and_a_constant_column_do_not_matter(estimator):
    changed = np.column_stack([X * [1e6, 1e-6, 1], np.full(60, 3.0)])
    plain, other = (ranker(estimator).fit(x[:50], Y[:50]).predict_pairwise(x) for x in (X, changed))
    np.testing.assert_allclose(plain, other, atol=1e-4)


@pytest.mark.parametrize("kind", ["partial", "inconsistent"])
@pytest.mark.parametrize("estimator", BUILT_IN)
def test_a_saved_model_predicts_alike(estimator, kind, tmp_path):
    preferences = simulate(np.abs(X), kind, np.random.default_rng(0), noise=0.2)
    fitted = ranker(estimator).fit(X, preferences)
    preflearn.save(fitted, tmp_path / "model.plm")
    loaded = preflearn.load(tmp_path / "model.plm")
    np.testing.assert_array_equal(loaded.predict_pairwise(X), fitted.predict_pairwise(X))
    assert (loaded.blend_, loaded.notes_, loaded.C_) == (fitted.blend_, fitted.notes_, fitted.C_)


@pytest.mark.parametrize("estimator", LEARNERS)
def test_categories_and_gaps_are_learned_from(estimator):
    season = ["summer", "winter", "spring"] * 20
    frame = pl.DataFrame({"season": season, "noise": np.where(X[:, 0] > 1, np.nan, X[:, 1])})
    assert ranker(estimator).fit(frame, season).score(frame, season) == 1


@pytest.mark.parametrize("n_rows", [1, 2, 30])
@pytest.mark.parametrize("estimator", BUILT_IN)
def test_rows_that_all_agree_give_their_ranking(estimator, n_rows):
    for features in (X[:n_rows], np.ones((n_rows, 3))):
        fitted = ranker(estimator).fit(features, [[2, 3, 1]] * n_rows)
        assert fitted.predict([[0, 0, 0], [1e100, -1e100, 5]]).tolist() == [[2, 3, 1]] * 2


@pytest.mark.parametrize("estimator", BUILT_IN)
def test_weights_decide_between_rows_that_disagree(estimator):
    features, ranks = np.repeat(X[:20], 2, axis=0), [[1, 2], [2, 1]] * 20
    for weight, wanted in (([5, 1], [1, 2]), ([1, 5], [2, 1]), ([1, 1e-60], [1, 2])):
        assert (ranker(estimator).fit(features, ranks, weight * 20).predict(X) == wanted).all()


@pytest.mark.parametrize("estimator", BUILT_IN)
def test_only_seen_pairs_cost_memory(estimator):
    ranker(estimator).fit(X, Y).predict(X)
    rows, low = np.arange(60), 1000 * (np.arange(60) % 5)
    flipped = X[:, 0] > 0
    few = LabelPreferences.from_pairs(rows, low + flipped, low + ~flipped, n_rows=60, labels=5000)
    tracemalloc.start()
    score = ranker(estimator).fit(X, few).score(X[:10], few[:10])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert score > 0.7
    assert peak < 5000**2 / 2


def test_coefficients_beyond_memory_are_refused_at_once(monkeypatch):
    monkeypatch.setattr("preflearn.support.memory.total_memory", lambda: 10**8)
    with pytest.raises(PreferenceDataError, match=r"4,950 label pairs .* Use fewer labels"):
        ranker("logistic").fit(np.eye(100, 2000) + np.arange(100)[:, None], np.arange(100))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": "j48"}, "estimator must be one of"),
        ({"estimator": LinearRegression()}, "scikit-learn classifier"),
        ({"estimator": LogisticRegression}, "an instance"),
        ({"C": 0}, "above 0"),
        ({"C": "best"}, "auto"),
        ({"n_trees": 0}, "n_trees"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(PreferenceDataError, match=message):
        PairwiseRanker(**options).fit(X, Y)


def test_weights_beyond_single_precision_are_refused():
    with pytest.raises(PreferenceDataError, match="Scale them"):
        PairwiseRanker().fit(X, Y, np.full(60, 1e40))


def test_verbose_shows_progress(capsys):
    ranker("forest", verbose=True).fit(X, Y)
    assert "Growing the forest" in capsys.readouterr().err


@pytest.mark.parametrize("learner", ["logistic", "forest", "c45"])
def test_halved_ties_give_the_expected_share_of_the_win(learner):
    # The first label never loses, but it matters in 80% of one kind of row and 20% of the other.
    kind, turn = np.arange(1000) % 2, np.arange(1000) // 2 % 5
    marks = np.column_stack([np.ones(1000), turn >= np.where(kind, 4, 1)])
    X, Y = kind[:, None], LabelPreferences.from_multilabel(marks)
    assert (PairwiseRanker(learner).fit(X, Y).predict_pairwise([[0], [1]])[:, 0, 1] > 0.99).all()
    halved = PairwiseRanker(learner, ties="half").fit(X, Y).predict_pairwise([[0], [1]])[:, 0, 1]
    # Both leaves favour the same label, so C4.5 prunes the split.
    assert halved == pytest.approx([0.75, 0.75] if learner == "c45" else [0.6, 0.9], abs=0.02)
