import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from sklearn.datasets import load_iris, make_moons
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

import preflearn
from preflearn import GPClassifier, PreferenceDataError
from preflearn.inference.covariance.contract import GivenCovariance
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp.ivm import choose_active
from preflearn.inference.likelihoods.sigmoid import Probit
from preflearn.inference.observations.sites import Sites
from preflearn.pointwise.coupling import couple

X, y = make_moons(400, noise=0.25, random_state=0)
KERNEL = ConstantKernel(4.0) * RBF(0.7)
FIXED = {"kernel": KERNEL, "optimize": False, "standardize": False}


def test_laplace_equals_scikit_learns():
    ours = GPClassifier(**FIXED, likelihood="logistic", inference="laplace").fit(X[:80], y[:80])
    theirs = GaussianProcessClassifier(KERNEL, optimizer=None).fit(X[:80], y[:80])
    assert ours.log_evidence_ == pytest.approx(theirs.log_marginal_likelihood_value_, abs=1e-4)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-3)


@pytest.mark.parametrize(("inference", "error"), [("ep", 0.01), ("mcmc", 0.015)])
def test_probabilities_agree_with_importance_sampling(inference, error):
    points = X[:8]
    latent = np.random.default_rng(0).multivariate_normal(np.zeros(8), KERNEL(points), 400_000)
    weight = ndtr(latent[:, :5] * (2 * y[:5] - 1)).prod(axis=1)
    expected = weight @ ndtr(latent) / weight.sum()
    model = GPClassifier(**FIXED, inference=inference).fit(X[:5], y[:5])
    assert model.predict_proba(points)[:, 1] == pytest.approx(expected, abs=error)
    assert model.sample_proba(points)[..., 1].mean(axis=0) == pytest.approx(expected, abs=0.025)
    assert hasattr(model, "diagnostics_") == (inference == "mcmc")


@pytest.mark.parametrize(
    "options",
    [
        {"n_inducing": 12},
        {"n_inducing": 50, "sparse": "ivm"},
        {"n_inducing": 50, "sparse": "ivm", "inference": "mcmc", "n_draws": 1000},
    ],
)
def test_sparse_models_come_near_the_exact_one_and_survive_saving(options, tmp_path):
    model, exact = (GPClassifier(**each).fit(X[:200], y[:200]) for each in (options, {}))
    chances = model.predict_proba(X[200:])
    assert np.mean(chances.argmax(axis=1) == exact.predict(X[200:])) > 0.96
    if "sparse" not in options:  # the IVM is less sure, having dropped the easy rows
        assert np.abs(chances - exact.predict_proba(X[200:])).mean() < 0.04
    assert "sparse approximation" in model.notes_[0]
    preflearn.save(model, tmp_path / "model.plm")
    assert preflearn.load(tmp_path / "model.plm").predict_proba(X[200:]) == pytest.approx(chances)


def test_fitc_learns_from_rows_that_repeat(data):
    folder = data / "benchmarks" / "classification"
    table, splits = (
        pd.read_csv(folder / f"titanic{end}.csv").to_numpy() for end in ("", "-splits")
    )
    for train in splits.T[:3] == 1:
        model = GPClassifier(n_inducing=2).fit(table[train, :-1], table[train, -1])
        assert model.score(table[~train, :-1], table[~train, -1]) > 0.75


def test_the_ivm_takes_the_row_that_lowers_the_entropy_most():
    sites, mean = Sites.of_points(1.0 * y[:30], None, Probit(1.0)), np.linspace(-1, 1, 30)
    found = choose_active(Inputs(X[:30], mean), sites, GivenCovariance(KERNEL), 10)
    covariance, grid, chosen = KERNEL(X[:30]), np.linspace(-8, 8, 2001)[:, None], []
    for _ in range(10):
        variance = np.diag(covariance)
        f = mean + np.sqrt(variance) * grid
        mass = np.exp(-0.5 * grid**2) * ndtr(f * (2 * y[:30] - 1))
        new_mean = np.average(f, weights=mass, axis=0)
        kept = np.average((f - new_mean) ** 2, weights=mass, axis=0) / variance
        row = next(row for row in np.argsort(kept) if row not in chosen)
        gain = covariance[row] / variance[row]
        mean = mean + gain * (new_mean[row] - mean[row])
        covariance = covariance - np.outer(gain, gain) * variance[row] * (1 - kept[row])
        chosen.append(row)
    assert found.tolist() == chosen


