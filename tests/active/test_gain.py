import numpy as np
import pytest
from scipy.special import entr, expit, ndtr
from scipy.stats import norm, spearmanr

from preflearn.active.gain import expected_best, expected_shrinkage, information_gain

GRID = np.linspace(-9, 9, 4001)
WEIGHTS = norm.pdf(GRID) / norm.pdf(GRID).sum()
GAP, VARIANCE = (
    axis.ravel() for axis in np.meshgrid(np.linspace(0, 6, 13), np.geomspace(0.01, 30, 12))
)


def bits(p):
    return (entr(p) + entr(1 - p)) / np.log(2)


def exact_gain(gap, variance, link):
    chances = link(gap[:, None] + np.sqrt(variance)[:, None] * GRID)
    return bits(chances @ WEIGHTS) - bits(chances) @ WEIGHTS


def probit(gap):
    return ndtr(gap / np.sqrt(2))


@pytest.mark.parametrize(
    ("link", "noise", "tolerance"), [(probit, 2, 0.005), (expit, 8 / np.pi, 0.04)]
)
def test_information_gain_matches_quadrature(link, noise, tolerance):
    exact, ours = exact_gain(GAP, VARIANCE, link), information_gain(GAP, VARIANCE, noise)
    assert ours == pytest.approx(exact, abs=tolerance)
    assert spearmanr(ours, exact).statistic > 0.97


def test_information_gain_stays_right_when_the_scores_are_nearly_known():
    gap, variance = np.linspace(0, 2.5, 6), np.full(6, 1e-5)
    exact = exact_gain(gap, variance, probit)
    assert information_gain(gap, variance, 2) == pytest.approx(exact, rel=0.05)


def test_both_criteria_grow_with_the_variance():
    """The lazy search for a batch relies on this."""
    gap, variance = np.meshgrid(np.linspace(0, 40, 200), np.geomspace(1e-6, 1e4, 200))
    assert np.diff(information_gain(gap, variance, 2), axis=0).min() > -1e-15
    assert np.diff(expected_best(0 * gap, gap, variance), axis=0).min() > -1e-15


def test_expected_best_matches_quadrature():
    exact = np.maximum(1.0, 1.0 - GAP[:, None] + np.sqrt(VARIANCE)[:, None] * GRID) @ WEIGHTS
    assert expected_best(np.ones(len(GAP)), GAP, VARIANCE) == pytest.approx(exact, abs=1e-5)
    assert expected_best(np.ones(2), np.array([0.0, 3.0]), np.zeros(2)) == pytest.approx(1)


@pytest.mark.parametrize(("gap", "variance"), [(0, 1), (1.5, 4), (-3, 0.5)])
def test_shrinkage_is_the_average_fall_in_variance(gap, variance):
    values, left = gap + np.sqrt(variance) * GRID, 0
    for joint in (WEIGHTS * probit(values), WEIGHTS * probit(-values)):
        left += joint @ (values - joint @ values / joint.sum()) ** 2
    assert variance - expected_shrinkage(gap, variance, 2) * variance**2 == pytest.approx(left)


def test_a_foregone_answer_shrinks_nothing():
    assert expected_shrinkage(1e4, 1, 2) == 0
