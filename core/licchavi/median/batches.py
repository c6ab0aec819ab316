"""Checks distributions and stacks those of one shape, so that the solvers work on arrays."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from licchavi.arrays import Floats, Indices
from licchavi.errors import InputError
from licchavi.median.checks import checked_weights, floats, require_finite_rows
from licchavi.median.distributions import Distribution, Gaussian, Samples

_BATCH_ENTRIES = 1 << 18
_COVARIANCE_SLACK = 1e-6  # Relative; lets through a covariance that was rounded to float32.


@dataclass(frozen=True)
class Batch:
    """n users, each a mixture of m Gaussians that differ only in their means, on k coordinates.

    Each component is one voter. `Gaussian` has m = 1, and `Samples` has no variance.
    """

    weights: Floats  # (n, m): the user's voting right, shared out
    coordinates: Indices  # (n, k)
    means: Floats  # (n, m, k)
    variances: Floats  # (n, k): the covariance's eigenvalues
    axes: Floats | None  # (n, k, k): its eigenvectors as columns, unless it is diagonal
    elsewhere: Floats  # (n,): the variance of each other coordinate

    def deviations(self) -> Floats:
        """Each user's largest standard deviation, shape (n,)."""
        widest: Floats = np.maximum(self.variances.max(axis=1, initial=0), self.elsewhere)
        return np.sqrt(widest)

    def sizes(self) -> Floats:
        """Each voter's largest coordinate or standard deviation, shape (n, m)."""
        farthest: Floats = np.abs(self.means).max(axis=2, initial=0)
        return np.maximum(farthest, self.deviations()[:, None])

    def spreads(self, dimension: int) -> Floats:
        """The trace of each user's covariance, shape (n,)."""
        others = dimension - self.coordinates.shape[1]
        traces: Floats = self.variances.sum(axis=1) + others * self.elsewhere
        return traces

    def scaled(self, factors: Floats) -> "Batch":
        """The batch with each voter multiplied by its factor, of shape (n, m)."""
        shared = factors.max(axis=1)
        return replace(
            self,
            means=self.means * factors[:, :, None],
            variances=self.variances * shared[:, None] * shared[:, None],
            elsewhere=self.elsewhere * shared * shared,
        )

    def dense_means(self, voters: Indices, background: Floats) -> Floats:
        """The means of some voters on all coordinates, with ``background`` where they give none."""
        users, components = np.divmod(voters, self.weights.shape[1])
        dense = np.tile(background, (len(voters), 1))
        np.put_along_axis(dense, self.coordinates[users], self.means[users, components], axis=1)
        return dense


@dataclass(frozen=True)
class _User:
    row: int
    shares: Floats
    coordinates: Indices | None
    means: Floats
    covariance: Floats
    elsewhere: float


def are_distributions(points: object) -> TypeGuard[Sequence[Distribution]]:
    """Whether ``points`` is a sequence of distributions rather than an array."""
    return isinstance(points, Sequence) and any(isinstance(p, Distribution) for p in points)


