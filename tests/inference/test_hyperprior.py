from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from preflearn.inference import hyperprior
from preflearn.inference.hyperprior import Hyperprior


def with_peers(size):
    peers = Hyperprior.independent(np.zeros(size), 0.8, common=1)
    return replace(Hyperprior.independent([1, -1], [1.5, 2]).joined(peers), adapts=True)


@pytest.mark.parametrize("spread", [0.25, 1.5])
def test_the_spread_of_peers_is_recovered_from_noisy_estimates(spread):
    size, noise = 102, 0.3
    rng = np.random.default_rng(0)
    estimates = 0.7 + np.hypot(spread, noise) * rng.normal(size=size)
    for theta in (estimates, estimates + rng.random(size)):
        slope = (estimates - theta) / noise**2
        adapted = with_peers(100).adapted(theta, slope, np.eye(size) / noise)
        assert adapted.std[2:] == pytest.approx(spread, rel=0.3)
        assert adapted.std[:2].tolist() == [1.5, 2]


@pytest.mark.parametrize("seed", range(5))
def test_the_spread_is_that_under_which_the_estimates_are_likeliest(seed):
    rng, prior = np.random.default_rng(seed), with_peers(8)
    root, estimates = rng.normal(size=(10, 10)), rng.normal(size=10)
    information = root.T @ root
    theta = estimates + np.linalg.solve(information, rng.random(10))  # where no slope is positive

    def log_chance(spread):
        precision = replace(prior, std=np.r_[1.5, 2, [spread] * 8]).precision
        covariance = np.linalg.inv(precision) + np.linalg.inv(information)
        return multivariate_normal(prior.mean, covariance).logpdf(estimates)

    scores = [log_chance(each) for each in hyperprior._SPREADS] + hyperprior._SPREAD_LOG_PRIOR
    adapted = prior.adapted(theta, information @ (estimates - theta), root)
    assert adapted.std[-1] == hyperprior._SPREADS[np.argmax(scores)]


@pytest.mark.parametrize("rank", [3, 10])
def test_the_newton_step_and_the_gradient_are_those_of_dense_matrices(rank):
    rng, prior = np.random.default_rng(0), with_peers(8)
    root, slope = rng.normal(size=(rank, 10)), rng.normal(size=10)
    free = ~np.isin(np.arange(10), [0, 5])
    curvature, expected = root.T @ root + prior.precision, np.zeros(10)
    expected[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
    assert prior.newton_step(slope, root, free) == pytest.approx(expected)
    assert prior.gradient(slope) == pytest.approx(prior.precision @ (prior.mean - slope))


def test_features_that_the_evidence_would_drop_do_not_ask_for_the_widest_spread():
    # Such a feature has a slope towards a longer scale, and no average information.
    slope, root = np.r_[0, 0, [0.4] * 4, [0] * 4], np.diag(np.r_[1, 1, [0] * 4, [2] * 4])
    assert with_peers(8).adapted(np.r_[1, -1, [0] * 8], slope, root).std[-1] < 0.6
