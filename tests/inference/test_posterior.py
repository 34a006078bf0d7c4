"""Every prior's posterior at old and new points, against the textbook's dense formulas."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from preflearn.inference.covariance.contract import GivenCovariance
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp.graph import make_graph
from preflearn.inference.gp.latent import LatentGP
from preflearn.inference.gp.process import Process
from preflearn.inference.likelihoods.sigmoid import Probit
from preflearn.inference.methods.approximation import Start
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.inference.priors import own_effects
from preflearn.inference.priors.low_rank import LowRankPrior

KERNEL = 2.0 * RBF(1.3) + WhiteKernel(0.3)
N, NEW = 16, 5
POINTS = np.random.default_rng(0).normal(size=(N + NEW, 2))


def fit(inducing, graph, outputs, method="laplace"):
    """Leave the last three fitted points unobserved."""
    rng = np.random.default_rng(1)
    mean = np.repeat(0.4 * POINTS[:, 0], outputs)
    inputs = Inputs(POINTS[:N], mean[: N * outputs], outputs)
    process = Process(inputs, GivenCovariance(KERNEL), inducing)
    if graph:
        process = process.with_graph(replace(make_graph("knn", inputs), strength=0.7))
    seen = (N - 3) * outputs
    first = rng.integers(seen, size=40)
    second = (first + rng.integers(1, seen, size=40)) % seen
    if inducing is not None and outputs > 1:  # the sparse prior compares labels within a point
        second = first - first % outputs + (first + 1) % outputs
    sites = Sites.of_pairs(N * outputs, first, second, np.ones(40), np.ones(40), Probit())
    return LatentGP.fit(process, sites, method, Start()), mean


def textbook(gp, mean, outputs):
    K, size = KERNEL(POINTS), N * outputs
    if (Z := gp.process.inducing) is not None:
        Q = KERNEL(POINTS, Z) @ np.linalg.solve(KERNEL(Z, Z), KERNEL(Z, POINTS))
        K = Q + np.diag(np.diag(K - Q))
    K = np.kron(K, np.eye(outputs))

    def rows(design):
        return np.pad(design.matrix.toarray(), ((0, 0), (0, NEW * outputs)))

    if graph := gp.process.graph:
        edges, centre = rows(graph.edges), np.eye(size) - 1 / size
        changed = np.linalg.inv(np.linalg.inv(K) + graph.strength * edges.T @ edges)
        scale = np.trace(centre @ K[:size, :size]) / np.trace(centre @ changed[:size, :size])
        K = scale * changed - (scale - 1) * np.diag(0.3 * (np.arange(len(K)) >= size))
    A = rows(gp.sites.design)
    covariance = np.linalg.inv(np.linalg.inv(K) + A.T @ (gp.precision[:, None] * A))
    return covariance @ (np.linalg.solve(K, mean) + A.T @ gp.shift), covariance


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("method", ["laplace", "ep"])
@pytest.mark.parametrize(
    ("inducing", "graph"), [(None, False), (None, True), (POINTS[::4] + 0.1, False)]
)
def test_the_posterior_matches_the_textbook(inducing, graph, method, outputs):
    gp, prior_mean = fit(inducing, graph, outputs, method)
    mean, covariance = textbook(gp, prior_mean, outputs)
    size, total = N * outputs, len(mean)
    every = Inputs(POINTS, prior_mean, outputs, np.r_[np.arange(N), np.full(NEW, -1)])
    posterior = gp.at(every)
    assert posterior.mean == pytest.approx(mean, abs=1e-4)
    np.testing.assert_allclose(posterior.covariance_times(np.eye(total)), covariance, atol=1e-5)
    first, second = np.triu_indices(total)
    gaps = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
    np.testing.assert_allclose(posterior.gap_variance(first, second), gaps, atol=1e-5)
    draws = posterior.draw(20_000, np.random.default_rng(0))
    spread = np.sqrt(np.diag(covariance))
    assert np.abs((np.cov(draws.T) - covariance) / np.outer(spread, spread)).max() < 0.05

    np.testing.assert_allclose(gp.predict(every), [mean, np.diag(covariance)], atol=1e-4)
    centre = np.eye(total) - (np.arange(total) < size) / size
    centred = [centre @ mean, np.diag(centre @ covariance @ centre.T)]
    np.testing.assert_allclose(gp.predict(every, centred=True), centred, atol=1e-4)


@pytest.mark.parametrize("method", ["laplace", "ep"])
def test_with_every_point_inducing_the_sparse_prior_is_exact(method):
    exact, sparse = (fit(inducing, False, 1, method)[0] for inducing in (None, POINTS[:N]))
    assert sparse.log_evidence == pytest.approx(exact.log_evidence, abs=1e-4)
    assert sparse.fitted.mean == pytest.approx(exact.fitted.mean, abs=1e-4)
    assert sparse.fitted.variance() == pytest.approx(exact.fitted.variance(), abs=1e-4)


def test_a_sparse_graph_gives_one_mean_by_either_route():
    gp, _ = fit(POINTS[::3], True, 1)
    new = Inputs(POINTS[N:])
    assert gp.predict(new)[0] == pytest.approx(gp.at(new).mean, abs=1e-6)


def systems(design, monkeypatch):
    rng = np.random.default_rng(0)
    size = design.size
    prior = LowRankPrior(np.zeros(size), rng.normal(size=(size, 40)) / 4, rng.uniform(0.2, 1, size))
    curvature = SiteCurvature(design, rng.uniform(0.05, 0.5, len(design)))
    dense = prior.condition(curvature)
    assert dense.effects.covariance is not None
    monkeypatch.setattr(own_effects, "_MOST_DENSE", 0)
    return dense, prior.condition(curvature)


def test_belief_propagation_is_exact_on_a_tree(monkeypatch):
    monkeypatch.setattr(own_effects, "_ENERGY_TOLERANCE", 1e-12)
    dense, found = systems(Design(80, np.arange(1, 80), np.arange(79) // 3), monkeypatch)
    assert found.log_determinant() == pytest.approx(dense.log_determinant())
    assert found.site_variances() == pytest.approx(dense.site_variances(), rel=1e-4)
    assert found.reduction()[1] == pytest.approx(dense.reduction()[1], rel=1e-4)


def test_belief_propagation_is_close_on_a_web(monkeypatch):
    first, second = np.random.default_rng(0).permutation(np.triu_indices(400, 1), axis=1)[:, :3000]
    dense, found = systems(Design(400, first, second), monkeypatch)
    assert found.log_determinant() == pytest.approx(dense.log_determinant(), rel=0.005)
    assert found.site_variances() == pytest.approx(dense.site_variances(), rel=0.03)
