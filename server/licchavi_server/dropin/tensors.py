"""Reads the .npy bytes in which both of Flower's APIs carry arrays, without copying them."""

import math
from functools import lru_cache
from io import BytesIO
from typing import Any, TypeAlias

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from licchavi.errors import InputError

Tensor: TypeAlias = NDArray[Any]
"""An array of booleans, integers, floats or complex numbers: a model may hold them all."""


def quoted(text: object) -> str:
    """A client's text, short and on one line, fit for a log."""
    return repr(str(text)[:80])


def read_tensor(name: str, data: bytes) -> Tensor:
    """A read-only view of ``data``. Nothing is allocated on the word of its header."""
    start = 10 + int.from_bytes(data[8:10], "little")
    try:
        shape, fortran, dtype = _header(data[:start])
    except Exception as error:  # NumPy's parser lets several kinds through.
        raise InputError(f"array {quoted(name)} is not in NumPy's format") from error
    if dtype.kind not in "biufc":
        raise InputError(f"array {quoted(name)} does not hold numbers")
    if math.prod(shape) * dtype.itemsize != len(data) - start:
        raise InputError(f"array {quoted(name)} is not as long as its shape says")
    try:
        return np.frombuffer(data, dtype, offset=start).reshape(
            shape, order="F" if fortran else "C"
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"array {quoted(name)} has an impossible shape") from error


@lru_cache(maxsize=256)
def _header(data: bytes) -> tuple[tuple[int, ...], bool, np.dtype[np.generic]]:
    stream = BytesIO(data)
    if npy.read_magic(stream) != (1, 0):
        raise ValueError("NumPy writes every array of numbers in version 1.0")
    return npy.read_array_header_1_0(stream)
