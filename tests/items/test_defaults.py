"""The answer is right with no option: sides, dependence, time, thin items and weights."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import preflearn as pf
from preflearn import BradleyTerry, ChoiceLogit, Choices, Comparisons, DynamicBradleyTerry
from preflearn.data import parts


def pairs(rng, n_items, n_votes):
    first = rng.integers(n_items, size=n_votes)
    return first, (first + rng.integers(1, n_items, n_votes)) % n_items


def held(ranking, truth):
    truth = (truth - truth.mean())[ranking.items.astype(int)]
    return (ranking.low < truth) & (truth < ranking.high)


def coverage(design, n_seeds):
    runs = (design(np.random.default_rng(seed)) for seed in range(n_seeds))
    return np.mean([held(BradleyTerry().fit(votes).ranking(), truth) for votes, truth in runs])


def test_teams_that_are_mostly_at_home_gain_nothing_by_it():
    def design(rng):
        truth, homely, (a, b) = rng.normal(0, 0.7, 20), rng.normal(0, 2, 20), pairs(rng, 20, 2000)
        home, away = np.where(homely[a] - homely[b] + rng.logistic(size=2000) > 0, [a, b], [b, a])
        won = truth[home] - truth[away] + 0.6 + rng.logistic(size=2000) > 0
        return Comparisons(home, away, won), truth

    assert 0.92 < coverage(design, 30) < 0.975


def test_listing_the_seeded_side_first_makes_no_order_effect():
    found = []
    for seed in range(12):
        truth, (a, b) = (rng := np.random.default_rng(seed)).normal(size=40), pairs(rng, 40, 800)
        first, second = np.where(truth[a] - truth[b] + rng.normal(0, 0.3, 800) > 0, [a, b], [b, a])
        won = truth[first] - truth[second] + rng.logistic(size=800) > 0
        model = BradleyTerry().fit(Comparisons(first, second, won))
        found.append((model.order_effect_, held(model.ranking(), truth).mean()))
    order, covered = np.mean(found, axis=0)
    assert abs(order) < 0.2
    assert covered > 0.9


@pytest.mark.parametrize("ties", ["half", "davidson"])
@pytest.mark.parametrize("model", [BradleyTerry(), pf.PreferenceGP(n_inducing=10)], ids=str)
def test_nor_does_it_in_sampled_parts(model, ties, tmp_path, monkeypatch):
    truth, (a, b) = (rng := np.random.default_rng(0)).normal(size=40), pairs(rng, 40, 800)
    first, second = np.where(truth[a] - truth[b] + rng.normal(0, 0.3, 800) > 0, [a, b], [b, a])
    outcome = np.digitize(truth[first] - truth[second] + rng.logistic(size=800), [-0.2, 0.2]) / 2
    votes = pl.DataFrame({"first": first, "second": second, "outcome": outcome})
    for number, part in enumerate(votes.iter_slices(300)):
        part.write_parquet(tmp_path / f"{number}.parquet")
    items = pl.DataFrame({"item": range(40), "noise": rng.normal(size=40)})
    whole = clone(model).set_params(ties=ties).fit(pf.read_comparisons(votes, items=items))
    monkeypatch.setattr(parts, "MOST_TALLIED", 0)
    scanned = clone(whole).fit(pf.scan_comparisons(tmp_path, items=items))
    assert scanned.order_effect_ == pytest.approx(whole.order_effect_, abs=0.02)
    assert scanned.predict_utility() == pytest.approx(whole.predict_utility(), abs=0.05)


@pytest.mark.parametrize("listing", ["winner first", "by name", "baseline first", "too few"])
def test_sides_that_say_nothing_get_no_order_effect(listing):
    rng = np.random.default_rng(0)
    (first, second), won = pairs(rng, 8, 500), rng.random(500) < 0.6
    votes = {
        "winner first": Comparisons(first, second, np.where(won, 1, 0.5)),
        "by name": Comparisons(np.minimum(first, second), np.maximum(first, second), won),
        "baseline first": Comparisons(0 * first, 1 + second, won),
        "too few": Comparisons(first, second, won)[:12],
    }[listing]
    assert not len(BradleyTerry().fit(votes).effects_)


def test_later_votes_may_bring_the_order_effect():
    rng = np.random.default_rng(0)
    votes = Comparisons(*pairs(rng, 5, 600), rng.random(600) < 0.7)
    model = BradleyTerry().fit(votes[:5]).partial_fit(votes[5:])
    assert model.order_effect_ == pytest.approx(np.log(7 / 3), abs=0.2)


@pytest.mark.parametrize("n_judges", [2, 3])
@pytest.mark.slow
def test_a_few_judges_speak_for_all_judges_only_roughly(n_judges):
    def design(rng):
        truth, (first, second) = rng.normal(size=12), pairs(rng, 12, 2000)
        felt, judge = truth + rng.normal(0, 0.4, (n_judges, 12)), rng.integers(n_judges, size=2000)
        won = felt[judge, first] - felt[judge, second] + rng.logistic(size=2000) > 0
        return Comparisons(first, second, won, judge=judge), truth

    assert 0.9 < coverage(design, 50) < 0.98


def test_one_busy_judge_does_not_make_the_answer_sure():
    rng, people = np.random.default_rng(0), np.linspace(0, 2, 8)
    (first, second), judge = pairs(rng, 8, 20_000), np.maximum(np.arange(20_000) // 4 - 4799, 0)
    felt = np.where(judge[:, None] > 0, people, people + np.array([3, -4, 2, 0, -3, 4, 4, -3]) / 10)
    rows = np.arange(20_000)
    won = felt[rows, first] - felt[rows, second] + rng.logistic(size=20_000) > 0
    assert BradleyTerry().fit(Comparisons(first, second, won)).compare(6, 7).p_better > 0.999
    assert (
        BradleyTerry().fit(Comparisons(first, second, won, judge=judge)).compare(6, 7).p_better
        < 0.9
    )


def test_nor_does_a_model_whose_votes_swamp_the_peoples(data):
    people = pl.read_ndjson(data / "real/arena/chatbot_arena_human.json").sample(1000, seed=0)
    model = pl.read_ndjson(data / "real/style/chatbot_arena_claude-3-opus-20240229.jsonl.gz")
    votes = pl.concat(
        frame.select("model_a", "model_b", "winner", judge=pl.lit(name))
        for name, frame in (("people", people), ("model", model))
    )
    assert pf.fit(votes, judge="").compare("claude-v1", "gpt-4").p_better > 0.98
    assert pf.fit(votes).compare("claude-v1", "gpt-4").p_better < 0.9


def test_a_second_judges_lone_upset_does_not_erase_the_first_judges_votes():
    votes = Comparisons([0, 1, 2], [1, 2, 1], weight=[40, 40, 1], judge=["Ann", "Ann", "Bob"])
    assert BradleyTerry().fit(votes).ranking()[0].p_best > 0.8


def test_one_long_ranking_is_enough_to_call_a_judge_sound(cli, tmp_path):
    felt = np.linspace(3, -3, 40) + np.random.default_rng(0).gumbel(size=(6, 40))
    judge, rank = np.divmod(np.arange(240), 40)
    rankings = pl.DataFrame({"judge": judge, "item": (-felt).argsort().ravel(), "rank": rank + 1})
    rankings.write_csv(tmp_path / "rankings.csv")
    assert cli("judges", tmp_path / "rankings.csv", "--format", "csv").stdout.count(",sound") == 6


def test_a_lone_judge_is_named():
    notes = (
        BradleyTerry().fit(Comparisons(["a", "b"], ["b", "c"], judge=["Ann"] * 2)).ranking().notes
    )
    assert any('by "Ann"' in note for note in notes)


def dated(rng, n_votes, scores_of, **columns):
    first, second = pairs(rng, 10, n_votes)
    felt, rows = scores_of(np.arange(n_votes)), np.arange(n_votes)
    won = felt[rows, first] - felt[rows, second] + rng.logistic(size=n_votes) > 0
    day = np.datetime64("2020-01-01") + rows * 700 // n_votes
    sides = {"winner": np.where(won, first, second), "loser": np.where(won, second, first)}
    return pl.DataFrame({"date": day, **sides, **columns})


@pytest.mark.slow
def test_scores_that_drift_are_followed_and_covered():
    covered = []
    for seed in range(25):
        path = (rng := np.random.default_rng(seed)).normal(0, 0.12, (100, 10)).cumsum(axis=0)
        model = pf.fit(dated(rng, 3000, lambda rows, path=path: path[rows // 30]))
        assert isinstance(model, DynamicBradleyTerry)
        covered.append(held(model.ranking(), path[-1]))
    assert 0.91 < np.mean(covered) < 0.98


@pytest.mark.slow
@pytest.mark.parametrize(("column", "size"), [("prompt", 3), ("prompt", 100), ("judge", 300)])
def test_prompts_and_judges_that_come_in_turn_are_no_drift(column, size):
    def is_followed(seed):
        own = (rng := np.random.default_rng(seed)).normal(0, 0.8, (1500 // size, 10))
        votes = dated(
            rng, 1500, lambda rows: own[rows // size], **{column: np.arange(1500) // size}
        )
        return isinstance(pf.fit(votes), DynamicBradleyTerry)

    assert sum(map(is_followed, range(40))) <= 2


def test_only_the_active_are_ranked_over_time():
    rng, time = np.random.default_rng(0), np.arange(3000)
    first, second = (side + 2 * (time // 1000) for side in pairs(rng, 6, 3000))
    won = second - first + rng.logistic(size=3000) > 0
    model = DynamicBradleyTerry().fit(Comparisons(first, second, won, time=time))
    now, then = model.ranking().to_elo(), model.ranking(at=500)
    assert (sorted(now.items), sorted(now.inactive.items)) == ([4, 5, 6, 7, 8, 9], [0, 1, 2, 3])
    assert sorted(then.items) == [0, 1, 2, 3, 4, 5]
    assert (now.p_best.sum(), now[0].score > 1000) == (pytest.approx(1), True)
    assert model.compare(0, 9).p_better > 0.5


def test_an_item_with_one_win_stays_near_its_opponent():
    rng, truth = (
        np.random.default_rng(0),
        np.repeat([0, 1.5, 3], 10) + np.tile(np.arange(10), 3) / 10,
    )
    first, second = (side + 10 * (np.arange(3000) % 3) for side in pairs(rng, 10, 3000))
    first[:40], second[:40] = np.tile([9, 19], 20), np.tile([10, 20], 20)
    won = truth[first] - truth[second] + rng.logistic(size=3000) > 0
    ranking = BradleyTerry().fit(Comparisons([*first, 30], [*second, 21], [*won, 1])).ranking()
    assert ranking[30].rank > 3
    assert ranking[30].p_best < 0.15


def two_camps(rng, **columns):
    """Sixty people favour item 0, and sixty item 4."""
    person, question = np.arange(2880) // 24, np.arange(2880) // 3
    item = rng.random((960, 5)).argsort(axis=1)[:, :3].ravel()
    felt = (np.where(person < 60, 1, -1) * np.array([2, 0, 0, 0, -2])[item]).reshape(-1, 3)
    chosen = (felt + rng.gumbel(size=felt.shape)).argmax(axis=1)[:, None] == np.arange(3)
    return Choices(question, chosen.ravel(), item=item, judge=person, **columns)


@pytest.mark.slow
def test_survey_weights_weigh_the_population_of_a_hierarchical_fit():
    weight = np.repeat([1.8, 0.2], 1440)
    model = ChoiceLogit().fit(two_camps(np.random.default_rng(0), survey_weight=weight))
    shares, own = (
        model.preference_shares(),
        np.exp([2, 0, 0, 0, -2]) / np.exp([2, 0, 0, 0, -2]).sum(),
    )
    assert model.individual_
    expected = 100 * (0.9 * own + 0.1 * own[::-1])
    assert shares.estimate == pytest.approx(expected[shares.names.astype(int)], abs=6)


def test_survey_weights_have_no_unit_and_take_robust_errors():
    rng = np.random.default_rng(0)
    weight, won = rng.exponential(size=2000), rng.random(2000) < 0.7

    def gap(unit):
        votes = Comparisons([0] * 2000, [1] * 2000, won, survey_weight=unit * weight)
        return BradleyTerry(prior_scale=None).fit(votes).compare(0, 1)

    share = np.average(won, weights=weight)
    robust = np.linalg.norm(weight * (won - share)) / (weight.sum() * share * (1 - share))
    assert (gap(1).gap, gap(1).std) == pytest.approx((gap(1000).gap, gap(1000).std))
    assert gap(1).gap == pytest.approx(np.log(share / (1 - share)))
    assert gap(1).std == pytest.approx(robust, rel=0.06)


def test_one_question_each_or_no_prior_stays_pooled():
    choices = two_camps(np.random.default_rng(0))
    assert not ChoiceLogit().fit(choices[::8]).individual_
    assert not ChoiceLogit(prior_scale=None).fit(choices).individual_


@pytest.mark.parametrize("most_tallied", [10**6, 1000, 10])
def test_scanned_parts_allow_for_judges_as_a_whole_file_does(most_tallied, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "MOST_TALLIED", most_tallied)
    rng = np.random.default_rng(0)
    own, judge = rng.normal(0, 0.8, (30, 10)), rng.integers(30, size=4000)
    votes = dated(rng, 4000, lambda rows: own[judge[rows]], judge=judge).drop("date")
    for number, part in enumerate(votes.iter_slices(1000)):
        part.write_csv(tmp_path / f"{number}.csv")
    whole, scanned = (pf.fit(source).ranking() for source in (votes, tmp_path))
    assert scanned.std == pytest.approx(whole.std, rel=0.05)
    assert whole.std.mean() > 1.5 * pf.fit(votes, judge="").ranking().std.mean()
