"""Ranking by pairwise comparison (Fürnkranz and Hüllermeier 2003)."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from preflearn.data.encoding import FeatureEncoder
from preflearn.data.features import FeatureTable
from preflearn.data.label_preferences import LabelPreferences, with_ties_halved
from preflearn.errors import PreferenceDataError, warn
from preflearn.labels.base import VotingRanker
from preflearn.labels.learners.auto import Blend, fit_blend
from preflearn.labels.learners.c45 import fit_c45
from preflearn.labels.learners.classifier import fit_classifiers
from preflearn.labels.learners.designs import SparseDesign, design_of
from preflearn.labels.learners.forest import Forest, ForestData, Growth, choose_growth, fit_forest
from preflearn.labels.learners.inner_folds import InnerFolds
from preflearn.labels.learners.logistic import (
    USUAL_C,
    LogisticPairs,
    check_size,
    fit_logistic,
    standardize_sparse,
)
from preflearn.labels.learners.penalty import choose_penalty
from preflearn.labels.learners.training import PairModel, Training, Workers
from preflearn.support.arrays import Floats, Ints
from preflearn.support.options import (
    RandomState,
    as_generator,
    check_between,
    check_choice,
    check_count,
)
from preflearn.support.progress import reporting
from preflearn.support.text import counted
from preflearn.support.threads import one_blas_thread
from preflearn.texts.feature import TextFeature

_LEARNERS = ("auto", "logistic", "c45", "forest")
#: Texts with more labels than this are tagged, not routed, and nearly all their pairs are ties.
_MOST_ROUTES = 20
#: Trees split on one component at a time, which on a vector this long takes minutes.
_LONG_VECTOR = 100
_TOO_FEW = "There are too few rows to cross-validate"


class PairwiseRanker(VotingRanker):
    """Rank labels by learning, for each pair of them, which one a row prefers.

    Each pair is learned from the rows that say something about it, so preferences may be
    incomplete, tied or cyclic. A pair that was never seen costs nothing and gets 0.5. A pair that
    always went one way gets 1 or 0.

    Parameters
    ----------
    estimator : "auto", "logistic", "c45", "forest" or a scikit-learn classifier
        `"auto"` blends the forest with logistic models on plain and curved features, by
        cross-validation inside the training rows, but is `"logistic"` for a text or a vector of
        100 numbers or more. `"logistic"` is linear, and quickest. `"c45"`
        grows Quinlan's tree for each pair. `"forest"` grows extremely randomised trees that serve
        all pairs at once. A classifier is cloned for each pair, and gets numbers unscaled,
        categories as indicators, and gaps filled and flagged. Trees need dense features.
    aggregation : "weighted", "vote", "coupling", "slater" or "kemeny"
        How the pairs' probabilities become a ranking. It may be changed after `fit`.
    ties : "auto", "ignore" or "half"
        Whether two labels that tie in a row say nothing, or get half a win each. With `"half"`, a
        probability near 0.5 may mean that the choice seldom matters, which a router must know.
        `"auto"` is `"half"` for at most 20 labels and a feature that was read with `text=`.
    C : "auto" or a positive number
        The inverse penalty of the logistic models, as in scikit-learn's `LogisticRegression` on
        standardised features. `"auto"` chooses it by cross-validation.
    n_trees : int
        The size of the forest.
    random_state : int, generator or None
        Seeds the folds, the trees and the last tie-break. `None` is a fixed seed.
    n_jobs : int or None
        Threads for fitting and predicting, or -1 for all. Results do not depend on it.
    verbose : bool
        Whether to show progress bars.

    Attributes
    ----------
    labels_ : (c,) names
    pairs_ : (k, 2) integers
        The pairs that were seen, as positions in `labels_`.
    blend_ : dict
        The share of each learner in use, largest first. `"auto"` chooses among `"logistic"`,
        `"quadratic"`, `"kernel"` and `"forest"`.
    C_ : float or None
        The inverse penalty of the linear logistic learner, if that is in use.
    notes_ : tuple of str
        What was chosen, in words.

    Examples
    --------
    >>> from preflearn.datasets import make_expected_utility
    >>> X, Y = make_expected_utility(300, 4, random_state=0)
    >>> ranker = PairwiseRanker("logistic").fit(X[:200], Y[:200])
    >>> ranker.predict(X[200:]).shape
    (100, 4)
    >>> ranker.score(X[200:], Y[200:]) > 0.9
    True
    """

    pairs_: Ints
    model_: Blend
    notes_: tuple[str, ...]

    def __init__(
        self,
        estimator: Any = "auto",
        *,
        aggregation: str = "weighted",
        ties: str = "auto",
        C: float | str = "auto",
        n_trees: int = 100,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.aggregation = aggregation
        self.ties = ties
        self.C = C
        self.n_trees = n_trees
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def blend_(self) -> dict[str, float]:
        return dict(self.model_.shares)

    @property
    def C_(self) -> float | None:
        linear = self.model_.members.get("logistic")
        return linear.C if isinstance(linear, LogisticPairs) else None

    def _check_options(self) -> None:
        super()._check_options()
        if not (self.estimator in _LEARNERS or _is_classifier(self.estimator)):
            raise PreferenceDataError(
                f"estimator must be one of {', '.join(map(repr, _LEARNERS))}, or an instance of a "
                f"scikit-learn classifier, not {self.estimator!r}."
            )
        if not (isinstance(self.C, str) and self.C == "auto"):
            check_between('C, unless it is "auto",', self.C)
        check_choice("ties", self.ties, ("auto", "ignore", "half"))
        check_count("n_trees", self.n_trees)

    def _accepts_sparse(self) -> bool:
        if _is_classifier(self.estimator):
            return bool(get_tags(self.estimator).input_tags.sparse)
        return self.estimator not in ("c45", "forest")

    def _fit_encoder(self, features: FeatureTable, weight: Floats) -> FeatureEncoder:
        if self.estimator == "c45":
            # C4.5 reads raw values. Fitted on no rows, an encoder only aligns the columns.
            return FeatureEncoder.fit(features.take(slice(0)))
        standardize = isinstance(self.estimator, str)
        return FeatureEncoder.fit(features, standardize=standardize, weight=weight)

    def _modelled_pairs(self) -> tuple[Ints, Ints]:
        return self.pairs_[:, 0], self.pairs_[:, 1]

    def _row_cost(self) -> int:
        return super()._row_cost() + self.model_.row_cost

    def _pair_probabilities(self, X: Any) -> Floats:
        return self.model_.probabilities(X, self._encode(X))

    def _learn(self, features: Any, Y: LabelPreferences, weight: Floats) -> None:
        routes = TextFeature.among(getattr(features, "columns", ())) and Y.n_labels <= _MOST_ROUTES
        halves = self.ties == "half" or (self.ties == "auto" and routes)
        learned = with_ties_halved(Y) if halves else Y
        super()._learn(features, learned, weight)
        if learned is not Y:
            self._note("Two labels that tie in a row count as half a win each.")

    def _fit(self, X: Any, Y: LabelPreferences, weight: Floats) -> None:
        training = Training.of(Y, weight)
        rng = as_generator(self.random_state, default=0)
        self.pairs_, self.notes_ = np.column_stack([training.first, training.second]), ()
        if n_unseen := Y.n_labels * (Y.n_labels - 1) // 2 - training.n_pairs:
            self._note(
                f"No row has a preference on {counted(n_unseen, 'label pair')}, which get 0.5."
            )
        with reporting(self.verbose) as progress, one_blas_thread():
            self.model_ = self._fit_learner(X, training, rng, Workers(self.n_jobs, progress))

    def _fit_learner(
        self, X: Any, training: Training, rng: np.random.Generator, workers: Workers
    ) -> Blend:
        name = self.estimator if isinstance(self.estimator, str) else "classifier"
        longest = np.max(self.encoder_.component, initial=0) + 1 if self.encoder_ else 0
        if name == "auto" and sparse.issparse(X):
            self._note("The features are sparse, so the logistic learner was chosen.")
            name = "logistic"
        elif name == "auto" and longest >= _LONG_VECTOR:
            self._note("The features hold an embedding, so the logistic learner was chosen.")
            name = "logistic"
        model: PairModel
        match name:
            case "auto":
                return self._fit_blend(self._encode(X), training, rng, workers)
            case "logistic":
                model = self._fit_logistic(self._encode(X), training, rng, workers)
            case "forest":
                model = self._fit_forest(self._encode(X), training, rng, workers)
            case "c45":
                model = self._fit_c45(X, training, workers)
            case _:
                model = fit_classifiers(self._encode(X), self.estimator, training, rng, workers)
        return Blend({name: model}, {name: 1.0})

    def _fit_blend(
        self, encoded: Floats, training: Training, rng: np.random.Generator, workers: Workers
    ) -> Blend:
        check_size(2 * encoded.shape[1], training)
        inner = InnerFolds.plan(training, rng)
        C = None if isinstance(self.C, str) else float(self.C)
        blend = fit_blend(encoded, training, inner, C, self.n_trees, rng, workers)
        shares = ", ".join(f"{share:.0%} {name}" for name, share in blend.shares.items())
        reason = (
            "Cross-validation on the training rows chose" if inner else f"{_TOO_FEW}, so it takes"
        )
        self._note(f"{reason} the blend {shares}.")
        return blend

    def _fit_logistic(
        self, encoded: Any, training: Training, rng: np.random.Generator, workers: Workers
    ) -> LogisticPairs:
        workers = workers.for_logistic(training, encoded.shape[1])
        check_size(encoded.shape[1], training)
        if sparse.issparse(encoded):
            standardized, *scaling = standardize_sparse(encoded, training.weight)
        else:
            standardized, scaling = encoded, []
        design = design_of(standardized)
        if not isinstance(self.C, str):
            C = float(self.C)
        elif inner := InnerFolds.plan(training, rng, frugal=isinstance(design, SparseDesign)):
            C, _ = choose_penalty([design], inner, workers)
            self._note(f"Cross-validation on the training rows chose C = {C:g}.")
        else:
            C = USUAL_C
            self._note(f"{_TOO_FEW}, so C is {C:g}.")
        model = fit_logistic(design, C, training, workers)
        return model.unscaled(*scaling) if scaling else model

    def _fit_forest(
        self, encoded: Floats, training: Training, rng: np.random.Generator, workers: Workers
    ) -> Forest:
        data, growth = ForestData.of(encoded, training, self.n_trees, rng), Growth()
        if inner := InnerFolds.plan(training, rng):
            growth, _ = choose_growth(data, inner, self.n_trees, rng, workers)
            leaves = f"leaves of at least {counted(growth.leaf_size, 'row')}"
            trends = ", and splits along linear trends" * growth.follows_trends
            self._note(f"Cross-validation on the training rows chose {leaves}{trends}.")
        return fit_forest(data, growth, self.n_trees, rng, workers)

    def _fit_c45(self, raw: Floats, training: Training, workers: Workers) -> PairModel:
        assert self.encoder_ is not None
        if training.weight.mean() < 0.1:
            warn(
                "C4.5 takes a weight as a count of cases, and wants two cases a branch, so weights "
                "this small give stunted trees. Scale them to a mean of 1."
            )
        n_levels = np.array([len(levels or ()) for levels in self.encoder_.levels], dtype=np.int64)
        return fit_c45(raw, n_levels, training, workers)

    def _note(self, sentence: str) -> None:
        self.notes_ += (sentence,)


def _is_classifier(estimator: Any) -> bool:
    is_instance = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    return is_instance and bool(is_classifier(estimator))
