import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference

from preflearn import Comparisons, LabelPreferences, PreferenceDataError, PreferenceWarning, metrics

nan = np.nan
LABEL_METRICS = [
    metrics.kendall_tau,
    metrics.spearman_rho,
    metrics.top_error,
    metrics.mean_deviation,
    metrics.max_deviation,
]


def permutations(seed, shape=(40, 7)):
    return np.random.default_rng(seed).random(shape).argsort(axis=1) + 1


def test_complete_rankings_follow_scipy_and_the_textbook_formulas():
    true, guess = permutations(0), permutations(1)
    rows = list(zip(true, guess, strict=True))
    expected = [
        np.mean([stats.kendalltau(*row).statistic for row in rows]),
        np.mean([stats.spearmanr(*row).statistic for row in rows]),
        np.mean(true.argmin(axis=1) != guess.argmin(axis=1)),
        np.abs(true - guess).mean(),
        np.abs(true - guess).max(axis=1).mean(),
    ]
    assert [metric(true, guess) for metric in LABEL_METRICS] == pytest.approx(expected)


def test_tied_rankings_follow_scipy():
    true, guess = permutations(0) // 3, permutations(1) // 2
    rows = list(zip(true, guess, strict=True))
    rho = np.mean([stats.spearmanr(*row).statistic for row in rows])
    assert metrics.spearman_rho(true, guess) == pytest.approx(rho)
    tau = np.mean([stats.somersd(*row).statistic for row in rows[:5]])
    assert metrics.kendall_tau(true[:5], guess[:5]) == pytest.approx(tau)


@pytest.mark.parametrize("metric", LABEL_METRICS)
def test_gaps_unknown_labels_empty_rows_weights_and_names_change_nothing(metric):
    true, guess = permutations(0) * 1.0, permutations(1)
    expected = pytest.approx(metric(true[:, 1:], guess[:, 1:]))
    true[:, 0] = nan
    assert metric(true**2, guess * 10) == expected
    assert metric(np.vstack([true, [nan] * 7, [1] * 7]), np.vstack([guess, guess[:2]])) == expected
    shuffled = pd.DataFrame(guess, columns=list("abcdefg"))[list("gfabdce")]
    assert metric(pd.DataFrame(true, columns=list("abcdefg")), shuffled) == expected
    times = np.arange(40) % 3
    repeated = metric(true.repeat(times, axis=0), guess.repeat(times, axis=0))
    assert metric(true, guess, sample_weight=times) == pytest.approx(repeated)


def test_classes_and_sets_follow_scikit_learn():
    guess = permutations(1)
    y = np.arange(40) % 7
    assert metrics.top_error(y, guess) == pytest.approx(np.mean(guess.argmin(axis=1) != y))
    marks = permutations(2) <= 3
    tau = metrics.kendall_tau(LabelPreferences.from_multilabel(marks), guess)
    assert (1 - tau) / 2 == pytest.approx(reference.label_ranking_loss(marks, -guess))
    assert metrics.max_deviation(guess.argmin(axis=1), guess, labels=range(7)) == 0


def test_missing_classes_need_labels_and_a_class_never_predicted_comes_last():
    guess = [[1, 2, 3], [3, 1, 2]]
    with pytest.raises(PreferenceDataError, match="labels="):
        metrics.top_error(["a", "b"], guess)
    assert metrics.top_error(["a", "b"], guess, labels=list("abc")) == 0
    with pytest.warns(PreferenceWarning, match='lack "z"'):
        assert metrics.kendall_tau(["a", "z"], guess, labels=list("abc")) == 0


def test_a_cycle_has_a_tau_but_no_top_and_no_positions():
    cycle = LabelPreferences.from_pairs([0, 0, 0], [0, 1, 2], [1, 2, 0], n_rows=1, labels=3)
    assert metrics.kendall_tau(cycle, [[1, 2, 3]]) == pytest.approx(1 / 3)
    with pytest.warns(PreferenceWarning, match="not defined"):
        assert np.isnan(metrics.top_error(cycle, [[1, 2, 3]]))
    with pytest.raises(PreferenceDataError, match="single pairs"):
        metrics.spearman_rho(cycle, [[1, 2, 3]])


def test_pair_metrics_follow_scikit_learn_and_count_a_tie_as_two_halves():
    rng = np.random.default_rng(0)
    outcome, chance, weight = rng.integers(2, size=50), rng.random(50), rng.random(50)
    votes = Comparisons([0] * 50, [1] * 50, outcome, weight=weight)
    both = np.column_stack([1 - chance, chance])
    loss = reference.log_loss(outcome, chance, sample_weight=weight)
    assert metrics.pair_log_loss(votes, both) == pytest.approx(loss)
    error = reference.zero_one_loss(outcome, chance > 0.5, sample_weight=weight)
    assert metrics.pair_error(votes, chance) == pytest.approx(error)
    assert metrics.pair_log_loss([0.5], [0.2]) == metrics.pair_log_loss([0, 1], [0.2, 0.2])
    assert metrics.pair_error([1, 0.5], [0.5, 0.9]) == 0.5

    class Model:
        def predict_proba(self, _):
            return both

    assert metrics.log_loss_scorer(Model(), votes) == pytest.approx(-loss)
    flipped = reference.log_loss(1 - outcome, chance, sample_weight=weight)
    assert metrics.log_loss_scorer(Model(), votes, 1 - outcome) == pytest.approx(-flipped)


@pytest.mark.parametrize(
    ("metric", "true", "predicted", "message"),
    [
        (metrics.kendall_tau, [[1, 2]], [[1, 2], [2, 1]], "1 row, but predicted has 2"),
        (metrics.kendall_tau, [[1, 2]], [[1, 2, 3]], "2 labels, but predicted has 3"),
        (metrics.kendall_tau, [[1, 2]], [[1, nan]], "NaN"),
        (metrics.kendall_tau, [[1, 2], [2, 1]], [0, 1], "rank matrix"),
        (metrics.pair_log_loss, [1], [1.2], "not a probability"),
        (metrics.pair_error, [1, 0], [0.3], "2 entries"),
    ],
)
def test_bad_input_is_refused(metric, true, predicted, message):
    with pytest.raises(PreferenceDataError, match=message):
        metric(true, predicted)
