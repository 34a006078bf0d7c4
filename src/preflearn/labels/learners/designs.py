"""Three layouts of the features, each with its way to find the logistic problems' Newton steps.

With t = tanh(x . w / 2), a row adds (total t - net) x / 2 to the gradient, and
total (1 - t^2) x x' / 4 to the Hessian. Dense rows are in single precision, which halves the time
of a pass over them.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from preflearn.inference.numerics.conjugate_gradients import conjugate_gradients
from preflearn.support.arrays import Floats, Ints, blocks
from preflearn.support.compiled import compiled, subroutine

# Hessians cost p^2 / 2 a row, and beyond this width conjugate gradients are the quicker.
_WIDEST = 64
_MOST_PRODUCTS = 2**26
# Fewer would leave threads taking turns at the GIL, and more would not stay in the cache.
_CELLS_AT_A_TIME = 2**18
# Conjugate gradients stop when this share of the squared residual is left.
_LEFT, _MOST_ROUNDS = 0.01, 200
# Compiled code stays in single precision only if its constants are. Beyond _FLAT, tanh is 1.
_QUARTER, _HALF, _ONE, _FLAT = np.array([0.25, 0.5, 1, 9], np.float32)
_TOP = tuple(np.float32(term / 135135) for term in (17325, 378, 1))
_BOTTOM = tuple(np.float32(term / 135135) for term in (62370, 3150, 28))

#: What a pass over the rows finds for b problems: gradients, steps and summed curvatures.
Slope = tuple[Floats, Floats, Floats]


@dataclass(frozen=True, eq=False)
class NarrowDesign:
    """Few columns: one product with the rows' outer products gives all the Hessians."""

    rows: Floats
    products: Floats

    def take(self, rows: Ints | slice) -> tuple[Self, slice]:
        """Give the design of some rows, and the columns that it has."""
        return type(self)(self.rows[rows], self.products[rows]), slice(None)

    def slope(self, w: Floats, active: Ints, net: Floats, total: Floats, ridge: Floats) -> Slope:
        half, gradient = (w / 2).astype(np.float32), ridge * w
        hessian = np.zeros((len(w), self.products.shape[1]))
        for at in blocks(len(self.rows), _CELLS_AT_A_TIME // len(w) + 1):
            block = self.rows[at]
            residual = half @ block.T
            curvature = np.empty_like(residual)
            _differentiate(residual, active, at.start, net, total, curvature)
            # Where the result is small, `@` would hold the GIL.
            gradient += np.dot(residual, block)
            hessian += np.dot(curvature, self.products[at])
        step = np.negative(gradient.T, order="C")
        _solve_packed(hessian.T.copy(), ridge, step, np.empty_like(step))
        return gradient, step.T.copy(), hessian[:, -1].copy()


@dataclass(frozen=True, eq=False)
class WideDesign:
    """Many columns: conjugate gradients find all the steps together, with no Hessian built."""

    rows: Floats
    squares: Floats

    def take(self, rows: Ints | slice) -> tuple[Self, slice]:
        """Give the design of some rows, and the columns that it has."""
        return type(self)(self.rows[rows], self.squares[rows]), slice(None)

    def slope(self, w: Floats, active: Ints, net: Floats, total: Floats, ridge: Floats) -> Slope:
        residual = (w / 2).astype(np.float32) @ self.rows.T
        curvature = np.empty_like(residual)
        _differentiate(residual, active, 0, net, total, curvature)
        gradient = ridge * w + residual @ self.rows
        step = self._solve(curvature.T.copy(), ridge.astype(np.float32)[:, None], -gradient.T)
        return gradient, step.T.astype(float, order="C"), curvature.sum(axis=1, dtype=float)

    def _solve(self, curvature: Floats, ridge: Floats, target: Floats) -> Floats:
        """Solve each column's Newton system until a tenth of its residual is left."""
        scaling = 1 / (self.squares.T @ curvature + ridge + np.float32(1e-12))
        return conjugate_gradients(
            lambda step: self.rows.T @ (curvature * (self.rows @ step)) + ridge * step,
            lambda left: scaling * left,
            np.ascontiguousarray(target, np.float32),
            lambda first, _: _LEFT * first,
            _MOST_ROUNDS,
        )[0]


@dataclass(frozen=True, eq=False)
class SparseDesign:
    """A CSR matrix: conjugate gradients find each problem's step from its own rows alone."""

    rows: Any

    def take(self, rows: Ints | slice) -> tuple[Self, Ints | slice]:
        """Give the design of some rows, and the columns that it has."""
        if isinstance(rows, slice):
            return self, rows
        taken = self.rows[rows]
        columns, position = np.unique(taken.indices, return_inverse=True)
        shape = (len(rows), len(columns))
        return type(self)(sparse.csr_array((taken.data, position, taken.indptr), shape)), columns

    def slope(self, w: Floats, active: Ints, net: Floats, total: Floats, ridge: Floats) -> Slope:
        # Unsigned positions spare compiled code the test for negative ones.
        start, column = self.rows.indptr.astype(np.uint64), self.rows.indices.astype(np.uint32)
        matrix = (start, column, self.rows.data)
        return _sparse_slopes(matrix, w, net[active], total[active], ridge)


Design = NarrowDesign | WideDesign | SparseDesign


def design_of(features: Any) -> Design:
    """Lay out `(n, p)` features, dense or sparse, with a last column of ones."""
    n, p = features.shape[0], features.shape[1] + 1
    is_narrow = p <= _WIDEST and n * p * (p + 1) // 2 <= _MOST_PRODUCTS
    if sparse.issparse(features):
        if not is_narrow:
            return SparseDesign(sparse.hstack([features, np.ones((n, 1))], format="csr", dtype="f"))
        features = features.toarray()
    rows = np.ones((n, p), np.float32)
    rows[:, :-1] = features
    return NarrowDesign(rows, _outer_products(rows)) if is_narrow else WideDesign(rows, rows * rows)


def _outer_products(rows: Floats) -> Floats:
    """Give the lower triangle of each row's outer product, packed row by row."""
    n, p = rows.shape
    products = np.empty((n, p * (p + 1) // 2), np.float32)
    for i in range(p):
        start = i * (i + 1) // 2
        np.multiply(rows[:, i, None], rows[:, : i + 1], out=products[:, start : start + i + 1])
    return products


@compiled
def _differentiate(
    z: Floats, active: Ints, start: int, net: Floats, total: Floats, curvature: Floats
) -> None:
    """Turn half the log odds into the loss's first derivative, in place, and set the second.

    `math.tanh` does not vectorise, so t is Lambert's continued fraction at z / 4, doubled twice.
    """
    for j in range(len(active)):
        problem = active[j]
        for i in range(z.shape[1]):
            x, row = z[j, i], np.uint64(start + i)
            y = _QUARTER * (_FLAT if x > _FLAT or x < -_FLAT else x if x > 0 else -x)
            s = y * y
            top = y * (_ONE + s * (_TOP[0] + s * (_TOP[1] + s * _TOP[2])))
            bottom = _ONE + s * (_BOTTOM[0] + s * (_BOTTOM[1] + s * _BOTTOM[2]))
            top, bottom = (top + top) * bottom, top * top + bottom * bottom
            # Taken from 1, t is exact to its last bit where it nears 1, and never passes it.
            t = _ONE - (bottom - top) * (bottom - top) / (top * top + bottom * bottom)
            mass = total[problem, row]
            curvature[j, i] = _QUARTER * mass * (_ONE - t * t)
            z[j, i] = _HALF * (mass * (t if x > 0 else -t) - net[problem, row])


@compiled
def _solve_packed(lower: Floats, ridge: Floats, step: Floats, inverse: Floats) -> None:
    """Solve in place by L D L', for Hessians whose lower triangles are packed row by row.

    The problems lie along the last axis, so that each operation is a vector's. `lower` becomes
    L D, and `inverse` that of D.
    """
    p, b = step.shape
    for i in range(p):
        row = i * (i + 1) // 2
        for j in range(i):
            other = j * (j + 1) // 2
            for k in range(j):
                for m in range(b):
                    lower[row + j, m] -= lower[row + k, m] * lower[other + k, m] * inverse[k, m]
        for m in range(b):
            pivot, left = lower[row + i, m], step[i, m]
            # Below this floor a pivot is the rounding of single precision.
            floor = 1e-6 * pivot + 1e-30
            for k in range(i):
                entry = lower[row + k, m]
                pivot -= entry * entry * inverse[k, m]
                left -= entry * step[k, m]
            inverse[i, m] = 1 / ((pivot if pivot > floor else floor) + ridge[i])
            step[i, m] = left * inverse[i, m]
    for i in range(p - 1, -1, -1):
        for m in range(b):
            known = 0.0
            for k in range(i + 1, p):
                known += lower[k * (k + 1) // 2 + i, m] * step[k, m]
            step[i, m] -= known * inverse[i, m]


@compiled
def _sparse_slopes(
    matrix: tuple[Ints, Ints, Floats], w: Floats, net: Floats, total: Floats, ridge: Floats
) -> Slope:
    gradient, step, mass = np.empty(w.shape), np.zeros(w.shape), np.zeros(len(w))
    rows, curvature = np.empty(net.shape[1], np.int64), np.empty(net.shape[1])
    for j in range(len(w)):
        weights, sums, count = w[j], gradient[j], 0
        for k in range(len(ridge)):
            sums[k] = ridge[k] * weights[k]
        for row in range(net.shape[1]):
            if total[j, row] > 0:
                t = math.tanh(_dot(matrix, row, weights) / 2)
                _add(matrix, row, (total[j, row] * t - net[j, row]) / 2, sums)
                rows[count], curvature[count] = row, total[j, row] * (1 - t * t) / 4
                mass[j] += curvature[count]
                count += 1
        _conjugate_gradients(matrix, rows[:count], curvature, ridge[0], mass[j], sums, step[j])
    return gradient, step, mass


@subroutine
def _conjugate_gradients(
    matrix: tuple[Ints, Ints, Floats],
    rows: Ints,
    curvature: Floats,
    ridge: float,
    mass: float,
    gradient: Floats,
    step: Floats,
) -> None:
    """Set `step`. With more columns than rows, most eigenvalues equal the ridge and cost nothing.

    A diagonal preconditioner would scatter them, so there is none. Compiled code cannot call the
    library's own conjugate gradients, which take Python functions.
    """
    left, direction, image = np.empty(len(step)), np.empty(len(step)), np.empty(len(step))
    for k in range(len(step)):
        left[k] = direction[k] = -gradient[k]
    size = np.dot(left, left)
    goal = _LEFT * size
    for _ in range(_MOST_ROUNDS):
        for k in range(len(step)):
            image[k] = ridge * direction[k]
        image[-1] = 1e-12 * (ridge + mass) * direction[-1]
        for k, row in enumerate(rows):
            _add(matrix, row, curvature[k] * _dot(matrix, row, direction), image)
        length = size / max(np.dot(direction, image), 1e-300)
        for k in range(len(step)):
            step[k] += length * direction[k]
            left[k] -= length * image[k]
        before, size = size, np.dot(left, left)
        if size <= goal:
            return
        for k in range(len(step)):
            direction[k] = left[k] + size / before * direction[k]


@subroutine
def _dot(matrix: tuple[Ints, Ints, Floats], row: int, vector: Floats) -> float:
    start, column, value = matrix
    total = 0.0
    for k in range(start[row], start[row + 1]):
        total += value[k] * vector[column[k]]
    return total


@subroutine
def _add(matrix: tuple[Ints, Ints, Floats], row: int, amount: float, vector: Floats) -> None:
    start, column, value = matrix
    for k in range(start[row], start[row + 1]):
        vector[column[k]] += amount * value[k]
