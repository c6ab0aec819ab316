"""Stacks of small symmetric matrices."""

from functools import cache

import numpy as np

from licchavi.arrays import Floats, Indices


@cache
def _positions(size: int) -> tuple[Indices, Indices, Indices]:
    rows, columns = np.tril_indices(size)
    square = np.empty((size, size), dtype=np.intp)
    square[rows, columns] = square[columns, rows] = np.arange(len(rows))
    return rows, columns, square


def second_moments(means: Floats, covariances: Floats | None) -> Floats:
    """The lower triangles of mmᵀ + C, shape (n, r(r + 1) / 2), for means of shape (n, r)."""
    rows, columns, _ = _positions(means.shape[1])
    moments = means.take(rows, axis=1) * means.take(columns, axis=1)
    if covariances is not None:
        flat = covariances.reshape(len(means), means.shape[1] ** 2)
        moments += flat.take(rows * means.shape[1] + columns, axis=1)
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


def add_to_corner(triangles: Floats, matrices: Floats) -> None:
    """Adds (r, r) matrices to the last r rows and columns of packed (1 + r, 1 + r) ones."""
    for row in range(matrices.shape[1]):
        start = (row + 1) * (row + 2) // 2 + 1
        triangles[:, start : start + row + 1] += matrices[:, row, : row + 1]
