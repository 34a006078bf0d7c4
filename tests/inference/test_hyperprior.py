from dataclasses import replace

import numpy as np
import pytest

from preflearn.inference.hyperprior import Hyperprior


@pytest.mark.parametrize("spread", [0.25, 1.5])
def test_the_spread_of_peers_is_recovered_from_noisy_estimates(spread):
    size, noise = 100, 0.3
    rng = np.random.default_rng(0)
    estimates = 0.7 + np.hypot(spread, noise) * rng.normal(size=size)
    prior = Hyperprior.correlated(np.zeros(size), 1 + 0.8**2 * np.eye(size))
    prior = replace(prior, peers=np.arange(size), spread=0.8)
    information = np.eye(size) / noise**2
    for theta in (np.zeros(size), rng.normal(size=size)):
        adapted = prior.adapted(theta, information @ (estimates - theta), information)
        assert adapted.spread == pytest.approx(spread, rel=0.3)
        expected = 1 + adapted.spread**2 * np.eye(size)
        np.testing.assert_allclose(np.linalg.inv(adapted.precision), expected)
