"""The model that the refinement improves, and where it starts."""

from dataclasses import dataclass

import numpy as np

from licchavi.arrays import Floats
from licchavi.refined.ballots import Ballots

_POWER_STEPS = 4


@dataclass(frozen=True, eq=False)
class State:
    """θⱼ = ρⱼ + Lⱼ·u + eⱼ, with a Gaussian belief about each coordinate's row (ρⱼ, Lⱼ).

    The rows share a prior. Its mean makes Σ's centre aI + b·11ᵀ, and its variances shrink to zero
    for factors that the data do not support.

    Attributes:
        rows: Shape (d, 1 + r).
        doubts: Each row's covariance, shape (d, 1 + r, 1 + r).
        own: D, the variance of e, shape (d,).
        typical_own: The centre of the prior on D.
        prior_mean: Shape (1 + r,).
        prior_variance: Shape (1 + r,).
    """

    rows: Floats
    doubts: Floats
    own: Floats
    typical_own: float
    prior_mean: Floats
    prior_variance: Floats

    @property
    def rank(self) -> int:
        return int(self.rows.shape[1]) - 1

    @property
    def center(self) -> Floats:
        return self.rows[:, 0]

    @property
    def loadings(self) -> Floats:
        return self.rows[:, 1:]


def initial_state(ballots: Ballots, rank: int) -> State:
    """Loadings along the leading singular vectors of the deviations, found by power steps."""
    (center, deviations), variance = ballots.start, ballots.variance
    by_coordinate = np.sqrt(ballots.counts + 10)
    by_user = np.sqrt(ballots.weights / (ballots.users.sizes + 5))
    scaled = deviations * by_user[ballots.users.owners] / by_coordinate[ballots.coordinates]
    basis = np.sin(np.outer(ballots.seeds, np.sqrt(np.arange(2, rank + 2) + 0.1)))
    for _ in range(_POWER_STEPS):
        projected = ballots.incidence.by_user(scaled, basis)
        # The trace of the old basis decides the directions that the data leave empty.
        basis = np.linalg.qr(ballots.incidence.by_coordinate(scaled, projected) + 1e-6 * basis)[0]
    projected = ballots.incidence.by_user(scaled, basis)
    strengths, axes = np.linalg.eigh(projected.T @ projected)
    loadings = basis @ axes / by_coordinate[:, None]
    sizes = 0.2 * variance * np.maximum(strengths / max(strengths[-1], 1e-300), 1e-2)
    loadings *= np.sqrt(sizes / (loadings**2).mean(axis=0))

    level = ballots.item_shares @ center
    spread = ballots.item_shares @ (center - level) ** 2
    return State(
        np.column_stack([center, loadings]),
        np.zeros((ballots.dimension, rank + 1, rank + 1)),
        np.full(ballots.dimension, 0.6 * variance),
        0.6 * variance,
        np.append(level, np.zeros(rank)),
        np.append(spread + (0.1 if ballots.on_scale else 1.0) * variance, sizes),
    )
