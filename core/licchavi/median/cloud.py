"""Voters that are points, at two matrix-vector products per evaluation."""

import numpy as np

from licchavi.arrays import Floats, Indices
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
        near = np.flatnonzero(squares < CANCELLATION * square)
        if len(near) > 8 + len(squares) // 8:
            # Centring on x costs about as much as treating that many rows apart, and it lasts.
            self._base, self._rows = x, self._points - x
            self._squares = squared_norms(self._rows)
            return self.pull(x, blur)
        offsets = x - self._points[near]
        squares[near] = squared_norms(offsets)
        squares += self.girths
        distances = np.sqrt(squares, out=squares)
        stiffness = stiffness_of(self.weights, distances, blur)
        gradient = stiffness[near] @ offsets
        stiffness[near] = 0
        return gradient + stiffness.sum() * y - stiffness @ self._rows, distances

    def means(self, voters: Indices) -> Floats:
        return self._points[voters]


def squared_norms(rows: Floats) -> Floats:
    """The squared norms along the last axis."""
    squares: Floats = (
        np.vecdot(rows, rows) if rows.shape[-1] > 16 else np.einsum("...i,...i->...", rows, rows)
    )
    return squares
