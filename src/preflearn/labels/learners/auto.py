"""The default learner: a blend, weighed by cross-validation inside the training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import nnls

from preflearn.labels.learners.bases import CurvedLogistic, KernelScores, Squares, fit_kernel_scores
from preflearn.labels.learners.designs import design_of
from preflearn.labels.learners.forest import ForestData, Growth, choose_growth, fit_forest
from preflearn.labels.learners.inner_folds import InnerFolds
from preflearn.labels.learners.logistic import USUAL_C, fit_logistic
from preflearn.labels.learners.penalty import choose_penalty
from preflearn.labels.learners.training import PairModel, Training, Workers
from preflearn.support.arrays import Floats
from preflearn.support.stored import stored

# A smaller share is within the noise of the validation, and not worth its time in every prediction.
_LEAST_SHARE = 0.05
# With more features than this, curved bases cost much and seldom help.
_MOST_FEATURES_TO_CURVE = 200


@stored("blend")
@dataclass(frozen=True, eq=False)
class Blend:
    """Learners whose probabilities are averaged. Both dictionaries go by the learners' names."""

    members: dict[str, PairModel]
    shares: dict[str, float]

    @property
    def row_cost(self) -> int:
        """About how many floats a row needs, beside those of its features and its pairs."""
        return max(getattr(member, "row_cost", 0) for member in self.members.values())

    def probabilities(self, raw: Any, encoded: Any) -> Floats:
        total: Any = 0.0
        for name, member in self.members.items():
            part = member.probabilities(raw, encoded)
            part *= self.shares[name]
            part += total
            total = part
        blended: Floats = np.minimum(total, 1.0, out=total)
        return blended


@dataclass(frozen=True, eq=False)
class _Candidate:
    forecast: Floats
    fit: Callable[[], PairModel]


def fit_blend(
    encoded: Floats,
    training: Training,
    inner: InnerFolds | None,
    C: float | None,
    n_trees: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Blend:
    """Try each learner, and fit on all rows those that earn a share. `C=None` is chosen."""
    data = ForestData.of(encoded, training, n_trees, rng)
    if inner is None:
        linear = fit_logistic(design_of(encoded), C or USUAL_C, training, workers)
        members = {
            "logistic": linear,
            "forest": fit_forest(data, Growth(), n_trees, rng, workers),
        }
        return Blend(members, {"logistic": 0.5, "forest": 0.5})  # type: ignore[arg-type]

    logistic = partial(_logistic, training=training, inner=inner, C=C, workers=workers)
    candidates = {"logistic": logistic(None, encoded, [encoded])}
    if 0 < encoded.shape[1] <= _MOST_FEATURES_TO_CURVE:
        squares = Squares.of(encoded)
        if len(squares.columns):
            expanded = squares.expand(encoded)
            candidates["quadratic"] = logistic(squares, expanded, [expanded])
        candidates["kernel"] = logistic(
            *fit_kernel_scores(encoded, data.targets, inner, rng, workers)
        )
    growth, forecast = choose_growth(data, inner, n_trees, rng, workers)
    grow = partial(fit_forest, data, growth, n_trees, rng, workers)
    candidates["forest"] = _Candidate(forecast, grow)

    shares = _shares({name: found.forecast for name, found in candidates.items()}, inner)
    return Blend({name: candidates[name].fit() for name in shares}, shares)


def _logistic(
    basis: Squares | KernelScores | None,
    features: Floats,
    by_fold: list[Floats],
    *,
    training: Training,
    inner: InnerFolds,
    C: float | None,
    workers: Workers,
) -> _Candidate:
    workers = workers.for_logistic(training, features.shape[1])
    chosen, forecast = choose_penalty(list(map(design_of, by_fold)), inner, workers, C)

    def fit() -> PairModel:
        model = fit_logistic(design_of(features), chosen, training, workers)
        return model if basis is None else CurvedLogistic(basis, model)

    return _Candidate(forecast, fit)


def _shares(forecasts: dict[str, Floats], inner: InnerFolds) -> dict[str, float]:
    """Give the convex blend of least squared error, largest share first."""
    errors = (np.array(list(forecasts.values())) - inner.outcome) * np.sqrt(inner.weight)
    # For a fixed sum of shares the best proportions are the same, so a row that pulls the sum
    # towards 1 stands for the constraint.
    system = np.vstack([errors.T, np.ones(len(errors))])
    shares = nnls(system, np.append(np.zeros(errors.shape[1]), 1.0))[0]
    shares /= shares.sum()
    if shares.min() < _LEAST_SHARE:
        weakest = list(forecasts)[len(shares) - 1 - np.argmin(shares[::-1])]
        return _shares({name: forecasts[name] for name in forecasts if name != weakest}, inner)
    return dict(sorted(zip(forecasts, shares.tolist(), strict=True), key=lambda item: -item[1]))
