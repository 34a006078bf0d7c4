"""The large-margin problem of constraint classification, without its expansion.

It minimises `|W|^2 / 2 + C sum_k weight_k max(0, 1 - x_k (w_winner - w_loser))^2`. Expanded, each
preference is a row of c x d numbers. Here its margin is the difference of two cells of `X W`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from preflearn.data.label_preferences import LabelPreferences, form_of
from preflearn.inference.observations.design import Design
from preflearn.support.arrays import Floats, Ints

_MOST_STEPS = 200
_MOST_CG_STEPS = 100


@dataclass(frozen=True, eq=False)
class Constraints:
    """The preferences as a +1/-1 matrix on cells, which are scores of a label in a row.

    If few of the n x c cells are in any preference, `cells` lists those. Otherwise it is `None`.
    """

    X: Any
    differences: Any
    weight: Floats
    n_labels: int
    cells: Ints | None

    @classmethod
    def of(cls, X: Any, Y: LabelPreferences, row_weight: Floats) -> Self:
        row, winner, loser, weight = form_of(Y).triples()
        index = (np.column_stack([winner, loser]) + (row * Y.n_labels)[:, None]).ravel()
        cells, n_cells = None, len(Y) * Y.n_labels
        if len(index) * X.size < n_cells * len(Y):
            cells, index = np.unique(index, return_inverse=True)
            n_cells = len(cells)
        differences = Design(n_cells, index[::2], index[1::2]).matrix
        return cls(X, differences, weight * row_weight[row], Y.n_labels, cells)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of `W`."""
        return self.X.shape[1], self.n_labels

    def margins(self, W: Floats) -> Floats:
        margins: Floats = self.differences @ self.scores(W)
        return margins

    def scores(self, W: Floats) -> Floats:
        """Give the value of each cell."""
        return np.ravel(self._design @ (W if self.cells is None else W.ravel()))

    def pull_back(self, values: Floats, *, squared: bool = False) -> Floats:
        """Apply the transpose of `scores`, or of its elementwise square."""
        design = self._squared_design if squared else self._design
        shaped = values.reshape(-1, self.n_labels) if self.cells is None else values
        return np.reshape(design.T @ shaped, self.shape)

    @cached_property
    def _design(self) -> Any:
        if self.cells is None:
            return self.X
        row, label = np.divmod(self.cells, self.n_labels)
        taken = sparse.coo_array(self.X[row])
        columns = taken.col.astype(np.int64) * self.n_labels + label[taken.row]
        shape = (len(row), self.X.shape[1] * self.n_labels)
        return sparse.csr_array((taken.data, (taken.row, columns)), shape=shape)

    @cached_property
    def _squared_design(self) -> Any:
        return self._design**2


def solve(
    constraints: Constraints, C: float, start: Floats | None = None, *, rough: bool = False
) -> tuple[Floats, bool]:
    """Give the `(d, c)` matrix `W`, and whether Newton's method converged.

    Loosely solved steps go on until one gains next to nothing. By then it is settled which
    preferences fall short of the margin, so two precise steps finish the fit, unless it is `rough`.
    """
    tolerance, settled = 1e-3 if rough else 1e-6, 0
    cost = 2 * C * constraints.weight
    W = np.zeros(constraints.shape) if start is None else start
    slack = 1 - constraints.margins(W)
    for _ in range(_MOST_STEPS):
        active = np.flatnonzero(slack > 0)
        A, pull = constraints.differences[active], cost[active] * slack[active]
        gradient = W - constraints.pull_back(A.T @ pull)
        step = _newton_step(constraints, A, cost[active], gradient, 1e-5 if settled else 0.1)
        change = constraints.margins(step)
        length = _step_length(W, step, slack, change, cost)
        objective = np.vdot(W, W) + pull @ slack[active]
        W, slack = W + length * step, slack - length * change
        settled += bool(-np.vdot(gradient, step) <= tolerance * objective)
        if settled == (1 if rough else 3):
            return W, True
    return W, False


def _newton_step(
    constraints: Constraints, A: Any, cost: Floats, gradient: Floats, rtol: float
) -> Floats:
    """Solve the Newton system by conjugate gradients scaled with its diagonal."""
    shape, transposed = constraints.shape, A.T
    diagonal = 1 + constraints.pull_back(abs(transposed) @ cost, squared=True)

    def hessian_times(vector: Floats) -> Floats:
        margins = A @ constraints.scores(vector.reshape(shape))
        return vector + constraints.pull_back(transposed @ (cost * margins)).ravel()

    def precondition(vector: Floats) -> Floats:
        # A term common to all labels changes no margin, so each row of the solution sums to zero.
        scaled = vector.reshape(shape) / diagonal
        level = scaled.sum(axis=1, keepdims=True) / (1 / diagonal).sum(axis=1, keepdims=True)
        return np.ravel(scaled - level / diagonal)

    hessian, scaling = (
        LinearOperator((gradient.size,) * 2, product, dtype=np.float64)
        for product in (hessian_times, precondition)
    )
    centred = gradient - gradient.mean(axis=1, keepdims=True)
    # Large features have a small C, and `W` and its gradient shrink with the root of that.
    atol = 1e-12 * min(np.sqrt(cost.sum()) or 1.0, 1.0)
    step, _ = cg(hessian, -centred.ravel(), rtol=rtol, atol=atol, maxiter=_MOST_CG_STEPS, M=scaling)
    return np.reshape(step, shape)


def _step_length(W: Floats, step: Floats, slack: Floats, change: Floats, cost: Floats) -> float:
    """Minimise along the step, where the objective is piecewise quadratic, up to a full step."""
    near = (slack > 0) | (slack > change)
    slack, change, pull = slack[near], change[near], (cost * change)[near]
    slope, curvature, length = np.vdot(W, step), np.vdot(step, step), 1.0
    for _ in range(20 if curvature > 0 else 0):
        active = pull * (slack > length * change)
        best = float(np.clip((active @ slack - slope) / (active @ change + curvature), 0, 1))
        length, moved = best, abs(best - length)
        if moved < 1e-3 * length:
            break
    return length
