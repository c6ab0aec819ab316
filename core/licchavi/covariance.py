"""Σ^CL behind one interface, held in full or as a diagonal plus a low-rank term."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from licchavi import symmetric
from licchavi.arrays import Floats, Indices
from licchavi.evidence import Evidence
from licchavi.factors import damp, factor_precision
from licchavi.incidence import Incidence, row_dots
from licchavi.penalty import Penalty
from licchavi.ragged import Ragged
from licchavi.skewed import Whitened

_MOST_STRETCHES = 50


@dataclass(frozen=True, eq=False)
class Dense:
    """A covariance given by its (d, d) matrix. A user with k coordinates costs k³."""

    matrix: Floats

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.matrix)

    def at(self, rows: Indices, columns: Indices) -> Floats:
        """The elements Σ[rows[i], columns[i]]."""
        return self.matrix[rows, columns]

    def to_matrix(self, coordinates: Indices | slice = slice(None)) -> Floats:
        """The covariance of these coordinates, as an array."""
        return self.matrix[coordinates][:, coordinates]

    def axes(self, count: int, dimension: int) -> tuple[Floats, Floats]:
        """The largest eigenvalues of the first ``dimension`` coordinates, with their vectors."""
        values, vectors = np.linalg.eigh(self.matrix[:dimension, :dimension])
        return values[::-1][:count], vectors[:, ::-1][:, :count]

    def shared_squares(self, dimension: int) -> Floats:
        """For each j, the sum of Σᵢⱼ² over i ≠ j, among the first ``dimension`` coordinates."""
        squares: Floats = (self.matrix[:dimension, :dimension] ** 2).sum(axis=0)
        return squares - self.variances[:dimension] ** 2

    def solve(self, evidence: Evidence, center: Floats, penalty: Penalty) -> tuple[Floats, Floats]:
        """Each user's pull a, by entry, and stretch t, such that θ = ρ + tΣa minimises eq. 8."""
        pull, stretch = np.zeros(len(evidence.coordinates)), np.full(evidence.users.count, 1.0)
        for block in evidence.as_blocks():
            group = Whitened.of(evidence, block, self.matrix)
            whitened, stretch[block.users] = group.solve(center, penalty)
            pull[block.entries] = group.pull(whitened)
        return pull, stretch

    def spread(
        self, owners: Ragged, coordinates: Indices, values: Floats, users: Indices, wanted: Indices
    ) -> Floats:
        """(Σvₙ)[wanted] for n in ``users``, where vₙ has ``values`` on n's ``coordinates``."""
        incidence = Incidence(owners, coordinates, len(self.matrix))
        return incidence.by_user(values, self.matrix)[users, wanted]

    def conditioned(self, evidence: Evidence, stretch: float) -> "Dense":
        """The posterior covariance of one user, under the prior covariance tΣ."""
        prior = stretch * self.matrix
        for block in evidence.as_blocks():
            rows = prior[evidence.coordinates]
            gain = block.matrices[0] @ rows
            system = np.eye(len(rows)) + gain[:, evidence.coordinates]
            prior -= rows.T @ np.linalg.solve(system, gain)
        return Dense(prior)


