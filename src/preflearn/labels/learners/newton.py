"""Newton's method for many ridge-penalised logistic regressions on the same rows.

Problem j minimises  sum_i loss(x_i . w_j) + |w_j|^2 / (2 C),  where the last weight is an intercept
that goes unpenalised. With t = tanh(x . w / 2), a row adds (total t - net) x / 2 to the gradient,
and total (1 - t^2) x x' / 4 to the Hessian. Passes over the rows are in single precision, which
halves their time, and the weights and steps are in double.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from preflearn.arrays import Bools, Floats, Ints
from preflearn.compiled import compiled

# Hessians cost p^2 / 2 a row, and beyond this width conjugate gradients are the quicker.
_WIDEST = 64
_MOST_PRODUCTS = 2**26
_CELLS_IN_CACHE = 2**16
_MOST_STEPS = 100
_SAMPLE_EVERY, _FEWEST_SAMPLED = 8, 240


class _Slope(NamedTuple):
    gradient: Floats
    step: Floats
    #: The rows' curvatures, summed.
    mass: Floats


@dataclass(frozen=True, eq=False)
class NarrowDesign:
    """Few columns: one product with the rows' outer products gives all the Hessians."""

    rows: Floats
    products: Floats

    def take(self, rows: Ints | slice) -> tuple["NarrowDesign", slice]:
        """Give the design of some rows, and the columns that it has."""
        return NarrowDesign(self.rows[rows], self.products[rows]), slice(None)

    def slope(self, w: Floats, active: Ints, net: Floats, total: Floats, ridge: Floats) -> _Slope:
        half = (w / 2).astype(np.float32)
        gradient, hessian = ridge * w, np.zeros((len(w), self.products.shape[1]))
        width = max(256, _CELLS_IN_CACHE // len(w))
        for start in range(0, len(self.rows), width):
            rows = self.rows[start : start + width]
            residual = half @ rows.T
            np.tanh(residual, out=residual)
            curvature = _differentiate(residual, active, start, net, total)
            gradient += residual @ rows
            hessian += curvature @ self.products[start : start + width]
        return _Slope(gradient, _newton_steps(hessian, ridge, gradient), hessian[:, -1])


@dataclass(frozen=True, eq=False)
class WideDesign:
    """Many columns, dense or sparse: conjugate gradients find the steps, with no Hessian built."""

    rows: Any
    squares: Any

    def take(self, rows: Ints | slice) -> tuple["WideDesign", Ints | slice]:
        """Give the design of some rows, and the columns that it has."""
        if isinstance(rows, slice) or not sparse.issparse(self.rows):
            return (self if isinstance(rows, slice) else _wide(self.rows[rows])), slice(None)
        taken = self.rows[rows]
        columns, position = np.unique(taken.indices, return_inverse=True)
        shape = (len(rows), len(columns))
        return _wide(sparse.csr_array((taken.data, position, taken.indptr), shape)), columns

    def slope(self, w: Floats, active: Ints, net: Floats, total: Floats, ridge: Floats) -> _Slope:
        residual = np.tanh((w / 2).astype(np.float32) @ self.rows.T, order="C")
        curvature = _differentiate(residual, active, 0, net, total)
        gradient = ridge * w + residual @ self.rows
        step = self._solve(curvature.T.copy(), ridge.astype(np.float32)[:, None], -gradient.T)
        return _Slope(gradient, step.T, curvature.sum(axis=1))

    def _solve(self, curvature: Floats, ridge: Floats, target: Floats) -> Floats:
        """Solve each column's Newton system until a tenth of its residual is left."""
        tiny = np.float32(1e-30)
        scaling = 1 / (self.squares.T @ curvature + ridge + np.float32(1e-12))
        left = np.ascontiguousarray(target, np.float32)
        step, direction = np.zeros_like(left), scaling * left
        size = np.einsum("ij,ij->j", left, direction)
        goal = 0.01 * size
        for _ in range(200):
            image = self.rows.T @ (curvature * (self.rows @ direction)) + ridge * direction
            bend = np.einsum("ij,ij->j", direction, image)
            length = np.where((size > goal) & (bend > tiny), size, 0) / np.maximum(bend, tiny)
            step += length * direction
            left -= length * image
            scaled = scaling * left
            before, size = size, np.einsum("ij,ij->j", left, scaled)
            if (size <= goal).all():
                break
            direction *= size / np.maximum(before, tiny) * (size > goal)
            direction += scaled
        return step


Design = NarrowDesign | WideDesign


def design_of(features: Any) -> Design:
    """Lay out `(n, p)` features, dense or sparse, with a last column of ones."""
    n, p = features.shape[0], features.shape[1] + 1
    is_narrow = p <= _WIDEST and n * p * (p + 1) // 2 <= _MOST_PRODUCTS
    if sparse.issparse(features):
        if not is_narrow:
            return _wide(sparse.csr_array(sparse.hstack([features, np.ones((n, 1))]), dtype="f"))
        features = features.toarray()
    columns = np.ones((p, n), np.float32)
    columns[:-1] = features.T
    if not is_narrow:
        return _wide(np.ascontiguousarray(columns.T))
    left, right = np.tril_indices(p)
    products = np.empty((n, len(left)), np.float32)
    for start in range(0, n, 512):
        some = columns[:, start : start + 512]
        products[start : start + 512] = (some[left] * some[right]).T
    return NarrowDesign(columns.T, products)


def _wide(rows: Any) -> WideDesign:
    return WideDesign(rows, rows * rows)


def minimise(
    design: Design,
    net: Floats,
    total: Floats,
    C: float,
    start: Floats | None = None,
    last_move: float = 0.01,
) -> tuple[Floats, Bools]:
    """Give the `(b, p)` weights for `(b, n)` outcomes, and which of the problems converged.

    The fit ends on a step that moves the log odds of the doubtful rows by less than `last_move`.
    Where one side never won, the intercept is infinite and the other weights are zero.
    """
    ridge = np.append(np.full(design.rows.shape[1] - 1, 1 / C), 0.0)
    weights = _first_guess(design, net, total, C) if start is None else start.copy()
    has_won, has_lost = (net > -total).any(axis=1), (net < total).any(axis=1)
    weights[~(has_won & has_lost)] = 0
    weights[has_won & ~has_lost, -1], weights[has_lost & ~has_won, -1] = np.inf, -np.inf
    active = np.flatnonzero(has_won & has_lost)
    w = weights[active]
    last_step, last_descent = np.zeros_like(w), np.full(len(w), np.inf)
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        slope = design.slope(w, active, net, total, ridge)
        is_done = _advance(w, slope, last_step, last_descent) <= last_move**2 * slope.mass
        weights[active] = w
        if is_done.any():
            active, w, last_step, last_descent = (
                part[~is_done] for part in (active, w, last_step, last_descent)
            )
    converged = np.ones(len(net), dtype=bool)
    converged[active] = False
    return weights, converged


def _first_guess(design: Design, net: Floats, total: Floats, C: float) -> Floats:
    """Start from a rough fit to a sample of the rows, if they are many, and otherwise from zero."""
    n, p = design.rows.shape
    if isinstance(design, WideDesign) or n < _SAMPLE_EVERY * max(_FEWEST_SAMPLED, 20 * p):
        return np.zeros((len(net), p))
    some = slice(None, None, _SAMPLE_EVERY)
    sample = NarrowDesign(design.rows[some].copy(order="F"), design.products[some].copy())
    outcomes = (net[:, some].copy(), total[:, some].copy())
    weights, _ = minimise(sample, *outcomes, _SAMPLE_EVERY * C, last_move=1.0)
    return np.nan_to_num(weights, posinf=0, neginf=0)


def _advance(w: Floats, slope: _Slope, last_step: Floats, last_descent: Floats) -> Floats:
    """Take each problem's step, or take back half of its last one. Give the fall it promises.

    The objective is convex, so a step after which it still falls along the step has lowered it.
    A step that ends on a rise stands only if the rise is gentle and the next step promises less.
    """
    gradient, step, _ = slope
    descent = -np.einsum("ij,ij->i", gradient, step)
    rise = np.einsum("ij,ij->i", gradient, last_step)
    overshot = (rise > 0) & ~((rise < last_descent / 2) & (descent < last_descent))
    # Far from the optimum of nearly separable data, Newton's steps all fall short alike.
    stride = np.where(rise < -0.1 * last_descent, 1.6, 1.0)
    last_step[:] = np.where(overshot[:, None], last_step / 2, stride[:, None] * step)
    last_descent[:] = np.where(overshot, last_descent / 2, stride * descent)
    w += np.where(overshot[:, None], -last_step, last_step)
    return np.where(overshot, np.inf, descent)


@compiled
def _differentiate(t: Floats, active: Ints, start: int, net: Floats, total: Floats) -> Floats:
    """Turn tanh(margin / 2) into the loss's first derivative, in place, and give the second."""
    curvature = np.empty_like(t)
    half, quarter = np.float32(0.5), np.float32(0.25)
    for j in range(len(active)):
        ours, nets, totals = t[j], net[active[j], start:], total[active[j], start:]
        for i in range(len(ours)):
            expected = totals[i] * ours[i]
            curvature[j, i] = quarter * (totals[i] - expected * ours[i])
            ours[i] = half * (expected - nets[i])
    return curvature


@compiled
def _newton_steps(packed: Floats, ridge: Floats, gradient: Floats) -> Floats:
    """Solve by Cholesky, for Hessians whose lower triangles are packed row by row."""
    b, p = gradient.shape
    # The problems lie along the last axis, so that each operation is a vector's.
    factor, step = np.empty((p, p, b)), np.empty((p, b))
    for i in range(p):
        for j in range(i + 1):
            for m in range(b):
                factor[i, j, m] = packed[m, i * (i + 1) // 2 + j]
            for k in range(j):
                for m in range(b):
                    factor[i, j, m] -= factor[i, k, m] * factor[j, k, m]
            for m in range(b):
                if j < i:
                    factor[i, j, m] *= factor[j, j, m]
                else:
                    # Below this floor a pivot is the rounding of single precision.
                    floor = 1e-6 * packed[m, i * (i + 3) // 2] + 1e-30
                    factor[i, i, m] = 1 / math.sqrt(max(factor[i, i, m], floor) + ridge[i])
        for m in range(b):
            step[i, m] = -gradient[m, i]
            for k in range(i):
                step[i, m] -= factor[i, k, m] * step[k, m]
            step[i, m] *= factor[i, i, m]
    for i in range(p - 1, -1, -1):
        for k in range(i + 1, p):
            for m in range(b):
                step[i, m] -= factor[k, i, m] * step[k, m]
        for m in range(b):
            step[i, m] *= factor[i, i, m]
    return step.T
