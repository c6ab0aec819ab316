"""Voters that are Gaussians, or points given on some of the coordinates."""

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.median import quadrature
from licchavi.median.batches import Batch
from licchavi.median.cloud import squared_norms
from licchavi.median.objective import CANCELLATION, Voters, stiffness_of


class Mixtures(Voters):
    """The components of a batch, whose mean is ``background`` on the coordinates they omit."""

    def __init__(self, batch: Batch, background: Floats) -> None:
        self._batch = batch
        self._background = background
        self._others = len(background) - batch.coordinates.shape[1]
        self._spreads = batch.spreads(len(background))
        self.weights = batch.weights.ravel()
        girths = np.maximum(self._spreads * (1 - 1e-14) - batch.deviations() ** 2, 0)
        self.girths = girths.repeat(batch.weights.shape[1])
        self.entries = batch.means.size
        if self._spreads.any():
            self.kurtosis, self.noise = 3.0, quadrature.ERROR

    def pull(self, x: Floats, blur: float) -> tuple[Floats, Floats]:
        batch = self._batch
        offsets = x[batch.coordinates][:, None, :] - batch.means
        if batch.axes is not None:
            offsets = offsets @ batch.axes
        away = x - self._background if self._others else np.zeros_like(x)
        away_inside = away[batch.coordinates]
        inside = squared_norms(offsets) + self._spreads[:, None]
        square = float(away @ away)
        outside = square - squared_norms(away_inside)
        near = np.flatnonzero(outside + inside.min(axis=1) < CANCELLATION * square)
        away_outside = np.tile(away, (len(near), 1))
        np.put_along_axis(away_outside, batch.coordinates[near], 0, axis=1)
        outside[near] = squared_norms(away_outside)
        outside = np.maximum(outside, 0)

        distances = np.sqrt(inside + outside[:, None])
        stiffness = stiffness_of(batch.weights, distances, blur)
        factors = stiffness[:, :, None] * self._factors(offsets, outside, distances)
        pulls = (factors[:, :, :-1] * offsets).sum(axis=1)
        if batch.axes is not None:
            pulls = (batch.axes @ pulls[:, :, None])[:, :, 0]
        outward = factors[:, :, -1].sum(axis=1)
        gradient = outward[near] @ away_outside
        outward[near] = 0
        pulls -= outward[:, None] * away_inside
        gradient += outward.sum() * away
        np.add.at(gradient, batch.coordinates.ravel(), pulls.ravel())
        return gradient, distances.ravel()

    def means(self, voters: Indices) -> Floats:
        return self._batch.dense_means(voters, self._background)

    def _factors(self, offsets: Floats, outside: Floats, distances: Floats) -> Floats:
        """How each axis, and last the other coordinates, pulls in comparison with a point."""
        batch = self._batch
        n, m, _ = offsets.shape
        if not self._spreads.any():
            return np.ones((n, m, 2))
        if batch.variances.any():
            squares, variances = offsets**2, batch.variances
        else:  # All k axes are alike, so they count as one.
            squares, variances = squared_norms(offsets)[:, :, None], np.zeros((n, 1))
        squares = np.dstack([squares, np.broadcast_to(outside[:, None], (n, m))])
        variances = np.column_stack([variances, batch.elsewhere])[:, None, :]
        scale = np.maximum(distances**2, 1e-300)[:, :, None]
        factors = quadrature.gradient_factors(
            (squares / scale).reshape(n * m, -1),
            (variances / scale).reshape(n * m, -1),
            self._others,
        )
        return factors.reshape(n, m, -1)
