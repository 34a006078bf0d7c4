import numpy as np
import pytest
from scipy.special import ndtr
from shorthand import by_item, votes
from sklearn.metrics import adjusted_rand_score

import preflearn
from preflearn import Comparisons, JudgeClusters, PreferenceDataError, PreferenceWarning
from preflearn.structure.clusters import model as clusters
from preflearn.structure.clusters.partition import (
    Partitions,
    point_partition,
    without_doubtful_splits,
)
from preflearn.structure.clusters.placement import log_evidence

pytestmark = pytest.mark.filterwarnings("ignore:The sampler")

UP, DOWN = list("ABCD"), list("DCBA")


def quick(**options):
    return JudgeClusters(**{"n_draws": 2, "n_chains": 1, "random_state": 0, **options})


def planted(n_groups, seed=0, n_judges=300, n_items=20, n_answers=30):
    rng = np.random.default_rng(seed)
    group = np.arange(n_judges) % n_groups
    utility = rng.normal(size=(n_groups, n_items))[group] + rng.normal(0, 0.3, (n_judges, n_items))
    judge = np.repeat(np.arange(n_judges), n_answers)
    first = rng.integers(n_items, size=len(judge))
    second = (first + rng.integers(1, n_items, size=len(judge))) % n_items
    won = rng.random(len(judge)) < ndtr(utility[judge, first] - utility[judge, second])
    return Comparisons(first, second, won, judge=judge), group


@pytest.fixture(scope="module")
def camps():
    data = Comparisons.from_rankings([UP] * 12 + [DOWN] * 8, judge=[f"j{k:02}" for k in range(20)])
    return quick(n_draws=30).fit(data)


@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2, 3))])
def test_opposite_judges_are_two_clusters_and_like_ones_are_one(seed):
    model = quick(n_draws=10, random_state=seed)
    opposite = Comparisons.from_rankings([UP] * 10 + [DOWN] * 10, judge=range(20))
    assert model.fit(opposite).clusters_.tolist() == [0] * 10 + [1] * 10
    assert model.fit(Comparisons.from_rankings([UP] * 20, judge=range(20))).n_clusters_ == 1


@pytest.mark.slow
@pytest.mark.parametrize("n_groups", [1, 4])
def test_planted_groups_are_found(n_groups):
    data, group = planted(n_groups)
    model = quick(n_draws=30).fit(data)
    assert model.n_clusters_ == n_groups
    assert adjusted_rand_score(group, model.clusters_) > 0.9


def test_clusters_and_judges_have_their_own_rankings(camps):
    assert camps.cluster_sizes_.tolist() == [12, 8]
    assert (
        camps.ranking(cluster=0).items.tolist() == camps.ranking(judge="j00").items.tolist() == UP
    )
    assert (
        camps.ranking(cluster=1).items.tolist() == camps.ranking(judge="j19").items.tolist() == DOWN
    )
    assert camps.ranking(cluster=1).n_comparisons.tolist() == [24] * 4
    relative = camps.ranking(cluster=0, reference="D")
    assert (relative.score[-1], relative.std[-1]) == (0, 0)
    assert by_item(camps.ranking())["A"] == pytest.approx(camps.predict_utility(items=["A"])[0])
    draws = camps.sample_utility(n_draws=30, cluster=1, random_state=0)
    assert draws.mean(axis=0) == pytest.approx(camps.predict_utility(cluster=1))
    assert camps.membership_.sum(axis=1) == pytest.approx(1)
    assert camps.certainty_.min() > 0.8
    assert camps.co_clustering_[0, 19] < 0.1 < 0.6 < camps.co_clustering_[0, 1]


