"""Preference learning with a Gaussian process over the items' features."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from preflearn.data.asked import Asked
from preflearn.data.comparisons import Comparisons, table_of
from preflearn.data.encoding import FeatureEncoder
from preflearn.data.features import FeatureTable
from preflearn.data.parts import ComparisonParts, refuse_outcomes
from preflearn.data.ranking import Ranking
from preflearn.errors import PreferenceDataError
from preflearn.inference.covariance.built_in import Terms
from preflearn.inference.gp.fit import check_possible, finished, fit_gp
from preflearn.inference.gp.latent import LatentGP
from preflearn.inference.gp.options import GPOptions
from preflearn.inference.gp.sampled import SampledGP, diagnostics_of, sampler_notes
from preflearn.inference.likelihoods.base import Likelihood, Probit, Robust, binary_likelihood
from preflearn.inference.methods.diagnostics import Diagnostics
from preflearn.inference.observations.sites import Sites
from preflearn.inference.posteriors.base import Inputs, PointBelief
from preflearn.item_model import ItemQuery, PairQuery, count_comparisons, with_outcomes
from preflearn.items.gaussian_model import GaussianItemModel
from preflearn.items.gp.parts import fit_on_parts
from preflearn.items.gp.tables import dependence_notes, encode_items, grown_table
from preflearn.support.arrays import Floats, Ints
from preflearn.support.options import RandomState, as_generator
from preflearn.support.progress import reporting

#: Pairs with new items are predicted from one joint belief over at most this many items.
_JOINT_ITEMS = 1024


class PreferenceGP(GaussianItemModel):
    """Learn a utility function of the items' features from comparisons.

    Each item's score is the function at its features plus an effect of its own, so items that were
    never compared get scores too, and many votes can overrule the features.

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
    _gp: LatentGP

    def __init__(
        self,
        *,
        kernel: Any = "auto",
        ard: bool = True,
        likelihood: str = "probit",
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

    def fit(self, comparisons: Comparisons | ComparisonParts, y: Any = None) -> Self:
        """Learn from comparisons with item features. `y`, if given, replaces their outcomes."""
        if isinstance(comparisons, ComparisonParts):
            refuse_outcomes(y)
            fit_on_parts(self, comparisons)
            return self
        return self._fit(self._checked(comparisons, y))

    def partial_fit(self, comparisons: Comparisons, y: Any = None) -> Self:
        """Add comparisons, and any new items with them, keeping the hyperparameters.

        On a model that is not yet fitted, this is `fit`.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(comparisons, y)
        votes = with_outcomes(comparisons, y)
        table, position = grown_table(self._table, table_of(votes))
        first, second = position[votes.first_index], position[votes.second_index]
        size = len(table)
        sites = self._gp.sites.with_pairs(size, first, second, votes.outcome, votes.weight)
        check_possible(sites)
        inputs = self._gp.inputs
        if size > len(inputs):
            inputs = encode_items(table.features, size, self._encoder, self.prior_mean)
        options, rng = GPOptions.of(self), as_generator(self.random_state, default=0)
        groups = None if self._encoder is None else self._encoder.source
        first_kernel = options.first_kernel(inputs.features, groups, Terms())
        gp = finished(self._gp.updated(inputs, sites), options, first_kernel, rng)
        self._asked = self._asked.extended(first, second, votes, size)
        counts = np.pad(self._n_comparisons, (0, size - len(self._n_comparisons)))
        np.add.at(counts, position, count_comparisons(votes))
        self._keep(gp)
        self._remember(table, counts, tuple(dict.fromkeys(self._notes + dependence_notes(votes))))
        return self

    def sample_proba(self, pairs: Any) -> Floats:
        """Give `(n_draws, m)` joint draws of the probability that the first item wins.

        They are the sampler's draws, or else draws from the Gaussian approximation. Their mean is
        `predict_proba`, up to Monte Carlo error.
        """
        query, rng = self._query_pairs(pairs), as_generator(self.random_state, default=0)
        scores = self._utility_draws(query.items, GPOptions.of(self).n_draws, rng)
        gaps = scores[:, query.first] - scores[:, query.second]
        return self._likelihood().predict(gaps, np.zeros(len(query.first)))

    @property
    def diagnostics_(self) -> Diagnostics:
        check_is_fitted(self)
        return diagnostics_of(self._gp)

    @property
    def kernel_(self) -> Any:
        check_is_fitted(self)
        return self._gp.kernel

    @property
    def relevance_(self) -> Floats:
        check_is_fitted(self)
        if self._encoder is None:
            return np.empty(0)
        return self._gp.relevance(self._encoder.source, len(self._encoder.columns))

    @property
    def error_rate_(self) -> float:
        check_is_fitted(self)
        if not isinstance(likelihood := self._likelihood(), Robust):
            raise AttributeError("Only likelihood='robust' has an error_rate_.")
        return likelihood.error_rate

    def _fit(self, votes: Comparisons, condition: Callable[..., LatentGP] = LatentGP.fit) -> Self:
        options, table = GPOptions.of(self), table_of(votes)
        encoder = self._new_encoder(table.features)
        inputs = encode_items(table.features, len(table), encoder, self.prior_mean)
        pairs = (votes.first_index, votes.second_index, votes.outcome, votes.weight)
        sites = Sites.of_pairs(len(table), *pairs, binary_likelihood(options.likelihood))
        groups = None if encoder is None else encoder.source
        rng = as_generator(self.random_state, default=0)
        with reporting(self.verbose) as progress:
            gp = fit_gp(
                inputs,
                sites,
                options,
                terms=Terms(),
                groups=groups,
                rng=rng,
                progress=progress,
                condition=condition,
            )
        self._encoder, self._asked = encoder, Asked.of(votes)
        self._keep(gp)
        self._remember(table, count_comparisons(votes), gp.notes + dependence_notes(votes))
        return self

    def _keep(self, gp: LatentGP) -> None:
        self._gp, self.log_evidence_, self.converged_ = gp, gp.log_evidence, gp.converged

    def _ranking(self, score: Floats, **fields: Any) -> Ranking:
        return super()._ranking(score, notes=self._notes + sampler_notes(self._gp), **fields)

    def _interval(
        self, draws: Floats, origin: int | None, level: float
    ) -> tuple[Floats, Floats] | None:
        if not isinstance(self._gp, SampledGP):
            return None
        zero = draws.mean(axis=1) if origin is None else draws[:, origin]
        low, high = np.quantile(draws - zero[:, None], [(1 - level) / 2, (1 + level) / 2], axis=0)
        return low, high

    def _new_encoder(self, features: FeatureTable | None) -> FeatureEncoder | None:
        if features is not None:
            return FeatureEncoder.fit(features, standardize=self.standardize)
        if self.graph is None or isinstance(self.graph, str) or self.prior_mean is not None:
            raise PreferenceDataError(
                "A Gaussian process needs the items' features. Give them (features= or items= in "
                "Python, --items on the command line), or use the Bradley-Terry model."
            )
        return None

    def _belief(self) -> PointBelief:
        return self._gp.fitted

    def _likelihood(self) -> Likelihood:
        return self._gp.likelihood

    def _inputs(self, query: ItemQuery) -> tuple[Inputs, Ints]:
        """Give the distinct items of a query, and where each of its items stands among them."""
        fitted = self._gp.inputs
        keys = np.where(query.known >= 0, query.known, len(fitted) + query.identity)
        _, rows, position = np.unique(keys, return_index=True, return_inverse=True)
        known = query.known[rows]
        new = known < 0
        features, mean = fitted.features[known], fitted.prior_mean[known]
        if new.any() and query.features is not None and self._table.features is not None:
            given = query.features.take(rows[new]).aligned_with(self._table.features)
            encoded = encode_items(given, len(given), self._encoder, self.prior_mean)
            features[new], mean[new] = encoded.features, encoded.prior_mean
        return Inputs(features, mean, known=known), position

    def _is_blind(self, query: ItemQuery) -> bool:
        """Say whether the query has new items with no features to score them from."""
        lacking = query.features is None or self._encoder is None
        return lacking and bool((query.known < 0).any())

    def _own_variance(self) -> float:
        """A new item without features may be like any fitted one."""
        belief = self._belief()
        return float(belief.mean.var() + belief.variance().mean())

    def _utility(self, query: ItemQuery, with_variance: bool) -> tuple[Floats, Floats | None]:
        if self._is_blind(query):
            return super()._utility(query, with_variance)
        inputs, position = self._inputs(query)
        mean, variance = self._gp.predict(inputs, with_variance=with_variance, centred=True)
        return mean[position], None if variance is None else variance[position]

    def _chances(self, pairs: PairQuery) -> Floats:
        likelihood, known = self._likelihood(), pairs.items.known
        if (known >= 0).all():
            first, second = known[pairs.first], known[pairs.second]
            return self._belief().expected_outcome(likelihood, first, second)
        if self._is_blind(pairs.items):
            return super()._chances(pairs)
        inputs, position = self._inputs(pairs.items)
        ends = position[np.stack([pairs.first, pairs.second])]
        width = len(pairs.first) if len(inputs) <= 3 * _JOINT_ITEMS else _JOINT_ITEMS // 2
        chances = np.empty(len(pairs.first))
        for start in range(0, len(chances), width):
            block = slice(start, start + width)
            rows, local = np.unique(ends[:, block], return_inverse=True)
            belief = self._gp.at(inputs.take(rows))
            chances[block] = belief.expected_outcome(likelihood, *local.reshape(2, -1))
        return chances

    def _utility_draws(self, query: ItemQuery, n_draws: int, rng: np.random.Generator) -> Floats:
        if self._is_blind(query) or (query.known >= 0).all():
            return super()._utility_draws(query, n_draws, rng)
        (inputs, position), fitted = self._inputs(query), self._gp.inputs
        assert inputs.known is not None
        new, size = inputs.known < 0, len(fitted)
        joint = Inputs(
            np.vstack([fitted.features, inputs.features[new]]),
            np.concatenate([fitted.prior_mean, inputs.prior_mean[new]]),
            known=np.concatenate([np.arange(size), inputs.known[new]]),
        )
        draws = self._gp.at(joint).draw(n_draws, rng)
        column = np.where(new, size + np.cumsum(new) - 1, inputs.known)
        return np.asarray(draws[:, column[position]] - draws[:, :size].mean(axis=1, keepdims=True))

    def _prior_draws(
        self, features: Any, items: Any, n_draws: int, rng: np.random.Generator
    ) -> Floats:
        if features is None:
            raise PreferenceDataError("Before fit, the prior can be drawn only at given features.")
        options, table = GPOptions.of(self), FeatureTable.of(features)
        encoder = FeatureEncoder.fit(table, standardize=self.standardize)
        inputs = encode_items(table, len(table), encoder, self.prior_mean)
        nothing = Sites.of_points(np.ones(len(table)), np.zeros(len(table)), Probit())
        gp = fit_gp(inputs, nothing, options, terms=Terms(), groups=encoder.source, rng=rng)
        return gp.fitted.draw(n_draws, rng)
