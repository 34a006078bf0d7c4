"""Fit a sparse `PreferenceGP` on comparisons in parts.

The kernel is learned on a sample of the pairs. The scores are then the exact mode over all parts.
"""

from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from preflearn.data.asked import Asked
from preflearn.data.comparisons import Comparisons
from preflearn.data.parts import ComparisonParts, OpenParts
from preflearn.inference.beliefs import Inputs
from preflearn.inference.ep import Messages
from preflearn.inference.gp import warn_if_unconverged
from preflearn.inference.gp_options import GPOptions
from preflearn.inference.laplace import laplace
from preflearn.inference.posterior import LatentGP
from preflearn.inference.sites import Sites
from preflearn.items.leaderboard.in_parts import TOLERANCE, PartsLikelihood, Sample
from preflearn.items.leaderboard.vote_model import VoteModel
from preflearn.progress import Progress, reporting

if TYPE_CHECKING:
    from preflearn.items.gp import PreferenceGP


def fit_on_parts(model: "PreferenceGP", comparisons: ComparisonParts) -> None:
    options = GPOptions.of(model)
    with ExitStack() as stack:
        with reporting(model.verbose) as progress:
            opened = stack.enter_context(comparisons.opened(progress))
        votes = opened.in_memory(needed_for=_needs_every_pair(options, opened))
        if votes is not None:
            model._fit(votes)
            return
        sample = Sample.of(opened)
        model._fit(Comparisons._build(opened.table, sample.plain))
        with reporting(model.verbose) as progress:
            gp = _at_exact_mode(model._gp, opened, sample, progress)
    warn_if_unconverged(gp)
    model._keep(gp)
    model._asked = Asked.nothing(len(opened.table))
    model._remember(opened.table, sample.n_comparisons, (*gp.notes, sample.note))


def _needs_every_pair(options: GPOptions, opened: OpenParts) -> str | None:
    size = len(opened.table)
    if options.method != "laplace" or options.inference == "mcmc":
        return "EP or sampling"
    exact = options.inducing_count(Inputs(np.empty((size, 0)), np.zeros(size)), size) is None
    return "an exact Gaussian process" if exact else None


def _at_exact_mode(gp: LatentGP, opened: OpenParts, sample: Sample, progress: Progress) -> LatentGP:
    process, rows = gp.process, gp.observed[0]
    every = np.arange(len(gp.inputs))
    anchor = gp.anchor if len(rows) == len(every) else process.at(process.points(every))
    link = VoteModel(gp.likelihood, order_effect=False, davidson=False)
    observed = PartsLikelihood(link, opened.parts, sample.tallies.unordered())
    mode = laplace(
        anchor.prior(), observed, start=gp.fitted_mean, tolerance=TOLERANCE, progress=progress
    )
    votes = observed.stand_in(mode.mean)
    sites = Sites(votes.design, votes.outcome, votes.weight, gp.likelihood)
    sent = Messages.at(sites, mode.mean)
    moved = replace(
        gp,
        sites=sites,
        precision=sent.precision,
        shift=sent.shift,
        weights=mode.weights[rows],
        converged=gp.converged and mode.converged,
    )
    vars(moved)["anchor"] = gp.anchor
    return moved.amended(log_evidence=mode.log_joint - 0.5 * moved.system.log_determinant())
