import tracemalloc
from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from judges import interview, no_votes
from shorthand import votes
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import preflearn
from preflearn import (
    BradleyTerry,
    Comparisons,
    PreferenceDataError,
    PreferenceGP,
    PreferenceWarning,
    suggest,
)
from preflearn.active import candidates
from preflearn.active.gain import expected_best, expected_shrinkage, information_gain
from preflearn.data.asked import Asked
from preflearn.datasets import make_comparisons


def unordered(pairs):
    return [frozenset(pair) for pair in pairs]


def slow_batch(posterior, goal, n):
    """Update the whole covariance, and weigh every pair, for each pick."""
    mean, size = posterior.mean, len(posterior.mean)
    covariance, (a, b), picks = (
        posterior.covariance_times(np.eye(size)),
        np.triu_indices(size, 1),
        [],
    )
    for _ in range(n):
        gap, variance = (
            mean[a] - mean[b],
            covariance[a, a] + covariance[b, b] - 2 * covariance[a, b],
        )
        if goal == "best":
            value = expected_best(np.maximum(mean[a], mean[b]), gap, variance)
        else:
            value = information_gain(gap, variance, 2)
        value[picks] = -np.inf
        picks.append(k := value.argmax())
        u = covariance[a[k]] - covariance[b[k]]
        covariance = covariance - expected_shrinkage(gap[k], variance[k], 2) * np.outer(u, u)
    return list(zip(a[picks].tolist(), b[picks].tolist(), strict=True))


MODELS = {
    "bradley-terry": lambda: BradleyTerry(likelihood="probit"),
    "exact": PreferenceGP,
    "sparse": lambda: PreferenceGP(n_inducing=8),
    "graph": lambda: PreferenceGP(graph="knn"),
}


@pytest.mark.parametrize("goal", ["ranking", "best"])
@pytest.mark.parametrize("kind", MODELS)
def test_a_batch_is_the_greedy_one(kind, goal, monkeypatch):
    monkeypatch.setattr(candidates, "_FIRST_LOOK", 4)
    model = MODELS[kind]().fit(make_comparisons(30, 150, 2, random_state=0))
    model._votes = replace(model._votes, asked=Asked.nothing(30))
    ours = suggest(model, n=12, goal=goal)
    assert unordered(ours) == unordered(slow_batch(model._posterior(), goal, 12))


def test_a_batch_of_far_more_pairs_than_items_is_the_greedy_one():
    model = MODELS["bradley-terry"]().fit(make_comparisons(10, 80, random_state=0))
    model._votes = replace(model._votes, asked=Asked.nothing(10))
    assert unordered(suggest(model, n=45)) == unordered(
        slow_batch(model._posterior(), "ranking", 45)
    )


@pytest.mark.parametrize("goal", ["ranking", "best"])
@pytest.mark.parametrize("kind", MODELS)
def test_it_starts_from_no_answers(kind, goal):
    features = np.random.default_rng(0).random((12, 2))
    pairs = suggest(MODELS[kind]().fit(no_votes(list("abcdefghijkl"), features)), n=6, goal=goal)
    assert len(set(unordered(pairs))) == 6
    assert all(first != second for first, second in pairs)


def test_a_first_batch_covers_every_item_once():
    pairs = suggest(BradleyTerry().fit(no_votes(range(100))), n=50)
    assert sorted(item for pair in pairs for item in pair) == list(range(100))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("estimator", [BradleyTerry, PreferenceGP])
def test_six_items_a_faultless_judge_and_forty_questions(estimator, seed):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(6)
    features = np.column_stack([truth + rng.normal(size=6), rng.random(6)])
    model = estimator().fit(no_votes(range(6), features))
    asked = list(
        interview(model, lambda a, b: truth[a] > truth[b], 40, features=features, random_state=seed)
    )
    assert model.ranking().items.tolist() == np.argsort(-truth).tolist()
    assert all(first != second for first, second in asked)
    assert all(earlier != later for earlier, later in pairwise(unordered(asked)))
    firsts, seconds = (Counter(side) for side in zip(*asked, strict=True))
    assert max(abs(firsts[item] - seconds[item]) for item in range(6)) <= 3


def test_sides_vary_when_only_the_winners_are_recorded():
    model, a_first = BradleyTerry().fit(no_votes(["a", "b"])), 0
    for _ in range(60):
        a_first += suggest(model, random_state=0) == [("a", "b")]
        model.partial_fit(Comparisons(["a"], ["b"]))
    assert 18 <= a_first <= 42


