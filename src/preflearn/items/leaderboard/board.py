"""From tallies to a fitted leaderboard: choose the method, run it, and say what is doubtful."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from preflearn.data.items import ItemTable
from preflearn.data.parts import OpenParts
from preflearn.errors import PreferenceDataError
from preflearn.inference.likelihoods.base import Likelihood, Probit
from preflearn.inference.methods.ep import Messages
from preflearn.inference.posteriors.scores import ScoreBelief
from preflearn.items.leaderboard import notes as say
from preflearn.items.leaderboard.dependence import ClusteredVotes, RobustErrors, robust_errors
from preflearn.items.leaderboard.fit import (
    EFFECT_PRECISION,
    Fit,
    Problem,
    fit_scores,
    fit_scores_and_scale,
)
from preflearn.items.leaderboard.in_parts import PartsLikelihood, Sample
from preflearn.items.leaderboard.tallies import Tallies
from preflearn.items.leaderboard.vote_model import VoteModel
from preflearn.support.arrays import Floats
from preflearn.support.progress import Progress, silent
from preflearn.support.stored import stored

#: Where the median item has fewer comparisons, the posterior is too skewed for Laplace.
_THIN = 15


@stored("leaderboard-options")
@dataclass(frozen=True)
class Options:
    """What the estimator was asked for, checked."""

    prior_scale: float | str | None
    link: Likelihood
    order_effect: bool
    davidson: bool


@stored("leaderboard")
@dataclass(frozen=True, eq=False)
class Board:
    """A fit, and the votes that a later one builds on.

    `site_shift` completes EP's messages, and is empty under Laplace. `doubts` are notes that warn.
    """

    options: Options
    tallies: Tallies
    clustered: ClusteredVotes | None
    n_comparisons: Floats
    belief: ScoreBelief
    site_shift: Floats
    prior_scale: float | None
    order_effect: float
    order_effect_std: float
    tie_parameter: float
    log_evidence: float
    converged: bool
    notes: tuple[str, ...]
    doubts: tuple[str, ...]

    @property
    def model(self) -> VoteModel:
        return VoteModel(self.options.link, self.options.order_effect, self.tie_parameter > 0)

    def latent(self, model: VoteModel, n_items: int) -> Floats:
        """Give the fit as a latent vector of `model`, with any further items at the average."""
        effects = [self.order_effect] * model.order_effect
        effects += [math.log(self.tie_parameter or 1)] * model.davidson
        scores = self.belief.mean
        return np.concatenate([scores, np.zeros(n_items - len(scores)), effects])

    def errors(self, level: float, origin: int | None) -> tuple[Floats, Floats]:
        """Give each score's standard error, and half the width of its interval."""
        belief = self.belief
        if self.clustered is not None:
            plain = replace(belief, widening=np.ones(len(belief.mean)))
            robust = self._robust_errors(plain, origin)
            return robust.std, robust.margin(level)
        std = np.sqrt(belief.variance() if origin is None else belief.variance_from(origin))
        return std, ndtri(0.5 + level / 2) * std

    def _robust_errors(self, plain: ScoreBelief, origin: int | None) -> RobustErrors:
        assert self.clustered is not None
        latent = self.latent(self.model, len(plain.mean))
        return robust_errors(self.clustered, self.tallies, self.model, latent, plain, origin)


