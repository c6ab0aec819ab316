"""The QRGM of eq. 1."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.median.batches import Batch, are_distributions, batched
from licchavi.median.checks import (
    Stopping,
    checked_point,
    length_of,
    normalised,
    real_array,
    require_finite_rows,
)
from licchavi.median.cloud import Cloud, Stream, squared_norms
from licchavi.median.descent import minimise
from licchavi.median.distributions import Distribution
from licchavi.median.frame import HORIZON, Frame, largest, median_index, reach_of, shrinking
from licchavi.median.mixtures import Mixtures
from licchavi.median.objective import CANCELLATION, Objective, Voters
from licchavi.median.result import Median, announced
from licchavi.median.wide import wide_qrgm


def qrgm(
    points: ArrayLike | Sequence[Distribution],
    weights: ArrayLike | None = None,
    *,
    resilience: float = 1.0,
    center: ArrayLike | None = None,
    tol: float = 1e-6,
    max_iterations: int = 1000,
) -> Median:
    """The quadratically regularised geometric median (eq. 1, and eq. 5 for matrices).

    It minimises ½W‖x − x₀‖² + Σₙ wₙ E‖x − Xₙ‖. Users who hold voting rights w in all can move
    it by at most w / W, whatever they say.

    Args:
        points: The Xₙ: an array of shape (N, d), (N, d, d) or (N,), or N distributions, each a
            `Gaussian` or `Samples`. If all of these name their ``coordinates``, d is the length
            of ``center``, or else one more than the largest coordinate.
        weights: The voting rights wₙ, shape (N,). One each by default.
        resilience: W ≥ 0, in voting rights per unit of distance. Zero gives the geometric
            median, which need not be unique when the points lie on a line.
        center: x₀, shaped like one point. Zero by default. It is the result if nobody votes.
        tol: The distance allowed to the true minimiser, relative to the weighted median distance
            of the points from it, or to Σw / W if that is smaller.
        max_iterations: The most evaluations of the gradient.

    Raises:
        InputError: An argument is malformed. The message names the row.

    Warns:
        ConvergenceWarning: ``max_iterations`` was reached. The message gives the error bound.

    Example:
        >>> qrgm([[0.0], [0.0], [0.0], [10.0], [20.0]], resilience=0).value
        array([0.])
    """
    stopping = Stopping(tol, max_iterations)
    if are_distributions(points):
        rights, resilience = normalised(weights, len(points), resilience)
        batches, dimension = batched(points, rights, length_of(center, "center"))
        middle = checked_point(center, (dimension,), "center")
        if not rights.any():
            return Median(middle, 0.0, 0, True)
        return announced(_of_batches(batches, resilience, middle, stopping))

    array = real_array(points, "points")  # type: ignore[arg-type]
    if array.shape == (0,) and center is not None:
        array = array.reshape(0, *np.shape(center))
    if array.ndim == 0 or 0 in array.shape[1:]:
        raise InputError(f"points must have shape (N, d) with d ≥ 1, but has {array.shape}.")
    rights, resilience = normalised(weights, len(array), resilience)
    middle = checked_point(center, array.shape[1:], "center")
    if not rights.any():
        require_finite_rows(array, "points")
        return Median(middle, 0.0, 0, True)
    rows = array.reshape(len(array), -1)
    median = _of_points(rows, rights, resilience, middle.ravel(), stopping)
    return announced(replace(median, value=median.value.reshape(middle.shape)))


def _of_points(
    rows: NDArray[np.floating],
    rights: Floats,
    resilience: float,
    center: Floats,
    stopping: Stopping,
) -> Median:
    count, dimension = rows.shape
    most_rows = 256 if rows.dtype == np.float32 else 100
    if count <= most_rows and dimension >= max(16 * count, 4096):
        median = wide_qrgm(rows, rights, resilience, center, stopping)
        if median is not None:
            return median

    reach = reach_of(rights, resilience)
    in_range = reach > 1 / HORIZON and largest(center) < HORIZON
    if rows.dtype == np.float32 and dimension >= 1024 and in_range:  # Its squares fit in float64.
        sizes = np.maximum(rows.max(axis=1), -rows.min(axis=1)).astype(np.float64)
        require_finite_rows(sizes, "points")
        typical = median_index(sizes, rights)
        start = Frame.around(rows[typical].astype(np.float64), sizes[typical], center, reach).origin
        return minimise(Objective([Stream(rows, rights)], resilience, center), start, stopping)[0]

    points = rows.astype(np.float64, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        squares = squared_norms(points)
    sizes = np.sqrt(squares)
    typical = median_index(sizes, rights)
    ordinary = sizes.max() < HORIZON and sizes[typical] > 1 / HORIZON
    if not ordinary:
        require_finite_rows(points, "points")
        sizes = np.abs(points).max(axis=1)
        typical = median_index(sizes, rights)
    frame = Frame.around(points[typical], sizes[typical], center, reach)

    if ordinary and in_range:
        glimpse = squared_norms(points[:: 1 + count // 16] - frame.origin)
        if np.sort(glimpse)[len(glimpse) // 2] > CANCELLATION * (frame.origin @ frame.origin):
            # The caller's own coordinates will do, which saves a copy.
            objective = Objective([Cloud(points, rights, squares=squares)], resilience, center)
            return minimise(objective, frame.origin, stopping)[0]
        frame, shifted = Frame(frame.origin, 1.0), points - frame.origin
    else:
        shifted = points / 2
        shifted -= frame.origin / 2
        shifted *= shrinking(np.abs(shifted).max(axis=1), frame.unit / 2)[:, None]
    return _solved([Cloud(shifted, rights)], frame, resilience, center, stopping)


def _of_batches(
    batches: Sequence[Batch], resilience: float, center: Floats, stopping: Stopping
) -> Median:
    weights = np.concatenate([batch.weights.ravel() for batch in batches])
    sizes = np.concatenate([batch.sizes().ravel() for batch in batches])
    typical = median_index(sizes, weights)
    firsts = np.cumsum([0, *(batch.weights.size for batch in batches)])
    home = int(np.searchsorted(firsts, typical, side="right")) - 1
    anchor = batches[home].dense_means(np.array([typical - firsts[home]]), center)[0]
    size = max(sizes[typical], np.abs(anchor).max())
    frame = Frame.around(anchor, size, center, reach_of(weights, resilience))

    kinds: list[Voters] = []
    points, shares = [], []
    away = center / 2 - frame.origin / 2
    background = away * shrinking(np.abs(away).max(), frame.unit / 2)
    for batch in batches:
        batch = replace(batch, means=batch.means - frame.origin[batch.coordinates][:, None, :])
        batch = batch.scaled(shrinking(batch.sizes(), frame.unit))
        if batch.coordinates.shape[1] < len(center) or batch.variances.any():
            kinds.append(Mixtures(batch, background))
        else:
            points.append(batch.dense_means(np.arange(batch.weights.size), background))
            shares.append(batch.weights.ravel())
    if points:
        kinds.append(Cloud(np.concatenate(points), np.concatenate(shares)))
    return _solved(kinds, frame, resilience, center, stopping)


def _solved(
    kinds: Sequence[Voters], frame: Frame, resilience: float, center: Floats, stopping: Stopping
) -> Median:
    start = np.zeros_like(center)
    objective = Objective(
        kinds, resilience * frame.unit, frame.enter(center) if resilience else start
    )
    return frame.leave(minimise(objective, start, stopping)[0])
