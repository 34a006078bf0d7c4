"""Fit the scores: by Laplace or EP at one prior scale, and that scale by the evidence."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from preflearn.inference.contracts import Curvature, Observations
from preflearn.inference.likelihoods.davidson import Davidson
from preflearn.inference.methods.ep import Messages, expectation_propagation
from preflearn.inference.methods.laplace import laplace
from preflearn.inference.priors.laplacian import Laplacian, ScorePrecision
from preflearn.items.leaderboard import in_parts
from preflearn.items.leaderboard.prior import IndependentPrior, n_determined
from preflearn.items.leaderboard.tallies import Tallies
from preflearn.items.leaderboard.vote_model import TalliedVotes, VoteCurvature, VoteModel
from preflearn.support.arrays import Floats
from preflearn.support.progress import Progress, silent

#: The effects' prior has a standard deviation of 10: it only keeps them finite.
EFFECT_PRECISION = 0.01
_MOST_ROUNDS = 40
_SCALE_TOLERANCE = 1e-3
#: As a share of each gap's standard error.
_EP_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Fit:
    """The latent vector and its precision. `log_joint` is the evidence less its determinant."""

    latent: Floats
    scores: ScorePrecision
    border: Floats
    effect_precision: Floats
    log_joint: float
    converged: bool
    messages: Messages | None = None

    def effect_spread(self) -> tuple[Floats, Floats]:
        """Give the effects' covariance, and a factor of what it adds to that of the scores."""
        if not self.border.size:
            return self.effect_precision, self.border
        reach = self.scores.solve(self.border)
        values, vectors = np.linalg.eigh(self.effect_precision - self.border.T @ reach)
        root = vectors / np.sqrt(np.maximum(values, 1e-30))
        return root @ root.T, reach @ root


@dataclass(frozen=True, eq=False)
class Problem:
    """Merged votes and their model.

    For data in parts, `everything` gives the exact likelihood, and `tallies` is a sample of the
    pairs that stands in for its curvature.
    """

    model: VoteModel
    tallies: Tallies
    effect_precision: Floats
    progress: Progress = silent
    everything: Observations[Curvature] | None = None

    def mode(self, ridge: float, start: Floats | None, *, rough: bool = False) -> Fit:
        """Give Laplace's approximation. A `rough` one only shows the way to another."""
        votes = TalliedVotes(self.model, self.tallies)
        prior = IndependentPrior(self.tallies.design.size, ridge, self.effect_precision)
        observed: Observations[Curvature] = self.everything or votes
        tolerance = 1e-12 if self.everything is None else in_parts.TOLERANCE
        tolerance = 0.01 * prior.n_items if rough else tolerance
        found = laplace(prior, observed, start=start, tolerance=tolerance, progress=self.progress)
        local = found.curvature
        if not isinstance(local, VoteCurvature):
            local = votes.expand(found.mean).curvature
        return self.gaussian(found.mean, local, ridge, found.log_joint, found.converged)

    def gaussian(
        self, latent: Floats, local: VoteCurvature, ridge: float, log_joint: float, converged: bool
    ) -> Fit:
        scores = ScorePrecision(local.laplacian, ridge)
        return Fit(latent, scores, local.border, self._corner(local), log_joint, converged)

    def moments(self, ridge: float, latent: Floats, messages: Messages | None = None) -> Fit:
        """Give EP's approximation, with the effects at the top of its evidence."""
        design = self.tallies.design
        prior = IndependentPrior(design.size, ridge, np.empty(0))
        for _ in range(_MOST_ROUNDS):
            sites, effects = self.model.sites(self.tallies, latent), latent[design.size :]
            messages = messages or Messages.at(sites, latent)
            found = expectation_propagation(
                prior, sites, start=messages, tolerance=_EP_TOLERANCE, progress=self.progress
            )
            messages, latent = found.messages, np.concatenate([found.mean, effects])
            gap = design.times(latent)
            slope = messages.shift - messages.precision * gap
            log_joint = found.log_joint - 0.5 * float(self.effect_precision @ effects**2)
            gradient = [self.tallies.side @ slope] * self.model.order_effect
            if isinstance(sites.likelihood, Davidson):
                seen = self.model.gaps(self.tallies, latent), found.system.site_variances()
                ties = self.tallies.weight @ sites.likelihood.expected_chances(*seen)[:, 1]
                gradient.append(self.tallies.tie_weight - ties)
                log_joint += self.tallies.tie_weight * effects[-1]
            local = self.model.expand(self.tallies, latent).curvature
            border, corner = local.border, self._corner(local)
            if self.model.order_effect:
                border[:, 0] = design.transposed_times(self.tallies.side * messages.precision)
                corner[0, 0] = np.abs(self.tallies.side) @ messages.precision
                corner[0, 0] += self.effect_precision[0]
            scores = ScorePrecision(Laplacian(design, messages.precision), ridge)
            fit = Fit(latent, scores, border, corner, log_joint, found.converged, messages)
            pull = np.array(gradient) - self.effect_precision * effects
            step = fit.effect_spread()[0] @ pull
            if step @ pull < 1e-5:
                return fit
            step = np.clip(step, -1, 1)
            latent = np.concatenate([found.mean, effects + step])
            if self.model.order_effect:  # Each site moves with the offset of its gap.
                shift = messages.shift - messages.precision * self.tallies.side * step[0]
                messages = Messages(messages.precision, shift)
        return replace(fit, converged=False)

    def _corner(self, local: VoteCurvature) -> Floats:
        return local.corner + np.diag(self.effect_precision)


