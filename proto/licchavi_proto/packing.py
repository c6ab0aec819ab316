"""Arrays as bytes, and the checks that every array passes on arrival."""

import numpy as np
from numpy.typing import ArrayLike

from licchavi.arrays import Floats, Indices
from licchavi.errors import InputError

# Answers are standardised, so real values are near 1. Within these bounds, fourth powers and
# inverses stay far from overflow.
MAX_MAGNITUDE = 1e12
MIN_VARIANCE = MAX_MAGNITUDE**-2

# The least eigenvalue of a correlation matrix. Below it, rounding decides the inverse's sign.
MIN_EIGENVALUE = 1e-12


class ProtocolError(InputError):
    """A message that breaks the protocol. The text names the rule, and quotes no content."""


def pack(values: ArrayLike) -> bytes:
    """Numbers as little-endian float64, row after row."""
    return np.asarray(values, dtype="<f8").tobytes()


def pack_symmetric(matrix: Floats) -> bytes:
    """The lower triangle of a matrix."""
    return pack(matrix[np.tri(len(matrix), matrix.shape[1], dtype=bool)])


def pack_coordinates(coordinates: ArrayLike) -> bytes:
    """Coordinates as little-endian uint32."""
    return np.asarray(coordinates).astype("<u4").tobytes()


def unpack(data: bytes, count: int, name: str, largest: float = MAX_MAGNITUDE) -> Floats:
    """Exactly `count` finite numbers of at most the `largest` magnitude, read-only."""
    if len(data) != 8 * count:
        raise ProtocolError(f"wrong shape of the {name}: {len(data)} bytes for {count} numbers")
    values: Floats = np.frombuffer(data, "<f8")
    if count and not np.abs(values).max() <= largest:
        fault = f"a value beyond ±{largest:g}" if np.isfinite(values).all() else "NaN or infinity"
        raise ProtocolError(f"{fault} in the {name}")
    return values


def unpack_variances(data: bytes, count: int) -> Floats:
    """`count` positive variances."""
    variances = unpack(data, count, "variances", MAX_MAGNITUDE**2)
    _require_positive(variances)
    return variances


def unpack_covariance(data: bytes, size: int) -> Floats:
    """A positive definite matrix of shape (size, size), from its lower triangle."""
    triangle = unpack(data, size * (size + 1) // 2, "covariance", MAX_MAGNITUDE**2)
    lower = np.tri(size, dtype=bool)
    matrix = np.empty((size, size))
    matrix[lower] = matrix.T[lower] = triangle
    _require_positive(matrix.diagonal())
    weakened = matrix.copy()
    weakened.flat[:: size + 1] *= 1 - MIN_EIGENVALUE
    try:
        # An overflow in the factor shows as NaN, which not every LAPACK reports.
        definite = np.isfinite(np.linalg.cholesky(weakened)[-1, -1])
    except np.linalg.LinAlgError:
        definite = False
    if not definite:
        raise ProtocolError("the covariance is not positive definite")
    matrix.flags.writeable = False
    return matrix


def unpack_coordinates(data: bytes, dimension: int) -> Indices:
    """One or more strictly increasing coordinates below `dimension`."""
    if len(data) % 4 or not 0 < len(data) <= 4 * dimension:
        raise ProtocolError(f"wrong number of coordinates: there must be 1 to {dimension}")
    coordinates = np.frombuffer(data, "<u4").astype(np.intp)
    if coordinates[-1] >= dimension or (coordinates[1:] <= coordinates[:-1]).any():
        raise ProtocolError(f"the coordinates are not strictly increasing and below {dimension}")
    return coordinates


def _require_positive(variances: Floats) -> None:
    if variances.min() < MIN_VARIANCE:
        raise ProtocolError(
            f"the covariance is not positive definite: a variance is below {MIN_VARIANCE:g}"
        )
