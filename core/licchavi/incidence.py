"""Products with a users × coordinates matrix that is zero outside the entries."""

from typing import TYPE_CHECKING

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.ragged import Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# BLAS on the zeros too beats a sparse product from about this share of entries up.
_DENSE_FROM = 1 / 16
_ALWAYS_DENSE = 50_000
_ENTRIES_AT_ONCE = 1 << 13


class Incidence:
    """The pattern of entries. Small or full patterns use BLAS, and so need no SciPy."""

    def __init__(self, users: Ragged, coordinates: Indices, dimension: int) -> None:
        self._users, self._coordinates = users, coordinates
        self._shape = (users.count, dimension)
        cells = users.count * dimension
        self._dense = cells <= max(_ALWAYS_DENSE, len(coordinates) / _DENSE_FROM)
        if self._dense:
            self._cells = users.owners * dimension + coordinates
            self._buffer = np.zeros(cells)

    def by_user(self, values: Floats, table: Floats) -> Floats:
        """For each user, the sum over their entries of value × the coordinate's row of table."""
        return np.asarray(self._matrix(values) @ table)

    def by_coordinate(self, values: Floats, table: Floats) -> Floats:
        """For each coordinate, the sum over its entries of value × the user's row of table."""
        return np.asarray(self._matrix(values).T @ table)

    def dots(self, of_users: Floats, of_coordinates: Floats) -> Floats:
        """For each entry, the dot product of its user's row and its coordinate's row."""
        if self._dense:
            return (of_users @ of_coordinates.T).take(self._cells)
        return row_dots(of_users, self._users.owners, of_coordinates, self._coordinates)

    def _matrix(self, values: Floats) -> "Floats | csr_array[np.float64]":
        if self._dense:
            self._buffer[self._cells] = values
            return self._buffer.reshape(self._shape)
        from scipy.sparse import csr_array

        return csr_array((values, self._coordinates, self._users.offsets), shape=self._shape)


def row_dots(left: Floats, rows: Indices, right: Floats, columns: Indices) -> Floats:
    """The entries (rows, columns) of ``left @ right.T``, in pieces that stay in the cache."""
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
    dots = np.empty(len(rows))
    for start in range(0, len(rows), _ENTRIES_AT_ONCE):
        part = slice(start, start + _ENTRIES_AT_ONCE)
        pair = left.take(rows[part], axis=0), right.take(columns[part], axis=0)
        np.einsum("er,er->e", *pair, out=dots[part])
    return dots
