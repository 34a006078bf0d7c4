"""Run Markov chains in short stretches, and for longer if they have not yet come to agree."""

import math
from copy import deepcopy
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from preflearn.errors import warn
from preflearn.inference.methods.diagnostics import LEAST_ESS, Diagnostics
from preflearn.support.arrays import Floats
from preflearn.support.memory import check_memory
from preflearn.support.progress import Progress, roughly
from preflearn.support.tasks import Sharing, map_tasks

State = TypeVar("State")
Draw = TypeVar("Draw")
Recorded = TypeVar("Recorded", covariant=True)

#: Stricter than the limit that warns, so that a run does not stop on a lucky reading.
_R_HAT_AIM = 1.04
#: An extension drops this share of the oldest draws as warm-up, and adds this share of new ones.
_DROPPED, _ADDED = 0.1, 0.4
#: The budgets, in units of `Sampler.cost`: of one task, and of all the sweeps for one kept draw.
_STRETCH_COST = {"in turn": 0.2, "threads": 0.2, "processes": 0.6}
_DRAW_COST = 0.08
#: The most sweeps for one kept draw; and the most if the draws are too few ever to pass as enough.
_MOST_SWEEPS, _MOST_SWEEPS_IF_FEW = 400, 5
#: The seconds of sampling that are worth the start of further processes.
_WORTH_PROCESSES = 1.0
#: The seconds from which a run is announced before it starts.
_SLOW = 600
_BYTES_A_SWEEP = 1000


class Sampler(Protocol[State, Recorded]):
    """A model with its data. It is shared by all chains, and never changes."""

    @property
    def cost(self) -> float:
        """Roughly the seconds of a sweep, from the data's size alone so that runs repeat."""

    @property
    def n_warm_up(self) -> int:
        """The least number of sweeps in a warm-up."""

    def start(self, rng: np.random.Generator) -> State:
        """Give a chain's first state."""

    def sweep(self, state: State, rng: np.random.Generator, warmth: float) -> None:
        """Update `state` in place. `warmth` rises from 0 during warm-up, and is 1 after it."""

    def record(self, state: State) -> Recorded:
        """Give what is kept of a state."""

    def watch(self, state: State) -> Floats:
        """Give the quantities, free of labels, on which the chains must agree."""


@dataclass(frozen=True)
class Run(Generic[Draw]):
    """The draws of all chains, one chain after another, and what each chain took to make them."""

    draws: list[Draw]
    diagnostics: Diagnostics
    n_sweeps: int


@dataclass(frozen=True)
class _Stretch(Generic[State]):
    """Some sweeps of one chain: the warmth of each, and whether to watch and to record it."""

    state: State
    rng: np.random.Generator
    plan: list[tuple[float, bool, bool]]


class _Task(NamedTuple):
    """What progress is reported under: a label, and the sweep at which it ends, if known."""

    label: str
    end: int | None


def run_chains(
    sampler: Sampler[State, Draw],
    *,
    n_draws: int,
    n_chains: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: Progress,
    n_recorded: int | None = None,
    self_tuning: bool = False,
    warm_share: float = 0.5,
    workers: Sharing = "threads",
) -> Run[Draw]:
    """Watch `n_draws` states in all, and record `n_recorded` of them (by default, every one).

    While the chains disagree and the budget lasts they are extended, and the draws are thinned.
    The warm-up is at least `warm_share` of a chain's length, but a `self_tuning` sampler chooses
    its own, and its own thinning. A short run starts no processes.
    """
    n_recorded = n_draws if n_recorded is None else n_recorded
    length, stride = math.ceil(n_draws / n_chains), n_draws // n_recorded
    most = _MOST_SWEEPS if n_draws >= LEAST_ESS else _MOST_SWEEPS_IF_FEW
    budget = length * min(most, _DRAW_COST / sampler.cost)
    n_warm = max(sampler.n_warm_up, 0 if self_tuning else int(warm_share * length))
    _check_size(n_sweeps := n_chains * (n_warm + length), sampler.cost)
    if workers == "processes" and n_sweeps * sampler.cost < _WORTH_PROCESSES:
        workers = "in turn"
    chains = _Chains(sampler, rng.spawn(n_chains), n_jobs, workers, progress)
    task = _Task("Sampling", n_warm + length)
    chains.advance(task, [(sweep / n_warm, False, False) for sweep in range(n_warm)])
    thinning, n_new = 1, length
    while True:
        plan: list[tuple[float, bool, bool]] = []
        for position in range(n_new):
            plan += [(1.0, False, False)] * (thinning - 1) + [(1.0, True, position % stride == 0)]
        chains.advance(task, plan)
        is_last = self_tuning or chains.n_sweeps - n_warm >= budget
        if is_last or n_draws >= LEAST_ESS:
            diagnostics = Diagnostics.of(np.array([_spaced(c, length) for c in chains.watched]))
            if is_last or (diagnostics.converged and diagnostics.r_hat < _R_HAT_AIM):
                break
        step = 2 if len(chains.watched[0]) >= 2 * length else 1
        n_new = math.ceil(_ADDED * len(chains.watched[0]) / step)
        thinning *= step
        task = _Task("Sampling until the chains agree", None)
        chains.thin(step)
    draws = [draw for chain in chains.recorded for draw in chain]
    return Run(_spaced(draws, n_recorded), diagnostics, chains.n_sweeps)


