"""Votes under the prior of scores without features: which method to use, and what to note."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from preflearn.data.islands import find_islands
from preflearn.data.parts import OpenParts
from preflearn.data.rows import Rows, merged
from preflearn.errors import PreferenceDataError
from preflearn.inference.likelihoods.sigmoid import Logistic
from preflearn.inference.methods.adaptation import Adapted, Widening
from preflearn.inference.methods.approximation import Start
from preflearn.inference.methods.ep import Messages
from preflearn.inference.methods.sandwich import Sandwich
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.in_parts import PartsLikelihood, Sample
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import Votes
from preflearn.inference.posteriors.base import Posterior
from preflearn.inference.posteriors.scores import ScorePosterior
from preflearn.inference.posteriors.widened import Robustness, coupled
from preflearn.inference.priors.effects import Spread
from preflearn.inference.priors.scores import ScoreSystem
from preflearn.inference.priors.wide_scores import WideScoreSystem
from preflearn.items.bradley_terry import notes as say
from preflearn.items.bradley_terry.scale import scale_doubt
from preflearn.items.bradley_terry.solver import Solver, score_prior
from preflearn.support.arrays import Bools, Floats, Ints, Names
from preflearn.support.progress import Progress, silent
from preflearn.support.stored import NOT_STORED, stored

#: Where the median item has fewer comparisons, the posterior is too skewed for Laplace.
_THIN = 15


@stored("score-fit")
@dataclass(frozen=True, eq=False)
class ScoreFit:
    """The `mean` scores, and the Gaussian sites: `precision` and, under EP alone, `shift`.

    `spread` includes the covariance that the prior's `widening` adds. The prior was suited to the
    design when the votes had the weight `adapted_at`, which is infinite for a given prior.
    """

    sites: Sites
    ridge: float
    mean: Floats
    precision: Floats
    shift: Floats | None
    spread: Spread
    robust: Robustness | None
    log_evidence: float
    converged: bool
    widening: Widening | None = None
    adapted_at: float = math.inf
    solved: ScoreSystem | None = field(default=None, metadata=NOT_STORED)

    @cached_property
    def fitted(self) -> Posterior:
        curvature = SiteCurvature(self.sites.design, self.precision)
        system = self.solved or ScoreSystem(self.ridge, curvature)
        return coupled(ScorePosterior(self.mean, system), self.spread.latent)


@dataclass(frozen=True, eq=False)
class Problem:
    """Votes and a prior `scale`, which is `None` for a flat prior and `"auto"` to learn it."""

    votes: Votes
    names: Names
    scale: float | str | None
    progress: Progress = silent

    def fit(self, previous: ScoreFit | None = None) -> tuple[ScoreFit, list[str], list[str]]:
        """Give the fit, its notes and its routine ones.

        EP starts from a `previous` fit of most of the votes.
        """
        votes, sites, counts = self.votes, self.sites, self.votes.counts
        typical = np.median(counts[counts > 0]) if votes.rows else math.inf
        if self.scale is None or typical >= _THIN:
            return self._solve(Solver(sites, progress=self.progress), Start(), previous, [])
        if not votes.model.order_effect:
            rows = merged(votes.rows, len(counts), *votes.model.key)
            sites = replace(
                votes.model.sites(rows, len(counts)), effect_precision=sites.effect_precision
            )
        start = Start()
        if previous is not None and 5 * len(previous.sites) >= 4 * len(sites):
            latent = np.pad(previous.mean, (0, len(counts) - len(previous.mean)))
            sites, sent = sites.given(previous.sites.effects), None
            if previous.shift is not None:
                sent = Messages(previous.precision, previous.shift)
                sent = sent.carried_to(previous.sites.design, sites, latent)
            start = Start(latent, sent or Messages.at(sites, latent))
        note = "Items have few votes, so the fit is by expectation propagation (EP)."
        return self._solve(Solver(sites, True, progress=self.progress), start, previous, [note])

    def fit_in_parts(
        self, opened: OpenParts, sample: Sample
    ) -> tuple[ScoreFit, list[str], list[str]]:
        """Fit comparisons that are too many to merge, starting from the fit to a sample of them."""
        size, model = len(self.names), replace(self.votes.model, link=self.sites.likelihood)
        plain = Votes.of(model, sample.plain, size, "ordered")
        rough = Solver(plain.sites(), progress=self.progress).learned(1.0, Start())
        everything = PartsLikelihood(model, opened.parts, self.sites, np.arange(size), size)
        solver = Solver(self.sites, False, everything, self.progress)
        if isinstance(self.scale, str):
            fit = solver.adapted(solver.learned(rough.system.ridge**-0.5, rough.start), learn=True)
        else:
            fit = Adapted.plain(solver.at(self.scale or math.inf, rough.start))
        stand_in = everything.stand_in(fit.found.mean, fit.found.sites.effects)
        prior = score_prior(size, fit.found.system.ridge, fit.widening)
        fit = replace(fit, found=fit.found.with_sites(prior, stand_in))
        return self._finish(fit, [sample.note], say.order_notes(plain, rough))

    @cached_property
    def sites(self) -> Sites:
        """The votes' sites. Under a flat prior, those that have no finite fit are refused."""
        votes, sites = self.votes, self._as_given
        if self.scale is not None:
            return sites
        say.check_finite_maximum(votes.rows, votes.counts, self.names, self.island)
        if not votes.rows.tie_weight.any() and sites.tied is not None:
            # Without a tie, the likelihood is highest where ties are impossible.
            sites = replace(votes.model, link=Logistic()).sites(votes.rows, len(self.names))
        kept = np.pad(self.confounded, (0, len(sites.likelihood.effects)))
        return replace(sites, effect_precision=kept * sites.effect_precision)

    @cached_property
    def island(self) -> Ints:
        return find_islands(self._by_pair, self.votes.counts)

    @cached_property
    def confounded(self) -> Bools:
        return say.confounded_columns(self._as_given)

    @cached_property
    def _as_given(self) -> Sites:
        return self.votes.sites()

    @cached_property
    def _by_pair(self) -> Rows:
        """Enough rows to tell who beat whom: one for each run of votes on a pair."""
        rows = self.votes.rows
        if (runs := self._as_given.design.runs) is None:
            return rows
        weight, wins = runs.sums(rows.weight), runs.sums(rows.weight * rows.outcome)
        return Rows(
            rows.first[runs.starts],
            rows.second[runs.starts],
            wins / weight,
            weight,
            rows.ordered[runs.starts],
        )

    def _solve(
        self, solver: Solver, start: Start, previous: ScoreFit | None, routine: list[str]
    ) -> tuple[ScoreFit, list[str], list[str]]:
        if isinstance(self.scale, str):
            return self._finish(solver.adapted(solver.learned(1.0, start), learn=True), routine)
        adapted = Adapted.plain(solver.at(self.scale or math.inf, start))
        adapted_at = math.inf if previous is None else previous.adapted_at
        if previous is not None and math.isfinite(adapted_at):
            # Looking at the design costs more than a step, so it waits until that may have changed.
            total, grown = self.votes.rows.weight.sum(), len(self.names) > len(previous.mean)
            if previous.widening or grown or total >= 2 * adapted_at:
                adapted, adapted_at = solver.adapted(adapted.found, learn=False), total
        fit, notes, routine = self._finish(adapted, routine)
        return replace(fit, adapted_at=float(adapted_at)), notes, routine

    def _finish(
        self,
        adapted: Adapted,
        routine: list[str],
        order_bias: list[str] | None = None,
    ) -> tuple[ScoreFit, list[str], list[str]]:
        found, widening, votes = adapted.found, adapted.widening, self.votes
        sites, system = found.sites, found.system
        spread = found.joint.spread.with_latent(adapted.doubt.latent)
        total, size = float(sites.weight.sum()), len(self.names)
        if (
            (linalg.row_squares(spread.effects) * total > 1e9) & (sites.effect_precision == 0)
        ).any():
            raise PreferenceDataError(
                "Maximum likelihood has no finite order effect or tie parameter for these votes, "
                f"as when the first item always wins or every vote is a tie. {say.USE_A_PRIOR}"
            )
        schwarz = found.log_joint - (size + len(sites.effects) - 1) * math.log(max(total, 1)) / 2
        mean, robust, learned = found.mean - found.mean.mean(), None, isinstance(self.scale, str)
        if isinstance(system, WideScoreSystem):
            spread = spread.with_latent(system.shared)
            system = system.own
        if votes.dependent is not None:
            plain, sandwich = ScorePosterior(mean, system), Sandwich.of(votes, sites, mean)
            spread, robust = sandwich.widen(
                plain, found.joint.curvature, spread, sites.effect_precision
            )
        fit = ScoreFit(
            *(sites, system.ridge, mean, found.curvature.precision),
            shift=found.messages.shift if found.propagation else None,
            spread=spread.with_latent(scale_doubt(found)[:, None]) if learned else spread,
            robust=robust,
            log_evidence=found.log_evidence if system.ridge else schwarz,
            converged=bool(found.converged),
            widening=widening,
            adapted_at=total if learned else math.inf,
            solved=system,
        )
        order_bias = say.order_notes(votes, found) if order_bias is None else order_bias
        about = self._by_pair, votes.counts, self.names
        graph = say.graph_notes(*about, self.island, learned=learned)
        widened = widening.notes if widening else []
        return fit, [*graph, *order_bias, *say.item_notes(*about)], widened + routine
