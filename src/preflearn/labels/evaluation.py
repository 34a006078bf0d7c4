"""Cross-validation of label rankers, by the measures of Fürnkranz and Hüllermeier (2003)."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from preflearn import metrics
from preflearn.data.label_preferences import LabelPreferences, form_of, kind_of
from preflearn.errors import PreferenceDataError
from preflearn.labels import inputs
from preflearn.support.arrays import Floats, Ints
from preflearn.support.options import RandomState, as_generator, check_count
from preflearn.support.progress import Progress, silent
from preflearn.support.tasks import map_tasks

MEASURES = ("kendall_tau", "spearman_rho", "top_error", "mean_deviation", "max_deviation")
#: Single pairs need not form a ranking, so they have no positions to compare.
_MEASURES_OF_PAIRS = ("kendall_tau", "top_error")


@dataclass(frozen=True, eq=False)
class LabelQuality:
    """One model's `(folds, MEASURES)` results on held-out rows, and the time of each fit."""

    model: str
    by_fold: Floats
    seconds: Floats

    def mean(self, measure: str) -> float:
        values = self._defined(measure)
        return float(values.mean()) if len(values) else np.nan

    def std(self, measure: str) -> float:
        """Give the standard deviation over the folds."""
        values = self._defined(measure)
        return float(values.std(ddof=1)) if len(values) > 1 else np.nan

    def _defined(self, measure: str) -> Floats:
        values = self.by_fold[:, MEASURES.index(measure)]
        return values[~np.isnan(values)]


def deal_rows(Y: LabelPreferences, n_folds: int, random_state: RandomState) -> list[Ints]:
    """Shuffle the rows that hold a preference into `n_folds` folds, or one a row if fewer."""
    rows = as_generator(random_state, default=0).permutation(np.flatnonzero(form_of(Y).counts))
    if len(rows) < 2:
        raise PreferenceDataError(
            f"Cross-validation needs two rows with preferences, but the table has {len(rows)}."
        )
    return np.array_split(rows, min(check_count("folds", n_folds, at_least=2), len(rows)))


def cross_validate(
    name: str,
    ranker: Any,
    features: inputs.Features,
    Y: LabelPreferences,
    folds: list[Ints],
    *,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> LabelQuality:
    """Hold out each fold in turn. With `ranker=None`, every row gets `constant_ranks`."""
    label = f"Cross-validating {name}"
    found = map_tasks(
        _hold_out, folds, ranker, features, Y, n_jobs=n_jobs, progress=progress, label=label
    )
    return LabelQuality(name, *(np.array(column) for column in zip(*found, strict=True)))


def constant_ranks(Y: LabelPreferences) -> Ints:
    """Rank the labels by the share of their preferences that they win, ignoring the features."""
    wins, losses = np.ones(Y.n_labels), np.ones(Y.n_labels)
    for _, block in form_of(Y).blocks():
        _, winner, loser, weight = block.expand()
        wins += np.bincount(winner, weight, Y.n_labels)
        losses += np.bincount(loser, weight, Y.n_labels)
    return np.argsort(np.argsort(losses / wins, kind="stable")) + 1


def _hold_out(
    test: Ints, ranker: Any, features: inputs.Features, Y: LabelPreferences
) -> tuple[list[float], float]:
    train, truth = np.setdiff1d(np.arange(len(Y)), test), Y[test]
    start = time.perf_counter()
    if ranker is None:
        ranks = np.tile(constant_ranks(Y[train]), (len(test), 1))
        seconds = time.perf_counter() - start
    else:
        fitted = clone(ranker).set_params(n_jobs=1, verbose=False)
        fitted.fit(inputs.take(features, train), Y[train])
        seconds = time.perf_counter() - start
        ranks = fitted.predict(inputs.take(features, test))
    defined = _MEASURES_OF_PAIRS if kind_of(Y) == "pairs" else MEASURES
    return [
        getattr(metrics, m)(truth, ranks) if m in defined else np.nan for m in MEASURES
    ], seconds
