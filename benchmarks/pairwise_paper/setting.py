"""The paper's setting: ten states, and 1,000 training and 1,000 test rows for each agent."""

from dataclasses import dataclass

import numpy as np

from preflearn import LabelPreferences, PairwiseRanker, metrics
from preflearn.datasets import make_expected_utility

LABEL_COUNTS = (5, 10, 20)
N_ROWS = 1000
#: The paper draws ten agents, each with a utility matrix of its own.
N_AGENTS = 10


@dataclass(frozen=True)
class Agent:
    seed: int
    X: np.ndarray
    Y: np.ndarray
    X_test: np.ndarray
    Y_test: np.ndarray

    def preferences(self, kind):
        """All preferences, those that involve the top label, or those that do not."""
        if kind == "classification":
            return LabelPreferences.from_classes(
                self.Y.argmin(axis=1), labels=range(self.Y.shape[1])
            )
        return self.Y if kind == "ranking" else np.where(self.Y == 1, np.nan, self.Y)

    def fit(self, preferences, learner="c45", *, n_rows=N_ROWS):
        ranker = PairwiseRanker(learner, aggregation="vote", random_state=self.seed)
        return ranker.fit(self.X[:n_rows], preferences[:n_rows])

    def measure(self, ranker):
        """The paper's four measures: error in percent, both deviations, and Spearman's rho."""
        ranks = ranker.predict(self.X_test)
        return (
            100 * metrics.top_error(self.Y_test, ranks),
            metrics.mean_deviation(self.Y_test, ranks),
            metrics.max_deviation(self.Y_test, ranks),
            metrics.spearman_rho(self.Y_test, ranks),
        )


def agents(n_labels, count=N_AGENTS, sampler="normalized"):
    for seed in range(1000 * n_labels, 1000 * n_labels + count):
        X, Y = make_expected_utility(2 * N_ROWS, n_labels, sampler=sampler, random_state=seed)
        yield Agent(seed, X[:N_ROWS], Y[:N_ROWS], X[N_ROWS:], Y[N_ROWS:])
