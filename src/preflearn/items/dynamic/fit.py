"""Votes under the prior of drifting scores, and what a model keeps of the result."""

from dataclasses import dataclass, replace
from functools import cached_property

from preflearn.inference.methods.approximation import Start, find_mode
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.timeline import Timeline
from preflearn.inference.observations.votes import Votes
from preflearn.inference.posteriors.base import Posterior
from preflearn.inference.posteriors.drift import Trajectories
from preflearn.inference.priors.drift import DriftPrior, Process
from preflearn.inference.priors.effects import Spread
from preflearn.items.dynamic.learning import learn_process
from preflearn.support.progress import Progress, silent
from preflearn.support.stored import stored


@stored("drift-fit")
@dataclass(frozen=True, eq=False)
class DriftFit:
    """The scores at all times. `fitted` has them at the time `now`."""

    sites: Sites
    trajectories: Trajectories
    spread: Spread
    now: float
    log_evidence: float
    converged: bool

    robust = None

    @cached_property
    def fitted(self) -> Posterior:
        return self.trajectories.at(self.now)


def fit_votes(
    votes: Votes, known: Process | float | None, unit: float, progress: Progress = silent
) -> DriftFit:
    """Fit under a process that is `known`, or learn one: of a known drift, or of any."""
    rows, start, converged = votes.rows, Start(), True
    timeline = Timeline.of(rows.first, rows.second, rows.time)
    sites = replace(tempered_sites(votes), design=timeline.design)
    if not isinstance(known, Process):
        known, start, converged = learn_process(timeline, sites, known, unit, progress)
    found = find_mode(DriftPrior(known, timeline), sites, start, 1e-8 * (1 + len(sites)), progress)
    spread, precision = found.joint.spread, found.curvature.precision
    return DriftFit(
        found.sites,
        Trajectories(known, len(votes.counts), rows, precision, found.weights, spread.weights),
        spread,
        float(rows.time.max()) if len(rows) else 0.0,
        found.log_evidence,
        bool(converged and found.converged),
    )


def tempered_sites(votes: Votes) -> Sites:
    """Count the pairs of rankings for no more than they tell."""
    if votes.dependent is None:
        return votes.sites()
    return votes.sites().scaled(1 / (1 + votes.dependent.excess / votes.rows.weight.sum()))
