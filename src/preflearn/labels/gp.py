"""Label ranking with a Gaussian process for each label."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from preflearn.data.encoding import FeatureEncoder
from preflearn.data.features import FeatureTable
from preflearn.data.label_preferences import LabelPreferences, form_of
from preflearn.inference.covariance.built_in import Terms
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp.encoded import distinct_points, encode_points
from preflearn.inference.gp.estimator import GPMixin
from preflearn.inference.gp.fit import fit_gp
from preflearn.inference.gp.latent import LatentGP
from preflearn.inference.gp.options import GPOptions
from preflearn.inference.gp.sampled import sampler_notes
from preflearn.inference.likelihoods.named import binary_likelihood
from preflearn.inference.observations.sites import Sites
from preflearn.labels import inputs as checks
from preflearn.labels.base import LabelRanker
from preflearn.support.arrays import Floats, Ints
from preflearn.support.memory import check_memory
from preflearn.support.options import RandomState, as_generator
from preflearn.support.progress import reporting

#: Pair probabilities come from joint beliefs over about this many latent values at a time.
_JOINT = 512
#: Rows have effects of their own unless more than this share of the preferences are repeats.
_MOST_REPEATED = 0.25


class GPLabelRanker(GPMixin, LabelRanker):
    """Learn a utility function of the features for each label, and rank the labels by it.

    The functions share one kernel. A label's utility in a row is its function there plus an effect
    of that row and label, so the pairs of one ranking do not count as independent votes.

    Parameters
    ----------
    kernel : "auto", "rbf", "matern", "powexp", "linear", or a scikit-learn kernel
        `"auto"` is `"rbf"` plus `"linear"`. Each name also has a constant term and the rows' own
        effects. A kernel object is used as given, on the encoded features.
    ard : bool
        Whether a named kernel has a length scale for each input column, or one for all.
    likelihood : "probit", "logistic", "step" or "robust"
        How a gap in utility becomes a preference, as in `PreferenceGP`.
    inference : "auto", "laplace", "ep" or "mcmc"
        `"auto"` is Laplace, and expectation propagation for the step and robust likelihoods.
    prior_mean : function, optional
        Takes n rows of features as they were given, and gives their `(n, c)` expected utilities.
    n_inducing : "auto", int or None
        The number of inducing points of the low-rank prior. `None` is exact. `"auto"` goes
        low-rank when rows times labels exceeds 800, with a note.
    graph : None, "knn" or (n, n) matrix
        Edges between rows that should rank alike. Rows without preferences then take part too.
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
        How many chains, or blocks of rows to predict, run at once.
    verbose : bool

    Attributes
    ----------
    labels_ : (c,) names
    kernel_ : scikit-learn kernel
        The learned kernel, over the encoded features.
    relevance_ : (d,) floats
        Each input column's share in the learned functions. The shares sum to 1.
    error_rate_ : float
        Under the robust likelihood, the share of preferences that go to the worse label.
    log_evidence_ : float
    converged_ : bool
    diagnostics_ : Diagnostics
        For `inference="mcmc"`: `r_hat`, `ess` and `converged`.
    notes_ : tuple of str
        The approximations that were chosen.

    Examples
    --------
    >>> ranks = [[1, 2, 3], [1, 2, 3], [3, 2, 1], [3, 2, 1]]
    >>> GPLabelRanker().fit([[0.0], [1.0], [3.0], [4.0]], ranks).predict([[3.5]]).tolist()
    [[3, 2, 1]]
    """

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

    def predict_utility(
        self, X: Any, *, return_std: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Give the `(n, c)` utilities of `decision_function`, and if asked their standard errors.

        Both are relative to the row's average label, since only gaps within a row can be known.
        """
        mean = self.decision_function(X)
        if not return_std:
            return mean
        return mean, np.concatenate(self._in_blocks(self._utility_spread, X))

    def sample_proba(self, X: Any) -> Floats:
        """Give `(n_draws, n, c, c)` joint draws of the probabilities of `predict_pairwise`.

        They are the sampler's draws, or else draws from the Gaussian approximation.
        """
        check_is_fitted(self)
        points = self._points(
            checks.as_fitted(X, self.encoder_, self.n_features_in_, type(self).__name__)
        )
        n_draws, n_labels = GPOptions.of(self).n_draws, len(self.labels_)
        what = f"{n_draws:,} draws for {len(points):,} rows"
        check_memory(32 * n_draws * len(points) * n_labels**2, what, "Ask for fewer rows at once.")
        draws = self._gp.at(points).draw(n_draws, as_generator(self.random_state, default=0))
        draws = draws.reshape(n_draws, len(points), n_labels, 1)
        return self._gp.likelihood.predict(draws - draws.swapaxes(2, 3), np.zeros(1))

    def _processes(self) -> tuple[list[LatentGP], FeatureEncoder | None]:
        return [self._gp], self.encoder_

    def _check_options(self) -> None:
        GPOptions.of(self)

    def _fit_encoder(self, features: FeatureTable, weight: Floats) -> FeatureEncoder:
        return FeatureEncoder.fit(features, standardize=self.standardize, weight=weight)

    def _fit(self, X: Any, Y: LabelPreferences, weight: Floats) -> None:
        assert self.encoder_ is not None
        options = GPOptions.of(self, groups=self.encoder_.source)
        points, size = self._points(X), Y.n_labels
        what = f"A Gaussian process on {form_of(Y).n_preferences:,} preferences"
        check_memory(200 * form_of(Y).n_preferences, what, "Use PairwiseRanker.")
        position: Ints = np.arange(len(points))
        if options.graph is None:
            points, position = distinct_points(points)
        row, winner, loser, count = form_of(Y).triples()
        ends = position[row] * size + winner, position[row] * size + loser
        likelihood = binary_likelihood(options.likelihood)
        sites = Sites.of_pairs(
            len(points) * size, *ends, np.ones(len(row)), count * weight[row], likelihood
        )
        # Equal rows are one point. Its own effect would soak up what they all agree on.
        once = sites.weight[sites.weight > 1].sum() <= _MOST_REPEATED * sites.weight.sum()
        options = replace(options, terms=Terms(own=bool(once), bias=True))
        rng = as_generator(self.random_state, default=0)
        with reporting(self.verbose) as progress:
            gp = fit_gp(points, sites, options, rng, progress)
        self._gp, self.log_evidence_, self.converged_ = gp, gp.log_evidence, gp.converged
        self.notes_ = gp.notes + sampler_notes(gp)
        if not once and size > 2:
            self.notes_ += (
                "Many rows have equal features or a weight above 1, so they are pooled and their "
                "pairs taken as independent votes. Standard errors may be too small.",
            )

    def _points(self, X: Floats) -> Inputs:
        encoder = self.encoder_
        assert encoder is not None
        table = FeatureTable(X, encoder.columns, encoder.levels, encoder.origin)
        return encode_points(table, encoder, self.prior_mean, len(self.labels_))

    def _row_cost(self) -> int:
        return super()._row_cost() + len(self.labels_) ** 2

    def _scores(self, X: Any) -> Floats:
        mean = self._gp.predict(self._points(X), with_variance=False)[0].reshape(len(X), -1)
        return np.asarray(mean - mean.mean(axis=1, keepdims=True))

    def _pair_probabilities(self, X: Any) -> Floats:
        gp = self._gp
        return self._by_pair(X, lambda at, *ends: at.expected(gp.likelihood.predict, *ends))

    def _by_pair(self, X: Any, measure: Callable[..., Floats]) -> Floats:
        """Give `(rows, k)` values of `measure(belief, first, second)` for the pairs of labels."""
        points, size, pairs = self._points(X), len(self.labels_), self._modelled_pairs()
        step, found = max(1, _JOINT // size), []
        for rows in np.split(np.arange(len(points)), range(step, len(points), step)):
            starts = size * np.arange(len(rows))[:, None]
            belief = self._gp.at(points.take(rows))
            found.append(measure(belief, *((starts + end).ravel() for end in pairs)))
        return np.concatenate(found).reshape(len(points), -1)

    def _utility_spread(self, X: Any) -> Floats:
        """With V the variances of the gaps, var(f_i - mean f) = mean_j V_ij - mean(V) / 2."""
        size, (first, second) = len(self.labels_), self._modelled_pairs()
        gaps = np.zeros((len(X), size, size))
        gaps[:, first, second] = self._by_pair(X, lambda belief, *ends: belief.gap_variance(*ends))
        by_label = gaps.mean(axis=1) + gaps.mean(axis=2)
        return np.asarray(
            np.sqrt(np.maximum(by_label - by_label.mean(axis=1, keepdims=True) / 2, 0))
        )
