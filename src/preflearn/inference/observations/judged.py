"""Choices as observations of each judge's own part-worths, for the samplers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from preflearn.data.attributes import contrasts
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.support.arrays import Floats, Ints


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
        worths = (tastes @ self.basis).ravel()
        fit, gradient = np.zeros(self.n_judges), np.zeros(len(worths))
        for runs in self._groups:
            by_run, slope = runs.slopes(worths)
            fit += np.bincount(runs.judge, by_run, self.n_judges)
            gradient += slope
        return fit, gradient.reshape(self.n_judges, -1) @ self.basis.T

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
    def _groups(self) -> list["_Runs"]:
        observed, stages, width = self.observed, self.observed.stages, self.basis.shape[1]
        judge, groups = self.judge[stages.question], []
        for length, entries in stages.by_length:
            table = np.arange(entries.start, entries.stop).reshape(-1, length).T
            order, weight = table.ravel(), stages.weight[table]
            cells = np.arange(len(order)), observed.item[order]
            items = sparse.coo_array((np.full(len(order), observed.size > 1), cells))
            items.resize(len(order), observed.size)
            seen = sparse.hstack([items, sparse.coo_array(observed.columns[order])], "coo")
            seen.eliminate_zeros()
            entry = order[seen.row]
            shape = len(order), self.n_judges * width
            cells = np.array([seen.row, width * judge[entry] + seen.col], sparse.get_index_dtype(maxval=max(shape)))
            matrix = sparse.csr_array((stages.sign[entry] * seen.data, tuple(cells)), shape=shape)
            groups.append(_Runs(matrix, matrix.T, weight[weight.any(axis=1)], judge[table[0]]))
        return groups


@dataclass(frozen=True, eq=False)
class _Runs:
    """Runs of one length, laid side by side so that every step is on long rows.

    `matrix` turns all the judges' part-worths into the signed utilities. `weight` has a row for each
    stage, and `judge` an entry for each run.
    """

    matrix: Any
    transposed: Any
    weight: Floats
    judge: Ints

    def slopes(self, worths: Floats) -> tuple[Floats, Floats]:
        """A pick that trails the best by some 700 gives NaN or -inf, which a sampler refuses."""
        odds, depth = (self.matrix @ worths).reshape(-1, len(self.judge)), len(self.weight)
        odds -= odds.max(axis=0)
        np.exp(odds, out=odds)
        total = _added_up(odds[depth - 1 :: -1])[::-1] + odds[depth:].sum(axis=0)
        fit = np.einsum("sr,sr->r", self.weight, np.log(odds[:depth] / total))
        exposure = _added_up(self.weight / total)
        odds[:depth] = self.weight - odds[:depth] * exposure
        odds[depth:] *= -exposure[-1]
        return fit, self.transposed @ odds.ravel()


def _added_up(rows: Floats) -> Floats:
    return rows if len(rows) == 1 else np.cumsum(rows, axis=0)
