"""Fit a sparse `PreferenceGP` on comparisons in parts.

The kernel is learned on a sample of the pairs. The scores are then the exact mode over all parts.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from preflearn.data.asked import Asked
from preflearn.data.comparisons import assemble
from preflearn.data.parts import ComparisonParts, OpenParts
from preflearn.inference.contracts import Curvature, Expansion
from preflearn.inference.gp.latent import LatentGP, observed_part
from preflearn.inference.gp.options import GPOptions
from preflearn.inference.gp.process import Process
from preflearn.inference.methods.approximation import Start
from preflearn.inference.methods.ep import Messages
from preflearn.inference.methods.laplace import laplace
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.inference.posteriors.base import Inputs
from preflearn.items.leaderboard.in_parts import TOLERANCE, PartsLikelihood, Sample
from preflearn.items.leaderboard.vote_model import VoteModel
from preflearn.support.arrays import Floats, Ints
from preflearn.support.progress import Progress, reporting


def fit_on_parts(model: Any, comparisons: ComparisonParts) -> None:
    options = GPOptions.of(model)
    with ExitStack() as stack:
        with reporting(model.verbose) as progress:
            opened = stack.enter_context(comparisons.opened(progress))
        votes = opened.in_memory(needed_for=_needs_every_pair(options, opened))
        if votes is not None:
            model._fit(votes)
            return
        sample = Sample.of(opened)
        model._fit(assemble(opened.table, sample.plain), partial(_condition, opened, sample))
    model._asked = Asked.nothing(len(opened.table))
    model._remember(opened.table, sample.n_comparisons, (*model._notes, sample.note))


def _needs_every_pair(options: GPOptions, opened: OpenParts) -> str | None:
    size = len(opened.table)
    if options.method != "laplace" or options.inference == "mcmc":
        return "EP or sampling"
    exact = options.inducing_count(Inputs(np.empty((size, 0)), np.zeros(size)), size) is None
    return "an exact Gaussian process" if exact else None


def _condition(
    opened: OpenParts,
    sample: Sample,
    process: Process,
    sites: Sites,
    method: str,
    start: Start,
    *,
    progress: Progress,
) -> LatentGP:
    """As `LatentGP.fit`, on all the parts. `sites` are the sample's, which sees the same items."""
    rows, local = observed_part(sites, process.inputs)
    anchor = process.at(process.points(rows))
    prior, link = anchor.prior(), VoteModel(sites.likelihood, order_effect=False, davidson=False)
    everything = PartsLikelihood(link, opened.parts, sample.tallies.unordered())
    observed = _Restricted(everything, rows, len(opened.table))
    near = start.latent
    if near is None:
        near = laplace(prior, local, tolerance=0.01 * len(rows)).mean
    mode = laplace(prior, observed, start=near, tolerance=TOLERANCE, progress=progress)

    votes = everything.stand_in(observed.padded(mode.mean))
    sites = Sites(votes.design, votes.outcome, votes.weight, sites.likelihood)
    local = observed_part(sites, process.inputs)[1]
    sent = Messages.at(local, mode.mean)
    system = prior.condition(SiteCurvature(local.design, sent.precision))
    evidence = mode.log_joint - 0.5 * system.log_determinant()
    gaussians = (sent.precision, sent.shift, mode.weights)
    fitted = LatentGP(process, sites, method, *gaussians, evidence, mode.converged)
    vars(fitted).update(observed=(rows, local), anchor=anchor, system=system)
    return fitted


@dataclass(frozen=True, eq=False)
class _Restricted:
    """Observations of all `size` items, as a function of only those `rows` that were compared."""

    whole: PartsLikelihood
    rows: Ints
    size: int

    def padded(self, values: Floats) -> Floats:
        full = np.zeros((self.size, *values.shape[1:]))
        full[self.rows] = values
        return full

    def expand(self, latent: Floats) -> Expansion[Curvature]:
        local = self.whole.expand(self.padded(latent))
        curvature = _RestrictedCurvature(self, local.curvature)
        return Expansion(local.log_likelihood, local.gradient[self.rows], curvature)


@dataclass(frozen=True, eq=False)
class _RestrictedCurvature:
    to: _Restricted
    whole: Curvature

    @property
    def diagonal(self) -> Floats:
        return self.whole.diagonal[self.to.rows]

    def times(self, vectors: Floats) -> Floats:
        return self.whole.times(self.to.padded(vectors))[self.to.rows]
