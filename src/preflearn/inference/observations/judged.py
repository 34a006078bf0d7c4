"""Choices as observations of each judge's own part-worths, for the samplers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from preflearn.data.attributes import contrasts
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.support.arrays import Floats, Ints
from preflearn.support.compiled import compiled


@dataclass(frozen=True, eq=False)
class JudgedChoices:
    """`judge` has an entry for each question.

    A taste has p dimensions: the scores' contrasts, and then the coefficients. `taste @ basis`
    gives the scores and the coefficients.
    """

    observed: ChoiceLikelihood
    judge: Ints
    n_judges: int

    @cached_property
    def basis(self) -> Floats:
        n_effects = self.observed.columns.shape[1]
        return np.asarray(block_diag(contrasts(self.observed.size).T, np.eye(n_effects)))

    @property
    def cost(self) -> float:
        """Roughly the seconds that `slopes` takes."""
        entries, n_effects = self.observed.columns.shape
        return 2e-5 + 1e-9 * entries * (12 + n_effects) + 2e-10 * self.n_judges * self.basis.size

    def slopes(self, tastes: Floats) -> tuple[Floats, Floats]:
        """Give each judge's log likelihood and its `(N, p)` gradient."""
        fit, gradient = _slopes(tastes @ self.basis, self.observed.size, *self._arrays)
        return fit, gradient @ self.basis.T

    def curvature(self, tastes: Floats) -> tuple[Floats, Floats]:
        """Give the average judge's `(p, p)` curvature, and each judge's as a multiple of it."""
        observed, judge = self.observed, self.judge[self.observed.stages.question]
        worths = tastes @ self.basis
        effects = np.einsum("ke,ke->k", observed.columns, worths[judge, observed.size :])
        whole = observed.expand_at(worths[judge, observed.item] + effects).curvature
        # Half is by the count of picks, since a choice that is certain now may not stay so.
        parts = whole.inner.precision + 1e-6 * observed.stages.weight, observed.stages.weight
        each = sum(np.bincount(judge, part, self.n_judges) / part.sum() for part in parts) / 2
        return self.basis @ whole.dense() @ self.basis.T / self.n_judges, each * self.n_judges

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        """Indices are unsigned, which spares compiled code the test for negative ones."""
        observed, stages = self.observed, self.observed.stages
        first = stages.start[:-1]
        indices = stages.start, self.judge[stages.question[first]], observed.item
        columns = np.ascontiguousarray(observed.columns)
        return *(x.astype(np.uint64) for x in indices), stages.sign[first], stages.weight, columns


@compiled
def _slopes(
    worths: Floats,
    size: int,
    start: Ints,
    judge: Ints,
    item: Ints,
    sign: Floats,
    weight: Floats,
    columns: Floats,
) -> tuple[Floats, Floats]:
    """A pick that trails its run's best by some 700 gives NaN or -inf, which a sampler refuses."""
    fit, gradient = np.zeros(len(worths)), np.zeros(worths.shape)
    effects, by_effect = worths[:, size:].copy(), np.zeros((len(worths), columns.shape[1]))
    odds, tail = np.empty(len(item)), np.empty(len(item))
    for run in range(len(judge)):
        who, low, high, top = judge[run], start[run], start[run + 1], -math.inf
        for entry in range(low, high):
            utility = worths[who, item[entry]]
            for column in range(columns.shape[1]):
                utility += columns[entry, column] * effects[who, column]
            odds[entry] = sign[run] * utility
            top = max(top, odds[entry])
        total = 0.0
        for back in range(high - low):
            entry = high - np.uint64(back) - np.uint64(1)
            odds[entry] = math.exp(odds[entry] - top)
            total += odds[entry]
            tail[entry] = total
        exposure = 0.0
        for entry in range(low, high):
            if weight[entry]:
                fit[who] += weight[entry] * math.log(odds[entry] / tail[entry])
                exposure += weight[entry] / tail[entry]
            slope = sign[run] * (weight[entry] - exposure * odds[entry])
            gradient[who, item[entry]] += slope
            for column in range(columns.shape[1]):
                by_effect[who, column] += slope * columns[entry, column]
    gradient[:, size:] = by_effect
    return fit, gradient
