import numpy as np
import pytest

from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.inference.priors.low_rank import LowRankPrior
from preflearn.inference.priors.own_effects import DenseEffects, PropagatedEffects


def problem(size, level=0.0):
    rng = np.random.default_rng(0)
    prior = LowRankPrior(np.zeros(size), level + rng.normal(size=(size, 4)), rng.random(size) + 0.1)
    first = rng.integers(size, size=8 * size)
    design = Design(size, first, (first + rng.integers(1, size, len(first))) % size)
    return prior, design, rng.random(len(first))


def posterior_covariance(prior, curvature):
    covariance = prior.loadings @ prior.loadings.T + np.diag(prior.own)
    return np.linalg.solve(np.eye(len(prior.own)) + covariance @ curvature.matrix, covariance)


def test_a_borrowed_preconditioner_does_not_change_the_solution():
    prior, design, precision = problem(50)
    first, second = (SiteCurvature(design, factor * precision) for factor in (1, 1.05))
    assert prior.near(first.diagonal) is prior.near(second.diagonal)
    residual = np.arange(50.0)
    found = prior.condition(second).solve(residual, 1e-20)
    assert found.latent == pytest.approx(posterior_covariance(prior, second) @ residual)
    assert prior.times(found.weights).latent == pytest.approx(found.latent)


@pytest.mark.parametrize("level", [0, 1e4])
def test_the_shared_precision_of_many_items_equals_the_dense_one(level):
    prior, design, precision = problem(700, level)
    curvature = SiteCurvature(design, precision)
    dense, loadings = curvature.matrix.toarray(), prior.loadings - level
    felt = np.linalg.solve(np.eye(700) + dense * prior.own, dense)
    factor = prior.condition(curvature).factor
    exact = np.eye(4) + loadings.T @ felt @ loadings
    assert factor @ factor.T == pytest.approx(exact, abs=1e-3 * exact.max())


def test_propagation_in_blocks_is_exact_on_a_tree(monkeypatch):
    rng, size = np.random.default_rng(0), 30
    child = np.arange(1, size).repeat(3)
    precision = rng.random(len(child)) * (np.arange(len(child)) % 3 == 0)
    curvature = SiteCurvature(Design(size, child, child // 2), precision)
    monkeypatch.setattr("preflearn.inference.priors.own_effects._BLOCK", 1)
    own = rng.uniform(0.5, 2, size)
    found, exact = PropagatedEffects(own, curvature), DenseEffects(own, curvature)
    np.testing.assert_allclose(found.variances, exact.variances, rtol=1e-6)
    assert found.log_determinant == pytest.approx(exact.log_determinant)
    real = precision > 0
    np.testing.assert_allclose(found.site_variances()[real], exact.site_variances()[real], 1e-6)
