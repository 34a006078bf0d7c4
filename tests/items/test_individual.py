"""The hierarchical logit."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from respondents import conjoint, log_loss, places, survey
from scipy.special import softmax
from scipy.stats import invwishart

import preflearn as pf
from preflearn import ChoiceLogit, Choices, PreferenceDataError, PreferenceWarning
from preflearn.data.choices import options_of
from preflearn.inference.observations.judged import JudgedChoices
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.items.choices.hierarchy import HierarchySampler

QUICK = {"individual": True, "n_draws": 40, "n_chains": 2}
unsettled = pytest.mark.filterwarnings("ignore:The sampler")


@pytest.mark.slow
def test_the_chain_keeps_the_joint_distribution():
    """Geweke's test: a sweep and fresh answers, in turn, must leave the prior as it is."""
    rng, question = np.random.default_rng(0), np.arange(9) // 3
    columns = rng.normal(size=(9, 2))

    def sampler_for(tastes):
        place = places((columns * tastes[question]).sum(axis=1).reshape(3, 3), rng)
        options = options_of(Choices(question, place.ravel(), attributes=columns))
        judged = JudgedChoices(ChoiceLikelihood.of(options, 0, columns), np.arange(3), 3)
        return HierarchySampler(judged, np.ones((3, 1)), np.arange(2), np.ones(2), np.zeros(2))

    def summary(mean, covariance):
        correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
        return mean @ mean / 2, np.log(np.diagonal(covariance)).mean(), correlation**2

    state, drawn = replace(sampler_for(np.zeros((3, 2))).start(rng), population_step=0.5), []
    for _ in range(2000):
        sampler = sampler_for(state.tastes)
        state.fit, state.gradient = sampler.choices.slopes(state.tastes)
        sampler.sweep(state, rng, 1.0)
        drawn.append(summary(state.mean[0], state.root @ state.root.T))
    roots = np.sqrt(rng.exponential(10, (8000, 2)))
    prior = roots[:, None] * invwishart(5, np.eye(2)).rvs(8000, rng) * roots[..., None]
    expected = np.mean([summary(rng.normal(size=2), each) for each in prior], axis=0)
    batches = np.reshape(drawn, (20, -1, 3)).mean(axis=1)
    assert (np.abs(batches.mean(axis=0) - expected) < 3.5 * batches.std(axis=0) / 20**0.5).all()


@pytest.mark.slow
@unsettled
def test_means_spreads_and_each_judges_tastes_are_recovered():
    rng, covariance = np.random.default_rng(1), np.array([[1, 0.7, 0], [0.7, 1, 0], [0, 0, 1e-9]])
    tastes = rng.multivariate_normal([1, -1, 0.5], covariance, 200)
    model = ChoiceLogit(individual=True, n_draws=99, n_chains=1).fit(conjoint(tastes, 12, rng))
    assert (np.abs(model.effects_.effect - [1, -1, 0.5]) < 3 * model.effects_.std).all()
    np.testing.assert_allclose(model.covariance_, covariance, atol=0.3)
    assert model.spread_.high[2] < 0.4 < model.spread_.low[0]
    own = model.part_worths()
    assert 0.92 < np.mean(np.abs(own.worth - tastes)[:, :2] < 1.96 * own.std[:, :2]) < 0.98


@pytest.mark.slow
@unsettled
def test_a_known_judge_gets_their_own_tastes_and_any_other_the_populations(tmp_path):
    scores = np.outer([1] * 10 + [-1] * 10, [2.0, 0, 0, -2])
    model = ChoiceLogit(**QUICK).fit(survey(scores, 12, 3, np.random.default_rng(2), n_worst=1))
    pf.save(model, tmp_path / "model.plm")
    model = pf.load(tmp_path / "model.plm")
    assert [model.ranking(judge=judge).items[0] for judge in (0, 19)] == [0, 3]
    assert model.ranking(judge=0).n_comparisons.sum() == 12 * 3 * 2  # both ends of each pair
    with pytest.warns(PreferenceWarning, match="1 judge not seen"):
        shares = model.predict_shares(
            Choices([0] * 6, None, item=[0, 3] * 3, judge=np.repeat([0, 19, 99], 2))
        )
    np.testing.assert_allclose(shares[::2], [0.95, 0.05, 0.5], atol=0.1)
    pairs = pf.Comparisons([0, 0], [3, 3], judge=[0, 19])
    np.testing.assert_allclose(model.predict_proba(pairs)[:, 1], shares[[0, 2]])
    # The two extremes split the first choices, though the average judge is indifferent.
    found = model.preference_shares()
    expected = 100 * softmax(scores, axis=1).mean(axis=0)[found.names.astype(int)]
    np.testing.assert_allclose(found.estimate, expected, atol=6)


@pytest.mark.slow
@unsettled
def test_the_result_does_not_depend_on_n_jobs(monkeypatch):
    monkeypatch.setattr("preflearn.inference.methods.chains._WORTH_PROCESSES", 0)
    choices = Choices.from_rankings([list("abc"), list("cba")], weight=[3, 2])
    one, two = (ChoiceLogit(**QUICK, n_jobs=n).fit(choices).part_worths() for n in (1, 2))
    assert one.judges.tolist() == [0, 1, 2, 3, 4]
    np.testing.assert_array_equal(one.worth, two.worth)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        (Choices([1, 1, 2, 2], [1, 0, 0, 1], item=list("abab")), "do not say who"),
        (Choices([1, 1, 2, 2], [1, 0, 0, 1], item=list("abab"), judge=[1] * 4), "two judges"),
        (Choices.from_rankings([range(202)] * 2), "at most 200 part-worths"),
    ],
)
def test_what_cannot_be_told_apart_is_refused(choices, message):
    with pytest.raises(PreferenceDataError, match=message):
        ChoiceLogit(individual=True).fit(choices)


@pytest.mark.slow
def test_held_out_camera_tasks(data):
    rows = pl.read_csv(data / "real/choices/camera_long.csv")
    train, test = (
        Choices(part["task"], part["choice"], attributes=part[:, 4:], judge=part["id"])
        for part in (rows.filter(pl.col("task") <= 14), rows.filter(pl.col("task") > 14))
    )
    pooled = ChoiceLogit(individual=False).fit(train)
    assert (log_loss(pooled, test), pooled.score(test)) == pytest.approx((1.152, 0.508), abs=1e-3)
    model = ChoiceLogit().fit(train)
    assert model.converged_
    assert log_loss(model, test) <= 0.73
    assert model.score(test) >= 0.71
