"""Laplace and EP on the dense prior, against plain linear algebra and quadrature."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from preflearn.inference.likelihoods.gaussian import Gaussian
from preflearn.inference.likelihoods.sigmoid import Logistic, Probit
from preflearn.inference.likelihoods.threshold import Robust, Step
from preflearn.inference.methods.ep import expectation_propagation
from preflearn.inference.methods.laplace import laplace
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.inference.priors.dense import DensePrior, PrecisionSystem, SiteSystem, WhitenedSystem


def problem(n, m, likelihood, *, own=0.1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    x[1] = x[0]
    prior = DensePrior(0.3 * x, 2 * np.exp(-((x[:, None] - x) ** 2)) + own * np.eye(n))
    first = rng.integers(n, size=m)
    second = (first + rng.integers(1, n, size=m)) % n
    outcome = (x[first] - x[second] + rng.normal(size=m) > 0) * 1.0
    return prior, Sites.of_pairs(n, first, second, outcome, np.ones(m), likelihood)


def test_merging_pairs_keeps_the_likelihood():
    first, second = np.array([0, 1, 2, 0, 1]), np.array([1, 0, 1, 2, 0])
    outcome, weight = np.array([1, 1, 0.5, 1, 0.2]), np.array([2, 1, 1, 0, 3.0])
    latent = np.array([0.3, -1, 2])
    for size in (3, 50):
        merged = Sites.of_pairs(size, first, second, outcome, weight, Probit())
        apart = Sites(Design(size, first, second), outcome, weight, Probit())
        assert len(merged) == 2
        assert merged.expand(latent).log_likelihood == pytest.approx(
            apart.expand(latent).log_likelihood
        )


@pytest.mark.parametrize(
    ("system", "own"),
    [
        (SiteSystem, 0),
        (SiteSystem, 0.1),
        (WhitenedSystem, 0),
        (WhitenedSystem, 0.1),
        (PrecisionSystem, 0.1),
    ],
)
@pytest.mark.parametrize("n", [12, 200])
def test_systems_match_plain_algebra(system, own, n):
    prior, sites = problem(n, 2 * n, Probit(), own=own)
    rng = np.random.default_rng(1)
    precision = rng.random(len(sites))
    precision[:2] = 0, 1e-14
    A, K = sites.design.matrix.toarray(), prior.covariance
    H = A.T @ (precision[:, None] * A)
    T = np.linalg.inv(np.eye(n) + H @ K)
    found = system(prior, SiteCurvature(sites.design, precision))
    residual = rng.normal(size=n)
    assert found.solve(residual, 1e-16).latent == pytest.approx(K @ T @ residual, abs=1e-6)
    assert found.log_determinant() == pytest.approx(-np.linalg.slogdet(T)[1])
    assert found.solve(residual, 1e-16).weights == pytest.approx(T @ residual, abs=1e-6)
    assert found.site_variances() == pytest.approx(np.diag(A @ K @ T @ A.T), abs=1e-7)
    np.testing.assert_allclose(found.reduction(), T @ H, atol=1e-7)
    lost, regained = found.project(K)
    np.testing.assert_allclose(K - lost.T @ lost + regained.T @ regained, K @ T, atol=1e-7)


@pytest.mark.parametrize("likelihood", [Probit(), Logistic()], ids=repr)
def test_laplace_finds_the_mode_from_any_start(likelihood):
    prior, sites = problem(8, 30, likelihood)
    density = multivariate_normal(prior.mean, prior.covariance)
    best = minimize(
        lambda f: -sites.expand(f).log_likelihood - density.logpdf(f), prior.mean, tol=1e-9
    )
    for start in (None, 40 * np.cos(np.arange(8))):
        mode = laplace(prior, sites, start=start)
        assert mode.converged
        assert mode.mean == pytest.approx(best.x, abs=1e-5)


@pytest.mark.parametrize("method", [laplace, expectation_propagation])
def test_both_are_exact_for_gaussian_noise(method):
    prior, _ = problem(9, 1, Probit())
    y = np.sin(np.arange(9.0))
    found = method(prior, Sites.of_points(y, None, Gaussian(0.2)), tolerance=1e-9)
    marginal = multivariate_normal(prior.mean, prior.covariance + 0.2 * np.eye(9))
    assert found.log_evidence == pytest.approx(marginal.logpdf(y))
    assert found.weights == pytest.approx(np.linalg.solve(marginal.cov, y - prior.mean))


@pytest.mark.parametrize("likelihood", [Probit(), Logistic(), Step(), Robust(0.1)], ids=repr)
def test_ep_is_close_to_quadrature(likelihood):
    prior = DensePrior(np.zeros(3), np.array([[2, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 3]]))
    pairs = np.array([0, 1]), np.array([1, 2])
    sites = Sites.of_pairs(3, *pairs, np.array([1, 0.0]), np.array([1, 3.0]), likelihood)
    A = sites.design.matrix.toarray()
    axis = (np.arange(-300, 300) + 0.5) / 25
    z = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    level = likelihood.log_prob(z, sites.outcome, sites.weight).sum(axis=1)
    level += multivariate_normal(cov=A @ prior.covariance @ A.T).logpdf(z) - 2 * np.log(25)
    found = expectation_propagation(prior, sites)
    assert found.converged
    assert found.log_evidence == pytest.approx(logsumexp(level), abs=0.01)
    assert A @ found.mean == pytest.approx(np.exp(level - logsumexp(level)) @ z, abs=0.02)


@pytest.mark.parametrize("method", [laplace, expectation_propagation])
def test_no_observations_leave_the_prior(method):
    prior, sites = problem(5, 0, Probit())
    found = method(prior, sites)
    assert found.converged
    assert found.log_evidence == 0
    assert found.mean == pytest.approx(prior.mean)
