"""The filters against a dense Gaussian process over items and times."""

import numpy as np
import pytest

from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.timeline import Timeline
from preflearn.inference.priors.drift import (
    Drift,
    DriftPrior,
    ExactSystem,
    Filter,
    PropagatedSystem,
)

PROCESS = Drift(0.9, 30.0, 0.4, 2.0)


def problem(n_items, n_rows, reach):
    """Items enter and leave in turn, so that slots are handed on."""
    rng = np.random.default_rng(0)
    first = rng.integers(n_items, size=n_rows)
    second = (first + rng.integers(1, reach, n_rows)) % n_items
    timeline = Timeline.of(
        np.column_stack([first, second]), 1.0 * (first // reach * 3 + rng.integers(4, size=n_rows))
    )
    curvature = SiteCurvature(timeline.design, rng.random(n_rows) * (np.arange(n_rows) % 9 > 0) / 4)
    apart = np.abs(np.subtract.outer(timeline.time, timeline.time))
    kernel = np.equal.outer(timeline.item, timeline.item) * (
        0.81 * np.exp(-apart / 30) + 0.16 * np.exp(-apart / 2)
    )
    inner = np.eye(len(timeline)) + kernel @ curvature.dense()
    return DriftPrior(PROCESS, timeline), curvature, kernel, inner


@pytest.mark.parametrize(
    ("kind", "reach", "exact"), [(ExactSystem, 3, True), (PropagatedSystem, 30, False)]
)
def test_a_system_agrees_with_dense_algebra(kind, reach, exact):
    prior, curvature, kernel, inner = problem(30, 300, reach)
    assert exact == (prior.timeline.together.n_slots < 20)
    system, covariance = kind(prior, curvature), np.linalg.solve(inner, kernel)
    residual = np.sin(np.arange(len(kernel)))
    move, rtol = system.solve(residual, 1e-14), 1e-9 if exact else 0.05
    np.testing.assert_allclose(move.latent, covariance @ residual, atol=1e-9 if exact else 1e-3)
    np.testing.assert_allclose(move.latent, kernel @ move.weights, atol=1e-9)
    assert system.log_determinant() == pytest.approx(np.linalg.slogdet(inner)[1], rel=rtol)
    expected = curvature.design.variances(covariance)
    np.testing.assert_allclose(system.site_variances(), expected, rtol=3 * rtol)


def test_the_filter_allows_an_item_at_several_ends_of_a_row():
    rng = np.random.default_rng(0)
    timeline = Timeline.of(rng.integers(3, size=(20, 4)), np.arange(20.0) // 2)
    apart = np.subtract.outer(timeline.time, timeline.time)
    kernel = PROCESS.covariance(apart.ravel()).reshape(apart.shape)
    kernel *= np.equal.outer(timeline.item, timeline.item)
    rows = [1, -1, 1, -1] @ np.eye(len(timeline))[timeline.ends]
    seen, precision = rows @ kernel @ rows.T, rng.random(20)
    inverse = np.linalg.inv(seen + np.diag(1 / precision))
    found = Filter(DriftPrior(PROCESS, timeline), timeline.together, precision)
    np.testing.assert_allclose(found.slopes(precision), inverse @ precision)
    expected = np.diag(seen - seen @ inverse @ seen)
    np.testing.assert_allclose(found.variances(), expected, atol=1e-12)


def test_draws_have_the_prior_covariance():
    prior, _, kernel, _ = problem(4, 12, 3)
    rng = np.random.default_rng(0)
    draws = np.array([prior.draw(rng) for _ in range(5000)])
    np.testing.assert_allclose(np.cov(draws.T), kernel, atol=0.07)
