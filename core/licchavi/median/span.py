"""Few points in very many dimensions: solve within their span, known from their Gram matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from licchavi.arrays import Floats
from licchavi.median.checks import Stopping
from licchavi.median.cloud import Cloud
from licchavi.median.descent import minimise
from licchavi.median.frame import EPSILON, Frame, median_index, reach_of
from licchavi.median.objective import Objective, Probe
from licchavi.median.result import Median

Rows: TypeAlias = NDArray[np.floating] | Sequence[NDArray[np.floating]]
"""N vectors of one length, which need not be next to each other in memory."""

BLOCK_WIDTH = 4104  # Near a power of two, but not one: rows would then evict each other.


def blocks_of(
    rows: Rows,
    origin: NDArray[np.floating] | None = None,
    last: Floats | None = None,
    dtype: type[np.floating] = np.float64,
) -> Iterator[tuple[slice, NDArray[np.floating]]]:
    """The rows and ``last``, less ``origin``, a few columns at a time in one reused buffer."""
    count, length = len(rows), len(rows[0])
    width = min(BLOCK_WIDTH, max(length // 3 + 1, 512))
    buffer = np.empty((count + (last is not None), min(width, length)), dtype)
    for first in range(0, length, width):
        columns = slice(first, min(first + width, length))
        block = buffer[:, : columns.stop - first]
        if origin is not None and isinstance(rows, np.ndarray) and rows.dtype == dtype:
            np.subtract(rows[:, columns], origin[columns], out=block[:count])
        else:
            if isinstance(rows, np.ndarray):
                block[:count] = rows[:, columns]
            else:
                for index, row in enumerate(rows):
                    block[index] = row[columns]
            if origin is not None:
                block[:count] -= origin[columns].astype(dtype)
        if last is not None:
            block[-1] = last[columns] - (0 if origin is None else origin[columns])
        yield columns, block


def gram_of(
    rows: Rows,
    origin: NDArray[np.floating],
    last: Floats | None = None,
    dtype: type[np.floating] = np.float64,
) -> Floats:
    """The inner products of what `blocks_of` gives, each block's computed in ``dtype``.

    A row that holds NaN or overflows spoils its own row and column, and no other.
    """
    gram = np.zeros((len(rows) + (last is not None),) * 2)
    with np.errstate(over="ignore", invalid="ignore"):
        for _, block in blocks_of(rows, origin, last, dtype):
            gram += block @ block.T
    return gram


def combination(rows: Rows, shares: Floats, origin: NDArray[np.floating] | None = None) -> Floats:
    """The sum of the rows, less ``origin`` if given, each multiplied by its share."""
    total = np.empty(len(rows[0]))
    for columns, block in blocks_of(rows, origin):
        np.matmul(shares, block, out=total[columns])
    return total


def embedded(gram: Floats) -> Floats:
    """Points of at most N dimensions with the given inner products, each as exact as its norm."""
    norms = np.sqrt(gram.diagonal())
    divisors = np.where(norms > 0, norms, 1)
    values, vectors = np.linalg.eigh(gram / divisors / divisors[:, None])
    kept = values >= 4 * EPSILON * values[-1]
    points: Floats = vectors[:, kept] * np.sqrt(values[kept]) * norms[:, None]
    return points


def solve_shares(
    points: Floats,
    weights: Floats,
    resilience: float,
    center: Floats,
    stopping: Stopping,
    spreads: Floats | None = None,
) -> tuple[Median, Probe]:
    """The QRGM of embedded points, given as the shares of each point and, last, the centre."""
    sizes = np.abs(points).max(axis=1)
    typical = median_index(sizes, weights)
    frame = Frame.around(points[typical], sizes[typical], center, reach_of(weights, resilience))
    cloud = Cloud(
        frame.enter(points), weights, None if spreads is None else spreads / frame.unit**2
    )
    cloud.noise = 1e-13
    objective = Objective([cloud], resilience * frame.unit, frame.enter(center))
    median, probe = minimise(objective, np.zeros_like(center), stopping)
    moving = probe.excess / probe.force if probe.held and probe.force else float(not probe.held)
    shares = moving * probe.stiffness / (probe.total_stiffness or 1.0)
    if probe.held:
        shares += (1 - moving) * weights * (probe.distances <= probe.slop) / probe.held
    shares = np.append(shares, moving * objective.resilience / (probe.total_stiffness or 1.0))
    return (
        replace(median, value=shares, error_bound=median.error_bound * frame.unit),
        replace(probe, distances=probe.distances * frame.unit),
    )
