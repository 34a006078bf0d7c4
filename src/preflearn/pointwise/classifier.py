"""Classification with a Gaussian process."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from preflearn.data.columns import check_weights
from preflearn.data.encoding import FeatureEncoder
from preflearn.errors import PreferenceDataError
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp.encoded import distinct_points, encode_points
from preflearn.inference.gp.estimator import GPMixin
from preflearn.inference.gp.fit import fit_gp
from preflearn.inference.gp.ivm import fit_ivm
from preflearn.inference.gp.latent import LatentGP
from preflearn.inference.gp.options import GPOptions
from preflearn.inference.gp.sampled import sampler_notes
from preflearn.inference.likelihoods.named import binary_likelihood
from preflearn.inference.observations.sites import Sites
from preflearn.pointwise.base import TERMS, PointwiseGP, as_data_error, as_table, as_target
from preflearn.pointwise.coupling import couple
from preflearn.support.arrays import Floats, Ints, blocks
from preflearn.support.memory import check_memory
from preflearn.support.options import RandomState, as_generator, check_choice
from preflearn.support.progress import Progress, reporting, silent
from preflearn.support.tasks import map_tasks

_BLOCK = 1024
_MOST_REPEATS = 100_000


class GPClassifier(ClassifierMixin, GPMixin, PointwiseGP):  # type: ignore[misc]
    """Classify rows, with probabilities that average over the uncertainty in the function.

    More than two classes are learned one against one, and the pairs' probabilities are coupled.
    Features may be numeric, categorical or missing.

    Parameters
    ----------
    kernel : "auto", "rbf", "matern", "powexp", "linear", or a scikit-learn kernel
        `"auto"` is `"rbf"` plus `"linear"`. Each name also has a constant term. A kernel object is
        used as given, on the encoded features.
    ard : bool
        Whether a named kernel has a length scale for each input column, or one for all.
    likelihood : "probit", "logistic", "step" or "robust"
        A latent value `f` gives the second class with chance `Phi(f)` or `expit(f)`; or whenever
        it is positive; or whenever it is positive but for a share of errors, which is learned.
    inference : "auto", "laplace", "ep" or "mcmc"
        `"auto"` is expectation propagation, since Laplace's probabilities lie too near to 0.5 when
        the classes barely overlap.
    prior_mean : function, optional
        For two classes: takes features as they were given, and gives each row's expected `f`.
    n_inducing : "auto", int or None
        The size of the sparse approximation. `None` is exact. `"auto"` goes sparse beyond a few
        thousand rows, with a note.
    sparse : "fitc" or "ivm"
        That approximation: all rows seen through learned inducing inputs, or only the most
        informative rows.
    graph : None, "knn" or (n, n) matrix
        Edges between rows that should be classed alike. Rows of `sample_weight` 0 then take part
        as unlabelled ones.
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
        How many pairs of classes, or chains, run at once.
    verbose : bool

    Attributes
    ----------
    classes_ : (c,) array
    kernel_, error_rate_
        The learned kernel, over the encoded features, and the robust likelihood's share of errors.
        With more than two classes each is a list, by pair: (0, 1), (0, 2), ..., (1, 2), ...
    relevance_ : (d,) floats
        Each input column's share in the learned functions. The shares sum to 1.
    log_evidence_ : float
        Summed over the pairs of classes. For the IVM, it is that of the rows it kept.
    converged_ : bool
    diagnostics_ : Diagnostics
        For `inference="mcmc"`: `r_hat`, `ess` and `converged`, of the worst pair of classes.
    notes_ : tuple of str
        The approximations that were chosen.

    Examples
    --------
    >>> model = GPClassifier().fit([[0.0], [1.0], [3.0], [4.0]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.5], [3.5]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        *,
        kernel: Any = "auto",
        ard: bool = True,
        likelihood: str = "probit",
        inference: str = "auto",
        prior_mean: Callable[[Any], Any] | None = None,
        n_inducing: int | str | None = "auto",
        sparse: str = "fitc",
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
        self.sparse = sparse
        self.graph = graph
        self.optimize = optimize
        self.standardize = standardize
        self.sample_hyperparameters = sample_hyperparameters
        self.n_draws = n_draws
        self.n_chains = n_chains
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from n rows and their classes. `sample_weight` is how often each row counts."""
        options = GPOptions.of(self, terms=TERMS)
        if options.inference == "auto":
            options = replace(options, inference="ep")
        check_choice("sparse", self.sparse, ("fitc", "ivm"))
        table = as_table(X)
        target, weight = as_target(y, len(table)), check_weights(sample_weight, len(table))
        if not weight.any():
            raise PreferenceDataError("Every sample weight is zero, so there is nothing to learn.")
        if options.graph is None:
            table, target, weight = table.take(weight > 0), target[weight > 0], weight[weight > 0]
        classes, codes = self._find_classes(target, weight)
        counts = weight if options.graph is None else None
        encoder = FeatureEncoder.fit(table, standardize=self.standardize, weight=counts)
        rows = (encode_points(table, encoder, self.prior_mean), codes, weight)
        options = replace(options, groups=encoder.source)

        pairs = list(combinations(range(len(classes)), 2))
        seeds = as_generator(self.random_state, default=0).integers(2**63, size=len(pairs))
        tasks = [(*pair, int(seed)) for pair, seed in zip(pairs, seeds, strict=True)]
        with reporting(self.verbose) as progress:
            if len(tasks) == 1:
                gps = [_fit_pair(tasks[0], *rows, options, self.sparse, progress)]
            else:
                shared = (*rows, replace(options, n_jobs=1), self.sparse)
                gps = map_tasks(_fit_pair, tasks, *shared, n_jobs=self.n_jobs, progress=progress)
        self.classes_, self.encoder_, self._gps = classes, encoder, gps
        self.log_evidence_ = sum(gp.log_evidence for gp in gps)
        self.converged_ = all(gp.converged for gp in gps)
        self.notes_ = tuple(dict.fromkeys(n for gp in gps for n in gp.notes + sampler_notes(gp)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the `(n, c)` probabilities of the classes in `classes_`."""
        inputs = self._points(X)
        chances = np.empty((len(inputs), len(self._gps)))
        for rows in blocks(len(inputs), _BLOCK):
            block = inputs.take(np.arange(*rows.indices(len(inputs))))
            for pair, gp in enumerate(self._gps):
                found = gp.at(block).expected(gp.likelihood.predict, np.arange(len(block)))
                chances[rows, pair] = found
        return couple(chances, len(self.classes_))

    def predict(self, X: Any) -> Any:
        """Return each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def sample_proba(self, X: Any) -> Floats:
        """Return `(n_draws, n, c)` joint draws of the probabilities of the classes.

        They are the sampler's draws, or else draws from the Gaussian approximation.
        """
        inputs, rng = self._points(X), as_generator(self.random_state, default=0)
        n_draws, certain = GPOptions.of(self).n_draws, np.zeros(len(inputs))
        size = 16 * n_draws * len(inputs) * len(self.classes_) ** 2
        check_memory(size, f"{n_draws:,} draws for {len(inputs):,} rows", "Ask for fewer at once.")
        by_pair = [
            gp.likelihood.predict(gp.at(inputs).draw(n_draws, rng), certain).ravel()
            for gp in self._gps
        ]
        return couple(np.column_stack(by_pair), len(self.classes_)).reshape(
            n_draws, len(inputs), -1
        )

    def _processes(self) -> tuple[list[LatentGP], FeatureEncoder]:
        return self._gps, self.encoder_

    def _find_classes(self, target: Any, weight: Floats) -> tuple[Any, Ints]:
        """Return the classes of the rows that count, and each row's class, or -1 if it does not."""
        with as_data_error():
            check_classification_targets(target[weight > 0])
        codes = np.full(len(target), -1)
        classes, codes[weight > 0] = np.unique(target[weight > 0], return_inverse=True)
        if len(classes) < 2:
            raise PreferenceDataError("A classifier needs two classes, but y has only one class.")
        if len(classes) > 2 and self.prior_mean is not None:
            raise PreferenceDataError(f"prior_mean needs two classes, but y has {len(classes)}.")
        return classes, codes


def _fit_pair(
    task: tuple[int, int, int],
    inputs: Inputs,
    codes: Ints,
    weight: Floats,
    options: GPOptions,
    sparse: str,
    progress: Progress = silent,
) -> LatentGP:
    """Fit one class against an earlier one. Along a graph, the other rows stay, unlabelled."""
    earlier, later, seed = task
    weight, share = weight * np.isin(codes, [earlier, later]), (codes == later).astype(np.float64)
    if options.graph is None:
        kept = np.flatnonzero(weight)
        inputs, share, weight = inputs.take(kept), share[kept], weight[kept]
        # A kernel object may give each row noise of its own, which equal rows must not share.
        if isinstance(options.kernel, str):
            inputs, position = distinct_points(inputs)
            wins = np.bincount(position, weight * share).astype(np.float64)
            weight = np.bincount(position, weight).astype(np.float64)
            share = wins / weight
            if sparse == "fitc" and options.inducing_count(inputs, len(inputs)) is not None:
                inputs, share, weight = _one_by_one(inputs, wins, weight, len(kept))
    sites = Sites.of_points(share, weight, binary_likelihood(options.likelihood, pairs=False))
    fit, rng = fit_ivm if sparse == "ivm" else fit_gp, np.random.default_rng(seed)
    return fit(inputs, sites, options, rng, progress)


def _one_by_one(
    inputs: Inputs, wins: Floats, weight: Floats, n_rows: int
) -> tuple[Inputs, Floats, Floats]:
    """Give each repeat a point of its own again, where the weights are modest whole numbers.

    FITC gives a point its own noise. Shared by many repeats, that would soak up their signal.
    """
    counts = np.column_stack([weight - wins, wins]).ravel()
    if (counts != counts.round()).any() or counts.sum() > max(n_rows, _MOST_REPEATS):
        return inputs, wins / weight, weight
    point, won = np.divmod(np.repeat(np.arange(len(counts)), counts.astype(np.intp)), 2)
    return inputs.take(point), won.astype(np.float64), np.ones(len(point))
