"""Skewed Licchavi (eq. 8) with a dense Σ, solved to its true minimum.

Alternating between ρ and the θₙ stalls at the penalty's kink. So each θₙ is minimised out, which
leaves a smooth function Fₙ(ρ) whose gradient is minus the user's pull, and Newton's method
minimises ½W‖ρ‖² + Σ Fₙ(ρ).
"""

import warnings
from dataclasses import dataclass

import numpy as np

from licchavi import symmetric
from licchavi.arrays import Floats, Indices
from licchavi.errors import ConvergenceWarning
from licchavi.evidence import Block, Evidence
from licchavi.penalty import Penalty
from licchavi.ragged import sum_by

_MOST_STEPS = 200
_MOST_HALVINGS = 40


@dataclass(frozen=True, eq=False)
class Whitened:
    """n users with k coordinates each, in bases where Σ_OO is I and Λ is diagonal.

    Attributes:
        users: Shape (n,).
        coordinates: Shape (n, k).
        basis: Shape (n, k, k); maps θ_O to the new basis.
        curvature: Λ in it, shape (n, k).
        information: η in it, shape (n, k).
    """

    users: Indices
    coordinates: Indices
    basis: Floats
    curvature: Floats
    information: Floats

    @classmethod
    def of(cls, evidence: Evidence, block: Block, covariance: Floats) -> "Whitened":
        coordinates = evidence.coordinates[block.entries]
        root = np.linalg.cholesky(covariance[coordinates[:, :, None], coordinates[:, None, :]])
        curvature, axes = np.linalg.eigh(root.mT @ block.matrices @ root)
        information = symmetric.times((root @ axes).mT, evidence.information[block.entries])
        basis = np.linalg.solve(root.mT, axes).mT
        return cls(block.users, coordinates, basis, np.maximum(curvature, 1e-12), information)

    def solve(self, center: Floats, penalty: Penalty) -> tuple[Floats, Floats]:
        """The pulls in the new basis, and the stretches."""
        located = symmetric.times(self.basis, center[self.coordinates])
        slope = self.information - self.curvature * located
        radius, stretch = penalty.radius[self.users], np.full(len(slope), penalty.floor)
        for _ in range(_MOST_STEPS):
            shrink = 1 / (1 + stretch[:, None] * self.curvature)
            pull = slope * shrink
            norm = np.linalg.norm(pull, axis=1)
            if not (far := norm > radius * (1 + 1e-13)).any():
                break
            # Newton's method on 1/‖a‖, which is concave in t and so never overshoots.
            rate = (pull**2 * self.curvature * shrink).sum(axis=1)[far]
            stretch[far] += norm[far] ** 2 * (norm[far] / radius[far] - 1) / rate
        return pull, stretch

    def pull(self, whitened: Floats) -> Floats:
        """The pulls on the users' own coordinates."""
        return symmetric.times(self.basis.mT, whitened)

    def hessians(self, whitened: Floats, stretch: Floats) -> Floats:
        """∇²Fₙ. A user who has left the kink can pull no harder along their own pull."""
        damped = self.curvature / (1 + stretch[:, None] * self.curvature)
        along = self.pull(damped * whitened)
        weight = (stretch > 0) / np.maximum((damped * whitened**2).sum(axis=1), 1e-300)
        full: Floats = self.basis.mT @ (damped[..., None] * self.basis)
        full -= (weight[:, None] * along)[:, :, None] * along[:, None, :]
        return full


@dataclass(frozen=True, eq=False)
class Consensus:
    """The minimiser ρ of eq. 8, a bound on its error, and the objective's Hessian there."""

    center: Floats
    error_bound: float
    hessian: Floats
    converged: bool


def skewed_licchavi(
    evidence: Evidence, rights: Floats, covariance: Floats, resilience: float, tol: float = 1e-9
) -> Consensus:
    """Minimises ½W‖ρ‖² + Σ Lₙ(θₙ) + Σ wₙ‖ρ − θₙ‖_Σ, for W > 0 and positive rights wₙ.

    It stops once the gradient is under ``tol`` times the total of W and the rights.
    """
    size, penalty = len(covariance), Penalty(rights, 0.0)
    groups = [Whitened.of(evidence, block, covariance) for block in evidence.as_blocks()]

    def gradient(center: Floats) -> Floats:
        total = resilience * center
        for group in groups:
            pull = group.pull(group.solve(center, penalty)[0])
            total -= sum_by(group.coordinates.ravel(), pull.ravel(), size)
        return total

    def hessian(center: Floats) -> Floats:
        total = resilience * np.eye(size)
        for group in groups:
            cells = group.coordinates[:, :, None] * size + group.coordinates[:, None, :]
            matrices = group.hessians(*group.solve(center, penalty))
            np.add.at(total.ravel(), cells.ravel(), matrices.ravel())
        return total

    center = np.zeros(size)
    slope, enough = gradient(center), tol * (resilience + rights.sum())
    for _ in range(_MOST_STEPS):
        curvature = hessian(center)
        if np.linalg.norm(slope) <= enough:
            break
        step = -np.linalg.solve(curvature, slope)
        descent = slope @ step
        # By convexity, the objective has fallen wherever it is still falling along the step.
        for _ in range(_MOST_HALVINGS):
            slope = gradient(center + step)
            if slope @ step <= 0 or np.linalg.norm(slope) <= enough:
                break
            shorter = max(0.1, 0.999 * descent / (descent - slope @ step))
            step, descent = shorter * step, shorter * descent
        center = center + step
    remaining = float(np.linalg.norm(slope))
    if remaining > enough:
        message = f"skewed Licchavi stopped up to {remaining / resilience:.2g} from its minimum"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return Consensus(center, remaining / resilience, curvature, bool(remaining <= enough))