def fit_board(
    options: Options,
    table: ItemTable,
    added: Tallies,
    clustered: ClusteredVotes | None,
    *,
    previous: Board | None = None,
    progress: Progress = silent,
) -> Board:
    """Fit the rows of `added`. With `previous`, add them to its votes and keep its prior scale."""
    tallies, counts = added, added.n_comparisons()
    if previous is not None:
        tallies = previous.tallies.followed_by(added)
        counts[: len(previous.n_comparisons)] += previous.n_comparisons
        if (earlier := previous.clustered) is not None:
            clustered = earlier if clustered is None else earlier.followed_by(clustered)
    tallies = tallies.merged()
    scale = options.prior_scale if previous is None else previous.prior_scale
    problem, doubts = _pose(options, table, tallies, counts, progress)
    typical = float(np.median(counts[counts > 0])) if len(tallies) else math.inf
    ep = scale is not None and typical < _THIN
    if ep and not options.order_effect:
        problem = replace(problem, tallies=tallies.unordered())
    if isinstance(scale, str):
        fit = fit_scores_and_scale(problem, None, ep=ep)
    elif ep and scale and previous is not None and 4 * len(added) <= len(previous.tallies):
        start = previous.latent(problem.model, len(table))
        fit = problem.moments(scale**-2, start, _carried_over(previous, problem, start))
    else:
        fit = fit_scores(problem, scale, None, ep=ep)

    notes = say.coverage_notes(tallies, counts, table.shown_names)
    notes += [] if clustered is None else say.dependence_notes(clustered)
    if ep:
        notes.append("Items have few votes, so the fit is by expectation propagation (EP).")
    if not options.order_effect:
        local = problem.model.derivatives(tallies, fit.latent)
        notes += say.order_bias_note(tallies, local, fit.scores)
    board = _summarise(options, problem, fit, tallies, counts, notes, doubts)
    if clustered is None:
        return board
    board = replace(board, clustered=clustered)
    widening = board._robust_errors(board.belief, None).std / np.sqrt(board.belief.variance())
    return replace(board, belief=replace(board.belief, widening=widening))


def fit_board_in_parts(options: Options, opened: OpenParts, progress: Progress) -> Board:
    """Fit comparisons that are too many to tally, starting from the fit to a sample of them."""
    sample = Sample.of(opened)
    counts, names = sample.n_comparisons, opened.table.shown_names
    problem, doubts = _pose(options, opened.table, sample.tallies, counts, progress)
    plain = Tallies.of(sample.plain, len(counts)).merged()
    effects = np.full(problem.model.n_effects, EFFECT_PRECISION)
    rough = fit_scores_and_scale(Problem(problem.model, plain, effects), None, ep=False)

    everything = PartsLikelihood(problem.model, opened.parts, sample.tallies)
    problem = replace(problem, everything=everything)
    if isinstance(options.prior_scale, str):
        guess = rough.scores.ridge**-0.5
        fit = fit_scores_and_scale(problem, rough.latent, ep=False, guess=guess)
    else:
        fit = fit_scores(problem, options.prior_scale, rough.latent, ep=False)
    votes = everything.stand_in(fit.latent)
    local = problem.model.expand(votes, fit.latent).curvature
    fit = problem.gaussian(fit.latent, local, fit.scores.ridge, fit.log_joint, fit.converged)

    notes = [*say.coverage_notes(sample.tallies, counts, names), sample.note]
    if not options.order_effect:
        slopes = problem.model.derivatives(plain, rough.latent)
        notes += say.order_bias_note(plain, slopes, rough.scores)
    return _summarise(options, problem, fit, votes, counts, notes, doubts)


def _pose(
    options: Options, table: ItemTable, votes: Tallies, counts: Floats, progress: Progress
) -> tuple[Problem, list[str]]:
    """Set up the fit, refusing one that has no answer. Also give any doubts about it."""
    flat, doubts = options.prior_scale is None, []
    if flat:
        say.check_finite_maximum(votes, counts, table.shown_names)
    precision = []
    if options.order_effect:
        confounded = say.order_is_confounded(votes)
        precision.append(0.0 if flat and not confounded else EFFECT_PRECISION)
        if confounded and votes.side.any():
            doubts.append(
                "The order effect and the items cannot be told apart, as the items always met in "
                "one order. Add comparisons with the sides swapped."
            )
        elif confounded and len(votes):
            doubts.append(
                "No comparison says which item was shown first, so there is no order effect to "
                "fit. Give the items as shown, with an outcome, or set ordered."
            )
    # Without a tie, the likelihood is highest where ties are impossible.
    davidson = options.davidson and (votes.tie_weight > 0 or not flat)
    precision += [0.0 if flat else EFFECT_PRECISION] * davidson
    model = VoteModel(options.link, options.order_effect, davidson)
    return Problem(model, votes, np.array(precision), progress), doubts


