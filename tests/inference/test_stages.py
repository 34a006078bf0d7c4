"""The running sums of the softmax stages, against a loop over every stage."""

import numpy as np
import pytest
from respondents import log_likelihood
from scipy.optimize import approx_fprime

from preflearn import Choices
from preflearn.data.choices import options_of
from preflearn.inference.observations.judged import JudgedChoices
from preflearn.inference.observations.stages import ChoiceLikelihood

PLACES = [[0, 1, 0], [2, 1, 3, 4], [-1, 0, 1, 0], [0, -2, -1, 2, 1, 0], [0, -1], [1], [1, -1]]
RNG = np.random.default_rng(0)
QUESTION = np.repeat(np.arange(len(PLACES)), [len(each) for each in PLACES])
MIXED = Choices(
    QUESTION,
    np.concatenate(PLACES),
    item=np.concatenate([RNG.permutation(6)[: len(each)] for each in PLACES]),
    weight=1 + QUESTION / 2,
)
COLUMNS = RNG.normal(size=(len(QUESTION), 2))
OBSERVED = ChoiceLikelihood.of(options_of(MIXED), 6, COLUMNS)


def slowly(latent, choices=MIXED, columns=COLUMNS):
    return log_likelihood(choices, latent[choices.item] + columns @ latent[6:])


@pytest.mark.parametrize("spread", [1, 2000])
def test_the_likelihood_and_its_derivatives_at_any_gap(spread):
    latent = spread * np.random.default_rng(1).normal(size=8)
    local = OBSERVED.expand(latent)
    assert local.log_likelihood == pytest.approx(slowly(latent))
    np.testing.assert_allclose(local.gradient, approx_fprime(latent, slowly, 1e-6), atol=1e-4)
    hessian = -approx_fprime(latent, lambda at: OBSERVED.expand(at).gradient, 1e-6)
    np.testing.assert_allclose(local.curvature.dense(), hessian, atol=1e-4)
    np.testing.assert_allclose(local.curvature.times(np.eye(8)), hessian, atol=1e-4)
    np.testing.assert_allclose(local.curvature.diagonal, np.diagonal(hessian), atol=1e-4)


def test_the_samplers_sums_are_each_judges_own():
    judge, tastes = np.arange(len(PLACES)) % 2, np.random.default_rng(2).normal(size=(2, 7))
    judged = JudgedChoices(OBSERVED, judge, 2)
    fit, gradient = judged.slopes(tastes)
    for who in range(2):

        def own(taste, who=who):
            return slowly(taste @ judged.basis, MIXED[judge == who], COLUMNS[who == QUESTION % 2])

        assert fit[who] == pytest.approx(own(tastes[who]))
        np.testing.assert_allclose(gradient[who], approx_fprime(tastes[who], own), atol=1e-5)


def test_the_pairs_of_a_best_and_a_worst():
    choices = Choices([0] * 4, [0, -1, 1, 0], item=[0, 1, 2, 3])
    observed = ChoiceLikelihood.of(options_of(choices), 4, np.empty((4, 0)))
    pairs = observed.item[np.column_stack(observed.stages.pairs())]
    assert sorted(pairs.tolist()) == [[0, 1], [2, 0], [2, 1], [2, 3], [3, 1]]