def test_predictions_are_by_judge(camps):
    pairs = Comparisons(["A"] * 3, ["D"] * 3, judge=["j00", "j19", "stranger"])
    with pytest.warns(PreferenceWarning, match='1 judge not seen at fit.*"stranger"'):
        chance = camps.predict_proba(pairs)[:, 1]
    assert chance == pytest.approx([1, 0, 0.6], abs=0.06)
    assert camps.predict_proba([("A", "D")])[0, 1] == pytest.approx(chance[2])
    assert camps.sample_proba(pairs[:2]).shape == (30, 2)
    assert camps.sample_proba(pairs[:2]).mean(axis=0) == pytest.approx(chance[:2])
    assert camps.predict_proba(pairs[:0]).shape == (0, 2)


def test_a_new_judge_is_predicted_as_simulated_ones_are(camps):
    draws, rng = camps._draws, np.random.default_rng(0)
    share, means, variance = draws.new_judge()
    k = rng.choice(share.shape[1], 40_000, p=share[0])
    tastes = rng.normal(means[0, k], np.sqrt(variance[0, k])[:, None])
    gap = tastes @ (draws.factors[0, 0].astype(float) - draws.factors[0, 1])
    assert camps.sample_proba([("A", "B")])[0, 0] == pytest.approx(
        ndtr(gap / 2**0.5).mean(), abs=0.01
    )


def test_new_items_come_from_the_prior(camps):
    pairs = Comparisons(["A", "X"], ["X", "Y"], judge=["j00"] * 2)
    with pytest.warns(PreferenceWarning, match="2 items not seen"):
        chance = camps.predict_proba(pairs)[:, 1]
    assert 0.6 < chance[0] < 0.99
    assert chance[1] == 0.5
    with pytest.warns(PreferenceWarning, match="1 item not seen"):
        mean, std = camps.predict_utility(items=["A", "X"], return_std=True, cluster=0)
    assert mean[1] == 0
    assert std[1] > std[0]
    assert JudgeClusters().sample_utility(items=UP, n_draws=5).shape == (5, 4)


def test_new_judges_are_placed_without_a_refit(camps):
    data = Comparisons.from_rankings(
        [UP, DOWN, list("BDAC")], judge=["p", "q", "r"], weight=[1, 1, 9]
    )
    placed = camps.predict_clusters(data)
    assert placed.argmax(axis=1).tolist() == [0, 1, 2]
    assert placed.sum(axis=1) == pytest.approx(1)
    assert camps.predict_clusters(data[6:12]) == pytest.approx(placed[1:2])
    assert camps.predict_clusters(votes("D>A"))[0, 1] > 0.85
    with pytest.warns(PreferenceWarning, match="Left out 1 answer"):
        assert camps.predict_clusters(votes("X>A"))[0] == pytest.approx([0.6, 0.4, 0], abs=0.06)


def test_the_evidence_of_answers_matches_brute_force():
    rng = np.random.default_rng(0)
    base, design, weight = rng.normal(size=5), 2 * rng.normal(size=(5, 3)), rng.uniform(0, 2, 5)
    gaps = base + rng.normal(size=(400_000, 3)) @ design.T
    exact = np.prod(ndtr(gaps / 2**0.5) ** weight, axis=1).mean()
    noise = rng.normal(size=(400, 16, 3))
    found = log_evidence(np.tile(base, (400, 1)), np.tile(design, (400, 1, 1)), weight, noise)
    assert np.exp(found).mean() == pytest.approx(exact, rel=0.04)


