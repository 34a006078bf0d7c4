import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from joblib import parallel_config

from preflearn import Comparisons, EliminationByAspects, JudgeClusters, PreferenceDataError
from preflearn.inference.methods.chains import run_chains
from preflearn.support.progress import silent


@dataclass(frozen=True)
class Autoregression:
    """A chain whose draws are standard normal, with a known memory."""

    memory: float
    cost: float = 1e-3
    n_warm_up: int = 10

    def start(self, rng):
        return rng.normal(0, 5, 1)

    def sweep(self, state, rng, warmth):
        state[0] = self.memory * state[0] + np.sqrt(1 - self.memory**2) * rng.normal()

    def record(self, state):
        return state[0]

    def watch(self, state):
        return state.copy()


def run(memory, n_draws=400, progress=silent, **options):
    rng = np.random.default_rng(0)
    settings = {"n_draws": n_draws, "n_chains": 4, "n_jobs": None, **options}
    return run_chains(Autoregression(memory), rng=rng, progress=progress, **settings)


def test_chains_run_only_as_long_as_they_need():
    quick, slow = run(0.0), run(0.95)
    assert quick.n_sweeps == 150
    assert slow.n_sweeps > 1000
    assert slow.diagnostics.converged
    assert np.std(slow.draws) == pytest.approx(1, abs=0.2)


def test_chains_that_never_agree_stop_at_the_budget():
    stuck = run(0.99999, n_draws=100)
    assert 2000 < stuck.n_sweeps < 3000
    assert "disagree" in stuck.diagnostics.doubt


@pytest.mark.parametrize(("n_draws", "n_recorded"), [(1, 1), (7, 7), (101, 101), (200, 30)])
def test_the_draws_are_distinct_and_as_many_as_asked(n_draws, n_recorded):
    assert len(set(run(0.99, n_draws, n_recorded=n_recorded).draws)) == n_recorded


def test_progress_is_reported_between_short_stretches():
    reports = []
    run(0.0, 4000, lambda *report: reports.append(report))
    assert [done for _, done, _ in reports] == [0, 200, 400, 500, *range(500, 1501, 200)]
    assert {(label, total) for label, _, total in reports} == {("Sampling", 1500)}


def test_a_run_of_hours_is_announced_before_it_starts():
    settings = {"n_draws": 1000, "n_chains": 4, "n_jobs": None, "progress": silent, "rng": None}
    with warnings.catch_warnings(action="error"), pytest.raises(Warning, match="roughly 3 hours"):
        run_chains(Autoregression(0.0, cost=7.0), **settings)


@pytest.mark.parametrize("model", [JudgeClusters, EliminationByAspects])
def test_draws_that_cannot_fit_in_memory_are_refused_at_once(model):
    with pytest.raises(PreferenceDataError, match=r"this machine has .* GB\. Lower n_draws"):
        model(n_draws=10**12).fit(Comparisons([0, 1], [1, 0], judge=["a", "b"]))


@pytest.mark.filterwarnings("ignore:The sampler")
def test_an_interrupt_leaves_the_earlier_fit_whole(monkeypatch):
    model = JudgeClusters(n_draws=1, n_chains=1).fit(Comparisons([0, 1], [1, 0], judge=["a", "b"]))

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("preflearn.structure.clusters.sampler.regroup", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(Comparisons([0, 2], [1, 0], judge=["c", "d"]))
    assert (model.judges_.tolist(), len(model.ranking())) == (["a", "b"], 2)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The sampler")
def test_chains_on_a_dask_cluster_give_the_same_draws():
    distributed = pytest.importorskip("distributed")
    votes = Comparisons.from_rankings([list("ABC"), list("CBA")], judge=[1, 2])
    settings = {"n_draws": 4, "n_chains": 2, "random_state": 0, "n_jobs": -1}
    models = [JudgeClusters(**settings), EliminationByAspects(**settings)]
    here = [model.fit(votes).sample_proba(votes) for model in models]
    client = distributed.Client(n_workers=1, threads_per_worker=2, dashboard_address=None)
    with client, parallel_config(backend="dask"):
        for model, expected in zip(models, here, strict=True):
            assert (model.fit(votes).sample_proba(votes) == expected).all()