@dataclass(frozen=True, eq=False)
class LowRank:
    """The covariance D + LLᵀ, with the methods of `Dense`. A user costs k·r² + r³.

    Attributes:
        diagonal: D, shape (d,).
        factors: L, shape (d, r).
    """

    diagonal: Floats
    factors: Floats

    @property
    def variances(self) -> Floats:
        shared: Floats = np.einsum("jr,jr->j", self.factors, self.factors)
        return self.diagonal + shared

    def at(self, rows: Indices, columns: Indices) -> Floats:
        own = np.where(rows == columns, self.diagonal[rows], 0.0)
        return own + row_dots(self.factors, rows, self.factors, columns)

    def to_matrix(self, coordinates: Indices | slice = slice(None)) -> Floats:
        rows = self.factors[coordinates]
        return np.diag(self.diagonal[coordinates]) + rows @ rows.T

    def axes(self, count: int, dimension: int) -> tuple[Floats, Floats]:
        """The leading axes of the shared part LLᵀ, with the variance of Σ along each."""
        vectors, values, _ = np.linalg.svd(self.factors[:dimension], full_matrices=False)
        return (values**2 + self.diagonal[:dimension] @ vectors**2)[:count], vectors[:, :count]

    def shared_squares(self, dimension: int) -> Floats:
        rows = self.factors[:dimension]
        squares: Floats = ((rows @ (rows.T @ rows)) * rows).sum(axis=1)
        squares -= (rows**2).sum(axis=1) ** 2
        return squares

    def solve(self, evidence: Evidence, center: Floats, penalty: Penalty) -> tuple[Floats, Floats]:
        """As `Dense.solve`, for a penalty that is quadratic near ρ.

        The stretch rises by majorisation steps, which only the few users past their radius need.
        """
        stretch = np.full(evidence.users.count, penalty.floor)
        pull, norms = self._pull(evidence, center, stretch)
        users = np.arange(evidence.users.count)
        for _ in range(_MOST_STRETCHES):
            excess = norms / penalty.radius[users]
            if not (far := excess > 1 + 1e-9).any():
                break
            users = users[far]
            stretch[users] *= excess[far]
            again, norms = self._pull(evidence.of_users(users), center, stretch[users])
            pull[np.isin(evidence.users.owners, users, kind="table")] = again
        return pull, stretch

    def _pull(self, evidence: Evidence, center: Floats, stretch: Floats) -> tuple[Floats, Floats]:
        """The pulls under the prior covariances tΣ, and their skewed norms √(aᵀΣa)."""
        own = self.diagonal[evidence.coordinates]
        damped = damp(evidence, center[evidence.coordinates], own * stretch[evidence.users.owners])
        evidence, touched = evidence.compact(len(self.diagonal))
        loadings = self.factors[touched]
        incidence = Incidence(evidence.users, evidence.coordinates, len(touched))
        moments = symmetric.second_moments(loadings, None)
        gram = factor_precision(evidence, incidence, damped, loadings, moments)
        symmetric.diagonals(gram)[:] += 1 / stretch[:, None]
        means = symmetric.solve(gram, incidence.by_user(damped.slope, loadings))
        pull = damped.pull(incidence.dots(means, loadings))
        squares = evidence.users.total(own * pull**2) + (means**2).sum(axis=1) / stretch**2
        return pull, np.sqrt(squares)

    def spread(
        self, owners: Ragged, coordinates: Indices, values: Floats, users: Indices, wanted: Indices
    ) -> Floats:
        size = len(self.diagonal)
        means = Incidence(owners, coordinates, size).by_user(values, self.factors)
        result = row_dots(means, users, self.factors, wanted)
        if len(coordinates):
            keys, asked = owners.owners * size + coordinates, users * size + wanted
            nearest = np.minimum(np.searchsorted(keys, asked), len(keys) - 1)
            result += np.where(keys[nearest] == asked, self.diagonal[wanted] * values[nearest], 0)
        return result

    def conditioned(self, evidence: Evidence, stretch: float) -> "LowRank":
        diagonal, factors = stretch * self.diagonal, np.sqrt(stretch) * self.factors
        touched = evidence.coordinates
        own, rows = diagonal[touched], factors[touched]
        damped = damp(evidence, np.zeros(len(touched)), own)
        gain = damped.precision[:, None] * rows
        diagonal[touched] = np.maximum(own - own**2 * damped.precision, 0)
        coupled = np.zeros((len(diagonal), len(touched) if damped.couplings else 0))
        for block in damped.couplings:
            gain += block.matrices[0] @ rows
            rest = np.diag(diagonal[touched]) - own[:, None] * block.matrices[0] * own
            values, vectors = np.linalg.eigh(rest)
            coupled[touched], diagonal[touched] = vectors * np.sqrt(np.maximum(values, 0)), 0
        root = np.linalg.cholesky(np.linalg.inv(np.eye(rows.shape[1]) + rows.T @ gain))
        factors[touched] -= own[:, None] * gain
        return LowRank(diagonal, np.hstack([factors @ root, coupled]))


Covariance: TypeAlias = Dense | LowRank