def fit_scores(problem: Problem, scale: float | None, start: Floats | None, *, ep: bool) -> Fit:
    """Fit at a given prior scale. `None` is a flat prior."""
    ridge = 0.0 if scale is None else scale**-2
    fit = problem.mode(ridge, start, rough=ep)
    return problem.moments(ridge, fit.latent) if ep else fit


def fit_scores_and_scale(
    problem: Problem, start: Floats | None, *, ep: bool, guess: float = 1.0
) -> Fit:
    """Fit at the prior scale s of most evidence, where log s has a standard normal prior."""
    fit = (
        fit_scores(problem, guess, start, ep=True)
        if ep
        else problem.mode(guess**-2, start, rough=True)
    )
    size = fit.scores.size

    def step() -> float:
        """Give the slope in log s over a bound on its curvature: about MacKay's update."""
        ridge, scores = fit.scores.ridge, fit.latent[:size]
        fitted, determined = ridge * float(scores @ scores), max(n_determined(fit.scores), 0)
        return (fitted - determined + 0.5 * math.log(ridge)) / (fitted + determined + 1)

    def move(log_ratio: float) -> float:
        nonlocal fit
        ridge = math.exp(-2 * log_ratio) / guess**2
        fit = (
            problem.moments(ridge, fit.latent, fit.messages)
            if ep
            else problem.mode(ridge, fit.latent)
        )
        return step()

    _climb(move, step())
    return fit


def _climb(move: Callable[[float], float], step: float) -> None:
    """From 0, find where `move` asks for no more step: by secants, kept within a bracket."""
    low, high, here, stride = -math.inf, math.inf, 0.0, step
    for _ in range(_MOST_ROUNDS):
        there = here + max(-1.0, min(stride, 1.0))
        if not low < there < high:
            there = (low + high) / 2
        following = move(there)
        if abs(following) < _SCALE_TOLERANCE / 10 or high - low < _SCALE_TOLERANCE:
            return
        low, high = (there, high) if following > 0 else (low, there)
        fall = (step - following) / (there - here) if there != here else 1.0
        stride = following / fall if fall > 0 else math.copysign(2 * (there - here), following)
        if abs(stride) < _SCALE_TOLERANCE and fall < 2:
            return
        here, step = there, following
