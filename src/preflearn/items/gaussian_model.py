"""What the models of votes share: the way from votes to a fit, later votes, and every answer."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Generic, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from preflearn.data.comparisons import Comparisons, rows_of, table_of
from preflearn.data.items import ItemTable
from preflearn.data.merging import Key
from preflearn.data.parts import ComparisonParts, OpenParts, refuse_outcomes
from preflearn.data.rows import Coded, Rows
from preflearn.errors import Caution, PreferenceDataError, Routine, warn
from preflearn.inference.dependence.clusters import MOST_ROWS, DependentVotes
from preflearn.inference.fit import Fit, fit
from preflearn.inference.judges.panel import panel_of_votes
from preflearn.inference.likelihoods.base import Likelihood
from preflearn.inference.likelihoods.davidson import Davidson
from preflearn.inference.likelihoods.margins import Margins
from preflearn.inference.likelihoods.named import binary_likelihood
from preflearn.inference.methods.confounding import confounded
from preflearn.inference.observations.in_parts import InParts, Sample
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import VoteModel, Votes
from preflearn.inference.posteriors.base import Chance, Posterior
from preflearn.inference.terms.contract import Answers, Base, L
from preflearn.inference.terms.sides import first_share_term, order_can_be_told
from preflearn.item_model import ItemModel, ItemQuery, PairQuery, Scores, two_columns, with_outcomes
from preflearn.items.drift_test import drift_notes
from preflearn.items.effects import dependence_notes, effect_cautions, vote_effects, vote_notes
from preflearn.items.hint import Hint
from preflearn.items.notes import NOT_CONVERGED, Examined, partner_notes
from preflearn.items.term_model import TermModel, subset_notes
from preflearn.results.effects import Effects
from preflearn.results.gap import Gap
from preflearn.results.ranking import Ranking
from preflearn.support.arrays import Floats
from preflearn.support.options import (
    RandomState,
    as_generator,
    check_choice,
    check_count,
    check_flag,
)
from preflearn.support.progress import Progress, reporting, silent


class GaussianItemModel(TermModel, Generic[L]):
    """A model of votes: a likelihood, a base for the scores, and the terms that the votes call for.

    A subclass gives its `_base`, and its `fit` calls `_fit_votes`. As written here, a new item is
    the average fitted one plus an effect of its own. A model with features overrides that.
    """

    _uses_columns: tuple[str, ...] = ("covariates", "subset", "time", "survey_weight")
    #: The columns, beyond the likelihood's, by which the base tells rows apart.
    _key: tuple[Key, ...] = ()

    ties: str
    order_effect: bool | str
    verbose: bool
    _votes: Votes
    _fit: Fit[L]
    #: A digest of each file that `update` has added.
    _updates: tuple[str, ...] = ()
    _hint: Hint | None = None

    def partial_fit(
        self, comparisons: Comparisons, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add comparisons, which may bring new items, and keep the prior's settings.

        The result is that of `fit` on all the comparisons so far, at those settings. On a model
        that is not yet fitted, this is `fit`.
        """
        if not self.__sklearn_is_fitted__():
            return cast(Self, self.fit(comparisons, y, sample_weight))
        added = with_outcomes(comparisons, y, sample_weight)
        self._refuse_unused(rows_of(added))
        table, position = self._table.grown(table_of(added))
        votes = self._votes_with(rows_of(added).renumbered(position), len(table))
        return self._learn(table, votes, self._fit, silent)

    def ranking(
        self,
        *,
        level: float = 0.95,
        reference: str | int | None = None,
        subset: str | int | None = None,
    ) -> Ranking:
        """Rank the items, best first, with intervals, rank ranges and chances of being best.

        Parameters
        ----------
        level : float
            The probability that an interval holds the truth.
        reference : name, optional
            The item that scores and errors are relative to. The default is the average item.
        subset : name, optional
            One of `subsets_`, to rank within. The default is the overall ranking.
        """
        check_is_fitted(self)
        model = self._in_subset(subset)
        ranking = model._ranking(model._posterior(), level, reference, self._fit.likelihood.unit)
        return replace(ranking, tie_parameter=self.tie_parameter_)

    def compare(
        self, a: str | int, b: str | int, *, level: float = 0.95, subset: str | int | None = None
    ) -> Gap:
        """Say whether item `a` is better than `b`, by how much, and how surely.

        The gap and its interval are those of `a` in `ranking(reference=b, subset=subset)`.

        Examples
        --------
        >>> votes = Comparisons(["tea", "milk"], ["milk", "tea"], weight=[70, 30])
        >>> BradleyTerry().fit(votes).compare("tea", "milk").p_better > 0.99
        True
        """
        return TermModel.compare(self._in_subset(subset), a, b, level=level)

    def predict_proba(self, pairs: Any) -> Floats:
        """Return `(m, 2)` probabilities; column 1 is that of the first item winning.

        `pairs` is a `Comparisons`, or `(m, 2)` names. The probabilities average over the
        uncertainty in the scores, so they lie nearer to 0.5 than the scores alone imply.
        """
        query = self._query_pairs(pairs)
        return two_columns(self._predicted(self._fit.likelihood.predict, query))

    def predict_outcomes(self, pairs: Any) -> Floats:
        """Return `(m, 3)` probabilities that the first item loses, ties and wins.

        `pairs` is a `Comparisons`, or `(m, 2)` names. A model that has seen no tie gives none.
        """
        query = self._query_pairs(pairs)
        return self._fit.with_ties(self._predicted(self._fit.likelihood.outcomes, query))

    def predict_utility(
        self, features: Any = None, *, items: Any = None, return_std: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Score items, on the scale and zero of `ranking()`. Higher is better.

        Parameters
        ----------
        features : array or data frame of n rows, optional
            Without `items`, each row is a new item.
        items : n names, optional
            With neither argument, the result is for `items_`.
        return_std : bool
            Whether to give the `(n,)` standard errors too.
        """
        return self._utility(self._query_items(features, items), return_std)

    def sample_utility(
        self,
        features: Any = None,
        *,
        items: Any = None,
        n_draws: int = 1,
        random_state: RandomState = None,
    ) -> Floats:
        """Return `(n_draws, n)` joint draws of the scores that `predict_utility` estimates.

        Before `fit`, the draws are from the prior, and are not centred.
        """
        n_draws, rng = check_count("n_draws", n_draws), as_generator(random_state)
        if self.__sklearn_is_fitted__():
            return self._utility_draws(self._query_items(features, items), n_draws, rng)
        if features is None and items is None:
            raise PreferenceDataError("Before fit, say what to draw for: give features or items.")
        return self._prior_draws(features, items, n_draws, rng)

    @property
    def effects_(self) -> Effects:
        return self._effects(0.95)

    def _effects(self, level: float) -> Effects:
        check_is_fitted(self)
        return vote_effects(self._votes, self._fit, level)

    def _vote_model(self, link: Likelihood) -> VoteModel:
        check_choice("ties", self.ties, ("half", "davidson"))
        link = Davidson() if self.ties == "davidson" else link
        if self.order_effect == "auto":
            # A likelihood that sees only a gap's sign cannot measure what the order adds to it.
            return VoteModel(link, order_is_open=link.smooth)
        return VoteModel(link, check_flag('order_effect, unless it is "auto",', self.order_effect))

    def _sigmoid_vote_model(self, likelihood: str, margins: bool) -> VoteModel:
        link = binary_likelihood(likelihood, among=("logistic", "probit"))
        model = self._vote_model(link)
        if check_flag("margins", margins):
            model = replace(model, link=Margins())
        if model.link.unit != link.unit:
            raise PreferenceDataError(
                "Margins and Davidson's ties extend the logistic likelihood. Leave them out, or "
                'use likelihood="logistic".'
            )
        return model

    def _fit_votes(
        self,
        model: VoteModel,
        comparisons: Comparisons | ComparisonParts,
        y: Any,
        sample_weight: Any,
        *,
        weigh_judges: bool = False,
        notes: Sequence[str] = (),
    ) -> Self:
        weigh_judges, self._panel = check_flag("weigh_judges", weigh_judges), None
        self._hint = None
        if weigh_judges and model.link.reads_margins:
            raise PreferenceDataError(
                "Judges are weighed by their votes. Leave out --margins or --weigh-judges."
            )
        self._updates = ()
        needs_rows = weigh_judges or self._key or model.link.reads_margins
        with reporting(self.verbose) as progress:
            if isinstance(comparisons, ComparisonParts):
                refuse_outcomes(y, sample_weight)
                with comparisons.opened(progress) as opened:
                    if not (needs_rows or opened.needs_every_row):
                        return self._fit_parts(model, opened, progress, notes)
                    comparisons = opened.gathered()
            checked = self._checked(comparisons, y, sample_weight)
            table, rows = table_of(checked), rows_of(checked)
            key: tuple[Key, ...] = (*self._key, "subset") if rows.subset else self._key
            votes = Votes.of(model, rows, len(table), *key)
            if rows.margin is not None and not model.link.reads_margins:
                notes = [*notes, Routine("Only who won is used. --margins uses the scores too.")]
            if weigh_judges:
                centre = self._centre(table, votes, progress)
                self._panel = panel_of_votes(model, rows, len(table), centre, progress)
                weighed = Votes.of(model, self._panel.weighed(rows), len(table), *key)
                votes = replace(weighed, counts=votes.counts, asked=votes.asked)
            elif not self._key:
                notes = [*drift_notes(checked), *notes]
            return self._learn(table, votes, None, progress, notes, judge=rows.judge)

    def _fit_parts(
        self, model: VoteModel, opened: OpenParts, progress: Progress, notes: Sequence[str]
    ) -> Self:
        """Fit a tally of the parts or, if that would be too long, the parts where they lie."""
        table, size = opened.table, len(opened.table)
        dependent = None
        if opened.dependent:
            rows, share = opened.sampled(MOST_ROWS)
            dependent = DependentVotes.of(rows, False, share)
        if (tally := opened.tallied(needed_for=self._needs_every_pair(size))) is not None:
            votes = replace(Votes.of(model, tally, size), dependent=dependent)
            return self._learn(table, votes, None, progress, notes)
        sample = Sample.of(opened)
        votes = _with_order_decided(replace(sample.votes(model), dependent=dependent))
        parts = InParts.of(opened.parts, sample, votes.model)
        self._learn(table, votes, None, progress, [*notes, Routine(sample.note)], parts=parts)
        stand_in = cast(Sites, self._fit.observed).scaled(1 / self._fit.dependence.share)
        self._votes = self._votes.standing_in(stand_in)
        return self

    def _learn(
        self,
        table: ItemTable,
        votes: Votes,
        previous: Fit[L] | None,
        progress: Progress,
        notes: Sequence[str] = (),
        *,
        judge: Coded | None = None,
        parts: InParts | None = None,
    ) -> Self:
        """Fit the votes, under the prior of a `previous` fit if there is one, and keep all."""
        votes = _with_order_decided(votes)
        answers = replace(self._answers(table, votes), parts=parts)
        terms = first_share_term(votes, answers) if self._learns_prior else []
        factors = self._panel_doubt(len(table))
        if self._hint is not None:
            terms.append(self._hint.term(answers))
            factors = self._hint.doubt_beside(factors, len(table))
        fitted = fit(
            answers,
            self._base(table, votes, previous),
            terms,
            previous=previous,
            doubt=factors,
            progress=progress,
        )
        examined = self._examine(table, votes, fitted, is_new=previous is None)
        is_told = votes.model.order_is_open and not votes.model.covariates
        cautions = [] if is_told else effect_cautions(votes, confounded(votes.smooth_sites()))
        cautions += self._convergence_cautions(fitted)
        for caution in cautions:
            warn(caution)

        effects = vote_effects(votes, fitted)
        order = (effects.effect[-1], effects.std[-1]) if votes.model.order_effect else (0, 0)
        self.order_effect_, self.order_effect_std_ = map(float, order)
        self.tie_parameter_ = float(np.exp(fitted.likelihood.effects).sum())
        self.log_evidence_, self.converged_ = fitted.log_evidence, fitted.converged
        self._votes, self._fit = votes, fitted
        notes = (
            *map(Caution, cautions),
            *notes,
            *examined.notes,
            *partner_notes(votes.rows, table.shown_names),
            *(self._panel.notes() if self._panel else ()),
            *subset_notes(fitted, answers.subset),
            *dependence_notes(fitted, answers, judge),
            *vote_notes(votes, fitted, effects),
        )
        self._remember(table, votes.counts, notes, examined.island)
        return self

    def _votes_with(self, rows: Rows, size: int) -> Votes:
        if rows and (rows.subset is None) == ("subset" in self._votes.key):
            raise PreferenceDataError(
                "Either all of a model's comparisons have a subset, or none has. Call fit on all."
            )
        if self._panel is None:
            return self._votes.followed_by(rows, size)
        counts = np.pad(self._votes.counts, (0, size - len(self.items_))) + rows.degrees(size)
        return replace(self._votes.followed_by(self._panel.weighed(rows), size), counts=counts)

    def _answers(self, table: ItemTable, votes: Votes) -> Answers:
        rows = votes.fitted_rows
        tie_rate = float(rows.tie_weight.sum() / (rows.weight.sum() or 1))
        seen = votes.sites(), votes.counts, rows.subset, rows.time
        return Answers(*seen, clustered=votes.clustered(), tie_rate=tie_rate)

    @abstractmethod
    def _base(self, table: ItemTable, votes: Votes, previous: Fit[L] | None) -> Base[L]:
        """Return the scores' prior, with the settings of a `previous` fit if there is one."""

    @abstractmethod
    def _examine(self, table: ItemTable, votes: Votes, fitted: Fit[L], *, is_new: bool) -> Examined:
        """Set the attributes that are the base's own, and return what to say of the items."""

    @property
    def _learns_prior(self) -> bool:
        return True

    def _centre(self, table: ItemTable, votes: Votes, progress: Progress) -> Floats | None:
        """Return what is known of the scores apart from each item's own votes."""
        return None

    def _needs_every_pair(self, size: int) -> str | None:
        """Name what keeps the model from fitting parts where they lie, if anything does."""
        return None

    def _convergence_cautions(self, fitted: Fit[L]) -> list[str]:
        return [] if fitted.converged else [NOT_CONVERGED]

    def _posterior(self) -> Posterior:
        return self._fit.posterior

    def _scores(self) -> Scores:
        return Scores(self._posterior())

    def _shift(self, pairs: PairQuery) -> Floats:
        """Return what the effects, at their estimates, add to each pair's gap."""
        columns = self._votes.model.columns(pairs.rows)
        return np.zeros(len(pairs.rows)) if columns is None else columns @ self._fit.coefficients

    def _predicted(self, chance: Chance, pairs: PairQuery) -> Floats:
        """Predict each pair in its own subset. Any other may be like any subset."""

        def anywhere(mean: Floats, variance: Floats) -> Floats:
            return chance(mean, variance + 2 * self.subset_scale_**2)

        shift = self._shift(pairs)
        expected = self._expected(anywhere, pairs, shift)
        for model, rows in self._each_subset(pairs.rows.subset):
            inside = replace(pairs, rows=pairs.rows.take(rows))
            expected[rows] = model._expected(chance, inside, shift[rows])
        return expected

    def _expected(self, chance: Chance, pairs: PairQuery, shift: Floats) -> Floats:
        return self._scores().expected(chance, pairs, shift)

    def _utility(self, query: ItemQuery, return_std: bool) -> Floats | tuple[Floats, Floats]:
        return self._scores().predict(query, return_std)

    def _utility_draws(self, query: ItemQuery, n_draws: int, rng: np.random.Generator) -> Floats:
        return self._scores().sample(query, n_draws, rng)

    @abstractmethod
    def _prior_draws(
        self, features: Any, items: Any, n_draws: int, rng: np.random.Generator
    ) -> Floats: ...


def _with_order_decided(votes: Votes) -> Votes:
    """Fit the order effect from the time that the votes can tell it."""
    model = votes.model
    if model.order_effect or not model.order_is_open or not order_can_be_told(votes):
        return votes
    return replace(votes, model=replace(model, order_effect=True))


def add_hint(model: GaussianItemModel[Any], votes: Comparisons, hint: Hint) -> None:
    """Fit a model's `votes` anew with a hint, which `partial_fit` keeps and `fit` drops."""
    model._hint, notes = hint, [] if model._key else drift_notes(votes)
    model._learn(table_of(votes), model._votes, None, silent, notes, judge=rows_of(votes).judge)


def fitted_state(model: GaussianItemModel[Any]) -> tuple[Fit[Any], Votes]:
    """Return what choosing questions needs of a fitted model."""
    return model._fit, model._votes


def covariates_of(model: ItemModel) -> tuple[str, ...]:
    """Return the names of the fitted covariates, which come first among the effects."""
    return model._votes.model.covariates if isinstance(model, GaussianItemModel) else ()


def has_teams(model: ItemModel) -> bool:
    return isinstance(model, GaussianItemModel) and model._votes.rows.mates is not None


def total_comparisons(model: ItemModel) -> float:
    """Return the weight of all that was fitted. A game counts once, however many played in it."""
    if has_teams(model):
        return float(model._votes.rows.weight.sum())
    return float(model._n_comparisons.sum() / 2)


def as_counted(model: GaussianItemModel[Any], rows: Rows) -> Rows:
    """Return rows as the model keeps them: weighed by their judges, and by their survey weights."""
    return model._votes.model.standing(model._panel.weighed(rows) if model._panel else rows)


def is_new_update(model: GaussianItemModel[Any], digest: str) -> bool:
    """Remember a file's digest, and say whether the model had yet to meet it."""
    is_new = digest not in model._updates
    model._updates += (digest,) if is_new else ()
    return is_new


def sites_at_fit(model: GaussianItemModel[Any], rows: Rows, *, weighed: bool = False) -> Sites:
    """Return a site for each row, at the model's effects. `weighed` counts judges as it does."""
    fitted, votes = fitted_state(model)
    rows = model._panel.weighed(rows) if weighed and model._panel else rows
    sites = replace(votes.model, link=fitted.likelihood).sites(rows, len(votes.counts))
    return replace(sites, coefficients=fitted.coefficients)
