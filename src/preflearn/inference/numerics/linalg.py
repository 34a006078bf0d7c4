"""LAPACK's symmetric routines, without the checks and copies that cost as much as they do.

A symmetric matrix in C order is its own transpose in Fortran order, so it is passed as that.
OpenBLAS multiplies by a triangle three times as fast as it solves with one, so wide solves invert.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from preflearn.support.arrays import Floats, Ints, blocks
from preflearn.support.threads import in_bands

_TILE, _MOST_SWEPT = 64, 1000
#: A pivot below this share of the largest variance is rounding error.
_NEGLIGIBLE = 1e-12


def cholesky(matrix: Floats, *, clean: bool = True) -> Floats:
    """Give the lower factor of a symmetric matrix, which is overwritten: with zeros if `clean`."""
    factor, failed = lapack.dpotrf(_fortran(matrix), lower=1, clean=clean, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return np.asarray(factor)


def semidefinite_cholesky(matrix: Floats) -> tuple[Floats, Ints]:
    """Give an `(n, rank)` lower trapezoid L and an order, with `matrix[order][:, order] = L L'`."""
    floor = _NEGLIGIBLE * np.diagonal(matrix).max(initial=0)
    factor, failed = lapack.dpotrf(_fortran(matrix), lower=1)
    if not failed and (np.diagonal(factor) ** 2 > 1e5 * floor).all():
        return factor, np.arange(len(matrix))  # pivoting is slower, and here not needed
    factor, order, rank, _ = lapack.dpstrf(_fortran(matrix), tol=floor, lower=1)
    return np.asfortranarray(np.tril(factor[:, :rank])), order - 1


def symmetric_root(matrix: Floats) -> Floats:
    """Give an `(r, n)` J for which J'J is the nearest positive semidefinite matrix."""
    matrix = (matrix + matrix.T) / 2
    if len(matrix) > _TILE:  # ten times as quick as eigenvectors, if no direction is negative
        lower, order = semidefinite_cholesky(matrix)
        variances = np.diagonal(matrix)[order]
        if (np.abs(row_squares(lower) - variances) <= 1e-6 * variances.max()).all():
            return lower[np.argsort(order)].T
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * np.sqrt(np.maximum(values, 0))).T)


def cholesky_solve(factor: Floats, right: Floats) -> Floats:
    if not len(factor):
        return right
    if right.ndim == 1:
        return np.asarray(blas.dtrsv(factor, blas.dtrsv(factor, right, lower=1), lower=1, trans=1))
    return solve_lower(factor, solve_lower(factor, right), transposed=True)


def cholesky_inverse(factor: Floats) -> Floats:
    """Give the lower triangle of inv(L L')."""
    if not len(factor):
        return factor
    return np.asarray(lapack.dlauum(lower_inverse(factor), lower=1, overwrite_c=1)[0])


@dataclass(frozen=True, eq=False)
class Inverse:
    """The `lower` triangle of a matrix's inverse, and the matrix's own `log_determinant`."""

    lower: Floats
    log_determinant: float

    def times(self, vector: Floats) -> Floats:
        return np.asarray(blas.dsymv(1.0, self.lower, vector, lower=1)) if len(vector) else vector


def invert(matrix: Floats) -> Inverse:
    """Invert a positive definite matrix, which is overwritten, by the sweep operator in blocks.

    That is as much arithmetic as by way of Cholesky, but all in products, and up to a quarter
    quicker. A large matrix does go by Cholesky, which OpenBLAS shares out better among threads.
    """
    if len(matrix) > _MOST_SWEPT:
        total = log_determinant(factor := cholesky(matrix, clean=False))
        return Inverse(lapack.dpotri(factor, lower=1, overwrite_c=1)[0], total)
    matrix, total = _fortran(matrix), 0.0
    for at in blocks(len(matrix), _TILE):
        factor = cholesky(matrix[at, at].copy(order="F"))
        total += log_determinant(factor)
        left, below = matrix[at, : at.start], matrix[at.start :, at]
        panel = np.empty((len(matrix), len(factor)), order="F")
        panel[: at.start], panel[at.start :], panel[at] = left.T, below, -np.eye(len(factor))
        left[:] = below[:] = 0
        blas.dsyrk(-1.0, solve_lower(factor, panel.T).T, 1.0, matrix, lower=1, overwrite_c=1)
    return Inverse(np.negative(matrix, out=matrix), total)


def lower_inverse(factor: Floats) -> Floats:
    """Invert a lower triangle by halves, so that nearly all of the work is in products."""
    inverse = np.zeros(factor.shape, order="F")
    _invert_into(inverse, factor)
    return inverse


