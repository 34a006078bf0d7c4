"""Ranking by pairwise comparison (Fürnkranz and Hüllermeier 2003)."""

from typing import Any

import numpy as np

from preflearn.arrays import Floats, Ints
from preflearn.data.label_preferences import LabelPreferences
from preflearn.errors import PreferenceDataError
from preflearn.labels.base import VotingRanker
from preflearn.labels.learners.c45 import fit_c45
from preflearn.labels.learners.classifier import fit_classifiers
from preflearn.labels.learners.logistic import check_size, fit_logistic
from preflearn.labels.learners.newton import design_of
from preflearn.labels.learners.penalty import Trial, choose_penalty
from preflearn.labels.learners.training import PairModel, Training, Workers
from preflearn.options import RandomState, as_generator, check_between
from preflearn.progress import reporting

LEARNERS = ("auto", "logistic", "c45", "forest")


class PairwiseRanker(VotingRanker):
    """Rank labels by learning, for each pair of them, which one a row prefers."""

    def __init__(
        self,
        estimator: Any = "auto",
        *,
        aggregation: str = "weighted",
        C: float | str = "auto",
        n_trees: int = 100,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.aggregation = aggregation
        self.C = C
        self.n_trees = n_trees
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_options(self) -> None:
        super()._check_options()
        if isinstance(self.estimator, str) and self.estimator not in LEARNERS:
            raise PreferenceDataError(f"estimator must be one of {LEARNERS}.")
        if self.C != "auto":
            check_between("C", self.C)

    def _accepts_sparse(self) -> bool:
        return self.estimator not in ("c45", "forest")

    def _standardizes(self) -> bool:
        return isinstance(self.estimator, str)

    def _modelled_pairs(self) -> tuple[Ints, Ints]:
        return self.pairs_[:, 0], self.pairs_[:, 1]

    def _fit(self, X: Any, Y: LabelPreferences, weight: Floats) -> None:
        training = Training(Y, weight, *Y._seen_pairs())
        rng = as_generator(self.random_state, default=0)
        self.pairs_ = np.column_stack([training.first, training.second])
        self.model_: PairModel
        with reporting(self.verbose) as progress:
            workers = Workers(self.n_jobs, progress)
            if not isinstance(self.estimator, str):
                self.model_ = fit_classifiers(
                    self._encode(X), self.estimator, training, rng, workers
                )
            elif self.estimator == "c45":
                assert self.encoder_ is not None
                n_levels = np.array([len(levels or ()) for levels in self.encoder_.levels])
                self.model_ = fit_c45(X, n_levels, training, workers)
            else:
                encoded = self._encode(X)
                check_size(encoded.shape[1], training)
                design = design_of(encoded)
                if isinstance(self.C, str):
                    self.C_ = choose_penalty(design, Trial.plan(training, rng), workers)[0]
                else:
                    self.C_ = float(self.C)
                self.model_ = fit_logistic(design, self.C_, training, workers)

    def _pair_probabilities(self, X: Any) -> Floats:
        return self.model_.probabilities(X, self._encode(X))
