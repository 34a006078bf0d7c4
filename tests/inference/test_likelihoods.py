import itertools

import numpy as np
import pytest
from scipy.special import expit, logsumexp

from preflearn.inference.likelihoods.gaussian import Gaussian
from preflearn.inference.likelihoods.sigmoid import Logistic, Probit
from preflearn.inference.likelihoods.threshold import Robust, Step

SMOOTH = [Probit(), Probit(1.0), Logistic(), Gaussian(0.3)]
VOTES = [(1, 1), (0, 1), (0.5, 1), (0.8, 0.3), (1, 7), (0, 500), (0.3, 40), (0.99, 1e4)]


@pytest.mark.parametrize("likelihood", SMOOTH, ids=repr)
def test_derivatives_match_finite_differences(likelihood):
    z, votes = zip(*itertools.product([-30, -3, -0.2, 0, 1, 6], VOTES), strict=True)
    z, (outcome, weight) = np.array(z, float), np.array(votes, float).T
    low, at, high = (likelihood.derivatives(z + h, outcome, weight) for h in (-1e-4, 0, 1e-4))
    assert at.log_prob == pytest.approx(likelihood.log_prob(z, outcome, weight))
    for found, difference in [
        (at.slope, high.log_prob - low.log_prob),
        (at.precision, low.slope - high.slope),
        (at.precision_slope, high.precision - low.precision),
    ]:
        assert found / weight == pytest.approx(difference / 2e-4 / weight, abs=1e-5)


@pytest.mark.parametrize("likelihood", [Probit(), Logistic()], ids=repr)
def test_derivatives_stay_sound_far_in_the_tails(likelihood):
    z = np.array([-1e9, -1e4, -150, 150, 1e4, 1e9])
    local = likelihood.derivatives(z, np.ones(6), np.ones(6))
    assert np.isfinite(local.log_prob).all()
    assert (local.slope[:3] >= 1).all()
    assert ((local.precision >= 0) & (local.precision <= 0.5)).all()


@pytest.mark.parametrize("likelihood", [Probit(), Logistic(), Robust(0.1), Step()], ids=repr)
def test_tilted_moments_match_a_fine_grid(likelihood):
    votes = [(1, 1), (0, 3)] if isinstance(likelihood, Step) else VOTES
    grid = (np.arange(-6000, 6000) + 0.5) / 6000
    for mean, variance, vote in itertools.product([-4, 0.3, 5], [0.5, 9, 400], votes):
        site = [np.array([value], float) for value in (mean, variance, *vote)]
        reach = 9 * np.sqrt(variance) + 6
        z = reach * np.sinh(5 * grid) / np.sinh(5)
        level = likelihood.log_prob(z[:, None], *site[2:])[:, 0] - (z - mean) ** 2 / variance / 2
        level += np.log(np.gradient(z) / np.sqrt(2 * np.pi * variance))
        mass = np.exp(level - logsumexp(level))
        spread = mass @ (z - mass @ z) ** 2
        found = likelihood.tilted(*site)
        assert found.log_prob[0] == pytest.approx(logsumexp(level), abs=1e-3)
        assert mean + variance * found.slope[0] == pytest.approx(mass @ z, abs=1e-3 * spread**0.5)
        assert variance - variance**2 * found.curvature[0] == pytest.approx(spread, rel=2e-3)


def test_a_site_with_no_variance_keeps_its_own_slopes():
    site = np.array([0.7]), np.array([0.25]), np.array([4.0])
    found = Logistic().tilted(site[0], np.zeros(1), *site[1:])
    local = Logistic().derivatives(*site)
    assert found.slope == pytest.approx(local.slope)
    assert found.curvature == pytest.approx(local.precision)


def test_logistic_predictions_integrate_over_the_normal():
    z = np.linspace(-9, 9, 20001)
    mass = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
    for mean, variance in itertools.product([-9, -1, 0, 0.2, 4], [0, 0.3, 5, 300]):
        found = Logistic().predict(np.array([mean]), np.array([variance]))[0]
        assert found == pytest.approx(mass @ expit(mean + variance**0.5 * z), abs=1e-8)
