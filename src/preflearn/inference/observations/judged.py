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

_FARTHEST = 300.0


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
        entries = len(self.observed.item) * 12 + self.observed.columns.size
        return 5e-5 * len(self.observed.stages.by_length) + 1e-9 * (
            entries + self.n_judges * self.basis.size / 5
        )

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
        each = np.mean([np.bincount(judge, x, self.n_judges) / x.sum() for x in parts], axis=0)
        return self.basis @ whole.dense() @ self.basis.T / self.n_judges, each * self.n_judges

    @cached_property
    def _groups(self) -> list["_Runs"]:
        observed, stages, width = self.observed, self.observed.stages, self.basis.shape[1]
        judge, groups = self.judge[stages.question], []
        items = sparse.eye_array(observed.size, format="csr")[observed.item]
        seen = sparse.hstack([items, sparse.csr_array(observed.columns)], "csr")
        for length, entries in stages.by_length:
            table = np.arange(entries.start, entries.stop).reshape(-1, length).T
            later, weight = table[1:].ravel(), stages.weight[table]
            lead = (seen[later] - seen[np.tile(table[0], length - 1)]).tocoo()
            entry, shape = later[lead.row], (len(later), self.n_judges * width)
            index_type = sparse.get_index_dtype(maxval=max(shape))
            cells = np.array([lead.row, width * judge[entry] + lead.col], index_type)
            matrix = sparse.csr_array((stages.sign[entry] * lead.data, tuple(cells)), shape=shape)
            groups.append(_Runs(matrix, matrix.T, weight[weight.any(axis=1)], judge[table[0]]))
        return groups


@dataclass(frozen=True, eq=False)
class _Runs:
    """Runs of one length, laid side by side so that every step works on long rows.

    `matrix` turns all the judges' part-worths into each later entry's lead over the first of its
    run. `weight` has a row for each stage, and `judge` an entry for each run.
    """

    matrix: Any
    transposed: Any
    weight: Floats
    judge: Ints

    def slopes(self, worths: Floats) -> tuple[Floats, Floats]:
        """Leads are held within `_FARTHEST`, where a chance is 0 or 1 to some 130 digits."""
        lead = (self.matrix @ worths).reshape(-1, len(self.judge))
        odds, depth = np.exp(lead.clip(-_FARTHEST, _FARTHEST, out=lead), out=lead), len(self.weight)
        picks = np.concatenate([np.ones((1, len(self.judge))), odds[: depth - 1]])
        total = _added_up(picks[::-1])[::-1] + odds[depth - 1 :].sum(axis=0)
        fit = np.einsum("sr,sr->r", self.weight, np.log(picks / total))
        exposure = _added_up(self.weight / total)
        odds[: depth - 1] = self.weight[1:] - picks[1:] * exposure[1:]
        odds[depth - 1 :] *= -exposure[-1]
        return fit, self.transposed @ odds.ravel()


def _added_up(rows: Floats) -> Floats:
    return rows if len(rows) == 1 else np.cumsum(rows, axis=0)