def test_the_point_partition_ignores_labels_and_strays_but_keeps_a_loner():
    rng = np.random.default_rng(0)
    truth = np.array([1] * 10 + [0] * 15 + [2])
    drawn = np.where(rng.random((60, 26)) < 0.15, rng.choice([0, 1, 3], (60, 26)), truth)
    drawn = np.array([rng.permutation(4)[row] for row in drawn])
    assert point_partition(drawn).tolist() == truth.tolist()
    companions = [truth[1:][row[1:] == row[0]] for row in drawn]
    expected = np.mean([np.mean(others == 1) if len(others) else 0 for others in companions])
    assert Partitions(drawn).membership(truth)[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize(("n_split", "n_clusters"), [(90, 1), (98, 2)])
def test_a_division_is_reported_only_if_it_is_sure(n_split, n_clusters):
    drawn = np.outer(np.arange(100) < n_split, np.arange(20) % 2)
    assert without_doubtful_splits(Partitions(drawn), drawn[0]).max() + 1 == n_clusters


def test_anonymous_rankings_are_judges_as_many_as_their_weight():
    model = quick(n_draws=10).fit(Comparisons.from_rankings([UP, DOWN, UP], weight=[7, 9, 0]))
    assert model.clusters_.tolist() == [1] * 7 + [0] * 9
    assert "w judges" in model.ranking().notes[0]
    with pytest.raises(PreferenceDataError, match="whole number"):
        model.fit(Comparisons.from_rankings([UP, DOWN], weight=[1.5, 2]))


def test_ties_soft_votes_and_heavy_weights_count_as_shares():
    data = Comparisons(["A"] * 3, ["B"] * 3, [0.5, 0.8, 0.1], weight=5000, judge=[1, 2, 3])
    chance = quick(n_draws=10).fit(data).predict_proba(data)[:, 1]
    assert chance == pytest.approx([0.5, 0.8, 0.1], abs=0.02)


def test_the_order_of_rows_and_the_jobs_do_not_matter():
    data, _ = planted(2, n_judges=6, n_items=4, n_answers=5)
    one = quick(n_chains=2).fit(data).sample_proba(data)
    assert (quick(n_chains=2, n_jobs=2).fit(data[::-1]).sample_proba(data) == one).all()


def test_a_saved_model_predicts_the_same(camps, tmp_path):
    preflearn.save(camps, tmp_path / "model.plm")
    loaded = preflearn.load(tmp_path / "model.plm")
    assert str(loaded.ranking(judge="j03")) == str(camps.ranking(judge="j03"))
    assert (loaded.predict_clusters(votes("A>B")) == camps.predict_clusters(votes("A>B"))).all()
    assert loaded.diagnostics_ == camps.diagnostics_


def test_a_large_model_keeps_fewer_draws_and_says_so(monkeypatch):
    monkeypatch.setattr("preflearn.inference.posteriors.tastes._STORED_NUMBERS", 1)
    monkeypatch.setattr(clusters, "_LEAST_STORED", 3)
    with pytest.warns(PreferenceWarning, match="Raise n_draws"):
        model = quick(n_draws=7).fit(Comparisons.from_rankings([UP, DOWN], judge=[1, 2]))
    assert len(np.unique(model.sample_proba([("A", "B")]))) == 3
    assert "3 of the 7 draws" in model.ranking().notes[0]


@pytest.mark.parametrize(
    ("judge", "options", "message"),
    [
        (None, {}, "do not say who gave them"),
        (["ann", "ann"], {}, 'every vote is by "ann"'),
        ([1, 2], {"n_factors": 0}, "n_factors"),
        ([1, 2], {"n_factors": 500}, "at most 100"),
        ([1, 2], {"n_chains": "four"}, "n_chains"),
    ],
)
def test_bad_input_is_refused(judge, options, message):
    with pytest.raises(PreferenceDataError, match=message):
        JudgeClusters(**options).fit(votes("A>B, B>C", judge=judge))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"judge": "j1"}, "nearest match"),
        ({"cluster": 2}, "found 2 clusters"),
        ({"cluster": -1}, "at least 0"),
        ({"judge": "j00", "cluster": 0}, "not both"),
    ],
)
def test_an_unknown_judge_or_cluster_is_refused(camps, asked, message):
    with pytest.raises(PreferenceDataError, match=message):
        camps.ranking(**asked)


def test_shares_need_a_fit_on_choices(camps):
    with pytest.raises(PreferenceDataError, match="fitted on Choices"):
        camps.predict_shares(preflearn.Choices([0, 0], None, item=["A", "B"]))
