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
from licchavi.median.frame import EPSILON, Frame, largest, median_index, reach_of
from licchavi.median.objective import Objective, Probe
from licchavi.median.result import Median

Rows: TypeAlias = NDArray[np.floating] | Sequence[NDArray[np.floating]]
"""N vectors of one length, which need not be next to each other in memory."""

_BLOCK_ENTRIES = 1 << 17


def blocks_of(rows: Rows, extra_rows: int = 0) -> Iterator[tuple[slice, Floats]]:
    """Consecutive columns in float64, in one reused buffer that stays in the processor's cache."""
    count, length = len(rows), len(rows[0])
    width = max(_BLOCK_ENTRIES // count, 512 if isinstance(rows, np.ndarray) else 4096)
    buffer = np.empty((count + extra_rows, min(width + 8, length)))
    for first in range(0, length, width):
        columns = slice(first, min(first + width, length))
        block = buffer[:, : columns.stop - first]
        if isinstance(rows, np.ndarray):
            block[:count] = rows[:, columns]
        else:
            for index, row in enumerate(rows):
                block[index] = row[columns]
        yield columns, block


def gram_of(rows: Rows, origin: NDArray[np.floating], last: Floats | None = None) -> Floats:
    """The inner products of the rows, and of ``last`` if given, after subtracting ``origin``.

    A row that holds NaN or overflows spoils its own row and column, and no other.
    """
    extra = int(last is not None)
    gram = np.zeros((len(rows) + extra,) * 2)
    with np.errstate(over="ignore", invalid="ignore"):
        for columns, block in blocks_of(rows, extra):
            if last is not None:
                block[-1] = last[columns]
            block -= origin[columns].astype(np.float64)
            gram += block @ block.T
    return gram


def combination(rows: Rows, shares: Floats, origin: NDArray[np.floating] | None = None) -> Floats:
    """The sum of the rows, less ``origin`` if given, each multiplied by its share."""
    total = np.empty(len(rows[0]))
    for columns, block in blocks_of(rows):
        if origin is not None:
            block -= origin[columns].astype(np.float64)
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


def wide_qrgm(
    points: NDArray[np.floating],
    weights: Floats,
    resilience: float,
    center: Floats,
    stopping: Stopping,
) -> Median | None:
    """The QRGM in two passes over ``points``, or None if their squares are out of range."""
    glimpse = points[:, :: max(1, points.shape[1] // 256)].astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = np.abs(glimpse - np.median(glimpse, axis=0)).sum(axis=1)
    anchor = int(np.where(weights > 0, offsets, np.inf).argmin())
    for _ in range(8):
        gram = gram_of(points, points[anchor], center if resilience else points[anchor])
        norms = np.sqrt(gram.diagonal())
        if not norms.max() < 1e60 or any(
            not np.array_equal(points[row], points[anchor])
            for row in np.flatnonzero(norms[:-1] < 1e-60)
        ):
            return None
        small = embedded(gram)
        median, probe = solve_shares(small[:-1], weights, resilience, small[-1], stopping)
        # Inner products fix a distance only to within rounding of the distances to the anchor.
        blurred = (probe.distances < 0.03 * norms[:-1]) & (weights > 0)
        if not blurred.any():
            shares, center_share = median.value[:-1], median.value[-1]
            if not median.value @ norms:
                return replace(median, value=points[anchor].astype(np.float64))
            value = combination(points, shares) + center_share * center
            rounding = 4 * EPSILON * np.sqrt(value.size) * largest(value)
            return replace(median, value=value, error_bound=median.error_bound + rounding)
        anchor = int(np.where(blurred, probe.distances, np.inf).argmin())
    return None
