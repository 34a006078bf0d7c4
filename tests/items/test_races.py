"""Races over time, and where newcomers start."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from preflearn import (
    BradleyTerry,
    ChoiceLogit,
    Choices,
    Comparisons,
    DynamicBradleyTerry,
    PreferenceDataError,
    PreferenceWarning,
)

SCORES = np.linspace(1.5, -1.5, 8)


def races(seed, n_races, retiring=0.0):
    """By Plackett and Luce. Those who retire, whoever they are, have no place."""
    rng = np.random.default_rng(seed)
    is_out = rng.random((n_races, 8)) < retiring
    is_out[is_out.all(axis=1), 0] = False
    form = np.where(is_out, -np.inf, SCORES + rng.gumbel(size=(n_races, 8)))
    place = np.where(is_out, 0, 1 + (-form).argsort(axis=1).argsort(axis=1))
    race = np.arange(n_races).repeat(8)
    return Choices(race, place.ravel(), item=np.tile(np.arange(8), n_races), time=race)


def test_a_field_gets_the_chances_of_its_true_scores():
    ran = races(0, 400)
    model = DynamicBradleyTerry().fit(ran[:350])
    chances = model.forecast(ran[350:]).reshape(50, 8)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert chances.mean(axis=0) == pytest.approx(softmax(SCORES), abs=0.05)
    field = Choices([1, 2, 1, 2, 1], None, item=[7, 0, 0, 1, 3])
    shares = model.predict_shares(field)
    assert shares[[0, 2, 4]] == pytest.approx(softmax(SCORES[[7, 0, 3]]), abs=0.06)
    assert shares[1] == pytest.approx(model.predict_proba([[0, 1]])[0, 1])


def test_winners_are_forecast_truly_where_retirements_blur_the_pairs():
    ran = races(1, 500, retiring=0.3)
    model, field = DynamicBradleyTerry().fit(ran), Choices([0] * 8, None, item=range(8))
    truth = (races(2, 20_000, retiring=0.3).place == 1).reshape(-1, 8).mean(axis=0)
    by_luce = softmax(model.predict_utility())
    assert np.abs(model.predict_shares(field) - truth).sum() < 0.7 * np.abs(by_luce - truth).sum()


def test_a_race_is_not_forecast_from_its_own_result():
    ran = races(3, 60)
    place = np.where(ran.time >= 50, 9 - ran.place, ran.place)
    other = Choices(ran.question, place, item=ran.item, time=ran.time)
    model = DynamicBradleyTerry().fit(ran[:40])
    one, two = model.forecast(ran[40:]), model.forecast(other[40:])
    assert one[:88] == pytest.approx(two[:88], abs=1e-12)
    assert np.abs(one - two)[-8:].max() > 0.02


def test_ties_are_half_a_win_and_only_races_hold_them():
    tied = Choices.from_rankings([["a", {"b", "c"}, "d"]] * 20, time=range(20))
    assert tied.place[:4].tolist() == [1, 2, 2, 4]
    a, b, c, d = DynamicBradleyTerry().fit(tied).predict_utility()
    assert a > b + 1 > d + 2
    assert b == pytest.approx(c)
    with pytest.raises(PreferenceDataError, match="two options in place 2"):
        ChoiceLogit().fit(tied)


def test_drivers_and_their_shared_cars_are_told_apart():
    rng = np.random.default_rng(4)
    cars, drivers = np.array([1.0, 0, -1]), rng.permuted(np.tile(np.arange(6), (300, 1)), axis=1)
    form = SCORES[drivers] + cars.repeat(2) + rng.gumbel(size=drivers.shape)
    teams = [[f"driver {d}", f"car {seat // 2}"] for row in drivers for seat, d in enumerate(row)]
    race, place = np.arange(300).repeat(6), 1 + (-form).argsort(axis=1).argsort(axis=1)
    ran = Choices.from_teams(race, place.ravel(), teams, time=race)
    model = DynamicBradleyTerry().fit(ran)
    assert np.diff(model.predict_utility()[:3]) == pytest.approx([-1, -1], abs=0.25)
    assert np.diff(model.predict_utility()[3:]) == pytest.approx(np.diff(SCORES[:6]), abs=0.3)
    truth = softmax(SCORES[drivers[-1]] + cars.repeat(2))
    assert model.predict_shares(ran[-1]) == pytest.approx(truth, abs=0.08)
    with pytest.raises(PreferenceDataError, match="no teams"):
        ChoiceLogit().fit(ran)


def test_constant_scores_give_a_field_luces_shares():
    votes = Comparisons(list("abbc"), list("bacb"), weight=[2000, 1000, 2000, 1000])
    shares = BradleyTerry().fit(votes).predict_shares(Choices([0] * 3, None, item=list("abc")))
    assert shares == pytest.approx([4 / 7, 2 / 7, 1 / 7], abs=0.005)


def club(seed, lasting, passing):
    """Twenty founders, and then a newcomer every fourth day, who may improve with time."""
    rng = np.random.default_rng(seed)
    joined = np.append(np.zeros(20), 20 + 4 * np.arange(40))
    own = rng.normal(0, 0.4, 60) + lasting * (joined > 0)
    time = np.arange(200).repeat(20)
    drawn = (rng.random((len(time), 60)) + (joined > time[:, None])).argsort(axis=1)[:, :2]
    score = own[drawn] + passing * (joined[drawn] > 0) / (1 + (time[:, None] - joined[drawn]) / 20)
    won = rng.random(len(time)) < expit(score @ [1, -1])
    return Comparisons(*drawn.T, won, ordered=False, time=time), own


@pytest.mark.parametrize(("lasting", "passing"), [(-1, 0), (0, -1.5), (1, 0), (0, 0)])
@pytest.mark.slow
def test_a_newcomer_starts_where_newcomers_do(lasting, passing):
    played, own = club(0, lasting, passing)
    model = DynamicBradleyTerry().fit(played)
    with pytest.warns(PreferenceWarning, match="not seen"):
        new = model.predict_utility(items=[99])[0]
    start = new - model.predict_utility()[:20].mean() + own[:20].mean()
    assert start == pytest.approx(lasting + passing, abs=0.35)

    debuts = Comparisons([99] * 20, range(20), time=[200] * 20, ordered=False)
    truth = expit(lasting + passing - own[:20]).mean()
    assert model.forecast(debuts)[:, 1].mean() == pytest.approx(truth, abs=0.08)
    with pytest.warns(PreferenceWarning, match="not seen"):
        assert model.predict_proba(debuts)[:, 1].mean() == pytest.approx(truth, abs=0.08)


def test_a_history_with_newcomers_agrees_with_the_ranking():
    model = DynamicBradleyTerry().fit(club(1, -0.5, -1)[0])
    history, ranking = model.history(times=[100]), model.ranking(at=100)
    assert history.score[ranking.items] == pytest.approx(ranking.score, abs=1e-6)
    assert history.std[ranking.items] == pytest.approx(ranking.std, rel=1e-3)
