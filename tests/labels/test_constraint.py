import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import preflearn
from preflearn import ConstraintRanker, LabelPreferences, PreferenceDataError, PreferenceWarning
from preflearn.datasets import drop_preferences, make_expected_utility, randomize_preferences


def expanded_scores(features, Y, C, row_weight):
    """Scores from liblinear on the expansion that the ranker never builds."""
    row, winner, loser, weight = Y.to_pairs()
    constant = np.sqrt(np.average((features**2).sum(axis=1), weights=row_weight))
    features = np.column_stack([features, np.full(len(features), constant)])
    design = np.zeros((len(row), Y.n_labels, features.shape[1]))
    design[np.arange(len(row)), winner] = features[row]
    design[np.arange(len(row)), loser] = -features[row]
    design = design.reshape(len(row), -1)
    svm = LinearSVC(C=C / 2, fit_intercept=False, dual=False, tol=1e-9)
    sides = np.repeat([1, -1], len(row))
    svm.fit(np.vstack([design, -design]), sides, np.tile(weight * row_weight[row], 2))
    return features @ svm.coef_.reshape(Y.n_labels, -1).T


@pytest.mark.parametrize("dropped", [0.0, 0.99], ids=["complete", "thin"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_linear_solution_is_that_of_the_expanded_problem(form, dropped):
    X, Y = make_expected_utility(80, 8, 3, random_state=0)
    Y = drop_preferences(randomize_preferences(Y, 0.2, random_state=0), dropped, random_state=0)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(X))
    X = StandardScaler().fit_transform(X, sample_weight=weight)
    ranker = ConstraintRanker(C=0.7).fit(form(X), Y, sample_weight=weight)
    expected = expanded_scores(X, Y, 0.7, weight)
    np.testing.assert_allclose(ranker.decision_function(form(X)), expected, atol=2e-3)


@pytest.mark.parametrize("unit", [1e-18, 1e18])
def test_the_common_unit_of_sparse_features_does_not_matter(unit):
    X, Y = make_expected_utility(30, 3, 2, random_state=0)
    expected = ConstraintRanker().fit(sparse.csr_array(X), Y).decision_function(X)
    found = ConstraintRanker().fit(sparse.csr_array(unit * X), Y).decision_function(unit * X)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_kernel_solution_is_that_of_the_expanded_problem():
    X, Y = make_expected_utility(30, 4, 3, random_state=1)
    X = StandardScaler().fit_transform(X)
    values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=0.8))
    features = vectors * np.sqrt(np.maximum(values, 0))
    expected = expanded_scores(features, LabelPreferences.from_ranks(Y), 2.0, np.ones(30))
    ranker = ConstraintRanker(kernel="rbf", C=2.0, gamma=0.8).fit(X, Y)
    np.testing.assert_allclose(ranker.decision_function(X), expected, atol=2e-3)
    assert ranker.notes_ == ()


def test_the_kernel_learns_rings_that_no_line_can_and_says_when_it_approximates(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 2))
    Y = np.abs(np.hypot(*X.T)[:, None] - [0.5, 1.2, 2.0])
    ranker = ConstraintRanker(kernel="rbf", n_inducing=30).fit(X[:200], Y[:200])
    linear = ConstraintRanker().fit(X[:200], Y[:200])
    assert ranker.score(X[200:], Y[200:]) > 0.9 > 0.5 > linear.score(X[200:], Y[200:])
    assert "around 30 rows" in ranker.notes_[0]
    preflearn.save(ranker, tmp_path / "rings.plm")
    loaded = preflearn.load(tmp_path / "rings.plm")
    np.testing.assert_array_equal(loaded.decision_function(X), ranker.decision_function(X))


def test_the_cost_follows_the_noise_and_the_probabilities_are_calibrated():
    X, Y = make_expected_utility(1200, 4, random_state=0)
    noisy = randomize_preferences(Y, 0.6, random_state=0)
    clean, stiff = (ConstraintRanker(C=C).fit(X[:300], Y[:300]) for C in ("auto", 1e-3))
    assert clean.score(X[300:], Y[300:]) > stiff.score(X[300:], Y[300:]) + 0.02
    ranker = ConstraintRanker().fit(X[:300], noisy[:300])
    assert clean.C_ > ranker.C_
    row, winner, loser, _ = noisy[300:].to_pairs()
    chance = ranker.predict_pairwise(X[300:])[row, winner, loser]
    assert np.maximum(chance, 1 - chance).mean() == pytest.approx((chance > 0.5).mean(), abs=0.03)


def test_many_useless_features_do_not_drown_the_usual_ranking():
    _, Y = make_expected_utility(60, 4, 3, random_state=3)
    noise = np.random.default_rng(0).normal(size=(60, 300))
    assert ConstraintRanker().fit(noise[:20], Y[:20]).score(noise[20:], Y[20:]) > 0.7


def test_the_chosen_cost_undoes_the_scale_of_the_weights():
    X, Y = make_expected_utility(60, random_state=0)
    plain, scaled = (ConstraintRanker().fit(X, Y, np.full(60, w)) for w in (1.0, 1e-6))
    np.testing.assert_allclose(scaled.predict_pairwise(X), plain.predict_pairwise(X), atol=0.01)


def test_wide_sparse_text_is_never_made_dense():
    rng = np.random.default_rng(0)
    topic = rng.integers(3, size=300)
    words = np.column_stack([topic, rng.integers(3, 40_000, size=(300, 9))])
    X = sparse.csr_array((np.ones(3000), words.ravel(), np.arange(301) * 10), shape=(300, 40_000))
    ranker = ConstraintRanker(C=1.0).fit(X[:200], topic[:200])
    assert ranker.score(X[200:], topic[200:]) == 1
    X.data[25] = np.nan
    with pytest.raises(PreferenceDataError, match=r"Row 2 .*NaN"):
        ranker.predict(X)


def test_a_fit_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr("preflearn.labels.constraint_solver._MOST_STEPS", 1)
    with pytest.warns(PreferenceWarning, match="before it converged"):
        ranker = ConstraintRanker(C=100.0).fit(*make_expected_utility(50, random_state=0))
    assert not ranker.converged_


@pytest.mark.parametrize(
    "option", [{"kernel": "poly"}, {"C": 0}, {"gamma": "x"}, {"n_inducing": 0}]
)
def test_bad_options_are_refused(option):
    with pytest.raises(PreferenceDataError, match=f"{next(iter(option))} must be"):
        ConstraintRanker(**option).fit([[0], [1]], [0, 1])
