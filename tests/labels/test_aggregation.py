import itertools

import numpy as np
import pytest
from scipy.special import expit

from preflearn.labels import best_order
from preflearn.labels.aggregation import AGGREGATIONS, aggregate, as_square, to_ranks
from preflearn.labels.partial_order import partial_orders


def decide(method, probabilities, c, weight=None):
    weight = np.ones(probabilities.shape[1]) if weight is None else weight
    return aggregate(method, probabilities, np.triu_indices(c, 1), weight, np.arange(c))


def tangles(n_rows, c, seed=0):
    """Random probabilities, some of them exactly 0, 0.5 or 1."""
    rng = np.random.default_rng(seed)
    probabilities = rng.random((n_rows, c * (c - 1) // 2))
    return np.where(
        rng.random(probabilities.shape) < 0.3, np.round(2 * probabilities) / 2, probabilities
    )


def square(probabilities, c):
    return as_square(probabilities, np.triu_indices(c, 1), c)


def reversed_weight(method, probabilities, ranks):
    P = square(probabilities, ranks.shape[-1])
    costs = P > 0.5 if method == "slater" else P
    return (costs * (ranks[..., :, None] > ranks[..., None, :])).sum(axis=(-1, -2))


def test_votes_are_row_sums_and_an_undecided_pair_is_half_a_vote():
    probabilities = tangles(20, 6)
    P = square(probabilities, 6)
    np.testing.assert_allclose(decide("weighted", probabilities, 6).scores, P.sum(axis=2) - 0.5)
    votes = (P > 0.5).sum(axis=2) + (P == 0.5).sum(axis=2) / 2 - 0.5
    np.testing.assert_array_equal(decide("vote", probabilities, 6).scores, votes)


@pytest.mark.parametrize("method", AGGREGATIONS)
def test_a_symmetric_cycle_and_unseen_labels_follow_the_tie_order(method):
    pairs, tie_order = (np.array([0, 0, 1]), np.array([1, 2, 2])), np.array([3, 1, 2, 0])
    scores = aggregate(method, np.array([[0.9, 0.1, 0.9]]), pairs, np.ones(3), tie_order).scores
    assert to_ranks(scores, tie_order).tolist() == [[4, 2, 3, 1]]


def test_coupling_recovers_strengths_and_matches_iterative_scaling():
    rng = np.random.default_rng(0)
    first, second = np.triu_indices(5, 1)
    strengths, weight = rng.normal(size=(10, 5)), rng.integers(1, 9, size=10) * 1.0
    found = decide("coupling", expit(strengths[:, first] - strengths[:, second]), 5, weight).scores
    np.testing.assert_allclose(found, strengths - strengths.mean(axis=1)[:, None], atol=1e-3)

    probabilities = rng.uniform(0.05, 0.95, size=(1, 10))
    r, n, p = square(probabilities, 5)[0], np.zeros((5, 5)), np.ones(5)
    n[first, second] = n[second, first] = weight
    for label in list(range(5)) * 200:
        p[label] *= n[label] @ r[label] / (n[label] @ (p[label] / (p[label] + p)))
    found = decide("coupling", probabilities, 5, weight).scores[0]
    np.testing.assert_allclose(found, np.log(p) - np.log(p).mean(), atol=1e-4)


def test_coupling_takes_certain_preferences():
    assert (np.diff(decide("coupling", np.ones((1, 190)), 20).scores) < 0).all()


@pytest.mark.parametrize("method", ["slater", "kemeny"])
@pytest.mark.parametrize("most_for_subsets", [22, 2], ids=["subsets", "program"])
def test_the_best_order_matches_brute_force(method, most_for_subsets, monkeypatch):
    monkeypatch.setattr(best_order, "MOST_FOR_SUBSETS", most_for_subsets)
    for c in (2, 3, 5, 7):
        probabilities = tangles(25, c, seed=c)
        decision = decide(method, probabilities, c)
        every = np.array(list(itertools.permutations(range(c))))[:, None]
        least = reversed_weight(method, probabilities, every).min(axis=0)
        ranks = to_ranks(decision.scores, np.arange(c))
        np.testing.assert_allclose(reversed_weight(method, probabilities, ranks), least, atol=1e-6)
        assert decision.n_unproven == 0


@pytest.mark.parametrize("method", ["slater", "kemeny"])
def test_only_the_best_orders_are_called_proven(method, monkeypatch):
    probabilities = tangles(12, 14)

    def cost(**limits):
        for name, limit in limits.items():
            monkeypatch.setattr(best_order, name, limit)
        decision = decide(method, probabilities, 14)
        return reversed_weight(method, probabilities, -decision.scores), decision.n_unproven

    exact, _ = cost()
    programmed, unproven = cost(MOST_FOR_SUBSETS=2)
    assert (programmed > exact + 1e-6).sum() <= unproven < 6
    assert (programmed >= exact - 1e-6).all()
    starved, unproven = cost(_MOST_CONSTRAINTS=0)
    assert unproven == 12
    assert starved.sum() > programmed.sum()
    searched, unproven = cost(MOST_FOR_PROGRAM=2)
    assert unproven == 12
    assert (searched > exact + 1e-6).any()
    voted = -decide("weighted", probabilities, 14).scores
    assert (
        searched <= reversed_weight(method, probabilities, to_ranks(-voted, np.arange(14)))
    ).all()


def test_many_labels_in_small_cycles_are_proven():
    P = np.triu(np.ones((99, 99)))
    P[np.arange(0, 99, 3), np.arange(2, 99, 3)] = 0.3
    decision = decide("kemeny", P[np.triu_indices(99, 1)][None], 99)
    assert decision.n_unproven == 0
    assert (np.diff(decision.scores) < 0).all()


def closure(relation):
    for _ in range(relation.shape[1]):
        relation = relation | (relation @ relation)
    return relation


def test_partial_orders_are_transitive_acyclic_and_shrink_with_the_threshold():
    P = square(tangles(300, 6), 6)
    wider = np.ones(P.shape, dtype=bool)
    for threshold in (0.5, 0.6, 0.8, 0.95, 1.0):
        order = partial_orders(P, threshold)
        np.testing.assert_array_equal(closure(order), order)
        assert not (order & order.transpose(0, 2, 1)).any()
        assert (order <= wider).all()
        sure = closure((threshold <= P) & (P > 0.5))
        acyclic = ~sure.diagonal(axis1=1, axis2=2).any(axis=1)
        assert acyclic.any()
        np.testing.assert_array_equal(order[acyclic], sure[acyclic])
        wider = order


def test_a_cycle_is_broken_at_its_weakest_link():
    order = partial_orders(square(np.array([[0.9, 0.3, 0.8]]), 3), 0.6)
    np.testing.assert_array_equal(order[0], np.triu(np.ones((3, 3)), 1))
