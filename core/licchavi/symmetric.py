"""Stacks of small symmetric matrices."""

from functools import cache

import numpy as np

from licchavi.arrays import Floats, Indices

_FITS_IN_CACHE = 256


@cache
def _positions(size: int) -> tuple[Indices, Indices, Indices]:
    rows, columns = np.tril_indices(size)
    square = np.empty((size, size), dtype=np.intp)
    square[rows, columns] = square[columns, rows] = np.arange(len(rows))
    return rows, columns, square


def second_moments(means: Floats, covariances: Floats | None) -> Floats:
    """The lower triangles of mmᵀ + C, shape (n, r(r + 1) / 2), for means of shape (n, r).

    If C is smaller than r × r, it concerns the last coordinates.
    """
    count, size = means.shape
    rows, columns, _ = _positions(size)
    moments = np.empty((count, len(rows)))
    for start in range(0, count, _FITS_IN_CACHE):
        part = slice(start, start + _FITS_IN_CACHE)
        squares = np.einsum("ni,nj->nij", means[part], means[part])
        if covariances is not None:
            skipped = size - covariances.shape[1]
            squares[:, skipped:, skipped:] += covariances[part]
        moments[part] = squares.reshape(-1, size**2)[:, rows * size + columns]
    return moments


def unpacked(triangles: Floats, size: int) -> Floats:
    """The full matrices, shape (n, size, size), from their lower triangles."""
    return triangles.take(_positions(size)[2], axis=1)


def inverse(matrices: Floats) -> Floats:
    """The inverse of each positive definite matrix."""
    return np.asarray(np.linalg.inv(matrices), dtype=float)


def solve(matrices: Floats, vectors: Floats) -> Floats:
    """The inverse of each positive definite matrix, times its vector."""
    return np.asarray(np.linalg.solve(matrices, vectors[..., None])[..., 0], dtype=float)


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


def diagonals(matrices: Floats) -> Floats:
    """A writable view of each matrix's diagonal."""
    view: Floats = np.einsum("...ii->...i", matrices)
    return view
