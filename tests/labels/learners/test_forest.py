from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from twins.pair_by_pair import KINDS, examples, simulate

from preflearn import LabelPreferences, PairwiseRanker
from preflearn.datasets import make_expected_utility
from preflearn.labels.learners.forest_growth import grow_tree


def leaf_rows(forest, tree, training, x):
    """Find a row's leaf by testing the training rows themselves, without the stored order."""
    rows, first, node = np.sort(forest.order[tree]), forest.start[tree], 0
    while True:
        feature, _, *children = forest.links[first + node]
        threshold = forest.thresholds[first + node]
        side = x[feature] > threshold
        fellows = rows[(training[rows, feature] > threshold) == side]
        if len(fellows) < forest.leaf_size:
            return rows
        rows, node = fellows, children[int(side)]
        if not node:
            return rows


@pytest.mark.parametrize("kind", KINDS)
def test_a_probability_is_the_share_of_wins_among_the_neighbours(kind):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(70, 3)), rng.uniform(0.5, 2, 60)
    Y = simulate(X[:60], kind, rng, n_labels=4)
    ranker = PairwiseRanker("forest", n_trees=4).fit(X[:60], Y, weight)
    forest, encoded = ranker.model_.members["forest"], ranker.encoder_.transform(X)
    encoded = np.hstack([encoded, encoded @ forest.trends]).astype("f")
    near = np.zeros((70, 60))
    for row, tree in np.ndindex(70, 4):
        rows = leaf_rows(forest, tree, encoded[:60], encoded[row])
        near[row, rows] += weight[rows] / weight[rows].sum() / 4
    ours = ranker.predict_pairwise(X)
    for a, b, rows, won, stated in examples(Y):
        overall = np.average(won, weights=stated * weight[rows])
        share = (near[:, rows] @ (stated * won) + 0.01 * overall) / (near[:, rows] @ stated + 0.01)
        np.testing.assert_allclose(ours[:, a, b], share, atol=1e-5)


def test_large_trees_divide_their_rows_as_their_thresholds_say():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(5000, 2)), np.arange(5000) == 77])
    Y = np.argsort(X[:, :1] * [1, 0, -1] + rng.normal(size=(5000, 3)), axis=1) + 1
    ranker = PairwiseRanker("forest", n_trees=1).fit(X, Y)
    forest, encoded = ranker.model_.members["forest"], ranker.encoder_.transform(X)
    points = np.hstack([encoded, encoded @ forest.trends]).astype("f")[forest.order[0]]
    assert sorted(forest.order[0]) == list(range(5000))
    pending = [(0, 0, 5000)]
    while pending:
        node, low, high = pending.pop()
        feature, middle, left, right = forest.links[node]
        values = points[:, feature]
        assert values[low:middle].max() <= forest.thresholds[node] < values[middle:high].min()
        pending += [child for child in ((left, low, middle), (right, middle, high)) if child[0]]


def test_a_row_that_the_sample_of_a_large_node_misses_is_still_set_apart():
    X, Y = np.zeros((20_000, 1)), np.tile([1, 2], (20_000, 1))
    X[123], Y[123] = 1, [2, 1]
    targets = np.column_stack([Y[:, 0], np.ones(len(Y))])
    order, rng = np.arange(len(Y), dtype=np.uint32), np.random.default_rng(0)
    links, _ = grow_tree(np.ascontiguousarray(X.T, "f"), targets, order, 1, 16, rng)
    assert (links[0, 1], order[-1]) == (19_999, 123)


def test_trends_point_across_a_slanted_boundary():
    X = np.random.default_rng(0).normal(size=(1000, 4))
    Y = np.where((X @ [1, -1, 0, 0] > 0)[:, None], [1, 2], [2, 1])
    trends = PairwiseRanker("forest", n_trees=2).fit(X, Y).model_.members["forest"].trends
    assert trends.shape == (4, 1)
    assert abs(trends[:, 0] @ [1, -1, 0, 0]) > 0.99 * np.sqrt(2) * np.linalg.norm(trends)


def test_fine_stripes_are_left_to_the_features_themselves():
    X = np.random.default_rng(0).random((3000, 2))
    Y = np.argsort(np.sin(300 * X[:, :1] + [0, 2, 4]), axis=1) + 1
    assert not PairwiseRanker("forest", n_trees=10).fit(X, Y).model_.members["forest"].trends.size


def test_it_is_more_accurate_than_trees_that_split_on_every_pair():
    X, Y = make_expected_utility(900, 6, 4, random_state=0)
    first, second = np.triu_indices(6, 1)
    won = Y[:, first] < Y[:, second]
    theirs = ExtraTreesRegressor(30, random_state=0).fit(X[:400], won[:400]).predict(X[400:])
    ranker = PairwiseRanker("forest", n_trees=30).fit(X[:400], Y[:400])
    ours = ranker.predict_pairwise(X[400:])[:, first, second]
    assert np.mean((ours - won[400:]) ** 2) < np.mean((theirs - won[400:]) ** 2)


def test_noise_gets_larger_leaves():
    X, Y = make_expected_utility(400, 4, 3, random_state=0)
    clean, noise = (PairwiseRanker("forest", n_trees=20).fit(X, ranks) for ranks in (Y, Y[::-1]))
    assert clean.model_.members["forest"].leaf_size <= 2
    assert noise.model_.members["forest"].leaf_size >= 16


def test_labels_that_share_target_columns_are_still_learned():
    rng = np.random.default_rng(0)
    X, low = rng.normal(size=(1500, 4)), 2 * rng.integers(75, size=1500)
    flipped = X[:, 2] > 0
    Y = LabelPreferences.from_pairs(
        range(1500), low + flipped, low + ~flipped, n_rows=1500, labels=150
    )
    ranker = PairwiseRanker("forest", n_trees=10).fit(X[:1300], Y[:1300])
    assert ranker.score(X[1300:], Y[1300:]) > 0.7


@pytest.mark.parametrize(
    ("name", "where", "value"),
    [
        ("links", (0, 0), 7),
        ("links", (0, 1), 31),
        ("links", (0, 2), 10_000),
        ("links", (1, 3), 1),
        ("order", (0, 0), 30),
        ("start", 1, 0),
        ("weight", 0, 0),
    ],
)
def test_trees_that_point_astray_are_refused(name, where, value):
    ranker = PairwiseRanker("forest", n_trees=2).fit(
        *make_expected_utility(30, 4, 3, random_state=0)
    )
    forest = ranker.model_.members["forest"]
    damaged = getattr(forest, name).copy()
    damaged[where] = value
    with pytest.raises(ValueError, match="point to"):
        replace(forest, **{name: damaged})
    with pytest.raises(ValueError, match="do not exist"):
        replace(forest.kept, pairs=forest.kept.pairs + 1)
