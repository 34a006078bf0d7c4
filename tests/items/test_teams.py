"""Sides of several players, on constant and on drifting scores."""

import numpy as np
import pytest
from scipy.special import expit

import preflearn as pf
from preflearn import BradleyTerry, Comparisons, DynamicBradleyTerry, PreferenceDataError
from preflearn.inference.priors import drift


def games(seed, n_players, n_games, score_at, **columns):
    """Sides have one to three players, and each is worth 0.5 beyond their score."""
    rng = np.random.default_rng(seed)
    drawn, sizes = (
        rng.random((n_games, n_players)).argsort(axis=1),
        rng.integers(1, 4, (n_games, 2)),
    )
    first = [row[:size].tolist() for row, (size, _) in zip(drawn, sizes, strict=True)]
    second = [row[3 : 3 + size].tolist() for row, (_, size) in zip(drawn, sizes, strict=True)]
    signs = np.zeros((n_games, n_players))
    for row, ours, theirs in zip(signs, first, second, strict=True):
        row[ours], row[theirs] = 1, -1
    gap = (signs * (score_at + 0.5)).sum(axis=1)
    won = gap + rng.logistic(size=n_games) > 0
    found = Comparisons.from_teams(first, second, won, items=range(n_players), **columns)
    return found, signs, expit(gap)


def test_it_is_the_dense_logistic_regression(tmp_path):
    played, signs, _ = games(0, 10, 400, np.linspace(-1, 1, 10), ordered=False)
    pf.save(BradleyTerry(prior_scale=0.8).fit(played[:200]), tmp_path / "model.plm")
    model = pf.load(tmp_path / "model.plm").partial_fit(played[200:])

    centring = np.eye(10) - 1 / 10
    design, mode = np.column_stack([signs @ centring, signs.sum(axis=1)]), np.zeros(11)
    prior = np.diag([0.8**-2] * 10 + [0.01])
    for _ in range(10):
        p = expit(design @ mode)
        covariance = np.linalg.inv(prior + design.T * (p * (1 - p)) @ design)
        mode += covariance @ (design.T @ (played.outcome - p) - prior @ mode)
    score, std = model.predict_utility(return_std=True)
    assert score == pytest.approx(mode[:10], abs=1e-6)
    assert std**2 == pytest.approx(np.diag(centring @ covariance[:10, :10] @ centring), rel=1e-5)
    assert model.effects_.names.tolist() == ["extra player"]
    assert model.effects_.effect == pytest.approx(mode[10:], abs=1e-6)
    assert model.predict_proba(played)[:, 1] == pytest.approx(expit(design @ mode), abs=0.015)


@pytest.mark.parametrize(("n_players", "n_games"), [(20, 600), (300, 900)])
@pytest.mark.slow
def test_intervals_cover(n_players, n_games):
    held = []
    for seed in range(1200 // n_players):
        truth = np.random.default_rng(1000 + seed).normal(0, 0.8, n_players)
        ranking = BradleyTerry().fit(games(seed, n_players, n_games, truth)[0]).ranking()
        truth = (truth - truth.mean())[ranking.items]
        held.append((ranking.low < truth) & (truth < ranking.high))
    assert 0.92 < np.mean(held) < 0.97


def test_partners_who_never_part_share_what_they_won():
    played = Comparisons.from_teams(
        [["Ann", "Bo"], ["Bo", "Ann"]], [["Cy", "Di"]] * 2, 0.8, weight=50
    )
    model = BradleyTerry().fit(played)
    assert model.compare("Ann", "Bo").p_better == pytest.approx(0.5)
    assert model.compare("Ann", "Bo").std > 2**0.5 * 0.99 * model.prior_scale_
    assert model.predict_proba(played)[:, 1] == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("together", [True, False])
def test_time_with_teams(together, monkeypatch):
    monkeypatch.setattr(drift.DriftPrior, "is_small", together)
    time = np.arange(3000) // 100
    path = np.linspace(-1, 1, 30)[:, None] * np.linspace(-1.5, 1.5, 12)
    played, _, chance = games(0, 12, 3000, path[time], time=time)
    model = DynamicBradleyTerry().fit(played[time < 27])
    for at in (2, 24):
        ranking = model.ranking(at=at)
        assert np.abs((ranking.score - path[at][ranking.items]) / ranking.std).max() < 3
    later, static = played[time >= 27], BradleyTerry().fit(played[time < 27])
    errors = [
        np.abs(found[:, 1] - chance[time >= 27]).mean()
        for found in (
            model.forecast(later),
            model.predict_proba(later),
            static.predict_proba(later),
        )
    ]
    assert errors[0] < errors[1] < errors[2] / 2


def test_teams_in_subsets():
    subset, truth = np.arange(2000) % 2, np.outer([1, -1], np.linspace(-1, 1, 10))
    model = BradleyTerry().fit(games(0, 10, 2000, truth[subset], subset=subset)[0])
    ranking = model.ranking(subset=1)
    assert np.abs((ranking.score - truth[1][ranking.items]) / ranking.std).max() < 3


def test_what_cannot_be_fitted_is_refused():
    with pytest.raises(PreferenceDataError, match='"a" plays twice'):
        Comparisons.from_teams([["a", "b"]], [["c", "a"]])
    with pytest.raises(PreferenceDataError, match="no players"):
        Comparisons.from_teams([["a"]], [[]])
    even = Comparisons.from_teams([["a", "b"]], [["c", "d"]])
    with pytest.raises(PreferenceDataError, match="extra player"):
        BradleyTerry().fit(even).predict_proba(Comparisons.from_teams([["a", "b"]], ["c"]))
    for model in (pf.PreferenceGP(), pf.RankSVM(), pf.EliminationByAspects()):
        with pytest.raises(PreferenceDataError, match="teams"):
            model.fit(even)
