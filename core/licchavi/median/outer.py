"""Voters that are outer products zzᵀ. None is ever formed, except next to the iterate."""

import math
from abc import abstractmethod

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.median.batches import Batch
from licchavi.median.cloud import squared_norms
from licchavi.median.objective import CANCELLATION, Voters, stiffness_of

_BLOCK_ENTRIES = 1 << 18


class _Moments(Voters):
    """Voters with means M = E zzᵀ, whose distances follow from ‖S‖² − 2⟨S, M⟩ + E‖z‖⁴."""

    _fourth_moments: Floats

    @abstractmethod
    def _products(self, matrix: Floats) -> Floats:
        """⟨S, M⟩ for each voter."""

    @abstractmethod
    def _sum(self, factors: Floats) -> Floats:
        """Σ factor·M, shape (d, d)."""

    def pull(self, x: Floats, blur: float) -> tuple[Floats, Floats]:
        side, square = math.isqrt(len(x)), float(x @ x)
        squares = square - 2 * self._products(x.reshape(side, side)) + self._fourth_moments
        near = np.flatnonzero(squares < CANCELLATION * square)
        gradient = np.zeros_like(x)
        step = max(1, _BLOCK_ENTRIES // len(x))
        for first in range(0, len(near), step):
            block = near[first : first + step]
            offsets = x - self.means(block)
            squares[block] = squared_norms(offsets) + self.girths[block]
            gradient += stiffness_of(self.weights[block], np.sqrt(squares[block]), blur) @ offsets
        distances = np.sqrt(squares)
        stiffness = stiffness_of(self.weights, distances, blur)
        stiffness[near] = 0
        return gradient + stiffness.sum() * x - self._sum(stiffness).ravel(), distances


class OuterPoints(_Moments):
    """The outer products of the rows of ``points``, shape (n, d)."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self.weights = weights
        self.girths = np.zeros(len(points))
        self.entries = points.size
        self._points = points
        self._fourth_moments = squared_norms(points) ** 2
        step = max(_BLOCK_ENTRIES // 4 // points.shape[1], 256)
        self._blocks = [slice(first, first + step) for first in range(0, len(points), step)]

    def means(self, voters: Indices) -> Floats:
        points = self._points[voters]
        return (points[:, :, None] * points[:, None, :]).reshape(len(voters), -1)

    def _products(self, matrix: Floats) -> Floats:
        points = self._points
        return np.concatenate([np.vecdot(points[b] @ matrix, points[b]) for b in self._blocks])

    def _sum(self, factors: Floats) -> Floats:
        total = np.zeros((self._points.shape[1],) * 2)
        for block in self._blocks:
            rows = self._points[block] * np.sqrt(factors[block])[:, None]
            total += rows.T @ rows
        return total


class OuterMixtures(_Moments):
    """The outer products of z = θ + ``shift``, where θ is a component of one of the batches.

    With e the mean of θ, b the shift, v the variance elsewhere and C the covariance on the
    coordinates O, M = bbᵀ + beᵀ + ebᵀ + vI + (eeᵀ + C − vI), and the last term lives on O × O.
    """

    def __init__(self, batches: list[Batch], shift: Floats) -> None:
        self._batches = batches
        self._shift = shift
        self._firsts = np.cumsum([0, *(batch.weights.size for batch in batches)])
        self.weights = np.concatenate([batch.weights.ravel() for batch in batches])
        self.entries = sum(batch.means.size * batch.means.shape[2] for batch in batches)
        moments = [self._moments(batch) for batch in batches]
        self._fourth_moments = np.concatenate([fourth.ravel() for fourth, _ in moments])
        self.girths = np.concatenate([variance.ravel() for _, variance in moments])

    def means(self, voters: Indices) -> Floats:
        homes = np.searchsorted(self._firsts, voters, side="right") - 1
        side = len(self._shift)
        means = np.empty((len(voters), side, side))
        for mean, voter, home in zip(means, voters, homes, strict=True):
            batch, local = self._batches[home], np.array([voter - self._firsts[home]])
            user = local // batch.weights.shape[1]
            z = batch.dense_means(local, np.zeros(side))[0] + self._shift
            mean[:] = np.outer(z, z) + batch.elsewhere[user] * np.eye(side)
            inside = batch.coordinates[user[0]]
            mean[np.ix_(inside, inside)] += _excess_covariances(batch, user)[0]
        return means.reshape(len(voters), -1)

    def _moments(self, batch: Batch) -> tuple[Floats, Floats]:
        """E‖z‖⁴ and the total variance of zzᵀ, each of shape (n, m)."""
        side = len(self._shift)
        others = side - batch.coordinates.shape[1]
        shift = self._shift[batch.coordinates]
        inside = batch.means + shift[:, None, :]
        if batch.axes is not None:
            inside = inside @ batch.axes
        outside = np.maximum(self._shift @ self._shift - squared_norms(shift), 0) * (others > 0)
        square = squared_norms(inside) + outside[:, None]
        trace = batch.spreads(side)[:, None]
        trace_of_square = (squared_norms(batch.variances) + others * batch.elsewhere**2)[:, None]
        along = np.vecdot(inside**2, batch.variances[:, None, :])
        along += (batch.elsewhere * outside)[:, None]
        return (
            (square + trace) ** 2 + 2 * trace_of_square + 4 * along,
            trace * (2 * square + trace) + trace_of_square + 2 * along,
        )

    def _products(self, matrix: Floats) -> Floats:
        shifted = (matrix + matrix.T) @ self._shift
        common, trace = self._shift @ shifted / 2, matrix.trace()
        parts = []
        for batch in self._batches:
            inside = matrix.take(_cells(batch, len(matrix)))
            products = np.vecdot(
                batch.means @ inside + shifted[batch.coordinates][:, None], batch.means
            )
            if batch.axes is None:
                diagonal = inside.diagonal(axis1=1, axis2=2)
            else:
                diagonal = np.einsum("nij,nij->nj", inside @ batch.axes, batch.axes)
            spread = np.vecdot(diagonal, batch.variances - batch.elsewhere[:, None])
            parts.append((products + (common + spread + batch.elsewhere * trace)[:, None]).ravel())
        return np.concatenate(parts)

    def _sum(self, factors: Floats) -> Floats:
        side = len(self._shift)
        total, first_moment, isotropic = np.zeros(side * side), np.zeros(side), 0.0
        for batch, part in zip(self._batches, np.split(factors, self._firsts[1:-1]), strict=True):
            weighted = batch.means * part.reshape(batch.weights.shape)[:, :, None]
            per_user = part.reshape(batch.weights.shape).sum(axis=1)
            inside = _excess_covariances(batch, slice(None), per_user)
            if batch.means.shape[1] == 1:
                inside += weighted.mT * batch.means
            else:
                inside += weighted.mT @ batch.means
            np.add.at(total, _cells(batch, side).ravel(), inside.ravel())
            np.add.at(first_moment, batch.coordinates.ravel(), weighted.sum(axis=1).ravel())
            isotropic += per_user @ batch.elsewhere
        total[:: side + 1] += isotropic
        half = total.reshape(side, side) / 2
        half += np.outer(self._shift, first_moment + factors.sum() / 2 * self._shift)
        return half + half.T


def _cells(batch: Batch, side: int) -> Indices:
    """Where each user's O × O block is in a flattened matrix, shape (n, k, k)."""
    return (batch.coordinates * side)[:, :, None] + batch.coordinates[:, None, :]


def _excess_covariances(
    batch: Batch, users: Indices | slice, factors: Floats | None = None
) -> Floats:
    """C − vI for some users, times their factors, shape (n, k, k)."""
    excess = batch.variances[users] - batch.elsewhere[users, None]
    if factors is not None:
        excess *= factors[:, None]
    if batch.axes is not None:
        return (batch.axes[users] * excess[:, None, :]) @ batch.axes[users].mT
    n, k = excess.shape
    covariances = np.zeros((n, k * k))
    covariances[:, :: k + 1] = excess
    return covariances.reshape(n, k, k)
