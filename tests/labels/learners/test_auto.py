import numpy as np
import pytest
from twins.pair_by_pair import simulate

from preflearn import LabelPreferences, PairwiseRanker
from preflearn.labels.learners.auto import _shares
from preflearn.labels.learners.bases import fit_kernel_scores
from preflearn.labels.learners.inner_folds import InnerFolds
from preflearn.labels.learners.targets import surplus_wins
from preflearn.labels.learners.training import Training, Workers

SHAPES = {
    "logistic": lambda X: X[:, :3] + X[:, 1:],
    "quadratic": lambda X: X[:, :3] ** 2 - X[:, 1:] ** 2,
    "kernel": lambda X: X[:, [0, 1, 0]] * X[:, [1, 2, 2]],
    "forest": lambda X: np.eye(3)[np.floor(3 * X[:, 0]).astype(int) % 3] + [0, 0.1, 0.2],
}


@pytest.mark.parametrize("learner", SHAPES)
def test_the_learner_that_suits_the_data_leads_the_blend(learner):
    X = np.random.default_rng(0).uniform(-1, 1, size=(400, 4))
    Y = -SHAPES[learner](X)
    ranker = PairwiseRanker(n_trees=20).fit(X[:200], Y[:200])
    leader, share = next(iter(ranker.blend_.items()))
    assert leader == learner
    assert f"{share:.0%} {learner}" in ranker.notes_[0]
    assert sum(ranker.blend_.values()) == pytest.approx(1)
    assert ranker.score(X[200:], Y[200:]) > 0.7


def planned(X):
    rng = np.random.default_rng(0)
    training = Training.of(simulate(X, "complete", rng), np.ones(len(X)))
    return training, InnerFolds.plan(training, rng)


def test_the_shares_are_the_best_on_a_grid():
    rng = np.random.default_rng(0)
    _, inner = planned(rng.normal(size=(50, 2)))
    a, b, useless = (inner.outcome + rng.normal(0, sd, 150) for sd in (0.2, 0.3, 5))
    best = min(np.linspace(0, 1, 1001), key=lambda s: inner.squared_error(s * a + (1 - s) * b))
    shares = _shares({"b": b, "useless": useless, "a": a}, inner)
    assert list(shares) == ["a", "b"]
    assert shares["a"] == pytest.approx(best, abs=1e-3)


def test_a_held_out_fold_does_not_leak_into_the_kernel_scores(monkeypatch):
    monkeypatch.setattr("preflearn.labels.learners.bases._SHARPNESS", [0.5])
    monkeypatch.setattr("preflearn.labels.learners.bases._RIDGES", [0.1])
    X = np.random.default_rng(0).normal(size=(50, 2))
    training, inner = planned(X)
    targets = surplus_wins(training, np.random.default_rng(0))
    changed = targets.copy()
    changed[inner.fold == 0, :-1] *= -1
    similarities = []
    for version in (targets, changed):
        _, _, scores = fit_kernel_scores(X, version, inner, np.random.default_rng(0), Workers())
        # The scores are known only up to a rotation and a scale.
        similarities.append([s @ s.T / np.sum(s**2) for s in scores[:2]])
    before, after = similarities
    np.testing.assert_allclose(before[0], after[0], atol=1e-8)
    assert not np.allclose(before[1], after[1], atol=1e-4)


def test_too_few_rows_get_an_even_blend_and_a_note():
    ranker = PairwiseRanker().fit([[1], [2], [4], [5]], ["cheap", "cheap", "dear", "dear"])
    assert ranker.blend_ == {"logistic": 0.5, "forest": 0.5}
    assert "too few rows" in ranker.notes_[0]
    assert ranker.predict([[0], [6]]).tolist() == [[1, 2], [2, 1]]


def test_rows_without_preferences_do_not_count_towards_cross_validation():
    Y = LabelPreferences.from_pairs([0, 99], [0, 1], [1, 0], n_rows=100, labels=2)
    ranker = PairwiseRanker().fit(np.arange(100.0)[:, None], Y)
    assert "too few rows" in ranker.notes_[0]
    assert ranker.score(np.arange(100.0)[:, None], Y) == 1
