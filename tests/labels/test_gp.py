import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

import preflearn
from preflearn import Comparisons, GPLabelRanker, PreferenceDataError, PreferenceGP
from preflearn.inference.gp.evidence import Hyperparameters, evaluate
from preflearn.inference.methods.approximation import Start
from preflearn.inference.posteriors.sparse import InducingBasis

KERNEL = ConstantKernel(3.0) * RBF(1.0) + WhiteKernel(0.3)
FIXED = {"kernel": KERNEL, "optimize": False, "standardize": False}


def simulate(n_rows, n_labels=3, seed=0):
    """Give features, ranks, and the true utilities about their rows' means, from KERNEL."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    utility = np.linalg.cholesky(KERNEL(X)) @ rng.normal(size=(n_rows, n_labels))
    ranks = (-utility - rng.normal(size=utility.shape)).argsort().argsort() + 1.0
    return X, ranks, utility - utility.mean(axis=1, keepdims=True)


@pytest.mark.parametrize("inference", ["laplace", "ep"])
def test_it_equals_an_item_model_whose_items_are_rows_times_labels(inference):
    X, ranks, _ = simulate(12)
    ranks[::3, 1] = np.nan
    # Labels lie so far apart in a third feature that their functions are independent.
    items = np.column_stack([np.repeat(X, 3, axis=0), np.tile([0, 100, 200], 12)])
    row, winner, loser = np.nonzero(ranks[:9, :, None] < ranks[:9, None, :])
    votes = Comparisons(3 * row + winner, 3 * row + loser, features=items)
    twin = PreferenceGP(**FIXED, inference=inference).fit(votes)
    ranker = GPLabelRanker(**FIXED, inference=inference).fit(X[:9], ranks[:9])
    expected = twin.predict_proba([[27, 28], [30, 32], [35, 34]])[:, 1]
    found = ranker.predict_pairwise(X[9:])[[0, 1, 2], [0, 0, 2], [1, 2, 1]]
    assert found == pytest.approx(expected, abs=1e-4)
    assert ranker.log_evidence_ == pytest.approx(twin.log_evidence_, abs=1e-4)
    draws = twin.sample_utility(items=[27, 28, 29], n_draws=20_000, random_state=0)
    draws -= draws.mean(axis=1, keepdims=True)
    mean, std = ranker.predict_utility(X[9:10], return_std=True)
    assert mean[0] == pytest.approx(draws.mean(axis=0), abs=0.03)
    assert std[0] == pytest.approx(draws.std(axis=0), rel=0.03)


def test_the_block_system_equals_dense_algebra():
    X, ranks, _ = simulate(15, 4)
    ranks[::2, 0] = np.nan
    gp = GPLabelRanker(**FIXED, n_inducing=5).fit(X, ranks)._gp
    general = InducingBasis(gp.process.kernel, gp.process.inducing).at(gp.inputs).general
    K = general.loadings @ general.loadings.T + np.diag(general.own)
    _, system = gp.solved
    H, A = system.curvature.matrix.toarray(), gp.sites.design.matrix.toarray()
    S, vector = np.linalg.inv(np.linalg.inv(K) + H), np.cos(np.arange(60))
    move = system.solve(vector, 0)
    assert move.latent == pytest.approx(S @ vector)
    assert K @ move.weights == pytest.approx(move.latent)
    assert system.site_variances() == pytest.approx(np.diag(A @ S @ A.T))
    assert system.log_determinant() == pytest.approx(np.linalg.slogdet(np.eye(60) + K @ H)[1])
    assert gp.fitted.marginal_variance() == pytest.approx(np.diag(S))


def test_the_low_rank_evidence_has_the_gradient_of_finite_differences():
    X, ranks, _ = simulate(15)
    gp = GPLabelRanker(n_inducing=4, optimize=False).fit(X, ranks)._gp
    setting = Hyperparameters(gp.process.kernel, gp.likelihood, gp.process.inducing)

    def at(vector):
        return evaluate(setting.at(vector), gp.inputs, gp.sites, "laplace", Start(), rough=False)

    steps = 1e-4 * np.eye(len(setting.vector))
    slopes = [(at(setting.vector + h).value - at(setting.vector - h).value) / 2e-4 for h in steps]
    assert at(setting.vector).gradient() == pytest.approx(slopes, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("n_inducing", [None, 40])
def test_intervals_cover_the_true_utilities(n_inducing):
    covered = []
    for seed in range(8):
        X, ranks, utility = simulate(160, seed=seed)
        ranker = GPLabelRanker(**FIXED, n_inducing=n_inducing).fit(X[:80], ranks[:80])
        mean, std = ranker.predict_utility(X[80:], return_std=True)
        covered.append(np.abs(mean - utility[80:]) < 1.96 * std)
    assert 0.92 < np.mean(covered) < 0.98


def test_a_large_table_goes_low_rank_and_says_so(tmp_path):
    X, ranks, _ = simulate(400)
    ranker = GPLabelRanker(**FIXED).fit(X[:300], ranks[:300])
    assert "sparse approximation" in ranker.notes_[0]
    exact = GPLabelRanker(**FIXED, n_inducing=None).fit(X[:300], ranks[:300])
    assert ranker.predict_pairwise(X) == pytest.approx(exact.predict_pairwise(X), abs=0.03)
    preflearn.save(ranker, tmp_path / "gp.plm")
    loaded = preflearn.load(tmp_path / "gp.plm")
    assert loaded.predict_pairwise(X) == pytest.approx(ranker.predict_pairwise(X))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"n_inducing": 6}, {"n_inducing": 6, "graph": "knn"}])
def test_the_sampler_agrees_with_ep(options):
    X, ranks, _ = simulate(20)
    drawn = GPLabelRanker(**FIXED, **options, inference="mcmc", n_draws=1000).fit(
        X[:15], ranks[:15]
    )
    expected = GPLabelRanker(**FIXED, **options, inference="ep").fit(X[:15], ranks[:15])
    assert drawn.diagnostics_.converged
    for found in (drawn.predict_pairwise(X[15:]), drawn.sample_proba(X[15:]).mean(axis=0)):
        assert found == pytest.approx(expected.predict_pairwise(X[15:]), abs=0.04)


def test_equal_rows_teach_their_shares():
    X, ranks = np.repeat([[0.0], [1.0]], 40, axis=0), np.tile([1, 2, 3], (80, 1))
    ranks[30:70] = [2, 1, 3]
    ranker = GPLabelRanker().fit(X, ranks)
    assert ranker.predict_pairwise([[0], [1]])[:, 0, 1] == pytest.approx([0.75, 0.25], abs=0.05)
    assert "pooled" in ranker.notes_[0]


@pytest.mark.filterwarnings("error::preflearn.PreferenceWarning")
@pytest.mark.parametrize("weight", [1, 1e6])
def test_constant_features_teach_the_overall_share(weight):
    ranks = [[1, 2]] * 30 + [[2, 1]] * 10
    ranker = GPLabelRanker().fit(np.ones((40, 2)), ranks, np.full(40, weight))
    assert ranker.predict_pairwise([[1, 1]])[0, 0, 1] == pytest.approx(0.75, abs=0.02)


def test_far_from_the_data_the_prior_mean_decides():
    X, ranks, _ = simulate(20)
    ranker = GPLabelRanker(**FIXED, prior_mean=lambda X: X[:, :1] * [[0, 1, -1]]).fit(X, ranks)
    assert ranker.decision_function([[50.0, 0.0]])[0] == pytest.approx([0, 50, -50])
    with pytest.raises(PreferenceDataError, match="3 finite numbers for each of the 20 rows"):
        GPLabelRanker(prior_mean=lambda X: X[:, 0]).fit(X, ranks)


@pytest.mark.slow
def test_the_robust_likelihood_works_in_low_rank_and_relevance_finds_the_feature():
    X = np.random.default_rng(0).normal(size=(60, 2))
    ranks = (X[:, :1] * [[1, 0, -1]]).argsort().argsort() + 1
    ranker = GPLabelRanker(likelihood="robust", n_inducing=5).fit(X, ranks)
    assert ranker.score(X, ranks) > 0.9
    assert ranker.error_rate_ < 0.05
    assert ranker.relevance_[0] > 0.9
