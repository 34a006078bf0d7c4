import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

from preflearn import (
    BradleyTerry,
    Comparisons,
    EliminationByAspects,
    JudgeClusters,
    PreferenceDataError,
    PreferenceGP,
    plots,
)

# As mathematics, the third name would not even parse.
NAMES = ["$x$", "<script>", r"$\nonsense{$", "tea"]


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.draw_without_rendering()


@pytest.fixture(scope="module")
def model():
    features = pl.DataFrame({"$price$": [1.0, 2, 4, 5], "kind": ["a", "b", "b", "a"]})
    votes = Comparisons.from_rankings([NAMES] * 4, items=NAMES, features=features)
    return PreferenceGP().fit(votes)


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_the_ranking_shows_scores_and_intervals_and_says_what_it_cut(model, ax):
    assert plots.plot_ranking(model, top=3, ax=ax) is ax
    ranking = model.ranking()
    assert (labels(ax.yaxis), ax.get_title("left")) == (NAMES[:3], "The top 3 of 4 items")
    np.testing.assert_allclose(ax.lines[0].get_xdata(), ranking.score[:3])
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends.T, [ranking.low[:3], ranking.high[:3]])


def test_the_win_matrix_reads_from_row_to_column(model, ax):
    cells = plots.plot_win_matrix(model, ax=ax).images[0].get_array()
    assert cells[0, 3] == pytest.approx(100 * model.predict_proba([NAMES[::3]])[0, 1])
    assert cells[0, 3] > 50


def test_utility_falls_with_price(model, ax):
    curve = plots.plot_utility(model, "$price$", ax=ax).lines[1]
    assert (curve.get_xdata()[[0, -1]].tolist(), ax.get_xlabel()) == ([1, 5], "$price$")
    assert curve.get_ydata()[0] > curve.get_ydata()[-1]


def test_a_category_has_a_point_for_each_level(model, ax):
    assert labels(plots.plot_utility(model, 1, ax=ax).xaxis) == ["a", "b"]


def test_relevance_puts_the_driver_first(model, ax):
    assert labels(plots.plot_relevance(model, ax=ax).yaxis) == ["$price$", "kind"]


def test_calibration_matches_scikit_learn(ax):
    rng = np.random.default_rng(0)
    chance = rng.random(300)
    won = rng.random(300) < chance**2
    share, mean = calibration_curve(np.r_[won, ~won], np.r_[chance, 1 - chance], n_bins=5)
    curve = plots.plot_calibration(won, chance, n_bins=5, label="_$x", ax=ax).lines[1]
    np.testing.assert_allclose(curve.get_data(), [mean, share])
    assert "_$x" in ax.get_legend().get_texts()[0].get_text()


def test_the_learning_curve_is_the_mean_of_the_trials(ax):
    plots.plot_learning_curve([10, 20], [[0.5, 0.7], [0.8, 0.9]], ax=ax)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), [0.6, 0.85])


def test_a_partial_order_draws_only_the_lines_that_do_not_follow(ax):
    order = np.triu(np.ones((4, 4), dtype=bool), 1)
    order[1, 2] = False
    plots.plot_partial_order(order, labels=NAMES, ax=ax)
    depths = {text.get_text(): text.get_position()[1] for text in ax.texts if text.get_text()}
    assert (depths, len(ax.texts) - 4) == (dict(zip(NAMES, [0, 1, 1, 2], strict=True)), 4)


def test_shared_aspects_have_their_own_columns(ax):
    votes = Comparisons.from_counts([[0, 90, 52], [10, 0, 48], [48, 52, 0]], items=NAMES[:3])
    model = EliminationByAspects(aspects=[[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 0]]).fit(votes)
    cells = plots.plot_aspects(model, ax=ax).collections[0].get_array()
    assert (labels(ax.yaxis), cells.mask[:, 0].tolist()) == (NAMES[:3], [False, False, True])


@pytest.mark.slow
def test_clusters_are_blocks_beside_their_rankings(ax):
    votes = Comparisons.from_rankings([NAMES, NAMES[::-1], NAMES] * 8)
    plots.plot_clusters(JudgeClusters(random_state=0).fit(votes), ax=ax)
    together = ax.images[0].get_array()
    assert together[:16, :16].mean() > 0.8 > 0.2 > together[:16, 16:].mean()
    assert ax.texts[1].get_text().startswith("Cluster 1, 8 judges\ntea >")


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda model: plots.plot_utility(model, "price"), r'nearest match is "\$price\$"'),
        (lambda _: plots.plot_relevance(BradleyTerry().fit(Comparisons([1], [2]))), "relevance_"),
        (plots.plot_clusters, "needs a JudgeClusters"),
        (lambda _: plots.plot_partial_order([[0, 1], [1, 0]]), "cycle"),
        (lambda _: plots.plot_calibration([1, 0], [0.5, 2]), "probabilities"),
        (lambda _: plots.plot_calibration([1], [[0.1, 0.2, 0.7]]), r"not \(1, 3\)"),
        (lambda _: plots.plot_learning_curve([1, 2], [0.5]), "a row for each size"),
        (lambda _: plots.plot_ranking([1, 2]), "not a list"),
        (lambda model: plots.plot_win_matrix(model.ranking()), "not a Ranking"),
    ],
)
def test_what_cannot_be_drawn_says_why(model, plot, message):
    with pytest.raises(PreferenceDataError, match=message):
        plot(model)


LLAMAS = [f"meta-llama/Meta-Llama-3.1-{size}-Instruct-Turbo-FP8" for size in ("405B", "70B")]


def test_similar_names_stay_distinct_on_an_axis(ax):
    model = BradleyTerry().fit(Comparisons(LLAMAS[:1], LLAMAS[1:]))
    first, second = labels(plots.plot_ranking(model, ax=ax).yaxis)
    assert ("405B" in first, "70B" in second) == (True, True)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_long_chinese_names_leave_room_for_the_matrix():
    names = ["茶" * 14 + middle + "茶" * 15 for middle in "一二三四"]
    ax = Figure((7, 6), layout="constrained").add_subplot()
    plots.plot_win_matrix(BradleyTerry().fit(Comparisons.from_rankings([names])), ax=ax)
    ax.figure.draw_without_rendering()
    assert len(set(labels(ax.yaxis))) == 4
    assert ax.get_position().width > 0.3


def test_ten_long_labels_on_one_level_do_not_overlap(ax):
    names = [f"a rather long label{k}" for k in range(10)]
    plots.plot_partial_order(np.zeros((10, 10), bool), labels=names, ax=ax)
    ax.figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 10


def test_plots_keep_islands_apart(ax):
    leagues = Comparisons.from_rankings([list("ABC"), list("XY")] * 30)
    model = BradleyTerry().fit(leagues)
    assert labels(plots.plot_ranking(model, top=2, ax=ax).yaxis) == ["A", "X"]
    assert "2 islands" in ax.get_title("left")
    ax = plots.plot_win_matrix(model, ax=Figure().add_subplot())
    assert (labels(ax.yaxis), "2 islands" in ax.get_title("left")) == (list("ABCXY"), True)
    assert ax.images[0].get_array().mask[:3, 3:].all()
