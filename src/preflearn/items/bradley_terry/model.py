"""The Bradley-Terry and Thurstone models: one score an item, and no features."""

from typing import Any, Self

import numpy as np

from preflearn.data.comparisons import Comparisons, rows_of, table_of
from preflearn.data.items import ItemTable
from preflearn.data.parts import ComparisonParts, refuse_outcomes
from preflearn.inference.observations.in_parts import Sample
from preflearn.inference.observations.votes import Votes
from preflearn.inference.posteriors.base import Chance
from preflearn.item_model import PairQuery, Scores, prior_scores
from preflearn.items.bradley_terry.drift import drift_note
from preflearn.items.bradley_terry.fit import Problem, ScoreFit
from preflearn.items.bradley_terry.notes import confounding_doubts
from preflearn.items.effects import no_order_doubts
from preflearn.items.gaussian_model import GaussianItemModel
from preflearn.support.arrays import Floats
from preflearn.support.options import RandomState, check_prior_scale
from preflearn.support.progress import reporting


class BradleyTerry(GaussianItemModel[ScoreFit]):
    """Rank items from their comparisons alone, with intervals.

    Each item has a score, and the chance of a win depends on the gap between two scores.

    Parameters
    ----------
    prior_scale : "auto", float or None
        The standard deviation of the scores' normal prior, which keeps unbeaten and thinly
        compared items in bounds. `None` is maximum likelihood. `"auto"` learns it, and widens the
        prior along a ladder, between leagues, and for an item far from the field.
    likelihood : "logistic" or "probit"
        A gap g wins with the chance expit(g), or Phi(g / sqrt(2)) as in Thurstone's model.
    ties : "half" or "davidson"
        Count a tie as half a win for each side, or model its chance (logistic only).
    order_effect : bool
        Whether to fit an advantage for the item shown first or playing at home. It applies to
        the comparisons that are `ordered`.
    random_state : int, Generator or None
        Seeds the simulated rank ranges and chances of being best. `None` is a fixed seed.
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    items_ : (n,) names
    prior_scale_ : float or None
        The prior scale that was used. On a ladder, it is the spread about the general climb.
    order_effect_, order_effect_std_ : float
        What being first adds to a score, and its standard error. 0 without `order_effect`.
    effects_ : Effects
        The effect of each covariate, and of the order, with its interval.
    tie_parameter_ : float
        Davidson's nu: between equal items, the odds of a tie to a win of one side. Otherwise 0.
    log_evidence_ : float
        The approximate log marginal likelihood. Without a prior, it is Schwarz's (-BIC / 2).
    converged_ : bool

    Examples
    --------
    >>> votes = Comparisons(["A", "B"], ["B", "A"], weight=[6, 2])
    >>> BradleyTerry(prior_scale=None).fit(votes).ranking(reference="B").score.round(3).tolist()
    [1.099, 0.0]
    """

    def __init__(
        self,
        *,
        prior_scale: float | str | None = "auto",
        likelihood: str = "logistic",
        ties: str = "half",
        order_effect: bool = False,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.prior_scale = prior_scale
        self.likelihood = likelihood
        self.ties = ties
        self.order_effect = order_effect
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, comparisons: Comparisons | ComparisonParts, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit on `Comparisons`, or on what `scan_comparisons` gives. `y` replaces the outcomes."""
        model = self._sigmoid_vote_model(self.likelihood)
        scale = check_prior_scale(self.prior_scale)
        with reporting(self.verbose) as progress:
            if isinstance(comparisons, ComparisonParts):
                refuse_outcomes(y, sample_weight)
                with comparisons.opened(progress) as opened:
                    if (tallied := opened.in_memory()) is None:
                        sample, table = Sample.of(opened), opened.table
                        votes = sample.votes(model, "ordered")
                        problem = Problem(votes, table.shown_names, scale, progress)
                        fit, *notes = problem.fit_in_parts(opened, sample)
                        return self._finish(
                            table, problem, votes.standing_in(fit.sites), fit, *notes
                        )
                comparisons = tallied
            checked = self._checked(comparisons, y, sample_weight)
            # The sides are kept apart in any case, so that an order bias can be noted.
            votes = Votes.of(model, rows_of(checked), len(checked.items), "ordered")
            problem = Problem(votes, checked.names, scale, progress)
            fit, caveats, routine = problem.fit()
            caveats = drift_note(checked, votes.model, fit) + caveats
            return self._finish(table_of(checked), problem, votes, fit, caveats, routine)

    def _refit(self, table: ItemTable, votes: Votes) -> Self:
        problem = Problem(votes, table.shown_names, self.prior_scale_)
        return self._finish(table, problem, votes, *problem.fit(self._fit))

    def _finish(
        self,
        table: ItemTable,
        problem: Problem,
        votes: Votes,
        fit: ScoreFit,
        notes: list[str],
        routine: list[str],
    ) -> Self:
        doubts = no_order_doubts(votes) + confounding_doubts(votes, problem.confounded)
        if not fit.converged:
            doubts.append("The fit did not converge, so scores and intervals may be off.")
        self._keep(table, votes, fit, notes, doubts, routine=routine, island=problem.island)
        self.prior_scale_: float | None = (
            fit.ridge**-0.5 if isinstance(problem.scale, str) else problem.scale
        )
        return self

    def _is_shrunken(self) -> bool:
        return self.prior_scale_ is not None

    def _scores(self) -> Scores:
        unplaced = self._fit.widening.unplaced if self._fit.widening else 0
        return Scores(self._posterior(), self.prior_scale_ and self.prior_scale_**2 + unplaced)

    def _expected(self, chance: Chance, pairs: PairQuery, shift: Floats) -> Floats:
        if self.prior_scale_ is not None:
            return super()._expected(chance, pairs, shift)
        # Maximum likelihood predicts from its estimates.
        return super()._expected(lambda mean, variance: chance(mean, 0 * variance), pairs, shift)

    def _prior_draws(
        self, features: Any, items: Any, n_draws: int, rng: np.random.Generator
    ) -> Floats:
        return prior_scores(check_prior_scale(self.prior_scale), features, items, n_draws, rng)
