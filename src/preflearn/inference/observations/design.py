"""The matrix A, whose rows say what each site sees, and the curvature A' W A built on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from preflearn.data.names import number_keys
from preflearn.errors import PreferenceDataError
from preflearn.inference.numerics import linalg
from preflearn.support.arrays import Floats, Ints, blocks

#: Above this share of nonzero entries, a dense product with a block beats a sparse one.
_DENSE_SHARE = 0.05
#: Building `links` is worth it from this many sites, and `matrix` from this many columns.
_FEW_SITES, _WIDE = 10_000, 17
_LONG_RUN = 4


@dataclass(frozen=True, eq=False)
class Design:
    """Rows over `size` latent values: `f[first] - f[second]`, or `f[first]` without `second`."""

    size: int
    first: Ints
    second: Ints | None = None

    def __post_init__(self) -> None:
        for index in self.columns:
            if len(index) != len(self) or (
                len(index) and not 0 <= index.min() <= index.max() < self.size
            ):
                raise PreferenceDataError("An observation points outside the latent values.")

    def __len__(self) -> int:
        return len(self.first)

    @property
    def columns(self) -> tuple[Ints, ...]:
        return (self.first,) if self.second is None else (self.first, self.second)

    @property
    def is_of_teams(self) -> bool:
        return len(self.columns) > 2

    @property
    def ends(self) -> Ints:
        """The `(m, width)` latent values that the rows see."""
        return np.column_stack(self.columns)

    def renumbered(self, position: Ints, size: int) -> "Design":
        """Give the same rows, with latent value i moved to `position[i]`."""
        return Design(size, *(position[index] for index in self.columns))

    def take(self, rows: Ints | slice) -> "Design":
        return Design(self.size, *(index[rows] for index in self.columns))

    def in_blocks(self, width: int) -> list[tuple[slice, "Design"]]:
        """Return the rows, `width` at a time. They are kept, with all that they have worked out."""
        if width not in self._blocks:
            self._blocks[width] = [(at, self.take(at)) for at in blocks(len(self), width)]
        return self._blocks[width]

    @cached_property
    def _blocks(self) -> dict[int, list[tuple[slice, "Design"]]]:
        return {}

    def split(self, stratum: Ints) -> tuple["Design", Ints]:
        """Give each value a copy in each stratum of rows. Return `stratum * size + value` too."""
        offset = stratum.astype(np.int64) * self.size
        cells, ends = number_keys(np.concatenate([offset + index for index in self.columns]))
        return Design(len(cells), *ends.reshape(len(self.columns), -1)), cells

    def times(self, latent: Floats, axis: int = 0) -> Floats:
        """Give A f, along one axis of an array."""
        if runs := self.runs:
            return np.repeat(runs.design.times(latent, axis), runs.lengths, axis)
        seen = np.take(latent, self.first, axis=axis)
        if self.second is not None:
            seen -= np.take(latent, self.second, axis=axis)
        return seen

    def transposed_times(self, values: Floats) -> Floats:
        """Give A' v for an `(m,)` vector, or an `(m, k)` block."""
        if runs := self.runs:
            return runs.design.transposed_times(runs.sums(values))
        if values.ndim == 2:
            if values.shape[1] > 1 and len(self) >= _FEW_SITES:
                return np.asarray(self.matrix.T @ values)
            totals = np.array([self.transposed_times(column) for column in values.T])
            return totals.reshape(values.shape[1], self.size).T
        total = self._sum(self.first, values)
        return total if self.second is None else total - self._sum(self.second, values)

    def degrees(self, weights: Floats) -> Floats:
        """Give the total weight of the rows that see each latent value: diag(A' W A)."""
        if runs := self.runs:
            return runs.design.degrees(runs.sums(weights))
        total = self._sum(self.first, weights)
        return total if self.second is None else total + self._sum(self.second, weights)

    def gathered(self, by_end: list[Floats]) -> Floats:
        """Sum, for each latent value, what each of the `columns` gives it."""
        ends = zip(self.columns, by_end, strict=True)
        return np.asarray(sum(np.bincount(end, values, self.size) for end, values in ends))

    def links(self, weights: Floats) -> Any:
        """Return a sparse L for which A' W A is its own diagonal less L + L'."""
        if runs := self.runs:
            return runs.design.links(runs.sums(weights))
        shape, (first, second) = (self.size, self.size), self.columns
        if self.starts is None:
            return sparse.csr_array((weights, (first, second)), shape=shape)
        return sparse.csr_array((weights, second, self.starts), shape=shape)

    def variances(self, covariance: Floats) -> Floats:
        """Give diag(A S A') for a dense S, of which only the lower triangle is read."""
        if runs := self.runs:
            return np.repeat(runs.design.variances(covariance), runs.lengths)
        own = np.diagonal(covariance)
        if self.second is None:
            return own[self.first]
        below = np.maximum(self.first, self.second), np.minimum(self.first, self.second)
        return np.maximum(own[self.first] + own[self.second] - 2 * covariance[below], 0)

    @cached_property
    def matrix(self) -> Any:
        """A, as a sparse array."""
        width = len(self.columns)
        signs = np.tile([1.0, -1.0][:width], len(self))
        starts = np.arange(0, width * len(self) + 1, width)
        indices = self.ends.ravel()
        return sparse.csr_array((signs, indices, starts), shape=(len(self), self.size))

    @cached_property
    def starts(self) -> Ints | None:
        """Where the rows of each first item start, if they are sorted, as merged rows are."""
        if (self.first[1:] < self.first[:-1]).any():
            return None
        return np.searchsorted(self.first, np.arange(self.size + 1)).astype(self.first.dtype)

    @cached_property
    def runs(self) -> "Runs | None":
        """The runs of equal rows, if they are long, as where covariates keep votes apart."""
        if len(self) < _FEW_SITES:
            return None
        changes = np.any([index[1:] != index[:-1] for index in self.columns], axis=0)
        if _LONG_RUN * np.count_nonzero(changes) > len(self):
            return None
        starts = np.flatnonzero(np.concatenate([[True], changes]))
        design = Design(self.size, *(index[starts] for index in self.columns))
        return Runs(design, starts, np.diff(starts, append=len(self)))

    @cached_property
    def _first_runs(self) -> tuple[Ints, Ints]:
        """The items that stand first in some row, and where their sorted rows start."""
        assert self.starts is not None
        seen = np.flatnonzero(np.diff(self.starts))
        return seen, self.starts[seen]

    def _sum(self, index: Ints, values: Floats) -> Floats:
        if index is self.first and len(self) >= _FEW_SITES and self.starts is not None:
            total, (seen, starts) = np.zeros(self.size), self._first_runs
            total[seen] = np.add.reduceat(values, starts, dtype=np.float64)
            return total
        return np.bincount(index, values, self.size).astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class Runs:
    """`design` has one row for each run of equal rows, which begin at `starts`."""

    design: Design
    starts: Ints
    lengths: Ints

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values.T, self.starts, axis=-1, dtype=np.float64).T


