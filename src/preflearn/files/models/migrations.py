"""The steps that bring a model of an older format, as it was read, to the next."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from preflearn.data.asked import Asked
from preflearn.data.islands import find_islands
from preflearn.data.rows import Coded, Key, Rows, merged
from preflearn.inference.gp.sampled import sampler_notes
from preflearn.inference.likelihoods.davidson import Davidson
from preflearn.inference.methods.sandwich import Sandwich
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.votes import DependentVotes, VoteModel, Votes
from preflearn.inference.posteriors.scores import ScorePosterior
from preflearn.inference.posteriors.widened import Robustness, Widened, coupled
from preflearn.inference.priors.effects import JointSystem
from preflearn.inference.priors.scores import ScoreSystem
from preflearn.items.bradley_terry.fit import Problem, ScoreFit
from preflearn.support.arrays import Names


def _from_1(model: Any) -> None:
    """`BradleyTerry` had an engine of its own, and neither it nor `PreferenceGP` kept `Votes`."""
    state = vars(model)
    if "_asked" not in state:
        return
    old = state.pop("_asked")
    asked = Asked(old.side_lead, old.last_pair)
    if "_board" in state:
        state["_votes"], state["_fit"] = _leaderboard(state.pop("_board"), state["items_"], asked)
        state["_island"] = find_islands(state["_votes"].rows, state["_n_comparisons"])
        return
    gp = state.pop("_gp")
    sites, notes = gp.sites, state["_notes"]
    first, second = sites.design.columns
    tied = sites.weight * old.tie_weight / (sites.weight.sum() or 1)
    rows = Rows(first, second, sites.outcome, sites.weight, first < 0, tied=tied)
    state["_votes"] = Votes(
        VoteModel(sites.likelihood), ("covariates",), rows, state["_n_comparisons"], asked
    )
    state["_fit"], state["_notes"] = replace(gp, notes=notes), notes + sampler_notes(gp)
    state.update(order_effect_=0.0, order_effect_std_=0.0, tie_parameter_=0.0)


def _leaderboard(board: Any, names: Names, asked: Asked) -> tuple[Votes, ScoreFit]:
    options, old, tallies = board.options, board.belief, board.tallies
    model = VoteModel(Davidson() if options.davidson else options.link, options.order_effect)
    key: tuple[Key, ...] = ("covariates", "ordered")
    rows = merged(_rows(tallies), len(names), *key)
    votes = Votes(model, key, rows, board.n_comparisons, asked, _dependent(board.clustered))

    # The Gaussian sites stay on the rows that they were fitted on, with the lower item first.
    sites = Problem(votes, names, board.prior_scale).sites
    effects = [board.order_effect] * options.order_effect + [math.log(board.tie_parameter or 1)]
    sites = sites.given(np.array(effects[: len(sites.effects)]))
    fitted = _rows(tallies, turned=False)
    fitted = fitted if len(old.design) == len(fitted) else merged(fitted, len(names))
    sides = 1.0 * tallies.side[:, None] if options.order_effect else None
    sites = replace(sites, design=old.design, outcome=fitted.outcome, weight=fitted.weight)
    sites = replace(sites, covariates=sides, tied=None if sites.tied is None else fitted.tied)
    system = ScoreSystem(old.ridge, SiteCurvature(old.design, old.precision))
    curvature = sites.joint(0, old.precision, system.curvature, sites.own_terms(old.mean)).curvature
    spread, robust = JointSystem(system, curvature, sites.effect_precision).spread, None
    if votes.dependent is not None:
        # Its errors were widened item by item, from the gradients by the scores alone.
        plain, sandwich = ScorePosterior(old.mean, system), Sandwich.of(votes, sites, old.mean)
        by_scores = sandwich.gradients.multiply(np.arange(sandwich.gradients.shape[1]) < len(names))
        sandwich = replace(sandwich, gradients=by_scores.tocsr())
        wider, found = sandwich.widen(plain, curvature, spread, sites.effect_precision)
        estimate = found.share * Widened(coupled(plain, wider.latent), found).variance()
        share = estimate / (old.widening**2 * coupled(plain, spread.latent).variance())
        robust = Robustness(old.widening, np.minimum(share, 1), found.freedom)
    shift = board.site_shift if len(board.site_shift) else None
    adapted_at = float(rows.weight.sum()) if options.prior_scale == "auto" else math.inf
    gaussian = (old.ridge, old.mean, old.precision, shift, spread, robust)
    return votes, ScoreFit(sites, *gaussian, board.log_evidence, board.converged, None, adapted_at)


def _rows(tallies: Any, *, turned: bool = True) -> Rows:
    """A `side` of -1 said that the second item was shown first. Ties had only their total."""
    back, (first, second) = turned & (tallies.side < 0), tallies.design.columns
    return Rows(
        np.where(back, second, first),
        np.where(back, first, second),
        np.where(back, 1 - tallies.outcome, tallies.outcome),
        tallies.weight,
        tallies.side != 0,
        tied=tallies.weight * tallies.tie_weight / (tallies.weight.sum() or 1),
    )


def _dependent(old: Any) -> DependentVotes | None:
    if old is None:
        return None
    rows, group = replace(_rows(old.votes), tied=None), old.group[old.cluster]
    grouped = replace(rows, group=Coded(old.group_names, group)).take(
        (group >= 0) & (rows.weight > 0)
    )
    ranked = replace(rows, ranking=old.cluster).take((group < 0) & (rows.weight > 0))
    return DependentVotes(grouped or None, ranked or None, old.n_rankings, old.excess)


MIGRATIONS: dict[int, Callable[[Any], None]] = {1: _from_1}
