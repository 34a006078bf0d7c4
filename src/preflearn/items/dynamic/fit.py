"""Votes under the prior of drifting scores, and what a model keeps of the result."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from preflearn.inference.methods.approximation import Approximation, find_mode
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.timeline import Timeline, span_of
from preflearn.inference.observations.votes import Votes
from preflearn.inference.posteriors.base import Posterior
from preflearn.inference.posteriors.drift import Trajectories
from preflearn.inference.priors.drift import DriftPrior, Process
from preflearn.inference.priors.effects import Spread
from preflearn.items.dynamic.learning import Learned, learn_process
from preflearn.items.dynamic.order import OrderDrift
from preflearn.support.arrays import Floats
from preflearn.support.progress import Progress, silent
from preflearn.support.stored import stored


@stored("drift-fit")
@dataclass(frozen=True, eq=False)
class DriftFit:
    """The scores at all times. `fitted` has them at the time `now`.

    The settings come from times that spanned `learned_span`. `Learned` defines `steady_lead`.
    """

    sites: Sites
    trajectories: Trajectories
    spread: Spread
    now: float
    log_evidence: float
    converged: bool
    steady_lead: float | None = None
    order_drift: OrderDrift | None = None
    learned_span: float = np.inf

    robust = None

    @cached_property
    def fitted(self) -> Posterior:
        return self.trajectories.at(self.now)

    def is_outgrown(self, votes: Votes) -> bool:
        """Whether the votes span too long for the timescales that were learned."""
        return span_of(votes.rows.time) > 2 * self.learned_span


def fit_votes(votes: Votes, drift: float | None, unit: float, progress: Progress) -> DriftFit:
    """Learn a process, of a given `drift` in the time `unit` or of any, and fit under it."""
    timeline, sites = _on_timeline(votes)
    learned = learn_process(timeline, sites, drift, unit, progress)
    fit, found = _fit(votes, timeline, sites, learned, progress)
    order_drift = OrderDrift.learned(found) if votes.model.order_effect else None
    return replace(fit, order_drift=order_drift, learned_span=span_of(timeline.time))


def refit_votes(votes: Votes, earlier: DriftFit) -> DriftFit:
    """Fit at the settings of an `earlier` fit."""
    learned = Learned(earlier.trajectories.process, earlier.steady_lead)
    fit, found = _fit(votes, *_on_timeline(votes), learned, silent)
    order_drift = earlier.order_drift and earlier.order_drift.refitted(found)
    return replace(fit, order_drift=order_drift, learned_span=earlier.learned_span)


def _on_timeline(votes: Votes) -> tuple[Timeline, Sites]:
    timeline = Timeline.of(votes.rows.first, votes.rows.second, votes.rows.time)
    return timeline, replace(tempered_sites(votes), design=timeline.design)


def _fit(
    votes: Votes, timeline: Timeline, sites: Sites, learned: Learned, progress: Progress
) -> tuple[DriftFit, Approximation]:
    process, n_items, lead = learned.process, len(votes.counts), learned.steady_lead
    prior = DriftPrior(process, timeline)
    found = find_mode(prior, sites, learned.start, 1e-8 * (1 + len(sites)), progress)
    spread, precision = found.joint.spread, found.curvature.precision
    steady = (None, 0.0) if lead is None else _steady_scores(found, n_items, lead)
    fit = DriftFit(
        found.sites,
        Trajectories(
            process, n_items, votes.rows, precision, found.weights, spread.weights, *steady
        ),
        spread,
        float(timeline.time.max()) if len(timeline) else 0.0,
        found.log_evidence,
        bool(learned.converged and found.converged),
        lead,
    )
    return fit, found


def _steady_scores(drifting: Approximation, n_items: int, lead: float) -> tuple[Floats, float]:
    """Give the scores if they are constant, and the probability that they are."""
    prior = drifting.system.prior
    constant = replace(prior, process=Process.walk(0, 1, prior.process.scale))
    found = find_mode(constant, drifting.sites, drifting.start, 1e-6 * (1 + len(drifting.sites)))
    scores = np.zeros(n_items)
    scores[prior.timeline.item] = found.mean
    return scores, float(expit(lead + found.log_evidence - drifting.log_evidence))


def tempered_sites(votes: Votes) -> Sites:
    """Count the pairs of rankings for no more than they tell."""
    if votes.dependent is None:
        return votes.sites()
    return votes.sites().scaled(1 / (1 + votes.dependent.excess / votes.rows.weight.sum()))