@dataclass(frozen=True, eq=False)
class SiteCurvature:
    """H = A' W A, for sites in memory. `precision` is the diagonal of W."""

    design: Design
    precision: Floats

    @cached_property
    def diagonal(self) -> Floats:
        return self.design.degrees(self.precision)

    @cached_property
    def links(self) -> Any:
        return self.design.links(self.precision)

    @cached_property
    def matrix(self) -> Any:
        """H, as a sparse array."""
        diagonal = sparse.diags_array(self.diagonal, format="csr")
        return diagonal if self.design.second is None else diagonal - self.links - self.links.T

    @property
    def is_crowded(self) -> bool:
        return 2 * len(self.design) > _DENSE_SHARE * self.design.size**2

    def dense(self) -> Floats:
        if self.design.second is None:
            return np.diag(self.diagonal)
        links = self.links.toarray()
        return linalg.add_to_diagonal(-(links + links.T), self.diagonal)

    def neighbours(self, vectors: Floats) -> Floats:
        """Give each item the sum of its opponents' values, weighed by the pairs' precisions."""
        return np.asarray(self.links @ vectors + self.links.T @ vectors)

    def times(self, vectors: Floats) -> Floats:
        if self.design.second is None:
            return (self.diagonal * vectors.T).T
        if vectors.ndim == 1 and (len(self.design) < _FEW_SITES or self.design.is_of_teams):
            return self.design.transposed_times(self.precision * self.design.times(vectors))
        if vectors.ndim == 1 or vectors.shape[1] < _WIDE:
            return np.asarray((self.diagonal * vectors.T).T - self.neighbours(vectors))
        return np.asarray((self.dense() if self.is_crowded else self.matrix) @ vectors)
