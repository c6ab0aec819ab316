"""Validation of the solvers' arguments."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from licchavi.arrays import Floats
from licchavi.errors import InputError


@dataclass(frozen=True)
class Stopping:
    """When a solver stops."""

    tol: float = 1e-6
    max_iterations: int = 1000

    def __post_init__(self) -> None:
        if not 0 <= self.tol < math.inf:
            raise InputError(f"tol must be finite and not negative, but is {self.tol}.")
        if not self.max_iterations >= 1:
            raise InputError(f"max_iterations must be at least 1, but is {self.max_iterations}.")


def real_array(values: ArrayLike, name: str) -> NDArray[np.floating]:
    """``values`` as a float32 or float64 array, uncopied if it already is one."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from error


def floats(values: ArrayLike, name: str) -> Floats:
    """``values`` as a float64 array."""
    return real_array(values, name).astype(np.float64, copy=False)


def length_of(point: ArrayLike | None, name: str) -> int | None:
    """The dimension that an optional vector or matrix implies, if any."""
    shape = () if point is None else floats(point, name).shape
    return shape[0] if shape else None


def require_finite_rows(rows: NDArray[np.floating], name: str) -> None:
    """Refuse NaN and infinity, naming the first row that holds one."""
    finite = np.isfinite(rows).all(axis=tuple(range(1, rows.ndim)))
    if not finite.all():
        raise InputError(f"Row {finite.argmin()} of {name} holds NaN or infinity.")


def checked_weights(weights: ArrayLike | None, count: int, name: str = "weights") -> Floats:
    """``count`` finite weights that are not negative, equal to one by default."""
    if weights is None:
        return np.ones(count)
    array = floats(weights, name)
    if array.shape != (count,):
        raise InputError(f"{name} must have shape ({count},), one per row, but has {array.shape}.")
    valid = np.isfinite(array) & (array >= 0)
    if not valid.all():
        row = valid.argmin()
        raise InputError(f"{name} must be finite and not negative, but row {row} is {array[row]}.")
    return array


def normalised(weights: ArrayLike | None, count: int, resilience: float) -> tuple[Floats, float]:
    """The voting rights and resilience in the unit of the largest right, which changes nothing."""
    if not 0 <= resilience < math.inf:
        raise InputError(f"resilience must be finite and not negative, but is {resilience}.")
    rights = checked_weights(weights, count)
    largest = float(rights.max(initial=0)) or 1.0
    return rights / largest, min(float(resilience) / largest, 1e300)


def checked_point(point: ArrayLike | None, shape: tuple[int, ...], name: str) -> Floats:
    """A finite array of the given shape; a number fills it, and the default is zero."""
    array = floats(0.0 if point is None else point, name)
    if array.ndim and array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, but has {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity.")
    return np.broadcast_to(array, shape).copy()
