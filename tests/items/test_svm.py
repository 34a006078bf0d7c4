import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from shorthand import by_item, votes

import preflearn
from preflearn import Comparisons, PreferenceDataError, PreferenceWarning, RankSVM
from preflearn.items.svm import solver as svm_solver


def simulate(n_items=40, size=200, seed=0, sharpness=3.0):
    """Give votes, and the true chance of each."""
    rng = np.random.default_rng(seed)
    X = np.random.default_rng(0).normal(size=(n_items, 2))
    utility = np.sin(2 * X[:, 0]) + X[:, 1] / 2
    first = rng.integers(n_items, size=size)
    second = (first + rng.integers(1, n_items, size=size)) % n_items
    chance = expit(sharpness * (utility[first] - utility[second]))
    return Comparisons(first, second, rng.random(size) < chance, features=X), chance


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_scores_solve_the_primal_problem(kernel):
    rng = np.random.default_rng(1)
    plain, _ = simulate(8, 20)
    outcome, weight = rng.choice([0, 0.5, 0.8, 1], 20), rng.uniform(0.5, 3, 20)
    data = Comparisons(plain.first, plain.second, outcome, weight=weight, features=plain.features)
    X = (data.features - data.features.mean(axis=0)) / data.features.std(axis=0)
    root = X
    if kernel == "rbf":
        root = np.linalg.cholesky(np.exp(-0.7 * np.square(X[:, None] - X).sum(axis=2)))
    rows = root[data.first] - root[data.second]
    margins = np.hstack([np.vstack([rows, -rows]), np.eye(40)])
    cost, rank = 0.6 * np.concatenate([weight * outcome, weight * (1 - outcome)]), root.shape[1]
    best = minimize(
        lambda v: v[:rank] @ v[:rank] / 2 + cost @ v[rank:],
        np.ones(rank + 40),
        jac=lambda v: np.concatenate([v[:rank], cost]),
        constraints={"type": "ineq", "fun": lambda v: margins @ v - 1, "jac": lambda v: margins},
        bounds=[(None, None)] * rank + [(0, None)] * 40,
        method="SLSQP",
        tol=1e-10,
    )
    expected = root @ best.x[:rank]
    model = RankSVM(kernel=kernel, C=0.6, gamma=0.7).fit(data)
    assert model.predict_utility() == pytest.approx(expected - expected.mean(), abs=5e-3)


@pytest.mark.slow
def test_tuned_probabilities_are_near_the_true_ones():
    model = RankSVM().fit(simulate(size=500)[0])
    fresh, chance = simulate(size=2000, seed=1)
    assert np.abs(model.predict_proba(fresh)[:, 1] - chance).mean() < 0.07
    assert model.converged_


def test_coin_flips_give_no_confidence():
    model = RankSVM(C=100, gamma=2).fit(simulate(100, 150, sharpness=0)[0])
    assert np.abs(model.predict_proba(simulate(100, seed=1)[0]) - 0.5).mean() < 0.07


def test_a_weight_is_a_repeat_and_order_and_sides_do_not_matter():
    data, _ = simulate(size=60)
    X, doubled = data.features, np.tile(np.arange(60), 2)[::-1]
    weighted = Comparisons(data.second, data.first, 1 - data.outcome, weight=2, features=X)
    expected = RankSVM().fit(data[doubled]).predict_proba(data)
    assert RankSVM(n_jobs=2).fit(weighted).predict_proba(data) == pytest.approx(expected)


def test_a_new_item_scores_between_its_neighbours():
    model = RankSVM().fit(Comparisons([0, 0, 1, 1, 2], [1, 2, 2, 3, 3], features=[1, 2, 4, 5]))
    at_two, at_three, at_four = model.predict_utility([2, 3, 4])
    assert at_two > at_three > at_four
    assert at_two == pytest.approx(by_item(model.ranking())[1])
    assert np.isnan(model.predict_utility([3], return_std=True)[1]).all()


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_units_and_constant_columns_do_not_matter(scale):
    data, _ = simulate(size=60)
    X = np.column_stack([scale * data.features, np.ones(40)])
    scaled = Comparisons(data.first, data.second, data.outcome, features=X)
    expected = RankSVM(C=1).fit(data).predict_proba(data)
    assert RankSVM(C=1).fit(scaled).predict_proba(scaled) == pytest.approx(expected, abs=1e-3)


def test_without_features_each_item_has_its_own_score():
    model = RankSVM().fit(votes("A>B x3, B>C x3, B>A"))
    ranking = model.ranking(reference="C")
    assert ranking.items.tolist() == ["A", "B", "C"]
    assert ranking.score[-1] == 0
    assert np.isnan(ranking.std).all()
    assert "a score of its own" in ranking.notes[0]
    with pytest.warns(PreferenceWarning, match="not seen at fit"):
        assert model.predict_proba([["X", "Y"]]).tolist() == [[0.5, 0.5]]
    with pytest.raises(PreferenceDataError, match="fitted without features"):
        model.predict_utility([[1.0]])


@pytest.mark.parametrize("text", ["A=B x2", "A>B, B>A"])
def test_even_evidence_gives_even_chances(text):
    model = RankSVM().fit(votes(text, items=["A", "B"], features=[0, 1]))
    assert model.predict_proba([["A", "B"]])[0] == pytest.approx([0.5, 0.5], abs=1e-3)


def test_no_votes_give_even_chances():
    model = RankSVM().fit(Comparisons([], [], features=[0.0, 1.0]))
    assert model.predict_proba([[0, 1]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(("kernel", "features"), [("rbf", True), ("linear", True), ("rbf", False)])
def test_the_solver_for_many_comparisons_agrees_with_the_exact_one(kernel, features, monkeypatch):
    data, _ = simulate(size=600)
    data = data if features else Comparisons(data.first, data.second, data.outcome)
    model = RankSVM(kernel=kernel, C=0.5, gamma=0.5)
    exact = model.fit(data).predict_proba(data)
    monkeypatch.setattr(svm_solver, "MOST_EXACT", 100)
    assert np.abs(model.fit(data).predict_proba(data) - exact).mean() < 0.01


def test_approximations_are_noted(monkeypatch):
    data, _ = simulate(size=800)
    model = RankSVM(C=0.5, gamma=0.5)
    exact = model.fit(data).predict_proba(data)
    for name, value in {"MOST_EXACT": 100, "MOST_CENTRES": 30, "_BLOCK_CELLS": 10_000}.items():
        monkeypatch.setattr(svm_solver, name, value)
    assert np.abs(model.fit(data).predict_proba(data) - exact).mean() < 0.04
    notes = " ".join(model.ranking().notes)
    assert "around 30 items" in notes
    assert "are averaged" in notes


def test_a_saved_model_scores_new_items_alike(tmp_path):
    table = pd.DataFrame({"price": [1, 2, None, 5], "kind": ["a", "b", "a", "b"]})
    model = RankSVM().fit(Comparisons([0, 1, 2], [1, 2, 3], features=table))
    preflearn.save(model, tmp_path / "svm.plm")
    loaded, new = preflearn.load(tmp_path / "svm.plm"), table.assign(price=3)
    assert np.array_equal(loaded.predict_utility(new), model.predict_utility(new))


@pytest.mark.parametrize("options", [{"kernel": "poly"}, {"C": 0}, {"gamma": "scale"}, {"C": None}])
def test_bad_options_are_refused(options):
    with pytest.raises(PreferenceDataError, match=f"{next(iter(options))} must be"):
        RankSVM(**options).fit(votes("A>B"))
