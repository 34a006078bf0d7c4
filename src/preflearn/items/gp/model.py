"""Preference learning with a Gaussian process over the items' features."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from preflearn.choice_model import ChoiceModel, OptionForm, answered, mean_shares, question_blocks
from preflearn.data.choices import Choices, options_of
from preflearn.data.comparisons import Comparisons
from preflearn.data.encoding import FeatureEncoder
from preflearn.data.features import FeatureTable
from preflearn.data.islands import BY_FEATURES, LEAST_WITH_FEATURES, find_islands, island_notes
from preflearn.data.items import ItemTable
from preflearn.data.names import number_keys
from preflearn.data.parts import ComparisonParts
from preflearn.errors import PreferenceDataError, Routine
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.fit import Fit
from preflearn.inference.gp.encoded import encode_points
from preflearn.inference.gp.estimator import GPMixin
from preflearn.inference.gp.fit import fit_gp
from preflearn.inference.gp.latent import LatentGP
from preflearn.inference.gp.options import GPOptions
from preflearn.inference.gp.sampled import sampler_notes
from preflearn.inference.likelihoods.named import binary_likelihood
from preflearn.inference.likelihoods.sigmoid import Logistic, Probit
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import VoteModel, Votes
from preflearn.inference.posteriors.base import Chance, Posterior
from preflearn.inference.terms.function import FunctionScores
from preflearn.item_model import ItemQuery, PairQuery
from preflearn.items.gaussian_model import GaussianItemModel
from preflearn.items.gp.profiles import PAIRS_NOTE, Profiles
from preflearn.items.notes import Examined
from preflearn.support.arrays import Floats, Ints, blocks
from preflearn.support.options import RandomState, as_generator
from preflearn.support.progress import Progress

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
    order_effect, weigh_judges
        As in `BradleyTerry`.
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
    effects_, order_effect_, order_effect_std_, tie_parameter_, subsets_, subset_scale_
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
    #: What told the options apart, if the model was fitted on `Choices`.
    _profiles: Profiles | None = None

    def __init__(
        self,
        *,
        kernel: Any = "auto",
        ard: bool = True,
        likelihood: str = "probit",
        ties: str = "half",
        order_effect: bool | str = "auto",
        weigh_judges: bool = False,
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
        self.weigh_judges = weigh_judges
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
        if self.weigh_judges and not link.smooth:
            raise PreferenceDataError(
                f"Judges are weighed by how well they follow the gaps, which the {self.likelihood} "
                'likelihood does not measure. Use likelihood="probit", or leave out weigh_judges.'
            )
        notes = [Routine(_DAVIDSON_NOTE)] if model.link.unit != link.unit else []
        self._profiles = None
        if isinstance(comparisons, Choices):
            if not link.smooth or self.ties != "half":
                raise PreferenceDataError(
                    "Choices are fitted with the logistic likelihood, and have no ties. Leave out "
                    "likelihood and ties."
                )
            choices = answered(comparisons, y, sample_weight)
            if model.order_effect:
                raise PreferenceDataError(
                    "A Gaussian process cannot fit the position of an option. Leave out "
                    "order_effect, or use ChoiceLogit."
                )
            self._profiles, model = Profiles.of(choices), VoteModel(Logistic())
            comparisons, sample_weight = self._profiles.comparisons(choices), None
            notes = [Routine(PAIRS_NOTE)]
        return self._fit_votes(
            model, comparisons, y, sample_weight, weigh_judges=self.weigh_judges, notes=notes
        )

    def partial_fit(
        self, comparisons: Comparisons | Choices, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add comparisons or choices, which may bring new items, and keep the learned prior."""
        if not self.__sklearn_is_fitted__():
            return self.fit(comparisons, y, sample_weight)
        if isinstance(comparisons, Choices):
            self._require_logit()
            choices = answered(comparisons, y, sample_weight)
            comparisons, sample_weight = (self._profiles or Profiles()).comparisons(choices), None
        return super().partial_fit(comparisons, y, sample_weight)

    def sample_proba(self, pairs: Any) -> Floats:
        """Return `(n_draws, m)` joint draws of the probability that the first item wins.

        They are the sampler's draws, or else draws from the Gaussian approximation. Their mean is
        `predict_proba`, up to Monte Carlo error.
        """
        query, rng = self._query_pairs(pairs), as_generator(self.random_state, default=0)
        scores = self._utility_draws(query.items, GPOptions.of(self).n_draws, rng)
        gaps = scores[:, query.first] - scores[:, query.second] + self._shift(query)
        return self._fit.likelihood.predict(gaps, np.zeros(len(query.first)))

    def _require_logit(self) -> None:
        if self._fit.likelihood.unit != "logit":
            raise PreferenceDataError(
                'Choices need scores in log odds. Fit on Choices, or with likelihood="logistic".'
            )

    def _option_form(self) -> OptionForm | None:
        return self._profiles.form(self._table) if self._profiles else None

    def _shares(self, choices: Choices) -> Floats:
        self._require_logit()
        options, rng = options_of(choices), as_generator(self.random_state, default=0)
        table, profile = (self._profiles or Profiles()).table(choices)
        used, profile = number_keys(profile)
        inputs, position = self._inputs(self._match(table.take(used)))
        shares = np.empty(len(profile))
        for block in question_blocks(options.sizes, _SHARE_DRAWS // 4):
            own = slice(options.start[block.start], options.start[block.stop])
            rows, local = np.unique(position[profile[own]], return_inverse=True)
            draws = self._at(inputs.take(rows)).draw(_SHARE_DRAWS, rng)
            shares[own] = mean_shares(options.sizes[block], draws.T[local])
        for model, questions in self._each_subset(options.subset):
            shares[np.isin(options.owner, questions)] = model._shares(choices[questions])
        return shares

    def _processes(self) -> tuple[list[LatentGP], FeatureEncoder | None]:
        return [self._fit.latent], self._encoder

    def _options_for(self, encoder: FeatureEncoder | None) -> GPOptions:
        return GPOptions.of(self, groups=None if encoder is None else encoder.source)

    def _base(
        self, table: ItemTable, votes: Votes, previous: Fit[LatentGP] | None
    ) -> FunctionScores:
        if previous is None:
            self._encoder = self._new_encoder(table.features)
        if previous is None or len(table) > len(inputs := previous.latent.inputs):
            inputs = self._encode(table.features, len(table), self._encoder)
        options, rng = self._options_for(self._encoder), as_generator(self.random_state, default=0)
        return FunctionScores(inputs, options, rng, previous.latent if previous else None)

    def _examine(
        self, table: ItemTable, votes: Votes, fitted: Fit[LatentGP], *, is_new: bool
    ) -> Examined:
        gp, island = fitted.latent, find_islands(votes.rows, votes.counts, LEAST_WITH_FEATURES)
        notes = island_notes(island, votes.counts, table.shown_names, BY_FEATURES)
        widened = gp.process.widening.notes if gp.process.widening else []
        return Examined(island, [*notes, *sampler_notes(gp), *map(Routine, widened), *gp.notes])

    @property
    def _learns_prior(self) -> bool:
        return self.optimize and isinstance(self.kernel, str)

    def _centre(self, table: ItemTable, votes: Votes, progress: Progress) -> Floats:
        """Return the learned function at the items, without their own effects."""
        base = self._base(table, votes, None)
        options = replace(base.options, inference="auto", sample_hyperparameters=False)
        gp = fit_gp(base.inputs, votes.sites(), options, base.rng, progress)
        function = gp.predict(Inputs(gp.inputs.features, gp.inputs.mean), with_variance=False)[0]
        return np.asarray(function - function.mean())

    def _needs_every_pair(self, size: int) -> str | None:
        options = GPOptions.of(self)
        if options.method != "laplace":
            return "EP or sampling"
        exact = options.inducing_count(Inputs(np.empty((size, 0)), np.zeros(size)), size) is None
        return "an exact Gaussian process" if exact else None

    def _convergence_cautions(self, fitted: Fit[LatentGP]) -> list[str]:
        return []  # The process has warned already, of the step that failed.

    def _at(self, inputs: Inputs) -> Posterior:
        """Return the joint posterior at distinct points, with what the other terms add."""
        posterior, offset = self._fit.latent.at(inputs), self._fit.offset
        return posterior if offset is None else offset.at(inputs.identity).on(posterior)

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
        """Return the distinct items of a query, and where each of its items stands among them."""
        fitted = self._fit.latent.inputs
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
        is_plain = self._fit.offset is None and not return_std and (query.known >= 0).all()
        if not (self._needs_features(query) or is_plain):
            return super()._utility(query, return_std)
        inputs, position = self._inputs(query)
        mean, variance = self._fit.latent.predict(inputs, with_variance=return_std, centred=True)
        mean, known = mean[position], query.known >= 0
        if self._fit.offset is not None:
            mean += self._fit.offset.at(query.known).mean - self._fit.offset.mean.mean()
        if variance is None:
            return mean
        std = np.sqrt(variance[position])
        if known.any():
            std[known] = np.sqrt(self._posterior().variance()[query.known[known]])
        return mean, std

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
        for block in blocks(len(pairs.first), width):
            rows, local = np.unique(ends[:, block], return_inverse=True)
            first, second = local.reshape(2, -1)
            chances.append(
                self._at(inputs.take(rows)).expected(chance, first, second, shift[block])
            )
        return np.concatenate(chances)

    def _utility_draws(self, query: ItemQuery, n_draws: int, rng: np.random.Generator) -> Floats:
        if not self._needs_features(query):
            return super()._utility_draws(query, n_draws, rng)
        (inputs, position), fitted = self._inputs(query), self._fit.latent.inputs
        assert inputs.known is not None
        new, size = inputs.known < 0, len(fitted)
        joint = Inputs(
            np.vstack([fitted.features, inputs.features[new]]),
            np.concatenate([fitted.prior_mean, inputs.prior_mean[new]]),
            known=np.concatenate([np.arange(size), inputs.known[new]]),
        )
        posterior = self._at(joint)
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
