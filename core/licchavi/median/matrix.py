"""The QRGM of outer products, eq. 5 and 7."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.median.batches import are_distributions, batched
from licchavi.median.checks import (
    Stopping,
    checked_point,
    floats,
    length_of,
    normalised,
    require_finite_rows,
)
from licchavi.median.descent import minimise
from licchavi.median.distributions import Distribution
from licchavi.median.frame import Frame, largest, median_index, reach_of, shrinking, unit_near
from licchavi.median.objective import Objective, Voters
from licchavi.median.outer import OuterMixtures, OuterPoints
from licchavi.median.result import Median, announced


def matrix_qrgm(
    deviations: ArrayLike | Sequence[Distribution],
    weights: ArrayLike | None = None,
    *,
    resilience: float = 1.0,
    center: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    tol: float = 1e-6,
    max_iterations: int = 1000,
) -> Median:
    """A robust covariance: the QRGM of the matrices zzᵀ, where z = θ − ρ (eq. 7).

    It minimises ½W‖S − S₀‖² + Σₙ wₙ E‖S − zₙzₙᵀ‖ in the Frobenius norm. The result is positive
    semi-definite if S₀ is. Points and samples are treated exactly. For a Gaussian, the mean
    distance gives way to the root-mean-square distance, which has a closed form. That is convex
    and 1-Lipschitz too, so users with voting rights w still move the result by at most w / W.

    Args:
        deviations: The θₙ: an array of shape (N, d), or N distributions. A distribution has mean
            zero outside its ``coordinates``, before ``origin`` is subtracted.
        weights: The voting rights wₙ, shape (N,). One each by default.
        resilience: W ≥ 0.
        center: S₀, symmetric, shape (d, d). The identity by default.
        origin: ρ, shape (d,). Zero by default.
        tol: As in `qrgm`.
        max_iterations: As in `qrgm`.

    Example:
        >>> matrix_qrgm([[1.0, 2.0], [-1.0, -2.0], [9.0, 0.0]], resilience=0).value
        array([[1., 2.],
               [2., 4.]])
    """
    stopping = Stopping(tol, max_iterations)
    known = length_of(origin, "origin") or length_of(center, "center")
    if are_distributions(deviations):
        rights, resilience = normalised(weights, len(deviations), resilience)
        batches, side = batched(deviations, rights, known)
        offset = checked_point(origin, (side,), "origin")
        rights = np.concatenate([batch.weights.ravel() for batch in batches])
        if all(batch.coordinates.shape[1] == side for batch in batches):
            # Subtracting first is exact for data that are far from zero.
            batches = [replace(b, means=b.means - offset[b.coordinates][:, None]) for b in batches]
            offset = np.zeros(side)
        sizes = np.maximum(np.concatenate([b.sizes().ravel() for b in batches]), largest(offset))
    else:
        batches, points = [], floats(deviations, "deviations")  # type: ignore[arg-type]
        if points.shape == (0,) and known:
            points = points.reshape(0, known)
        if points.ndim != 2 or not points.shape[1]:
            raise InputError(f"deviations must have shape (N, d), but has {points.shape}.")
        rights, resilience = normalised(weights, len(points), resilience)
        side = points.shape[1]
        offset = checked_point(origin, (side,), "origin")
        points = points - offset if offset.any() else points
        sizes = np.maximum(points.max(axis=1), -points.min(axis=1))
        require_finite_rows(sizes, "deviations")
    middle = _checked_center(center, side)
    if not rights.any():
        return Median(middle, 0.0, 0, True)

    size, reach = float(sizes[median_index(sizes, rights)]), reach_of(rights, resilience)
    root = unit_near(
        max(min(size, math.sqrt(reach)), math.sqrt(largest(middle)) * (resilience > 0))
    )
    if root > 1e150:
        raise InputError("Most deviations are too large for their squares to be represented.")
    voters: Voters
    if batches:
        batches = [batch.scaled(shrinking(batch.sizes(), root)) for batch in batches]
        voters = OuterMixtures(batches, -offset * shrinking(np.array(largest(offset)), root))
    elif 1e-10 < root < 1e10 and sizes.max() < 1e30:
        root, voters = 1.0, OuterPoints(points, rights)
    else:
        voters = OuterPoints(points * shrinking(sizes, root)[:, None], rights)

    frame = Frame(np.zeros(side * side), max(root * root, 1e-300))
    scaled_center = frame.enter(middle.ravel()) if resilience else frame.origin
    if reach < max(size * size, largest(middle)):
        start = scaled_center
    else:
        start = np.eye(side).ravel() * (size / root) ** 2 / (1 + 2 * math.log(side))
    objective = Objective([voters], min(resilience * frame.unit, 1e100), scaled_center)
    median = frame.leave(minimise(objective, start, stopping)[0])
    half = median.value.reshape(side, side) / 2
    return announced(replace(median, value=half + half.T))


def _checked_center(center: ArrayLike | None, side: int) -> Floats:
    if center is None:
        return np.eye(side)
    if not np.ndim(center):
        raise InputError(f"center must be a matrix of shape ({side}, {side}), not a number.")
    matrix = checked_point(center, (side, side), "center")
    if largest(matrix - matrix.T) > 1e-6 * largest(matrix):
        raise InputError("center must be symmetric.")
    return matrix / 2 + matrix.T / 2