def _summarise(
    options: Options,
    problem: Problem,
    fit: Fit,
    tallies: Tallies,
    counts: Floats,
    notes: list[str],
    doubts: list[str],
) -> Board:
    """Turn a fit into a board that takes its votes as independent."""
    model, size, ridge = problem.model, len(counts), fit.scores.ridge
    covariance, coupling = fit.effect_spread()
    effects, total = fit.latent[size:], float(problem.tallies.weight.sum())
    if ((np.diagonal(covariance) * total > 1e9) & (problem.effect_precision == 0)).any():
        raise PreferenceDataError(
            "Maximum likelihood has no finite order effect or tie parameter for these votes, as "
            f"when the first item always wins or every vote is a tie. {say.USE_A_PRIOR}"
        )
    order, order_std, nu = 0.0, 0.0, 0.0
    if model.order_effect:
        order, order_std = float(effects[0]), math.sqrt(covariance[0, 0])
        scale = "probit" if isinstance(model.link, Probit) else "log odds"
        notes.append(
            f"The order effect adds {order:.3f} to the score of the item shown first (standard "
            f"error {order_std:.3f}), on the {scale} scale."
        )
    if model.davidson:
        nu = math.exp(effects[-1])
        notes.append(
            f"Davidson's tie parameter is {nu:.3f}: equal items tie {nu / (2 + nu):.0%} of the "
            "time. A lead in score gives the odds among the votes that are not ties."
        )
    elif not options.davidson:
        notes += say.tie_note(tallies)
    if not fit.converged:
        doubts.append("The fit did not converge, so scores and intervals may be off.")

    laplacian, scores = fit.scores.laplacian, fit.latent[:size]
    belief = ScoreBelief(
        scores - scores.mean(),
        laplacian.design,
        laplacian.precision,
        ridge,
        coupling,
        np.ones(size),
    )
    if ridge:
        occam = belief.system.log_determinant() - (size - 1) * math.log(ridge)
        occam -= np.linalg.slogdet(covariance * problem.effect_precision)[1]
    else:
        occam = (len(fit.latent) - 1) * math.log(max(total, 1))
    return Board(
        options=options,
        tallies=tallies,
        clustered=None,
        n_comparisons=counts,
        belief=belief,
        site_shift=np.empty(0) if fit.messages is None else fit.messages.shift,
        prior_scale=_scale_used(options, ridge),
        order_effect=order,
        order_effect_std=order_std,
        tie_parameter=nu,
        log_evidence=float(fit.log_joint - occam / 2),
        converged=bool(fit.converged),
        notes=tuple(notes),
        doubts=tuple(doubts),
    )


def _carried_over(previous: Board, problem: Problem, latent: Floats) -> Messages:
    """Start EP from its last messages, and from Laplace's for the pairs that are new."""
    votes, old = problem.tallies, previous.belief
    messages = Messages.at(problem.model.sites(votes, latent), latent)
    if len(previous.site_shift):
        size, sides = votes.design.size, (votes.side, previous.tallies.side)
        keys = [
            3 * np.ravel_multi_index(design.columns, (size, size))
            + (side if problem.model.order_effect else 0)
            for design, side in zip((votes.design, old.design), sides, strict=True)
        ]
        kept = np.searchsorted(keys[0], keys[1])
        messages.precision[kept], messages.shift[kept] = old.precision, previous.site_shift
    return messages


def _scale_used(options: Options, ridge: float) -> float | None:
    return float(ridge**-0.5) if isinstance(options.prior_scale, str) else options.prior_scale
