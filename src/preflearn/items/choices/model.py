"""Plackett-Luce, best-worst and the conditional logit, pooled or hierarchical."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np

from preflearn.choice_model import answered, with_judges
from preflearn.data.attributes import AttributeCoding
from preflearn.data.choices import Choices, items_of, options_of
from preflearn.data.items import ItemTable
from preflearn.data.options import Options
from preflearn.data.traits import Traits
from preflearn.errors import Caution, PreferenceDataError, Routine, warn
from preflearn.inference.fit import fit
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.inference.terms.scores import IndependentScores
from preflearn.items.choices import notes as say
from preflearn.items.choices.answers import answers_of, panel_of_choices
from preflearn.items.choices.fitted import FittedLogit
from preflearn.items.choices.individual import (
    IndividualFit,
    check_individual,
    fit_individual,
    suits_individuals,
    with_shared_doubt,
)
from preflearn.items.choices.traits import Slopes, fit_with_traits, trait_effects
from preflearn.items.effects import dependence_notes
from preflearn.items.maximum_likelihood import check_finite_maximum
from preflearn.items.notes import NOT_CONVERGED, Examined, examine_items
from preflearn.items.term_model import subset_notes
from preflearn.support.arrays import Floats
from preflearn.support.options import (
    RandomState,
    as_generator,
    check_count,
    check_flag,
    check_prior_scale,
)
from preflearn.support.progress import Progress, reporting


class ChoiceLogit(FittedLogit):
    """Learn scores and part-worths from choices, best-worst answers and rankings.

    An option's utility is its item's score plus the effects of its attributes, and it is picked
    with a chance proportional to exp(utility). A ranking is a series of such picks (Plackett-Luce),
    and the worst is picked from the rest with the signs turned.

    Parameters
    ----------
    prior_scale : "auto", float or None
        The standard deviation of the items' normal prior. `"auto"` learns it. The effects have a
        weak prior that only keeps them finite. `None` is maximum likelihood for both.
    individual : "auto" or bool
        Whether each judge has their own part-worths, normal about the population's with a learned
        covariance: the hierarchical, or mixed, logit. It is fitted by sampling. `"auto"` does so
        where ten or more judges answered several questions each, unless there are subsets, or
        judges to weigh, or no prior.
    order_effect : bool
        Whether to fit an advantage for the option that a question lists first.
    weigh_judges : bool
        As in `BradleyTerry`.
    n_draws, n_chains : int
        For `individual`: the draws to keep in all, and the chains that share them.
    random_state : int, Generator or None
        Seeds the sampler and the simulated rank ranges. `None` is a fixed seed.
    n_jobs : int, optional
        How many chains run at once, in processes for a long run. The result does not depend on it.
    verbose : bool
        Whether to show progress bars.

    Attributes
    ----------
    items_ : (n,) names
        There are none if the options have no names.
    effects_ : Effects
        The effect of each number, and of each level but the first, as `brand=yoplait`. With
        `individual`, these and the scores are the population's means. Where the choices have
        traits, `ITEM:TRAIT` and `ATTRIBUTE:TRAIT` follow: what one unit of the trait adds.
    log_likelihood_ : float
        At the estimates: with `individual`, at each judge's own.
    prior_scale_ : float or None
        The scale of the items' prior, if they have one.
    converged_ : bool
    subsets_, subset_scale_
        As in `BradleyTerry`. The effects differ between subsets too.
    individual_ : bool
        Whether each judge got their own part-worths.
    judges_ : (N,) names
        For `individual`, as are the next three.
    spread_ : Estimates
        The standard deviation among judges of each score and effect.
    covariance_ : (p, p) floats
        Their covariance among judges, in the same order.
    diagnostics_ : Diagnostics
        `r_hat` and `ess`, at their worst over the means. With `individual=True` the fit and the
        spreads count too, so the chains may run for longer.

    Examples
    --------
    >>> from preflearn import Choices
    >>> firsts = [["a"], ["b"], ["c"]]
    >>> choices = Choices.from_rankings(firsts, offered=["a", "b", "c"], weight=[6, 3, 1])
    >>> model = ChoiceLogit(prior_scale=None).fit(choices)
    >>> model.predict_shares(Choices([1, 1], None, item=["b", "c"])).round(2).tolist()
    [0.75, 0.25]
    """

    _uses_columns = ("subset", "time", "survey_weight", "traits")

    def __init__(
        self,
        *,
        prior_scale: float | str | None = "auto",
        individual: bool | str = "auto",
        order_effect: bool = False,
        weigh_judges: bool = False,
        n_draws: int = 600,
        n_chains: int = 4,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.prior_scale = prior_scale
        self.individual = individual
        self.order_effect = order_effect
        self.weigh_judges = weigh_judges
        self.n_draws = n_draws
        self.n_chains = n_chains
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, choices: Choices, y: None = None, sample_weight: Any = None) -> Self:
        """Fit on `Choices`. `sample_weight` multiplies the questions' weights."""
        scale = check_prior_scale(self.prior_scale)
        options = options_of(answered(choices, y, sample_weight))
        with reporting(self.verbose) as progress:
            return self._learn(items_of(choices), options, scale, progress)

    def partial_fit(self, choices: Choices, y: None = None, sample_weight: Any = None) -> Self:
        """Add choices, which may bring new items, levels and judges.

        The result is that of `fit` on all the choices so far.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(choices, y, sample_weight)
        if self._answered is None:
            raise PreferenceDataError(
                "This model was saved without its choices, so none can be added. Call fit on all."
            )
        later = options_of(answered(choices, y, sample_weight))
        table, position = self._table.grown(items_of(choices))
        later = later if later.item is None else replace(later, item=position[later.item])
        options, scale = self._answered.followed_by(later), check_prior_scale(self.prior_scale)
        with reporting(self.verbose) as progress:
            return self._learn(table, options, scale, progress)

    def _learn(
        self, table: ItemTable, options: Options, scale: float | str | None, progress: Progress
    ) -> Self:
        size, has_prior, notes = len(table), scale is not None, say.answer_notes(options)
        self._panel = self._tastes = self._by_trait = self._with_traits = None
        coding = AttributeCoding.fit(options, size)
        if check_flag("order_effect", self.order_effect):
            coding = coding.with_order(options)
        columns, traits = coding.encode(options, options.item), Traits.of(options)
        if traits is not None and (options.subset is not None or self.weigh_judges):
            raise PreferenceDataError(
                "Traits go with neither subsets nor weighed judges. Leave out one of the two."
            )
        answers = answers_of(options, size, columns)
        observed = cast(ChoiceLikelihood, answers.observed)
        individual = self._is_individual(observed, options)
        if scale == "auto" and size and np.median(options.showings(size)[answers.counts > 0]) < 2:
            scale, notes = 1.0, [say.SCALE_UNKNOWN, *notes]
        examined = self._examine(table, observed, answers.counts, scale)
        confounded, cautions = say.confounding_cautions(observed, coding, has_prior=has_prior)
        if check_flag("weigh_judges", self.weigh_judges):
            self._panel = panel_of_choices(options, answers, progress)
            answers = answers_of(options, size, columns, self._panel)
            notes += self._panel.notes()

        if not has_prior:
            answers = replace(answers, observed=say.with_flat_effects(answers.observed))
        doubt = self._panel_doubt(observed.size)
        self._fit = pooled = fit(answers, IndependentScores(scale), doubt=doubt, progress=progress)
        cautions += say.separation_cautions(
            observed, pooled, coding, confounded, has_prior=has_prior
        )
        self._coding, self._answered = coding, options
        if individual:
            tastes, slopes, remarks = self._sample(options, size, scale, traits, progress)
            self._tastes, notes = tastes, notes + remarks
            scale, self.log_likelihood_ = tastes.scale, tastes.log_likelihood
            unsettled = tastes.diagnostics.doubt
        else:
            if traits is not None:
                slopes, self._with_traits = fit_with_traits(traits, options, size, coding, scale)
                notes.append(say.POOLED_TRAITS)
            scale = pooled.latent.ridge**-0.5 if isinstance(scale, str) else scale
            self.log_likelihood_ = observed.expand(pooled.estimate).log_likelihood
            unsettled = None if pooled.converged else NOT_CONVERGED
            notes += subset_notes(pooled, answers.subset)
            notes += dependence_notes(pooled, answers, options.judge)
        if traits is not None:
            plain, items = ChoiceLikelihood.of(options, size, columns), table.shown_names
            self._by_trait = trait_effects(traits, slopes, plain, pooled.estimate, items, coding)
        if unsettled is not None:
            cautions.append(unsettled)
        for message in cautions:
            warn(message)
        self.converged_, self.prior_scale_ = unsettled is None, scale if size else None
        notes = [*map(Caution, cautions), *examined.notes, *notes, *map(Routine, coding.notes)]
        self._remember(table, answers.counts, tuple(notes), examined.island if size else None)
        return self

    def _is_individual(self, observed: ChoiceLikelihood, options: Options) -> bool:
        in_subsets = options.subset is not None and len(options.subset.used().names) > 1
        if self.individual == "auto":
            is_plain = not (in_subsets or self.weigh_judges or self.prior_scale is None)
            return is_plain and suits_individuals(observed, options)
        individual = check_flag('individual, unless it is "auto",', self.individual)
        if individual and (in_subsets or self.weigh_judges):
            raise PreferenceDataError(
                "With individual=True each judge has tastes of their own, so there is no common "
                "taste to weigh the judges by, or to fit by subset. Leave out one of the two."
            )
        return individual

    @staticmethod
    def _examine(
        table: ItemTable, observed: ChoiceLikelihood, counts: Floats, scale: float | str | None
    ) -> Examined:
        if not len(table):
            return Examined(np.zeros(0, dtype=np.intp), [])
        if scale is None:
            check_finite_maximum(observed.links(), counts, table.shown_names)
        return examine_items(observed.links(), counts, table.shown_names, learned=scale == "auto")

    def _sample(
        self,
        options: Options,
        size: int,
        scale: float | str | None,
        traits: Traits | None,
        progress: Progress,
    ) -> tuple[IndividualFit, Slopes, list[str]]:
        """Return each judge's own tastes, their slopes on any traits, and the notes on that."""
        judged, judge, notes = with_judges(options)
        if traits is not None and len(judged) != len(options):
            raise PreferenceDataError("Traits need a row for each judge, and no counts of judges.")
        observed = ChoiceLikelihood.of(judged, size, self._coding.encode(judged, judged.item))
        check_individual(observed, judge)
        tastes, slopes = fit_individual(
            observed,
            self._coding,
            judged,
            self._fit.estimate,
            scale,
            described=traits,
            watch_spreads=self.individual != "auto",
            n_draws=check_count("n_draws", self.n_draws),
            n_chains=check_count("n_chains", self.n_chains),
            rng=as_generator(self.random_state, default=0),
            n_jobs=self.n_jobs,
            progress=progress,
        )
        tastes, shared = with_shared_doubt(tastes, judged, size, self._coding, scale)
        own = f"Each of the {len(judge.names):,} judges has part-worths of their own."
        return tastes, Slopes.of_draws(slopes), [*notes, Routine(own), *shared]


def is_hierarchical(model: ChoiceLogit, observed: ChoiceLikelihood, options: Options) -> bool:
    """Whether a fit on these choices would give each judge their own part-worths."""
    return model._is_individual(observed, options)
