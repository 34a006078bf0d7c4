import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

import preflearn
from preflearn import GPRegressor

rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, size=(1200, 2))
y = 50 + 10 * np.sin(2 * X[:, 0]) + 2 * rng.normal(size=1200)


def test_a_given_kernel_gives_scikit_learns_result():
    kernel = ConstantKernel(100.0) * RBF([1.0, 3.0]) + WhiteKernel(4.0)
    ours = GPRegressor(kernel=kernel, optimize=False, standardize=False).fit(X[:50], y[:50])
    theirs = GaussianProcessRegressor(kernel, optimizer=None).fit(X[:50], y[:50])
    assert ours.log_evidence_ == pytest.approx(theirs.log_marginal_likelihood_value_)
    for spread in ({"return_std": True}, {"return_cov": True}):
        results = (model.predict(X[40:60], **spread) for model in (ours, theirs))
        for found, expected in zip(*results, strict=True):
            assert found == pytest.approx(expected, abs=1e-5)


def test_the_learned_kernel_reproduces_the_fit_in_scikit_learn():
    ours = GPRegressor().fit(X[:80], y[:80])
    scaled = (X - X[:80].mean(axis=0)) / X[:80].std(axis=0)
    theirs = GaussianProcessRegressor(ours.kernel_, optimizer=None, normalize_y=True)
    expected = theirs.fit(scaled[:80], y[:80]).predict(scaled[80:99], return_std=True)
    assert np.array(ours.predict(X[80:99], return_std=True)) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("n_inducing", [None, 15])
def test_noise_relevance_and_intervals_are_recovered(n_inducing, tmp_path):
    model = GPRegressor(n_inducing=n_inducing).fit(X[:300], y[:300])
    mean, std = model.predict(X[300:], return_std=True)
    assert 0.92 < np.mean(np.abs(mean - y[300:]) < 1.96 * std) < 0.98
    assert model.noise_variance_ == pytest.approx(4, rel=0.25)
    assert model.relevance_[0] > 0.99
    assert bool(model.notes_) == (n_inducing is not None)
    preflearn.save(model, tmp_path / "model.plm")
    assert preflearn.load(tmp_path / "model.plm").predict(X[300:]) == pytest.approx(mean)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_matter(scale):
    expected = GPRegressor().fit(X[:40], y[:40]).predict(X[40:50])
    found = GPRegressor().fit(scale * X[:40], scale * y[:40]).predict(scale * X[40:50])
    assert found / scale == pytest.approx(expected)


def test_fixed_noise_stays_fixed():
    kernel = ConstantKernel() * RBF() + WhiteKernel(9.0, "fixed")
    model = GPRegressor(kernel=kernel, standardize=False).fit(X[:60], y[:60])
    assert model.noise_variance_ == pytest.approx(9)
    assert model.kernel_.k1.k1.constant_value > 10


@pytest.mark.parametrize("n_inducing", [None, 20])
def test_a_noiseless_function_is_interpolated(n_inducing):
    model = GPRegressor(n_inducing=n_inducing).fit(X[:100, :1], np.sin(X[:100, 0]))
    assert model.predict(X[100:200, :1]) == pytest.approx(np.sin(X[100:200, 0]), abs=2e-3)
    assert model.converged_


def test_draws_come_from_the_prior_and_then_the_posterior():
    model = GPRegressor(kernel=RBF(), standardize=False, prior_mean=lambda X: 50 + X[:, 0])
    prior = model.sample_y(X[:3], 20_000)
    assert prior.mean(axis=1) == pytest.approx(50 + X[:3, 0], abs=0.03)
    assert np.cov(prior) == pytest.approx(RBF()(X[:3]), abs=0.04)
    mean, std = model.fit(X[:30], y[:30]).predict(X[30:33], return_std=True)
    draws = model.sample_y(X[30:33], 20_000)
    assert draws.mean(axis=1) == pytest.approx(mean, abs=0.03)
    assert draws.var(axis=1) == pytest.approx(std**2 - model.noise_variance_, rel=0.05)
