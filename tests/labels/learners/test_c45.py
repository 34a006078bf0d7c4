from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from twins import slow_c45
from twins.pair_by_pair import KINDS, examples, simulate

from preflearn import PairwiseRanker, PreferenceWarning


def as_frame(X, n_levels):
    return pl.DataFrame(
        {
            f"x{k}": [None if np.isnan(v) else f"{v:03.0f}" for v in column] if levels else column
            for k, (column, levels) in enumerate(zip(X.T, n_levels, strict=True))
        }
    )


def check_against_twin(seed, kind, missing, n=90, n_labels=3):
    rng = np.random.default_rng(seed)
    n_levels = [0, 0, 4, 0, 2]
    X = rng.normal(size=(n + 30, 5))
    X[:, 1] = X[:, 1].round()
    X[:, 2], X[:, 4] = rng.integers(4, size=len(X)), X[:, 4] > 0
    X[rng.random(X.shape) < missing] = np.nan
    X[n::3, 0] = X[n::4, 2] = np.nan
    Y = simulate(X[:n], kind, rng, n_labels)
    ranker = PairwiseRanker("c45").fit(as_frame(X[:n], n_levels), Y)
    ours, n_nodes = ranker.predict_pairwise(as_frame(X, n_levels)), 0
    for a, b, rows, won, weight in examples(Y):
        tree = slow_c45.fit(
            list(zip(X[rows].tolist(), won.tolist(), weight.tolist(), strict=True)), n_levels
        )
        np.testing.assert_allclose(ours[:, a, b], [tree.probability(x) for x in X], atol=1e-6)
        n_nodes += tree.size()
    assert len(ranker.model_.members["c45"].value) == n_nodes > len(ranker.pairs_)


@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("kind", KINDS)
def test_the_trees_are_those_of_a_plain_c45(kind, missing):
    check_against_twin(0, kind, missing)


def test_pairs_that_concern_few_rows_get_the_same_trees():
    check_against_twin(1, "inconsistent", 0.1, n=150, n_labels=10)


@pytest.mark.slow
@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("kind", KINDS)
def test_larger_trees_are_those_of_a_plain_c45(kind, missing):
    for seed in range(1, 5):
        check_against_twin(seed, kind, missing, n=500 if seed == 1 else 150)


def test_the_weather_table_gives_quinlans_tree():
    weather = pl.DataFrame(
        {
            "outlook": ["sunny"] * 5 + ["overcast"] * 4 + ["rain"] * 5,
            "temperature": [75, 80, 85, 72, 69, 72, 83, 64, 81, 71, 65, 75, 68, 70],
            "humidity": [70, 90, 85, 95, 70, 90, 78, 65, 75, 80, 70, 80, 80, 96],
            "windy": list("yynnnynynyynnn"),
        }
    )
    ranker = PairwiseRanker("c45").fit(weather, list("ynnnyyyyynnyyy"))
    trees = ranker.model_.members["c45"]
    tests = trees.n_children > 0
    assert trees.feature[tests].tolist() == [0, 3, 2]
    np.testing.assert_array_equal(trees.value[tests], [np.nan, np.nan, 75])
    unsure = weather[:1].with_columns(outlook=pl.lit(None, pl.String))
    assert ranker.predict_pairwise(unsure)[0, 1, 0] == pytest.approx(9 / 14)


def test_a_weight_is_a_count_of_repeats():
    rng = np.random.default_rng(0)
    X, repeats = rng.normal(size=(150, 3)), rng.integers(4, size=150)
    Y, rows = simulate(X, "complete", rng), np.repeat(np.arange(150), repeats)
    weighted = PairwiseRanker("c45").fit(X, Y, repeats).predict_pairwise(X)
    repeated = PairwiseRanker("c45").fit(X[rows], Y[rows]).predict_pairwise(X)
    np.testing.assert_allclose(weighted, repeated)
    with pytest.warns(PreferenceWarning, match="count of cases"):
        PairwiseRanker("c45").fit(X, Y, np.full(150, 1 / 150))


def test_rows_far_lighter_than_the_others_change_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    X[rng.random(X.shape) < 0.3] = np.nan
    Y = simulate(X, "complete", rng)
    ranker = PairwiseRanker("c45").fit(X, Y, np.where(np.arange(200) % 2, 1e12, 1e-30))
    assert np.isfinite(ranker.predict_pairwise(X)).all()
    assert ranker.score(X[1::2], Y[1::2]) > 0.6


@pytest.mark.parametrize(
    ("name", "value"),
    [("root", 99), ("root", -1), ("feature", 1), ("child", 0), ("child", 2), ("n_children", 3)],
)
def test_trees_that_point_astray_are_refused(name, value):
    ranker = PairwiseRanker("c45").fit(np.arange(8.0)[:, None], [0] * 4 + [1] * 4)
    trees = ranker.model_.members["c45"]
    damaged = getattr(trees, name).copy()
    damaged[0] = value
    with pytest.raises(ValueError, match="point to"):
        replace(trees, **{name: damaged})
    with pytest.raises(ValueError, match="wrong type"):
        replace(trees, **{name: damaged.astype(float)})


@pytest.mark.filterwarnings("error::preflearn.PreferenceWarning")
def test_all_of_many_categories_are_kept_apart_without_a_warning():
    code = np.arange(750) % 150
    rows = pl.DataFrame({"town": [f"t{k}" for k in code]})
    assert PairwiseRanker("c45").fit(rows, code % 2).score(rows, code % 2) == 1
