"""The last step of a `PreferenceGP` fit, for the design, for dependent votes, or in parts."""

from dataclasses import replace

import numpy as np

from preflearn.data.parts import OpenParts
from preflearn.data.rows import Rows
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp.latent import LatentGP, Observed, observed_part
from preflearn.inference.gp.options import GPOptions
from preflearn.inference.gp.process import Process
from preflearn.inference.likelihoods.sigmoid import Logistic
from preflearn.inference.methods.adaptation import Widening, adapt
from preflearn.inference.methods.approximation import Approximation, Start, approximate, find_mode
from preflearn.inference.methods.sandwich import Sandwich
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.in_parts import TOLERANCE, PartsLikelihood
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import Votes
from preflearn.inference.posteriors.widened import Robustness
from preflearn.inference.priors.scores import ScorePrior
from preflearn.items.order_bias import order_bias_note
from preflearn.support.arrays import Floats
from preflearn.support.progress import Progress


def effective_sites(votes: Votes) -> Sites:
    """Give the votes' sites, tempered by their design effect at a pilot fit without features.

    Otherwise the kernel would be learned as if a group's votes were independent, and would explain
    what they share by items' own effects that are not there.
    """
    sites = votes.sites()
    if votes.dependent is None or sites.likelihood.certain:
        return sites
    pilot = sites if sites.likelihood.smooth else replace(sites, likelihood=Logistic())
    found = find_mode(ScorePrior(sites.design.size, 1.0), pilot, Start(), 1e-3)
    return sites.scaled(1 / Sandwich.of(votes, found.sites, found.mean).design_effect())


def condition_on_design(
    process: Process, sites: Sites, method: str, start: Start, *, progress: Progress
) -> LatentGP:
    """As `LatentGP.fit`, with the items' own effects widened where the design asks for it."""
    seen = Observed.of(process, sites)
    found = approximate(method, seen.anchor.prior(), seen.sites, start, progress=progress)
    own = float(process.kernel.own_variance(process.inputs.features[:1])[0])

    def refit(widening: Widening, found: Approximation, _: bool) -> Approximation:
        nonlocal process, seen
        process = replace(process, widening=widening.among(seen.rows, len(process.inputs)))
        seen = Observed.of(process, sites)
        return approximate(method, seen.anchor.prior(), seen.sites, found.start, progress=progress)

    fit = adapt(found, lambda _: own, refit)
    spread = fit.found.joint.spread.with_latent(fit.doubt.latent, fit.doubt.weights)
    return replace(LatentGP.of(process, sites.design, seen, fit.found), spread=spread)


def with_robust_errors(votes: Votes, gp: LatentGP) -> LatentGP:
    """Add what tempering leaves out. A likelihood without slopes has only the tempering."""
    if votes.dependent is None or not gp.likelihood.smooth:
        return gp
    assert gp.spread is not None
    plain, rows, sites = gp.given_effects(), gp.observed.rows, gp.observed.sites
    gaussians = SiteCurvature(sites.design, gp.precision)
    curvature = sites.joint(0, gp.shift, gaussians, sites.own_terms(plain.mean)).curvature
    sandwich = Sandwich.of(votes, sites, plain.mean, rows)
    spread, found = sandwich.widen(plain, curvature, gp.spread, sites.effect_precision)
    every = np.tile([[1.0], [1.0], [np.inf]], len(gp.inputs))
    every[:, rows] = found.factor, found.share, found.freedom
    return replace(gp, spread=spread, robust=Robustness(*every))


def order_notes(votes: Votes, rows: Rows, gp: LatentGP) -> list[str]:
    """Test the `rows` for an order bias, since `votes` have merged the two orders."""
    if not rows.ordered.any():
        return []
    size, seen = len(votes.counts), gp.observed

    def among_all(values: Floats) -> Floats:
        return np.bincount(seen.rows, values, size).astype(np.float64)

    def covariance_times(vector: Floats) -> Floats:
        return among_all(gp.system.solve(vector[seen.rows], 1e-4).latent)

    mean = among_all(seen.anchor.mean + seen.anchor.moved_by(seen.anchor, gp.weights))
    shown = Votes.of(votes.model, rows, size, "ordered")
    return order_bias_note(shown, gp.sites, mean, covariance_times)


def needs_every_pair(options: GPOptions, size: int) -> str | None:
    if options.method != "laplace":
        return "EP or sampling"
    exact = options.inducing_count(Inputs(np.empty((size, 0)), np.zeros(size)), size) is None
    return "an exact Gaussian process" if exact else None


def condition_on_parts(
    opened: OpenParts,
    votes: Votes,
    process: Process,
    sites: Sites,
    method: str,
    start: Start,
    *,
    progress: Progress,
) -> LatentGP:
    """As `LatentGP.fit`, but at the exact mode over all the parts.

    `sites` are those of the sampled rows as they were, and `votes` the same rows, weighted.
    """
    seen, weighted = Observed.of(process, sites), votes.sites()
    prior, sample = seen.anchor.prior(), observed_part(weighted, process.inputs)[1]
    if start.latent is None:
        start = find_mode(prior, seen.sites, start, 0.01 * len(seen.rows)).start
    everything = PartsLikelihood(votes.model, opened.parts, sample, seen.rows, len(opened.table))
    found = find_mode(prior, sample, start, TOLERANCE, progress, everything)
    found = found.with_sites(prior, everything.stand_in(found.mean, found.sites.effects))
    return LatentGP.of(process, weighted.design, seen, found)
