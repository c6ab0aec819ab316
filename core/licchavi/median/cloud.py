"""Voters that are points, at two matrix-vector products per evaluation."""

import numpy as np
from numpy.typing import NDArray

from licchavi.arrays import Floats, Indices
from licchavi.median.frame import EPSILON
from licchavi.median.objective import CANCELLATION, Voters, stiffness_of


class Cloud(Voters):
    """The rows of ``points``, shape (n, D).

    Args:
        points: Never modified.
        weights: Shape (n,).
        spreads: Added to each squared distance, which makes it the mean squared distance to a
            distribution of that total variance.
        squares: The rows' squared norms, if they are known.
    """

    def __init__(
        self,
        points: Floats,
        weights: Floats,
        spreads: Floats | None = None,
        squares: Floats | None = None,
    ) -> None:
        self.weights = weights
        self.girths = np.zeros(len(points)) if spreads is None else spreads
        self.entries = points.size
        self._points = points
        self._base = np.zeros(points.shape[1])
        self._rows = points
        self._squares = squared_norms(points) if squares is None else squares

    def pull(self, x: Floats, blur: float) -> tuple[Floats, Floats]:
        y = x - self._base
        square = float(y @ y)
        squares = self._rows @ (-2 * y)
        squares += self._squares
        squares += square
        near = (squares < CANCELLATION * square).nonzero()[0]
        if len(near) > 8 + len(squares) // 8:
            # Centring on x costs about as much as treating that many rows apart, and it lasts.
            self._base, self._rows = x, self._points - x
            self._squares = squared_norms(self._rows)
            return self.pull(x, blur)
        if len(near):
            offsets = x - self._points[near]
            squares[near] = squared_norms(offsets)
        squares += self.girths
        distances = np.sqrt(squares, out=squares)
        stiffness = stiffness_of(self.weights, distances, blur)
        gradient = np.zeros(len(x))
        if len(near):
            gradient = stiffness[near] @ offsets
            stiffness[near] = 0
        gradient += stiffness.sum() * y
        gradient -= stiffness @ self._rows
        return gradient, distances

    def means(self, voters: Indices) -> Floats:
        return self._points[voters]

    def quick_curvature(self, x: Floats, distances: Floats, factors: Floats) -> float:
        """Pairs each row with another: a pair's least eigenvalue follows from one inner product."""
        half = len(distances) // 2
        left, right = slice(half), slice(half, 2 * half)
        squares = distances * distances
        rounding = (len(x) + 8) * EPSILON * (squares + self._squares)
        squares -= self.girths
        shifts = (squares - self._squares) / 2
        products = inner_products(self._rows[left], self._rows[right])
        products = np.abs(products + shifts[left] + shifts[right])
        products += 4 * (rounding[left] + rounding[right])
        sizes = factors * squares
        gaps = (sizes[left] - sizes[right]) ** 2
        gaps += 4 * (factors[left] * products) * (factors[right] * products)
        least = (sizes[left] + sizes[right]) * (1 - 16 * EPSILON) - np.sqrt(gaps)
        return float(np.maximum(least, 0).sum()) / 2


class Stream(Voters):
    """The rows of a large float32 array, converted to float64 a few at a time."""

    def __init__(self, points: NDArray[np.floating], weights: Floats) -> None:
        self.weights = weights
        self.girths = np.zeros(len(points))
        self.entries = points.size
        self._points = points
        self._buffer = np.empty((max(1, (1 << 16) // points.shape[1]), points.shape[1]))

    def pull(self, x: Floats, blur: float) -> tuple[Floats, Floats]:
        gradient, distances = np.zeros(len(x)), np.empty(len(self._points))
        for first in range(0, len(distances), len(self._buffer)):
            rows = slice(first, first + len(self._buffer))
            offsets = self._buffer[: len(distances[rows])]
            offsets[:] = self._points[rows]
            offsets -= x
            distances[rows] = np.sqrt(squared_norms(offsets))
            gradient -= np.dot(stiffness_of(self.weights[rows], distances[rows], blur), offsets)
        return gradient, distances

    def means(self, voters: Indices) -> Floats:
        return self._points[voters].astype(np.float64)


def inner_products(left: Floats, right: Floats) -> Floats:
    """The inner products along the last axis."""
    short = left.shape[-1] <= 16
    products: Floats = np.einsum("...i,...i->...", left, right) if short else np.vecdot(left, right)
    return products


def squared_norms(rows: Floats) -> Floats:
    """The squared norms along the last axis."""
    return inner_products(rows, rows)
