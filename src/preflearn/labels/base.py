"""What the label rankers share: input checks, prediction in blocks of rows, and scoring."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from preflearn.data.encoding import FeatureEncoder
from preflearn.data.features import FeatureTable
from preflearn.data.label_preferences import LabelPreferences, form_of
from preflearn.errors import PreferenceDataError, warn
from preflearn.labels import inputs
from preflearn.labels.aggregation import AGGREGATIONS, Decision, aggregate, as_square, to_ranks
from preflearn.metrics import kendall_tau
from preflearn.support.arrays import Bools, Floats, Ints, Names
from preflearn.support.memory import check_memory
from preflearn.support.options import RandomState, as_generator, check_between, check_choice
from preflearn.support.tasks import map_tasks
from preflearn.support.text import counted

Result = TypeVar("Result")

#: A block of rows is sized to need about this many floats.
_BLOCK = 2**21


class LabelRanker(BaseEstimator, ABC):  # type: ignore[misc]
    """A model that ranks a fixed set of labels for each row of features.

    A subclass gives `_fit`, `_scores` and `_pair_probabilities`. They get features as raw values
    with NaN and category codes, or as a CSR matrix, and `_encode` turns those into plain numbers.
    """

    random_state: RandomState
    labels_: Names
    n_features_in_: int
    encoder_: FeatureEncoder | None
    tie_order_: Ints

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows of features and their preferences.

        Parameters
        ----------
        X : array, data frame or sparse matrix of n rows
            Dense features may be numeric, categorical or missing.
        y : rank matrix (n, c), vector of n classes, or LabelPreferences
            In a rank matrix lower is better, equal is tied, NaN is unknown, and `inf` is below
            all ranked labels. A data frame names the labels.
        sample_weight : n numbers, optional
            How many times each row counts.
        """
        self._check_options()
        if sparse.issparse(X) and not self._accepts_sparse():
            raise PreferenceDataError(
                "This model needs dense features, not a sparse matrix. Pass X.toarray(), or use "
                'PairwiseRanker("logistic") or ConstraintRanker().'
            )
        features, Y, weight = inputs.training_rows(inputs.as_features(X), y, sample_weight)
        before = dict(vars(self))
        try:
            self._learn(features, Y, weight)
        except BaseException:
            # A fit that fails or is interrupted must not leave parts of two models.
            self.__dict__ = before
            raise
        return self

    def predict(self, X: Any) -> Ints:
        """Give the `(n, c)` ranks of the labels in `labels_`, 1 for the best.

        Labels with equal scores go by how often each was top in training, and then by a random
        order drawn at `fit`. So a row's ranks do not depend on the other rows.
        """
        return np.concatenate(self._decided(X, as_ranks=True))

    def decision_function(self, X: Any) -> Floats:
        """Give the `(n, c)` scores by which `predict` sorts the labels. Higher is better."""
        return np.concatenate(self._decided(X, as_ranks=False))

    def predict_pairwise(self, X: Any) -> Floats:
        """Give `(n, c, c)` probabilities: `[row, i, j]` is that of label `i` beating label `j`.

        The diagonal is 0.5.
        """
        return np.concatenate(self._in_blocks(self._pairwise, X, square_bytes=8))

    def predict_partial_order(self, X: Any, *, threshold: float) -> Bools:
        """Give `(n, c, c)` booleans: `[row, i, j]` says that label `i` surely beats label `j`.

        A pair counts if its probability is at least `threshold`, from 0.5 to 1, or if it follows
        from such pairs. A cycle is broken at its weakest links. Where `[row, i, j]` and
        `[row, j, i]` are both false, the model abstains. The relation is transitive and has no
        cycles, and a higher threshold only takes pairs away.
        """
        check_between("threshold", threshold, 0.5, 1, closed=True)
        return np.concatenate(self._in_blocks(self._partial_order, X, threshold, square_bytes=1))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the mean Kendall's tau on the known pairs, from -1 to 1."""
        return kendall_tau(y, self.predict(X), sample_weight=sample_weight, labels=self.labels_)

    @property
    def feature_names_in_(self) -> Names:
        """The names of the features, if `fit` was given a data frame."""
        if self.encoder_ is None or self.encoder_.origin == "array":
            raise AttributeError("The model was not fitted on a data frame.")
        return np.array(self.encoder_.columns, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = self._accepts_sparse()
        return tags

    @abstractmethod
    def _fit(self, X: Any, Y: LabelPreferences, weight: Floats) -> None:
        """Learn from checked rows, whose weights are all positive."""

    @abstractmethod
    def _scores(self, X: Any) -> Floats:
        """Give the `(rows, c)` scores of a block of rows."""

    @abstractmethod
    def _pair_probabilities(self, X: Any) -> Floats:
        """Give `(rows, k)` probabilities that the first label of each modelled pair wins."""

    def _check_options(self) -> None:
        """Refuse bad options, before the data is looked at."""

    def _accepts_sparse(self) -> bool:
        return False

    def _fit_encoder(self, features: FeatureTable, weight: Floats) -> FeatureEncoder:
        return FeatureEncoder.fit(features, weight=weight)

    def _modelled_pairs(self) -> tuple[Ints, Ints]:
        """Give the first and second label of the pairs that the model has a view on."""
        return np.triu_indices(len(self.labels_), 1)

    def _row_cost(self) -> int:
        """Give about how many floats `_scores` needs for one row."""
        return len(self.labels_) + self.n_features_in_

    def _encode(self, X: Any) -> Any:
        return X if self.encoder_ is None else self.encoder_.encode(X)

    def _learn(self, features: inputs.Features, Y: LabelPreferences, weight: Floats) -> None:
        self.labels_ = Y.labels
        shuffled = as_generator(self.random_state, default=0).permutation(Y.n_labels)
        row, top = form_of(Y).tops()
        self.tie_order_ = np.lexsort((shuffled, -np.bincount(top, weight[row], Y.n_labels)))
        self.n_features_in_ = inputs.width(features)
        if sparse.issparse(features):
            self.encoder_ = None
            self._fit(features, Y, weight)
        else:
            self.encoder_ = self._fit_encoder(features, weight)
            self._fit(self.encoder_.align(features), Y, weight)

    def _decide(self, X: Any) -> Decision:
        return Decision(self._scores(X))

    def _decision(self, X: Any, as_ranks: bool) -> tuple[Floats | Ints, int]:
        decision = self._decide(X)
        result = to_ranks(decision.scores, self.tie_order_) if as_ranks else decision.scores
        return result, decision.n_unproven

    def _pairwise(self, X: Any) -> Floats:
        return as_square(self._pair_probabilities(X), self._modelled_pairs(), len(self.labels_))

    def _partial_order(self, X: Any, threshold: float) -> Bools:
        from preflearn.labels.partial_order import partial_orders

        return partial_orders(self._pairwise(X), float(threshold))

    def _decided(self, X: Any, *, as_ranks: bool) -> tuple[Any, ...]:
        blocks, unproven = zip(*self._in_blocks(self._decision, X, as_ranks), strict=True)
        if any(unproven):
            rows = counted(sum(map(len, blocks)), "row")
            warn(
                f"For {sum(unproven):,} of {rows}, the predicted preferences tangle "
                "too many labels in cycles to prove the best order. They have the best that a "
                "local search found."
            )
        return blocks

    def _in_blocks(
        self, work: Callable[..., Result], X: Any, *options: Any, square_bytes: int = 0
    ) -> list[Result]:
        """Give `work(block, *options)` for each block of rows."""
        check_is_fitted(self)
        rows = inputs.as_fitted(X, self.encoder_, self.n_features_in_, type(self).__name__)
        n_rows, n_labels = rows.shape[0], len(self.labels_)
        check_memory(
            2 * n_rows * n_labels * max(8, square_bytes * n_labels),
            f"The result for {counted(n_rows, 'row')} and {n_labels:,} labels",
            "Predict fewer rows at a time.",
        )
        step = max(1, _BLOCK // (self._row_cost() + (n_labels**2 if square_bytes else 0)))
        blocks = [rows[start : start + step] for start in range(0, n_rows, step)]
        n_jobs = getattr(self, "n_jobs", None) if len(blocks) > 1 else 1
        return map_tasks(work, blocks, *options, n_jobs=n_jobs)


class VotingRanker(LabelRanker):
    """A label ranker whose scores come from its pair probabilities, by `aggregation`."""

    aggregation: str
    pair_weight_: Floats

    def _check_options(self) -> None:
        check_choice("aggregation", self.aggregation, AGGREGATIONS)

    def _learn(self, features: inputs.Features, Y: LabelPreferences, weight: Floats) -> None:
        super()._learn(features, Y, weight)
        self.pair_weight_ = form_of(Y).pair_totals(*self._modelled_pairs(), weight)

    def _row_cost(self) -> int:
        votes = self.aggregation in ("weighted", "vote")
        return super()._row_cost() + (len(self.pair_weight_) if votes else len(self.labels_) ** 2)

    def _decide(self, X: Any) -> Decision:
        probabilities, pairs = self._pair_probabilities(X), self._modelled_pairs()
        return aggregate(self.aggregation, probabilities, pairs, self.pair_weight_, self.tie_order_)

    def _scores(self, X: Any) -> Floats:
        return self._decide(X).scores
