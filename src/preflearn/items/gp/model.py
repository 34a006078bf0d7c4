"""Preference learning with a Gaussian process over the items' features."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from preflearn.choice_model import ChoiceModel, OptionForm, answered, mean_shares, question_blocks
from preflearn.data.choices import Choices, options_of
from preflearn.data.comparisons import Comparisons, rows_of, table_of
from preflearn.data.encoding import FeatureEncoder
from preflearn.data.features import FeatureTable
from preflearn.data.islands import BY_FEATURES, LEAST_WITH_FEATURES, find_islands, island_notes
from preflearn.data.items import ItemTable
from preflearn.data.names import number_keys
from preflearn.data.parts import ComparisonParts, refuse_outcomes
from preflearn.data.rows import merged
from preflearn.errors import PreferenceDataError
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp.encoded import encode_points
from preflearn.inference.gp.estimator import GPMixin
from preflearn.inference.gp.fit import check_possible, finished, fit_gp
from preflearn.inference.gp.latent import LatentGP
from preflearn.inference.gp.options import GPOptions
from preflearn.inference.gp.sampled import sampler_notes
from preflearn.inference.likelihoods.named import binary_likelihood
from preflearn.inference.likelihoods.sigmoid import Logistic, Probit
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.in_parts import Sample
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import VoteModel, Votes
from preflearn.inference.posteriors.base import Chance
from preflearn.item_model import ItemQuery, PairQuery
from preflearn.items.effects import no_order_doubts
from preflearn.items.gaussian_model import GaussianItemModel
from preflearn.items.gp.conditioning import (
    condition_on_design,
    condition_on_parts,
    effective_sites,
    needs_every_pair,
    order_notes,
    with_robust_errors,
)
from preflearn.items.gp.profiles import PAIRS_NOTE, Profiles
from preflearn.support.arrays import Floats, Ints
from preflearn.support.options import RandomState, as_generator
from preflearn.support.progress import Progress, reporting

#: Pairs with new items are predicted from one joint posterior over at most this many items.
_JOINT_ITEMS = 1024
_SHARE_DRAWS = 2000
_DAVIDSON_NOTE = "Davidson's ties extend the logistic likelihood, which takes the probit's place."


class PreferenceGP(GPMixin, GaussianItemModel[LatentGP], ChoiceModel):
    """Learn a utility function of the items' features from comparisons.

    Each item's score is the function at its features plus an effect of its own, so items that were
    never compared get scores too, and many votes can overrule the features.

    It fits `Choices` too, through the pairs that each pick implies. The options' attributes are
    then the features, and each distinct profile is an item.

    Parameters
    ----------
    kernel : "auto", "rbf", "matern", "powexp", "linear", or a scikit-learn kernel
        `"auto"` is `"rbf"` plus `"linear"`. Each name also has the items' own effects. A kernel
        object is used as given, on the encoded features: add a `WhiteKernel` for own effects.
    ard : bool
        Whether a named kernel has a length scale for each input column, or one for all.
    likelihood : "probit", "logistic", "step" or "robust"
        A gap `g` wins with chance `Phi(g / sqrt(2))` or `expit(g)`; or whenever it is positive; or
        whenever it is positive but for a share of errors, which is learned.
    ties : "half" or "davidson"
        Count a tie as half a win for each side, or model its chance. Davidson's model is the
        logistic likelihood with ties, and takes the place of the probit.
    order_effect : bool
        Whether to fit an advantage for the item shown first, in comparisons that are `ordered`.
    inference : "auto", "laplace", "ep" or "mcmc"
        `"auto"` is Laplace, and expectation propagation for the step and robust likelihoods.
    prior_mean : function, optional
        Takes features in the form that they were given in, and gives each row's expected score.
    n_inducing : "auto", int or None
        The number of inducing points of the sparse prior. `None` is exact. `"auto"` goes sparse
        beyond a few thousand items, with a note.
    graph : None, "knn" or (n, n) matrix
        Edges between items that should score alike: nearest neighbours, or your own weights, in
        the order of the items. The evidence decides how far to trust them.
    optimize : bool
        Whether to learn the kernel's hyperparameters, the error rate and the inducing inputs.
    standardize : bool
        Whether to centre and scale the features.
    sample_hyperparameters : bool
        For `inference="mcmc"`: whether to average over the kernel's hyperparameters too.
    n_draws, n_chains : int
        For `inference="mcmc"`: the draws to keep in all, and the chains that share them.
    random_state : int, generator or None
    n_jobs : int, optional
        How many chains run at once. Linear algebra uses the threads of BLAS.
    verbose : bool

    Attributes
    ----------
    items_ : (n,) names
    kernel_ : scikit-learn kernel
        The learned kernel, over the encoded features.
    relevance_ : (d,) floats
        Each input column's share in the learned function. The shares sum to 1.
    error_rate_ : float
        Under the robust likelihood, the share of votes that go to the worse item.
    effects_, order_effect_, order_effect_std_, tie_parameter_
        As in `BradleyTerry`.
    log_evidence_ : float
    converged_ : bool
    diagnostics_ : Diagnostics
        For `inference="mcmc"`: `r_hat`, `ess` and `converged`.

    Examples
    --------
    >>> votes = Comparisons([0, 1, 2], [1, 2, 3], features=[[1.0], [2.0], [4.0], [5.0]])
    >>> model = PreferenceGP().fit(votes)
    >>> model.ranking().items.tolist()
    [0, 1, 2, 3]
    """

    _uses_features = True
    _encoder: FeatureEncoder | None
    _profiles = Profiles()

    def __init__(
        self,
        *,
        kernel: Any = "auto",
        ard: bool = True,
        likelihood: str = "probit",
        ties: str = "half",
        order_effect: bool = False,
        inference: str = "auto",
        prior_mean: Callable[[Any], Any] | None = None,
        n_inducing: int | str | None = "auto",
        graph: Any = None,
        optimize: bool = True,
        standardize: bool = True,
        sample_hyperparameters: bool = False,
        n_draws: int = 4000,
        n_chains: int = 4,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.ard = ard
        self.likelihood = likelihood
        self.ties = ties
        self.order_effect = order_effect
        self.inference = inference
        self.prior_mean = prior_mean
        self.n_inducing = n_inducing
        self.graph = graph
        self.optimize = optimize
        self.standardize = standardize
        self.sample_hyperparameters = sample_hyperparameters
        self.n_draws = n_draws
        self.n_chains = n_chains
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        comparisons: Comparisons | ComparisonParts | Choices,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Learn from comparisons with item features. `y`, if given, replaces their outcomes."""
        options = GPOptions.of(self)
        link = binary_likelihood(options.likelihood)
        model = self._vote_model(link)
        if model.link.smooth != link.smooth:
            raise PreferenceDataError(
                f"Davidson's ties extend the logistic likelihood, not the {self.likelihood} one. "
                'Use likelihood="logistic", or ties="half".'
            )
        notes: tuple[str, ...] = (_DAVIDSON_NOTE,) if model.link.unit != link.unit else ()
        self._profiles = Profiles()
        if isinstance(comparisons, Choices):
            if not link.smooth or self.ties != "half" or self.order_effect:
                raise PreferenceDataError(
                    "Choices are fitted with the logistic likelihood, and have no ties and no "
                    "order. Leave out likelihood, ties and order_effect."
                )
            choices = answered(comparisons, y, sample_weight)
            self._profiles, model, notes = (
                Profiles.of(choices),
                VoteModel(Logistic()),
                (PAIRS_NOTE,),
            )
            comparisons, sample_weight = self._profiles.comparisons(choices), None
        with reporting(self.verbose) as progress:
            if isinstance(comparisons, ComparisonParts):
                refuse_outcomes(y, sample_weight)
                with comparisons.opened(progress) as opened:
                    table, size = opened.table, len(opened.table)
                    tallied = opened.in_memory(needed_for=needs_every_pair(options, size))
                    if tallied is None:
                        sample = Sample.of(opened)
                        votes = sample.votes(model)
                        sites = votes.model.sites(merged(sample.plain, size, *votes.key), size)
                        gp = self._learn(
                            table, sites, partial(condition_on_parts, opened, votes), progress
                        )
                        return self._finish(
                            table, votes.standing_in(gp.sites), gp, *notes, sample.note
                        )
                comparisons = tallied
            checked = self._checked(comparisons, y, sample_weight)
            table = table_of(checked)
            votes = Votes.of(model, rows_of(checked), len(table))

            learned = options.optimize and isinstance(options.kernel, str) and link.smooth

            def condition(*given: Any, progress: Progress) -> LatentGP:
                fit = condition_on_design if learned else LatentGP.fit
                return with_robust_errors(votes, fit(*given, progress=progress))

            gp = self._learn(table, effective_sites(votes), condition, progress)
        return self._finish(table, votes, gp, *notes, bias=order_notes(votes, rows_of(checked), gp))

    def partial_fit(
        self, comparisons: Comparisons | Choices, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add comparisons or choices, which may bring new items, and keep the learned prior."""
        if not self.__sklearn_is_fitted__():
            return self.fit(comparisons, y, sample_weight)
        if isinstance(comparisons, Choices):
            self._require_logit()
            choices = answered(comparisons, y, sample_weight)
            comparisons, sample_weight = self._profiles.comparisons(choices), None
        return super().partial_fit(comparisons, y, sample_weight)

    def sample_proba(self, pairs: Any) -> Floats:
        """Give `(n_draws, m)` joint draws of the probability that the first item wins.

        They are the sampler's draws, or else draws from the Gaussian approximation. Their mean is
        `predict_proba`, up to Monte Carlo error.
        """
        query, rng = self._query_pairs(pairs), as_generator(self.random_state, default=0)
        scores = self._utility_draws(query.items, GPOptions.of(self).n_draws, rng)
        gaps = scores[:, query.first] - scores[:, query.second] + self._shift(query)
        return self._likelihood().predict(gaps, np.zeros(len(query.first)))

    def _require_logit(self) -> None:
        if self._likelihood().unit != "logit":
            raise PreferenceDataError(
                'Choices need scores in log odds. Fit on Choices, or with likelihood="logistic".'
            )

    def _option_form(self) -> OptionForm | None:
        return self._profiles.form(self._table) if PAIRS_NOTE in self._notes else None

    def _shares(self, choices: Choices) -> Floats:
        self._require_logit()
        (table, profile), options = self._profiles.table(choices), options_of(choices)
        used, profile = number_keys(profile)
        inputs, position = self._inputs(self._match(table.take(used)))
        shares, rng = np.empty(len(profile)), as_generator(self.random_state, default=0)
        for block in question_blocks(options.sizes, _SHARE_DRAWS // 4):
            own = slice(options.start[block.start], options.start[block.stop])
            rows, local = np.unique(position[profile[own]], return_inverse=True)
            draws = self._fit.at(inputs.take(rows)).draw(_SHARE_DRAWS, rng)
            shares[own] = mean_shares(options.sizes[block], draws.T[local])
        return shares

    def _processes(self) -> tuple[list[LatentGP], FeatureEncoder | None]:
        return [self._fit], self._encoder

    def _options_for(self, encoder: FeatureEncoder | None) -> GPOptions:
        return GPOptions.of(self, groups=None if encoder is None else encoder.source)

    def _learn(
        self, table: ItemTable, sites: Sites, condition: Callable[..., LatentGP], progress: Progress
    ) -> LatentGP:
        encoder = self._new_encoder(table.features)
        inputs = self._encode(table.features, len(table), encoder)
        options, rng = self._options_for(encoder), as_generator(self.random_state, default=0)
        gp = fit_gp(inputs, sites, options, rng, progress, condition)
        self._encoder = encoder
        return gp

    def _refit(self, table: ItemTable, votes: Votes) -> Self:
        sites, inputs = effective_sites(votes), self._fit.inputs
        check_possible(sites)
        if len(table) > len(inputs):
            inputs = self._encode(table.features, len(table), self._encoder)
        options, rng = self._options_for(self._encoder), as_generator(self.random_state, default=0)
        first_kernel = options.first_kernel(inputs.features)
        gp = with_robust_errors(votes, self._fit.updated(inputs, sites))
        return self._finish(table, votes, finished(gp, options, first_kernel, rng))

    def _finish(
        self, table: ItemTable, votes: Votes, gp: LatentGP, *notes: str, bias: Sequence[str] = ()
    ) -> Self:
        gp = replace(gp, notes=gp.notes + notes)
        island = find_islands(votes.rows, votes.counts, LEAST_WITH_FEATURES)
        serious = island_notes(island, votes.counts, table.shown_names, BY_FEATURES)
        serious += [*bias, *sampler_notes(gp)]
        doubts = no_order_doubts(votes)
        widened = gp.process.widening.notes if gp.process.widening else []
        return self._keep(
            table, votes, gp, serious, doubts, routine=(*widened, *gp.notes), island=island
        )

    def _encode(
        self, features: FeatureTable | None, size: int, encoder: FeatureEncoder | None
    ) -> Inputs:
        if features is None or encoder is None:
            return Inputs(np.empty((size, 0)))
        return encode_points(features, encoder, self.prior_mean)

    def _new_encoder(self, features: FeatureTable | None) -> FeatureEncoder | None:
        if features is not None:
            return FeatureEncoder.fit(features, standardize=self.standardize)
        if self.graph is None or isinstance(self.graph, str) or self.prior_mean is not None:
            raise PreferenceDataError(
                "A Gaussian process needs the items' features. Give them (features= or items= in "
                "Python, --items on the command line), or use the Bradley-Terry model."
            )
        return None

    def _inputs(self, query: ItemQuery) -> tuple[Inputs, Ints]:
        """Give the distinct items of a query, and where each of its items stands among them."""
        fitted = self._fit.inputs
        keys = np.where(query.known >= 0, query.known, len(fitted) + query.identity)
        _, rows, position = np.unique(keys, return_index=True, return_inverse=True)
        known = query.known[rows]
        new = known < 0
        features, mean = fitted.features[known], fitted.prior_mean[known]
        if new.any() and query.features is not None and self._table.features is not None:
            given = query.features.take(rows[new]).aligned_with(self._table.features)
            encoded = self._encode(given, len(given), self._encoder)
            features[new], mean[new] = encoded.features, encoded.prior_mean
        return Inputs(features, mean, known=known), position

    def _needs_features(self, query: ItemQuery) -> bool:
        """Say whether the query has new items, with features to score them from."""
        has_features = query.features is not None and self._encoder is not None
        return has_features and bool((query.known < 0).any())

    def _utility(self, query: ItemQuery, return_std: bool) -> Floats | tuple[Floats, Floats]:
        if not self._needs_features(query) and (return_std or (query.known < 0).any()):
            return super()._utility(query, return_std)
        inputs, position = self._inputs(query)
        mean, variance = self._fit.predict(inputs, with_variance=return_std, centred=True)
        if variance is None:
            return mean[position]
        return mean[position], np.sqrt(variance[position]) * self._widening(query)

    def _widening(self, query: ItemQuery) -> Floats | float:
        robust = self._fit.robust
        return 1.0 if robust is None else np.where(query.known < 0, 1, robust.factor[query.known])

    def _expected(self, chance: Chance, pairs: PairQuery, shift: Floats) -> Floats:
        if not self._needs_features(pairs.items):
            return super()._expected(chance, pairs, shift)
        inputs, position = self._inputs(pairs.items)
        ends = position[np.stack([pairs.first, pairs.second])]
        width = len(pairs.first) if len(inputs) <= 3 * _JOINT_ITEMS else _JOINT_ITEMS // 2
        chances = []
        for block in linalg.blocks(len(pairs.first), width):
            rows, local = np.unique(ends[:, block], return_inverse=True)
            first, second = local.reshape(2, -1)
            chances.append(
                self._fit.at(inputs.take(rows)).expected(chance, first, second, shift[block])
            )
        return np.concatenate(chances)

    def _utility_draws(self, query: ItemQuery, n_draws: int, rng: np.random.Generator) -> Floats:
        if not self._needs_features(query):
            return super()._utility_draws(query, n_draws, rng)
        (inputs, position), fitted = self._inputs(query), self._fit.inputs
        assert inputs.known is not None
        new, size = inputs.known < 0, len(fitted)
        joint = Inputs(
            np.vstack([fitted.features, inputs.features[new]]),
            np.concatenate([fitted.prior_mean, inputs.prior_mean[new]]),
            known=np.concatenate([np.arange(size), inputs.known[new]]),
        )
        posterior = self._fit.at(joint)
        column = np.where(new, size + np.cumsum(new) - 1, inputs.known)[position]
        moves = posterior.draw(n_draws, rng) - posterior.mean
        moves = (moves[:, column] - moves[:, :size].mean(axis=1, keepdims=True)) * self._widening(
            query
        )
        return np.asarray(moves + posterior.mean[column] - posterior.mean[:size].mean())

    def _prior_draws(
        self, features: Any, items: Any, n_draws: int, rng: np.random.Generator
    ) -> Floats:
        if features is None:
            raise PreferenceDataError("Before fit, the prior can be drawn only at given features.")
        table = FeatureTable.of(features)
        encoder = FeatureEncoder.fit(table, standardize=self.standardize)
        inputs = self._encode(table, len(table), encoder)
        nothing = Sites.of_points(np.ones(len(table)), np.zeros(len(table)), Probit())
        return fit_gp(inputs, nothing, self._options_for(encoder), rng).fitted.draw(n_draws, rng)
