"""The ranking SVM on scikit-learn's solvers.

It minimises `|f|^2 / 2 + C sum_k weight_k max(0, 1 - f(winner_k) + f(loser_k))`.
"""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from preflearn.data.comparisons import Comparisons, rows_of
from preflearn.data.merging import merged
from preflearn.inference.observations.design import Design
from preflearn.support.arrays import Bools, Floats, Ints, blocks
from preflearn.support.stored import stored

#: Up to this many contests are solved through their kernel matrix, which then takes 128 MB.
MOST_EXACT = 4000
#: Beyond that, the RBF kernel is expanded around at most this many items (Nystroem's method).
MOST_CENTRES = 400
_BLOCK_CELLS = 2**23


@dataclass(frozen=True, eq=False)
class Contests:
    """Each distinct winner and loser, with its total weight.

    An outcome y is y wins and 1 - y losses, so a tie costs the same anywhere within the margin.
    """

    winner: Ints
    loser: Ints
    weight: Floats

    @classmethod
    def of(cls, votes: Comparisons) -> Self:
        wins = merged(rows_of(votes).as_wins(), len(votes.items), "ordered")
        return cls(wins.first, wins.second, wins.weight)

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(self.winner[rows], self.loser[rows], self.weight[rows])

    def pair_numbers(self) -> Ints:
        """Number the pairs of items from 0, so that a win and its reverse share a number."""
        low, high = np.minimum(self.winner, self.loser), np.maximum(self.winner, self.loser)
        return np.unique(low * (high.max(initial=0) + 1) + high, return_inverse=True)[1]

    def differences(self) -> tuple[Ints, Any]:
        """Return the items that take part, and the sparse +1/-1 matrix of contests by them."""
        used, index = np.unique(np.column_stack([self.winner, self.loser]), return_inverse=True)
        return used, Design(len(used), *index.reshape(-1, 2).T).matrix


@stored("svm-function")
@dataclass(frozen=True, eq=False)
class MarginFunction:
    """`x @ coef`, or with centres `sum_j coef_j exp(-gamma |x - centre_j|^2)`."""

    coef: Floats
    centres: Floats | None = None
    gamma: float | None = None

    def __call__(self, X: Any) -> Floats:
        if self.centres is None:
            return np.asarray(X @ self.coef)
        scores = np.empty(len(X))
        for block in blocks(len(X), max(1, _BLOCK_CELLS // len(self.centres))):
            scores[block] = rbf_kernel(X[block], self.centres, self.gamma) @ self.coef
        return scores


@dataclass(frozen=True, eq=False)
class Solution:
    """A fitted function, and a note for each approximation made on the way to it."""

    function: MarginFunction
    converged: bool = True
    notes: tuple[str, ...] = ()


def contest_kernel(X: Any, contests: Contests, gamma: float | None) -> Floats:
    """Return the inner products of the contests' differences. `gamma=None` is the linear kernel."""
    used, differences = contests.differences()
    if gamma is None:
        rows = differences @ X[used]
        gram = rows @ rows.T
        return np.asarray(gram.toarray() if sparse.issparse(gram) else gram)
    step = max(1, _BLOCK_CELLS // len(used))
    parts = np.array_split(used, range(step, len(used), step))
    half = np.hstack([differences @ rbf_kernel(X[used], X[part], gamma) for part in parts])
    return np.asarray(differences @ half.T)


def solve_dual(gram: Floats, cost: Floats, *, rough: bool = False) -> tuple[Floats, bool]:
    """Return each contest's dual weight, from 0 to its `cost`, and whether libsvm converged.

    libsvm insists on an intercept. So all contests form one class, and the other is the origin
    alone, at a cost that it never pays. That pins the intercept at -1 and doubles the margin.
    A `rough` solution, good enough to compare settings by, takes a small part of the time.
    """
    size = len(cost)
    padded = np.zeros((size + 1, size + 1))
    padded[:size, :size] = gram
    tol, steps = (0.3, 1000 + 10 * size) if rough else (1e-3, 200_000 + 500 * size)
    svc = SVC(kernel="precomputed", C=2.0, tol=tol, max_iter=steps)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svc.fit(padded, np.append(np.ones(size), -1), np.append(cost, 2 * cost.sum()))
    dual = np.zeros(size + 1)
    dual[svc.support_] = svc.dual_coef_[0] / 2
    return dual[:size], svc.fit_status_ == 0


def solve(X: Any, contests: Contests, C: float, gamma: float | None, seed: int) -> Solution:
    """Fit the function to the items' rows `X`, which may be sparse under the linear kernel."""
    if not len(contests):
        return Solution(MarginFunction(np.zeros(X.shape[1])))
    if len(contests) > MOST_EXACT:
        return _solve_many(X, contests, C, gamma, np.random.default_rng(seed))
    dual, converged = solve_dual(contest_kernel(X, contests, gamma), C * contests.weight)
    used, differences = contests.differences()
    coef = differences.T @ dual
    if gamma is None or not coef.any():
        return Solution(MarginFunction(X[used].T @ coef), converged)
    return Solution(MarginFunction(coef[coef != 0], X[used[coef != 0]], gamma), converged)


def _solve_many(
    X: Any, contests: Contests, C: float, gamma: float | None, rng: np.random.Generator
) -> Solution:
    if gamma is None:
        return _solve_linear(X, contests, C, rng)
    used = np.union1d(contests.winner, contests.loser)
    centres = X[rng.permutation(used)[:MOST_CENTRES]]
    values, vectors = linalg.eigh(rbf_kernel(centres, gamma=gamma))
    kept = values > 1e-9 * values[-1]
    whiten = vectors[:, kept] / np.sqrt(values[kept])
    linear = _solve_linear(rbf_kernel(X, centres, gamma) @ whiten, contests, C, rng)
    notes = linear.notes
    if len(centres) < len(used):
        notes += (f"With so many comparisons, the kernel is expanded around {len(centres)} items.",)
    function = MarginFunction(whiten @ linear.function.coef, centres, gamma)
    return Solution(function, linear.converged, notes)


def _solve_linear(X: Any, contests: Contests, C: float, rng: np.random.Generator) -> Solution:
    """Use liblinear, on random parts of the contests if their differences would fill the memory."""
    width = 2 if sparse.issparse(X) else X.shape[1]
    n_parts = -(-len(contests) // max(MOST_EXACT, _BLOCK_CELLS // width))
    coef, converged = np.zeros(X.shape[1]), True
    for rows in np.array_split(rng.permutation(len(contests)), n_parts):
        part = contests.take(rows)
        # liblinear wants two classes. Without an intercept, mirroring a row changes nothing.
        side = np.resize([1.0, -1.0], len(part))
        design = sparse.diags_array(side) @ (X[part.winner] - X[part.loser])
        svc = LinearSVC(
            C=C * n_parts, loss="hinge", fit_intercept=False, tol=0.1, max_iter=5000, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svc.fit(design, side, part.weight)
        coef += svc.coef_[0] / n_parts
        converged &= bool(svc.n_iter_ < svc.max_iter)
    note = f"To bound the memory, {n_parts} fits to random parts of the comparisons are averaged."
    return Solution(MarginFunction(coef), converged, (note,) if n_parts > 1 else ())
