"""Margins, and the chance of a draw."""

import numpy as np
import pytest
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import preflearn as pf
from preflearn import BradleyTerry, Comparisons, DynamicBradleyTerry, PreferenceDataError
from preflearn.inference.likelihoods.margins import Margins
from preflearn.metrics import pair_log_loss

#: From a game's result on the scale of the scores to its margin.
SPORTS = {
    "points": lambda result: np.sign(result) * np.ceil(7 * np.abs(result)),
    "goals": lambda result: np.round(0.9 * result),
    "blowouts": lambda result: np.sinh(2 * result),
}


def games(seed, sport, n_games=600, spread=1.0, n_items=16):
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, spread, n_items)
    first, second = rng.random((n_games, n_items)).argsort(axis=1)[:, :2].T
    gap = truth[first] - truth[second]
    margin = SPORTS[sport](gap + rng.logistic(size=n_games))
    played = Comparisons(first, second, margin=margin, ordered=False, items=range(n_items))
    return played, truth - truth.mean(), gap


def test_the_likelihood_sums_to_one_and_has_the_slopes_of_its_differences():
    margins = Margins(np.array([0, 1.5, 4.5]), np.array([0.3, 1.0, 2.2]), noise=1.3, draw=0.3)
    every, ones = np.array([-9, -3, -1, 0, 1, 2, 5, np.inf, -np.inf]), np.ones(9)
    z, step = 0.7 * ones, 1e-5
    chance = np.exp(margins.log_prob(z, every, ones))
    assert chance[:7].sum() == pytest.approx(1)
    assert chance[[8, 3, 7]] == pytest.approx(
        margins.outcomes(z[:1] / 1.3, np.zeros(1))[0], abs=1e-7
    )
    here, above, below = (margins.derivatives(z + d, every, ones) for d in (0, step, -step))
    assert here.log_prob == pytest.approx(np.log(chance))
    for slope, of, sign in (
        ("slope", "log_prob", 1),
        ("precision", "slope", -1),
        ("precision_slope", "precision", 1),
    ):
        difference = (getattr(above, of) - getattr(below, of)) / (2 * step)
        assert getattr(here, slope) == pytest.approx(sign * difference, abs=1e-7)


def test_it_is_statsmodels_ordered_logit():
    played = games(0, "goals", 3000, n_items=5)[0]
    margin = np.clip(played.margin, -2, 2)
    played = Comparisons(played.first, played.second, margin=margin, ordered=False)
    signs = (np.eye(5)[played.first] - np.eye(5)[played.second])[:, 1:]
    both_ways = OrderedModel(np.append(margin, -margin), np.vstack([signs, -signs]), distr="logit")
    expected = both_ways.fit(method="bfgs", disp=False).params[:4]
    score = BradleyTerry(margins=True, prior_scale=None).fit(played).predict_utility()
    assert score[1:] - score[0] == pytest.approx(expected, rel=0.03, abs=0.01)


@pytest.mark.parametrize(("sport", "spread"), [("points", 0.5), ("goals", 1), ("blowouts", 3)])
@pytest.mark.slow
def test_margins_teach_more_than_wins_and_cover(sport, spread):
    held, errors = [], []
    for seed in range(12):
        played, truth, _ = games(seed, sport, 400, spread)
        score, std = BradleyTerry(margins=True).fit(played).predict_utility(return_std=True)
        by_wins = BradleyTerry(ties="davidson").fit(played).predict_utility()
        held.append(np.abs(score - truth) < 1.96 * std)
        errors.append([np.mean((each - truth) ** 2) for each in (score, by_wins)])
    assert 0.91 < np.mean(held) < 0.985
    assert np.divide(*np.mean(errors, axis=0)) < 0.85