def test_coupling_recovers_consistent_chances():
    chances = np.random.default_rng(0).dirichlet(np.ones(4), 20)
    first, second = np.triu_indices(4, 1)
    later_wins = chances[:, second] / (chances[:, first] + chances[:, second])
    assert couple(later_wins, 4) == pytest.approx(chances)
    assert couple(np.array([[1.0, 0.0, 1.0]]), 3)[0] == pytest.approx(1 / 3)


def test_three_named_classes_from_a_frame_with_text_and_blanks():
    iris = load_iris()
    table = pd.DataFrame(iris.data, columns=iris.feature_names).assign(bed=["a", "b", None] * 50)
    table.iloc[::10, 0] = np.nan
    names = iris.target_names[iris.target]
    model = GPClassifier(n_jobs=2).fit(table[::2], names[::2])
    assert model.score(table[1::2][table.columns[::-1]], names[1::2]) > 0.93
    assert len(model.kernel_) == 3
    assert model.relevance_[2:4].sum() > 0.8
    serial = GPClassifier().fit(table[::2], names[::2])
    assert np.array_equal(serial.predict_proba(table), model.predict_proba(table))


@pytest.mark.slow
def test_the_robust_likelihood_learns_the_share_of_wrong_classes():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 2))
    flipped = (rows[:, 0] > 0) ^ (np.arange(200) < 20)
    model = GPClassifier(likelihood="robust", kernel="linear").fit(rows, flipped)
    assert model.error_rate_ == pytest.approx(0.1, abs=0.03)


@pytest.mark.slow
def test_unlabelled_rows_help_along_a_graph():
    rows, classes = make_moons(200, noise=0.05, random_state=0)
    labelled = np.arange(200) < 8
    plain, smoothed = (
        GPClassifier(graph=graph).fit(rows, np.where(labelled, classes, -1), labelled)
        for graph in (None, "knn")
    )
    assert smoothed.classes_.tolist() == [0, 1]
    assert 1 - smoothed.score(rows, classes) < (1 - plain.score(rows, classes)) / 2


def test_far_from_the_data_the_prior_mean_decides():
    model = GPClassifier(**FIXED, prior_mean=lambda X: X[:, 0] / 20).fit(X[:20], y[:20])
    assert model.predict_proba([[40, 0]])[0, 1] == pytest.approx(ndtr(2 / np.sqrt(5)))


@pytest.mark.parametrize(
    ("options", "classes", "message"),
    [
        ({"sparse": "dtc"}, y, "sparse must be one of"),
        ({"sparse": "ivm", "graph": "knn"}, y, "sparse='fitc'"),
        ({"likelihood": "step", "inference": "laplace"}, y, "inference='ep'"),
        ({"prior_mean": np.sum}, np.arange(400) % 3, "needs two classes"),
        ({}, y[:5], "400 rows, but y has 5"),
        ({}, 0 * y, "only one class"),
        ({}, X[:, 0], "continuous"),
    ],
)
def test_bad_input_is_refused(options, classes, message):
    with pytest.raises(PreferenceDataError, match=message):
        GPClassifier(**options).fit(X, classes)


def test_too_many_draws_for_memory_are_refused():
    model = GPClassifier(**FIXED, n_draws=10**12).fit(X[:5], y[:5])
    with pytest.raises(PreferenceDataError, match="fewer at once"):
        model.sample_proba(X)
