"""How widely and how fast scores drift, chosen by the evidence."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from preflearn.inference.hyperprior import Hyperprior
from preflearn.inference.methods.approximation import (
    Approximation,
    Start,
    evidence_weights,
    find_mode,
)
from preflearn.inference.methods.search import maximize
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.timeline import Timeline
from preflearn.inference.priors.drift import DriftPrior, Filter, Process
from preflearn.support.arrays import Floats
from preflearn.support.progress import Progress

#: Where the evidence for drift is under `_MARGIN` nats, a score changes so much over the data.
SLIGHT_DRIFT, _MARGIN = 0.1, 1.5
_NUDGE = 1e-5
_MOST_STEPS = 40
#: The timescale of a part that never changes.
_FOREVER = 1e300


def learn_process(
    timeline: Timeline, sites: Sites, drift: float | None, unit: float, progress: Progress
) -> tuple[Process, Start, bool]:
    """Give the most probable process, a start for its fit, and whether the search converged.

    A `drift` that is given is the standard deviation of a score's change in the time `unit`.
    """
    span = float(np.ptp(timeline.time)) if len(timeline) else 0.0
    if drift is None and span:
        hyperprior = Hyperprior.independent(np.log([0.8, 5, 0.15, 0.02]), [1, 2.5, 1.2, 1.5])
        build = partial(_two_parts, span)
    else:
        hyperprior, build = Hyperprior.independent([0], [1]), partial(_one_part, drift or 0, unit)
    start, tolerance = Start(), 0.002 + 2e-6 * len(sites)

    def evaluate(theta: Floats) -> _Trial:
        nonlocal start
        prior = DriftPrior(build(theta), timeline)
        found = find_mode(prior, sites, start, tolerance)
        start = found.start
        nudged = (build(theta + step) for step in _NUDGE * np.eye(len(theta)))
        return _Trial(found, [replace(prior, process=process) for process in nudged])

    theta, best, converged = maximize(
        evaluate,
        hyperprior.mean,
        hyperprior,
        stiffness=0,
        rest=np.empty(0),
        tolerance=5 * tolerance,
        most_steps=_MOST_STEPS,
        progress=progress,
    )
    process = build(theta)
    if len(theta) > 1:
        # Four settings fit some noise, so drift must earn its place against nearly none.
        steady = _one_part(SLIGHT_DRIFT, span, np.log([process.variances.sum()]) / 2)
        rival = find_mode(DriftPrior(steady, timeline), sites, start, tolerance)
        if rival.log_evidence + _MARGIN > best.value:
            return steady, rival.start, converged
    return process, start, converged


def _two_parts(span: float, theta: Floats) -> Process:
    """Timescales are in spans of the data, so that the unit of time does not matter."""
    return Process(*(np.exp(theta) * [1, span, 1, span]).tolist())


def _one_part(drift: float, unit: float, theta: Floats) -> Process:
    """`theta` is the log scale of what a score keeps from one `unit` to the next."""
    kept, lost = math.exp(2 * theta[0]), drift**2 / 2
    rate = max(math.log1p(lost / kept) / unit, 1 / _FOREVER)
    return Process(math.sqrt(kept + lost), 1 / rate, 0.0, _FOREVER)


@dataclass(frozen=True, eq=False)
class _Trial:
    """A fit, and the priors a small step away along each setting, for differences."""

    found: Approximation
    nudged: list[DriftPrior]

    @property
    def value(self) -> float:
        return self.found.log_evidence

    def gradient(self) -> Floats:
        """The determinant's part holds the sites still, and `evidence_weights` allows for them."""
        here = self.found.system.filter
        there = [
            Filter(each, here.schedule, here.precision).log_determinant for each in self.nudged
        ]
        by_determinant = (np.array(there) - here.log_determinant) / _NUDGE
        return np.asarray(self._moves @ evidence_weights(self.found) - by_determinant / 2)

    def information_root(self) -> Floats:
        """The average information of Gilmour, Thompson and Cullis (1995), at a solve a setting."""
        pulls = (self.found.curvature.times(move) for move in self._moves)
        weights = np.array([self.found.system.solve(pull, 1e-4).weights for pull in pulls])
        return linalg.symmetric_root(weights @ self._moves.T / 2)

    @cached_property
    def _moves(self) -> Floats:
        """dK a, for each setting."""
        weights = self.found.weights
        here = self.found.system.prior.times(weights).latent
        return np.array([(each.times(weights).latent - here) / _NUDGE for each in self.nudged])