def test_only_the_order_of_the_margins_matters():
    played = games(1, "points")[0]
    margin = played.margin.copy()
    stretched = Comparisons(played.first, played.second, margin=margin**3 / 7, ordered=False)
    turned = Comparisons(played.second, played.first, margin=-margin, ordered=False)
    scores = [
        BradleyTerry(margins=True).fit(each).predict_utility() for each in (stretched, turned)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_margins_that_say_nothing_do_little_harm():
    """Close sets, say, in which the score shows only who won."""
    played, _, gap = games(2, "points", 3000)
    sizes = np.random.default_rng(0).integers(1, 20, 3000)
    blind = Comparisons(played.first, played.second, margin=np.sign(played.margin) * sizes)
    losses = [
        pair_log_loss(expit(gap), BradleyTerry(margins=use).fit(blind).predict_proba(blind)[:, 1])
        for use in (True, False)
    ]
    assert losses[0] < losses[1] + 0.01


@pytest.mark.parametrize("options", [{}, {"margins": True}, {"ties": "davidson"}])
def test_draws_are_predicted_wherever_they_were_seen(options, tmp_path):
    played, _, gap = games(3, "goals", 4000)
    pf.save(BradleyTerry(**options).fit(played), tmp_path / "model.plm")
    model = pf.load(tmp_path / "model.plm")
    loss, draw, win = model.predict_outcomes(played).T
    assert draw == pytest.approx(expit(gap + 0.5 / 0.9) - expit(gap - 0.5 / 0.9), abs=0.05)
    assert loss + draw + win == pytest.approx(1)
    assert win + draw / 2 == pytest.approx(model.predict_proba(played)[:, 1])


@pytest.mark.parametrize("margins", [False, True])
def test_no_draw_is_predicted_where_none_was_seen(margins):
    played = games(4, "points")[0]
    assert not BradleyTerry(margins=margins).fit(played).predict_outcomes(played)[:, 1].any()


def test_a_forecast_sees_no_margin_of_its_own_time():
    played = games(5, "goals")[0]
    time, changed = np.arange(600) // 20, played.margin.copy()
    changed[time >= 25] = -3 * changed[time >= 25] + 1
    ours, other = (
        Comparisons(played.first, played.second, margin=margin, time=time)
        for margin in (played.margin, changed)
    )
    model = DynamicBradleyTerry(margins=True).fit(ours[:300])
    one, two = (model.forecast_outcomes(each[300:]) for each in (ours, other))
    assert one[:220] == pytest.approx(two[:220], abs=1e-12)
    assert np.abs(one - two)[240:].max() > 0.02
    assert model.forecast(ours[300:])[:, 1] == pytest.approx(one @ [0, 0.5, 1])


def test_later_games_and_unknown_margins_are_taken_in():
    played, truth, _ = games(6, "points", 2000)
    margin = np.where(np.arange(2000) % 3, played.margin, np.nan)
    gappy = Comparisons(played.first, played.second, played.outcome, margin=margin)
    model = BradleyTerry(margins=True).fit(gappy[:1000]).partial_fit(gappy[1000:])
    assert model.predict_utility() == pytest.approx(truth, abs=0.35)


@pytest.mark.parametrize("margin", [[0, 0], [3, 3], [1, -40], [5]])
def test_a_game_or_two_are_fitted(margin):
    played = Comparisons(["a"] * len(margin), ["b"] * len(margin), margin=margin)
    score = BradleyTerry(margins=True).fit(played).predict_utility()
    assert np.sign(score[0].round(6)) == np.sign(sum(np.sign(margin))) or margin == [1, -40]
    assert np.abs(score).max() < 3


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Comparisons(["a"], ["b"], [0], margin=[2]), "does not go with the margin 2"),
        (lambda: Comparisons(["a"], ["b"], margin=[np.nan]), "must be a finite number"),
        (lambda: BradleyTerry(margins=True).fit(Comparisons(["a"], ["b"])), "have none"),
        (lambda: BradleyTerry(margins=True, likelihood="probit").fit(None), "logistic"),
        (lambda: BradleyTerry(margins=True, weigh_judges=True).fit(None), "Leave out --margins"),
    ],
)
def test_what_cannot_be_is_refused(attempt, cause):
    with pytest.raises(PreferenceDataError, match=cause):
        attempt()
