"""The matrix A, whose rows say what each site sees, and the curvature A' W A built on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored

#: Above this share of nonzero entries, a dense product with a block beats a sparse one.
_DENSE_SHARE = 0.05


@stored("design")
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

    def renumbered(self, position: Ints, size: int) -> "Design":
        """Give the same rows, with latent value i moved to `position[i]`."""
        return Design(size, *(position[index] for index in self.columns))

    def times(self, latent: Floats, axis: int = 0) -> Floats:
        """Give A f, along one axis of an array."""
        seen = np.take(latent, self.first, axis=axis)
        if self.second is not None:
            seen -= np.take(latent, self.second, axis=axis)
        return seen

    def transposed_times(self, values: Floats) -> Floats:
        """Give A' v for an `(m,)` vector."""
        total = self._sum(self.first, values)
        return total if self.second is None else total - self._sum(self.second, values)

    def degrees(self, weights: Floats) -> Floats:
        """Give the total weight of the rows that see each latent value: diag(A' W A)."""
        total = self._sum(self.first, weights)
        return total if self.second is None else total + self._sum(self.second, weights)

    def variances(self, covariance: Floats) -> Floats:
        """Give diag(A S A') for a dense S, of which only the lower triangle is read."""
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
        indices = np.column_stack(self.columns).ravel()
        return sparse.csr_array((signs, indices, starts), shape=(len(self), self.size))

    def _sum(self, index: Ints, values: Floats) -> Floats:
        return np.bincount(index, values, self.size).astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class SiteCurvature:
    """H = A' W A, for sites in memory. `precision` is the diagonal of W."""

    design: Design
    precision: Floats

    @cached_property
    def diagonal(self) -> Floats:
        return self.design.degrees(self.precision)

    @cached_property
    def matrix(self) -> Any:
        """H, as a sparse array."""
        rows = self.design.matrix
        return (rows.T.tocsr() @ (sparse.diags_array(self.precision) @ rows)).tocsr()

    def times(self, vectors: Floats) -> Floats:
        if vectors.ndim == 1:
            return self.design.transposed_times(self.precision * self.design.times(vectors))
        if self.design.second is None:
            return self.diagonal[:, None] * vectors
        crowded = self.matrix.nnz > _DENSE_SHARE * self.design.size**2
        product: Floats = (self.matrix.toarray() if crowded else self.matrix) @ vectors
        return product
