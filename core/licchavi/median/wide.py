"""The QRGM of a wide array, in two passes over it and without a copy."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from licchavi.arrays import Floats
from licchavi.median.checks import Stopping
from licchavi.median.frame import EPSILON, largest, lower_median, reach_of
from licchavi.median.objective import norm
from licchavi.median.result import Median
from licchavi.median.span import (
    BLOCK_WIDTH,
    blocks_of,
    combination,
    embedded,
    gram_of,
    solve_shares,
)

_SINGLE_ERROR = (BLOCK_WIDTH + 4) * 2.0**-24  # The worst relative error of a product in float32.


def wide_qrgm(
    points: NDArray[np.floating],
    weights: Floats,
    resilience: float,
    center: Floats,
    stopping: Stopping,
) -> Median | None:
    """The QRGM, or None if the points' squares are out of range."""
    glimpse = points[:, :: max(1, points.shape[1] // 256)].astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = np.abs(glimpse - np.median(glimpse, axis=0)).sum(axis=1)
    anchor = int(np.where(weights > 0, offsets, np.inf).argmin())
    if points.dtype == np.float32 and stopping.tol >= 1e-7:
        median = _from_single_precision(points, anchor, weights, resilience, center, stopping)
        if median is not None:
            return median
    for _ in range(8):
        gram = gram_of(points, points[anchor], center)
        norms = np.sqrt(gram.diagonal())
        if not _in_range(points, anchor, norms, 1e60):
            return None
        small = embedded(gram)
        median, probe = solve_shares(small[:-1], weights, resilience, small[-1], stopping)
        # Inner products fix a distance only to within rounding of the distances to the anchor.
        blurred = (probe.distances < 0.03 * norms[:-1]) & (weights > 0)
        if not blurred.any():
            shares = median.value
            if not shares @ norms:
                return replace(median, value=points[anchor].astype(np.float64))
            value = combination(points, shares[:-1]) + shares[-1] * center
            return replace(median, value=value, error_bound=median.error_bound + _rounding(value))
        anchor = int(np.where(blurred, probe.distances, np.inf).argmin())
    return None


def _from_single_precision(
    points: NDArray[np.floating],
    anchor: int,
    weights: Floats,
    resilience: float,
    center: Floats,
    stopping: Stopping,
) -> Median | None:
    """The QRGM from inner products in float32, which are twice as fast, if float64 confirms it.

    The result balances the forces that it would feel at the distances d̃ that float32 gave. So at
    the true distances d, the gradient's norm is at most Σ w·|1 − d/d̃|.
    """
    gram = gram_of(points, points[anchor], center, np.float32)
    norms = np.sqrt(gram.diagonal())
    if not _in_range(points, anchor, norms, 1e15):
        return None
    small, finer = embedded(gram), replace(stopping, tol=stopping.tol / 100)
    median, probe = solve_shares(small[:-1], weights, resilience, small[-1], finer)
    if probe.held or not probe.distances.all():
        return None
    shares = median.value
    value, squares = np.empty(len(center)), np.zeros(len(points))
    for columns, block in blocks_of(points):
        value[columns] = shares[:-1] @ block + shares[-1] * center[columns]
        block -= value[columns]
        squares += np.vecdot(block, block)
    distances = np.sqrt(squares)
    force = weights @ (np.abs(1 - distances / probe.distances) + 1e-13)

    # The curvature of `certificate`, less all that float32 can have got wrong in it.
    target = stopping.tol * min(lower_median(distances, weights), reach_of(weights, resilience))
    factors = weights / (distances + target) ** 3
    offsets = (np.eye(len(points), len(shares)) - shares) * np.sqrt(factors)[:, None]
    doubt = _SINGLE_ERROR * factors @ (norms[:-1] + shares @ norms) ** 2
    bending = factors @ squares - norm((offsets @ gram @ offsets.T).ravel()) - doubt
    curvature = resilience + max(float(bending), 0.0)
    bound = float(force) / curvature + _rounding(value) if curvature else math.inf
    return Median(value, bound, median.iterations, True) if bound <= target else None


def _in_range(points: NDArray[np.floating], anchor: int, norms: Floats, limit: float) -> bool:
    """Whether every row is the anchor itself, or between 1 / limit and limit from it."""
    tiny = np.flatnonzero(norms[:-1] < 1 / limit)
    return norms.max() < limit and all(np.array_equal(points[row], points[anchor]) for row in tiny)


def _rounding(value: Floats) -> float:
    return 4 * EPSILON * math.sqrt(value.size) * largest(value)
