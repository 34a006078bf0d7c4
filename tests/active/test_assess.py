import numpy as np
import pytest
from judges import interview, no_votes
from shorthand import votes

from preflearn import BradleyTerry, Comparisons, PreferenceDataError, PreferenceGP, assess
from preflearn.datasets import make_comparisons


def ever_settles(model, prefers, n_questions, goal="ranking", **options):
    rounds = interview(model, prefers, n_questions, goal=goal, **options)
    return any(assess(model, goal=goal).settled for _ in rounds)


@pytest.mark.slow
@pytest.mark.parametrize(("n_items", "goal"), [(2, "best"), (6, "ranking")])
def test_a_judge_who_flips_coins_rarely_settles_anything(n_items, goal):
    rng = np.random.default_rng(0)
    runs = [
        ever_settles(
            BradleyTerry().fit(no_votes(range(n_items))), lambda *_: rng.random() < 0.5, 50, goal
        )
        for _ in range(20)
    ]
    assert np.mean(runs) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["ranking", "best"])
def test_a_faultless_judge_settles_six_items_within_a_hundred_answers(goal):
    for seed in range(5):
        model = BradleyTerry().fit(no_votes(range(6)))
        assert ever_settles(model, lambda a, b: a < b, 100, goal, random_state=seed)
        assert model.ranking().items[0] == 0


def test_confidence_is_what_posterior_draws_give():
    model = PreferenceGP().fit(make_comparisons(10, 60, 2, random_state=1))
    draws, mean = model.sample_utility(n_draws=20_000, random_state=0), model.predict_utility()
    a, b = np.triu_indices(10, 1)
    agree = (draws[:, a] > draws[:, b]) == (mean[a] > mean[b])
    assert assess(model).confidence == pytest.approx(agree.mean(), abs=0.005)
    best = np.mean(draws.argmax(axis=1) == mean.argmax())
    assert assess(model, goal="best").confidence == pytest.approx(best, abs=0.03)


def test_sampled_pairs_give_the_confidence_of_all_pairs(monkeypatch):
    model = BradleyTerry().fit(make_comparisons(300, 2000, random_state=0))
    exact = assess(model).confidence
    monkeypatch.setattr("preflearn.active.assess._MOST_PAIRS", 20_000)
    assert 0 < abs(assess(model).confidence - exact) < 0.005


def test_the_winner_can_be_settled_before_the_ranking():
    model = BradleyTerry().fit(votes("A>B x30, A>C x30, B>C x5, C>B x5"))
    winner, ranking = assess(model, goal="best"), assess(model)
    assert (winner.settled, ranking.settled) == (True, False)
    assert str(winner) == 'The winner is settled: "A" is the best with a chance of over 99%.'
    assert "83% of pairs should be in the right order, and the aim is 95%" in ranking.sentence


def test_a_lead_that_coins_could_give_is_not_settled():
    found = assess(BradleyTerry().fit(votes("A>B x60, B>A x40")))
    assert found.confidence > 0.95
    assert not found.settled
    assert "coin flips" in found.sentence


def test_modelled_ties_do_not_pass_for_evidence_or_hide_it():
    model = BradleyTerry(ties="davidson")
    assert not assess(model.fit(votes("A=B x400, A>B x14, B>A x5"))).settled
    assert assess(model.fit(votes("A=B x100, A>B x60, B>A x20"))).settled


def test_no_votes():
    found = assess(BradleyTerry().fit(Comparisons([], [], items=["a", "b", "c"])))
    assert (found.settled, found.confidence) == (False, 0.5)
    assert "no votes yet" in found.sentence
    with pytest.raises(PreferenceDataError, match="goal must be"):
        assess(BradleyTerry().fit(votes("A>B")), goal="all")