def test_the_goal_decides_between_the_top_and_the_bottom():
    model = BradleyTerry().fit(votes("A>B x6, B>A x6, C>D, D>C, A>C x20, B>D x20"))
    assert unordered(suggest(model)) == [{"C", "D"}]
    assert unordered(suggest(model, goal="best")) == [{"A", "B"}]


def test_the_last_pair_rests_only_if_it_was_the_last_question():
    settled = "A>C x20, B>C x20"
    asked_in_turn = BradleyTerry().fit(votes(f"B>A, {settled}, A>B"))
    assert unordered(suggest(asked_in_turn)) != [{"A", "B"}]
    sorted_by_pair = BradleyTerry().fit(votes(f"{settled}, A>B, B>A"))
    assert unordered(suggest(sorted_by_pair)) == [{"A", "B"}]


def test_exclude_takes_pairs_items_and_comparisons():
    model = BradleyTerry().fit(no_votes(["a", "b", "c", "d"]))
    assert unordered(suggest(model, exclude=["d", ("b", "a"), {"a", "c"}])) == [{"b", "c"}]
    assert "a" not in np.ravel(suggest(model, n=3, exclude="a"))
    asked = Comparisons(list("aaabbz"), list("bcdcda"))
    assert unordered(suggest(model, exclude=asked)) == [{"c", "d"}]


def test_too_few_pairs_are_all_given_with_a_warning():
    model = BradleyTerry().fit(votes("A>B, B>C"))
    with pytest.warns(PreferenceWarning, match="only 3 pairs"):
        assert set(unordered(suggest(model, n=5))) == set(unordered(combinations("ABC", 2)))
    with pytest.warns(PreferenceWarning, match="only 0 pairs"):
        assert suggest(model, exclude=["A", "B", "C"]) == []


def test_only_the_seed_changes_the_result(tmp_path):
    model = BradleyTerry().fit(votes("A>B", items=list("ABCDEFGHIJ")))
    preflearn.save(model, tmp_path / "model.plm")
    assert suggest(model, n=4) == suggest(preflearn.load(tmp_path / "model.plm"), n=4)
    assert suggest(model, n=4, random_state=1) != suggest(model, n=4, random_state=2)


@pytest.mark.parametrize(
    "model",
    [
        BradleyTerry(prior_scale=None),
        BradleyTerry(ties="davidson", order_effect=True),
        PreferenceGP(likelihood="robust"),
        PreferenceGP(inference="mcmc", n_draws=200, n_chains=2),
        PreferenceGP(inference="ep", likelihood="logistic"),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::preflearn.PreferenceWarning")
def test_other_options_give_suggestions_and_an_assessment(model):
    model.fit(make_comparisons(6, 200, 2, random_state=0))
    assert len(set(unordered(suggest(model, n=4)))) == 4
    assert 0.7 < preflearn.assess(model).confidence <= 1
    assert "coin" not in preflearn.assess(model).sentence


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n must be"),
        ({"goal": "worst"}, "goal must be"),
        ({"exclude": [("A", "Bb")]}, 'nearest match is "B"'),
        ({"exclude": [("A", "B", "C")]}, "neither an item nor a pair"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(PreferenceDataError, match=message):
        suggest(BradleyTerry().fit(votes("A>B, B>C")), **options)


def test_other_and_unfitted_models_are_refused():
    with pytest.raises(PreferenceDataError, match="not LogisticRegression"):
        suggest(LogisticRegression())
    with pytest.raises(NotFittedError, match="no answers"):
        suggest(BradleyTerry())


@pytest.mark.parametrize("goal", ["ranking", "best"])
def test_the_shortlist_loses_little(goal, monkeypatch):
    posterior = BradleyTerry().fit(make_comparisons(300, 900, random_state=0))._posterior()
    arguments = (posterior, goal, 2.0, np.arange(300), np.random.default_rng(0))
    every = candidates.Candidates.of(*arguments)
    monkeypatch.setattr(candidates, "MOST_ITEMS_FOR_ALL_PAIRS", 100)
    monkeypatch.setattr(candidates, "_N_PROMISING", 30)
    short = candidates.Candidates.of(*arguments, 1000)
    assert 1000 <= len(short.value) < len(every.value) / 10
    assert np.sort(short.value)[-10:] == pytest.approx(np.sort(every.value)[-10:], rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [BradleyTerry(), PreferenceGP(n_inducing=32, optimize=False)], ids=repr
)
def test_many_items_build_nothing_square(model):
    many = make_comparisons(10_000, 10_001, 3, random_state=0)
    model.fit(many[:-1])
    tracemalloc.start()
    try:
        pairs = suggest(model.partial_fit(many[-1:]), n=3)
        preflearn.assess(model)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(set(unordered(pairs))) == 3
    assert peak < 8 * 10_000**2 / 3