def _invert_into(inverse: Floats, factor: Floats) -> None:
    if len(factor) <= _TILE:
        inverse[:] = lapack.dtrtri(factor, lower=1)[0]
        return
    top, bottom = slice(len(factor) // 2), slice(len(factor) // 2, None)
    _invert_into(inverse[top, top], factor[top, top])
    _invert_into(inverse[bottom, bottom], factor[bottom, bottom])
    corner = blas.dtrmm(-1.0, inverse[top, top], factor[bottom, top], side=1, lower=1)
    inverse[bottom, top] = blas.dtrmm(1.0, inverse[bottom, bottom], corner, lower=1, overwrite_b=1)


def log_determinant(factor: Floats) -> float:
    return 2 * float(np.log(np.diagonal(factor)).sum())


def solve_lower(factor: Floats, block: Floats, *, transposed: bool = False) -> Floats:
    """Give inv(L) times a block, or inv(L') times it, in the block's own memory order."""
    if not block.size:
        return block
    wide = 4 * block.shape[1] >= len(factor)
    apply, triangle = (blas.dtrmm, lower_inverse(factor)) if wide else (blas.dtrsm, factor)
    if block.flags.f_contiguous:
        return np.asarray(apply(1.0, triangle, block, lower=1, trans_a=transposed))
    return np.asarray(apply(1.0, triangle, block.T, side=1, lower=1, trans_a=not transposed)).T


def add_to_diagonal(matrix: Floats, values: Floats | float) -> Floats:
    """Add in place, and give the matrix back."""
    np.einsum("ii->i", matrix)[:] += values
    return matrix


def gram(block: Floats) -> Floats:
    """Give `block' block`. NumPy sees the symmetry, and does half the work."""
    return block.T @ block


def symmetric_times(matrix: Floats, vector: Floats) -> Floats:
    """Multiply while reading only half of the matrix."""
    return np.asarray(blas.dsymv(1.0, _fortran(matrix), vector)) if len(vector) else vector


def mirrored(lower: Floats) -> Floats:
    """Copy the lower triangle onto the upper, in place, and give the result in C order."""
    above = ~np.tri(_TILE, dtype=bool)
    for start in range(0, len(lower), _TILE):
        band = slice(start, start + _TILE)
        lower[:start, band] = lower[band, :start].T
        tile = lower[band, band]
        np.copyto(tile, tile.T, where=above[: len(tile), : len(tile)])
    return lower.T if lower.flags.f_contiguous else lower


def copied(matrix: Floats) -> Floats:
    """Return a copy in the same memory order."""
    copy = np.empty_like(matrix)
    source, target = (matrix.T, copy.T) if matrix.flags.f_contiguous else (matrix, copy)
    in_bands(lambda band: np.copyto(target[band], source[band]), *source.shape)
    return copy


def sandwiched(outer: Any, symmetric: Floats) -> Floats:
    """Return `outer symmetric outer'`, for a sparse `outer` in rows."""
    product = np.empty((outer.shape[0],) * 2)

    def fill(band: slice) -> None:
        half = np.ascontiguousarray((outer[band] @ symmetric).T)
        product[band, : band.stop] = (outer[: band.stop] @ half).T
        product[: band.start, band] = product[band, : band.start].T

    in_bands(fill, len(product), len(symmetric))
    return product


def row_squares(matrix: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


def gap_squares(matrix: Floats, first: Ints, second: Ints) -> Floats:
    """Give the squared distance between pairs of rows."""
    squares = np.empty(len(first))
    for at in blocks(len(first), 2**17 // max(matrix.shape[1], 1) + 1):
        squares[at] = row_squares(matrix[first[at]] - matrix[second[at]])
    return squares


def gap_variances(covariance: Floats, first: Ints, second: Ints) -> Floats:
    own = np.diagonal(covariance)
    return np.maximum(own[first] + own[second] - 2 * covariance[first, second], 0)


def keep_freed_matrices() -> None:
    """Have glibc reuse freed arrays, which it otherwise hands back, to be faulted in page by page.

    Its thresholds rise to the largest block yet freed, up to 32 MB (mallopt(3)). This block is
    never touched, so it costs nothing. A search over 500 points is a sixth quicker for it.
    """
    np.empty(31 * 2**20, dtype=np.uint8)


def _fortran(symmetric: Floats) -> Floats:
    return symmetric if symmetric.flags.f_contiguous else symmetric.T