def batched(
    distributions: Sequence[Distribution], rights: Floats, dimension: int | None
) -> tuple[list[Batch], int]:
    """Check and stack the distributions. Also return d, which is inferred if not given."""
    users = []
    for row, distribution in enumerate(distributions):
        try:
            users.append(_checked(row, distribution))
        except InputError as error:
            raise InputError(f"Distribution in row {row}: {error}") from error
    if dimension is None:
        dimension = _inferred_dimension(users)
    alike = defaultdict(list)
    for user in users:
        alike[user.means.shape, user.covariance.ndim].append(user)
    batches = []
    for ((m, k), _), group in alike.items():
        step = max(1, _BATCH_ENTRIES // ((k + 1) * max(m, k)))
        for first in range(0, len(group), step):
            batches.append(_stacked(group[first : first + step], rights, dimension))
    return batches, dimension


def _checked(row: int, distribution: object) -> _User:
    if isinstance(distribution, Gaussian):
        means = np.atleast_1d(floats(distribution.mean, "mean"))[None]
        if means.ndim != 2:
            raise InputError(f"mean must be a vector, but has shape {means.shape[1:]}.")
        shares = np.ones(1)
        covariance = _checked_covariance(distribution.covariance, means.shape[1])
    elif isinstance(distribution, Samples):
        means = floats(distribution.points, "points")
        if means.ndim != 2 or not len(means):
            raise InputError(f"points must have shape (m, k) with m ≥ 1, but has {means.shape}.")
        require_finite_rows(means, "its points")
        shares = checked_weights(distribution.weights, len(means), "the samples' weights")
        if not shares.any():
            raise InputError("the samples' weights are all zero.")
        shares = shares / shares.max()
        shares /= shares.sum()
        covariance = np.zeros(means.shape[1])
    else:
        raise InputError(f"expected a Gaussian or Samples, not {type(distribution).__name__}.")
    elsewhere = distribution.elsewhere_variance
    if not 0 <= elsewhere < math.inf:
        raise InputError(f"elsewhere_variance must be finite and not negative, not {elsewhere}.")
    coordinates = _checked_coordinates(distribution.coordinates, means.shape[1])
    return _User(row, shares, coordinates, means, covariance, elsewhere)


def _checked_covariance(values: ArrayLike, k: int) -> Floats:
    covariance = floats(values, "covariance")
    if covariance.shape not in ((), (k,), (k, k)):
        raise InputError(f"covariance must have shape ({k},) or ({k}, {k}): {covariance.shape}.")
    if covariance.ndim == 2 and np.count_nonzero(covariance) == np.count_nonzero(
        covariance.diagonal()
    ):
        return covariance.diagonal()
    return covariance if covariance.ndim else np.full(k, covariance)


def _checked_coordinates(values: ArrayLike | None, k: int) -> Indices | None:
    if values is None:
        return None
    coordinates = np.asarray(values)
    if coordinates.shape != (k,) or (k and coordinates.dtype.kind not in "iu"):
        raise InputError(f"coordinates must be {k} integers, one for each value.")
    return coordinates.astype(np.intp, copy=False)


def _inferred_dimension(users: Sequence[_User]) -> int:
    for user in users:
        if user.coordinates is None:
            return int(user.means.shape[1])
    named = np.concatenate([user.coordinates for user in users if user.coordinates is not None])
    return int(named.max(initial=0)) + 1


def _stacked(users: Sequence[_User], rights: Floats, dimension: int) -> Batch:
    def require(valid: ArrayLike, complaint: str) -> None:
        passed = np.asarray(valid).reshape(len(users), -1).all(axis=1)
        if not passed.all():
            raise InputError(f"Distribution in row {users[int(passed.argmin())].row}: {complaint}.")

    k = users[0].means.shape[1]
    require(
        [user.coordinates is not None or k == dimension for user in users],
        f"it has {k} coordinates instead of {dimension}",
    )
    every = np.arange(k)
    coordinates = np.array([every if u.coordinates is None else u.coordinates for u in users])
    require(
        (coordinates >= 0) & (coordinates < dimension), f"a coordinate is not in 0…{dimension - 1}"
    )
    require(np.diff(np.sort(coordinates, axis=1), axis=1) > 0, "a coordinate is repeated")
    means = np.array([user.means for user in users])
    require(np.isfinite(means), "its mean holds NaN or infinity")
    variances, axes = np.array([user.covariance for user in users]), None
    require(np.isfinite(variances), "its covariance holds NaN or infinity")
    if variances.ndim == 3:
        slack = _COVARIANCE_SLACK * np.abs(variances).max(axis=(1, 2), keepdims=True)
        require(np.abs(variances - variances.mT) <= slack, "its covariance is not symmetric")
        variances, axes = np.linalg.eigh(variances)
        require(
            variances >= -_COVARIANCE_SLACK * variances[:, -1:],
            "its covariance is not positive semi-definite",
        )
        variances = variances.clip(0, np.finfo(float).max)
    require(variances >= 0, "a variance is negative")
    return Batch(
        weights=np.array([rights[user.row] * user.shares for user in users]),
        coordinates=coordinates,
        means=means,
        variances=variances,
        axes=axes,
        elsewhere=np.array([user.elsewhere for user in users], float) * (k < dimension),
    )