def _check_size(n_sweeps: int, cost: float) -> None:
    what = f"Sampling for {n_sweeps:,} sweeps"
    check_memory(_BYTES_A_SWEEP * n_sweeps, what, "Lower n_draws (--n-draws).")
    if n_sweeps * cost > _SLOW:
        warn(
            f"Sampling these data takes roughly {roughly(n_sweeps * cost)} on one core. "
            "Lower n_draws (--n-draws), or use a sample of the data, for a quicker look."
        )


class _Chains(Generic[State, Draw]):
    def __init__(
        self,
        sampler: Sampler[State, Draw],
        rngs: list[np.random.Generator],
        n_jobs: int | None,
        workers: Sharing,
        progress: Progress,
    ) -> None:
        self.sampler, self.rngs, self.progress = sampler, rngs, progress
        self.n_jobs, self.workers = n_jobs, workers
        self.states = [sampler.start(rng) for rng in rngs]
        self.watched: list[list[Floats]] = [[] for _ in rngs]
        self.recorded: list[list[Draw]] = [[] for _ in rngs]
        self.n_sweeps = 0

    def advance(self, task: _Task, plan: list[tuple[float, bool, bool]]) -> None:
        size = math.ceil(_STRETCH_COST[self.workers] / self.sampler.cost)
        for done in range(0, len(plan), size):
            self.progress(task.label, self.n_sweeps + done, task.end)
            part = plan[done : done + size]
            tasks = [_Stretch(*chain, part) for chain in zip(self.states, self.rngs, strict=True)]
            results = map_tasks(
                _run_stretch, tasks, self.sampler, n_jobs=self.n_jobs, prefer=self.workers
            )
            for chain, (state, rng, watched, recorded) in enumerate(results):
                self.states[chain], self.rngs[chain] = state, rng
                self.watched[chain] += watched
                self.recorded[chain] += recorded
        self.n_sweeps += len(plan)
        self.progress(task.label, self.n_sweeps, task.end)

    def thin(self, step: int) -> None:
        self.watched = [chain[int(_DROPPED * len(chain)) :: step] for chain in self.watched]
        self.recorded = [chain[int(_DROPPED * len(chain)) :: step] for chain in self.recorded]


def _spaced(draws: list[Draw], count: int) -> list[Draw]:
    return [draws[place] for place in np.linspace(0, len(draws) - 1, count).round().astype(int)]


def _run_stretch(
    stretch: _Stretch[State], sampler: Sampler[State, Draw]
) -> tuple[State, np.random.Generator, list[Floats], list[Draw]]:
    # A cluster may run a task twice, so the task's own state must stay as it came.
    state, rng = deepcopy((stretch.state, stretch.rng))
    watched, recorded = [], []
    for warmth, watch, record in stretch.plan:
        sampler.sweep(state, rng, warmth)
        if watch:
            watched.append(sampler.watch(state))
        if record:
            recorded.append(sampler.record(state))
    return state, rng, watched, recorded
