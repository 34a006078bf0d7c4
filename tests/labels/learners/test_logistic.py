import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from twins.pair_by_pair import KINDS, examples, simulate

from preflearn import PairwiseRanker, PreferenceWarning
from preflearn.datasets import make_expected_utility
from preflearn.labels.learners import newton
from preflearn.labels.learners.designs import _differentiate, design_of
from preflearn.metrics import spearman_rho


def check_against_scikit_learn(X, Y, C, tolerance, weight=None):
    ours = PairwiseRanker("logistic", C=C).fit(X, Y, weight).predict_pairwise(X)
    weight = np.ones(len(X)) if weight is None else weight
    centred = X - np.average(X, axis=0, weights=weight)
    scaled = centred / np.sqrt(np.average(centred**2, axis=0, weights=weight))
    peer = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10)
    for a, b, rows, won, stated in examples(Y):
        theirs = float(won[0])
        if won.min() != won.max():
            theirs = peer.fit(scaled[rows], won, stated * weight[rows]).predict_proba(scaled)[:, 1]
        np.testing.assert_allclose(ours[:, a, b], theirs, atol=tolerance)


@pytest.mark.parametrize(("width", "tolerance"), [(4, 1e-4), (70, 3e-3)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_fit_is_that_of_scikit_learn(kind, width, tolerance):
    rng = np.random.default_rng(0)
    X = rng.normal(3, 2, size=(150, width))
    check_against_scikit_learn(X, simulate(X, kind, rng), 0.5, tolerance, rng.uniform(0.1, 3, 150))


def test_pairs_that_concern_few_rows_are_fitted_alike():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    check_against_scikit_learn(X, simulate(X, "inconsistent", rng, n_labels=10), 1.0, 1e-4)


@pytest.mark.parametrize("C", [1e-4, 1.0, 1e3])
def test_many_separable_rows_with_outliers_and_collinear_features_converge(C):
    rng = np.random.default_rng(0)
    X = rng.standard_t(1.5, size=(2500, 3))
    X = np.column_stack([X, X.sum(axis=1)])
    check_against_scikit_learn(X, simulate(X, "complete", rng, noise=0), C, 2e-3)


@pytest.mark.parametrize("width", [5, 80])
def test_a_well_filled_sparse_matrix_gives_the_model_of_the_dense_one(width):
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(200, width)) * (rng.random((200, width)) < 0.3)
    X[:, 0], X[:, 1], X[:, 2] = rng.normal(2000, 1, 200), 7, 0
    Y, weight = simulate(X, "partial", rng), rng.integers(1, 4, 200)
    dense, thin = (
        PairwiseRanker("logistic", C=0.3).fit(form, Y, weight).predict_pairwise(form)
        for form in (X, sparse.csr_array(X))
    )
    np.testing.assert_allclose(thin, dense, atol=3e-3)


@pytest.mark.parametrize("n_topics", [3, pytest.param(24, marks=pytest.mark.slow)])
def test_the_default_learns_topics_from_word_counts(n_topics):
    rng = np.random.default_rng(0)
    topic = np.arange(360) % n_topics
    words = np.hstack(
        [10 * topic[:, None] + rng.integers(10, size=(360, 6)), rng.integers(5000, size=(360, 6))]
    )
    X = sparse.csr_array((np.ones(words.size), words.ravel(), 12 * np.arange(361)), (360, 5000))
    ranker = PairwiseRanker().fit(X[:300], topic[:300])
    assert ranker.blend_ == {"logistic": 1}
    assert "sparse" in ranker.notes_[0]
    assert (ranker.predict(X[300:]).argmin(axis=1) == topic[300:]).mean() > 0.9


def test_the_penalty_follows_the_noise():
    X, Y = make_expected_utility(600, 5, random_state=0)
    clean = PairwiseRanker("logistic").fit(X[:400], Y[:400])
    assert spearman_rho(Y[400:], clean.predict(X[400:])) > 0.985
    shuffled = PairwiseRanker("logistic").fit(X[:400], Y[200:])
    assert shuffled.C_ < 0.1 < 10 < clean.C_
    assert f"C = {clean.C_:g}" in clean.notes_[0]
    fixed = PairwiseRanker("logistic", C=clean.C_).fit(X[:400], Y[:400])
    np.testing.assert_array_equal(fixed.predict_pairwise(X), clean.predict_pairwise(X))


def test_a_start_far_on_the_wrong_side_is_recovered_from():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    net = np.sign(X[:, 0] + rng.normal(size=(1, 200))).astype(np.float32)
    problem = (design_of(X), net, np.abs(net), 100.0)
    weights, converged = newton.minimise(*problem, np.array([[-40.0, 25.0, 10.0]]))
    assert converged.all()
    np.testing.assert_allclose(weights, newton.minimise(*problem)[0], atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [3, 100])
def test_separable_rows_with_next_to_no_penalty_converge(width):
    X = np.random.default_rng(0).normal(size=(40, width))
    assert PairwiseRanker("logistic", C=1e15).fit(X, X[:, :3]).score(X, X[:, :3]) == 1


def test_a_fit_that_is_cut_short_warns(monkeypatch):
    monkeypatch.setattr(newton, "_MOST_STEPS", 1)
    with pytest.warns(PreferenceWarning, match="did not converge"):
        PairwiseRanker("logistic", C=1.0).fit(*make_expected_utility(50, 3, random_state=0))


def test_the_derivatives_are_exact_to_single_precision():
    half_margins = np.linspace(-30, 30, 6001, dtype=np.float32)[None]
    slope, ones = half_margins.copy(), np.ones_like(half_margins)
    curvature = np.empty_like(slope)
    _differentiate(slope, np.array([0]), 0, ones, ones, curvature)
    chance = expit(2 * half_margins.astype(float))
    np.testing.assert_allclose(slope, chance - 1, atol=2e-7)
    np.testing.assert_allclose(curvature, chance * (1 - chance), atol=2e-7)
    assert curvature.min() >= 0
