import warnings

import numpy as np
import pytest
from scipy.signal import lfilter

from preflearn import PreferenceWarning
from preflearn.inference.methods.diagnostics import Diagnostics


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("n_chains", [1, 4])
def test_independent_draws_pass_in_silence(n_chains):
    found = Diagnostics.of(noise(n_chains, 1000, 3))
    assert found.converged
    assert found.ess == pytest.approx(1000 * n_chains, rel=0.2)
    with warnings.catch_warnings(action="error"):
        assert found.report() == ()


def test_ess_is_that_of_an_autoregression():
    draws = lfilter([1], [1, -0.8], noise(4, 5000, 1), axis=1)
    assert Diagnostics.of(draws).ess == pytest.approx(20_000 * 0.2 / 1.8, rel=0.15)


@pytest.mark.parametrize("n_quantities", [2, 500])
def test_one_stray_chain_in_one_quantity_is_found(n_quantities):
    draws = noise(4, 100, n_quantities)
    draws[0, :, -1] += 2
    with pytest.warns(PreferenceWarning, match="chains disagree"):
        assert len(Diagnostics.of(draws).report()) == 1


def test_a_single_chain_that_drifts_is_found():
    draws = noise(1, 400, 1) + np.linspace(0, 4, 400)[:, None]
    assert "half disagree" in Diagnostics.of(draws).doubt


def test_constants_pass_but_chains_stuck_apart_do_not():
    assert Diagnostics.of(np.ones((2, 100, 1))).converged
    assert not Diagnostics.of(np.arange(2.0)[:, None, None] * np.ones((2, 100, 1))).converged


def test_few_draws_are_a_doubt():
    assert "too few" in Diagnostics.of(noise(2, 3, 1)).doubt
    assert "worth only" in Diagnostics(1.0, 40.0, 2, 20).doubt
