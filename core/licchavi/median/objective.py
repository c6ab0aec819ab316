"""The objective ½W‖x − x₀‖² + Σ wᵢ E‖x − Xᵢ‖ of eq. 1 and 5, seen through its gradient.

Its value is never used: one enormous outlier would drown every difference between values.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.median.frame import EPSILON, reach_of

CANCELLATION = 1e-3
"""A squared distance under this share of the squares that it came from is computed afresh."""


def norm(vector: Floats) -> float:
    """The Euclidean norm."""
    return math.sqrt(vector @ vector)


def stiffness_of(weights: Floats, distances: Floats, blur: float) -> Floats:
    """Each voter's weight over its distance, or zero if it is within ``blur``."""
    if distances.flat[distances.argmin()] > blur:
        return weights / distances
    return weights / np.where(distances > blur, distances, np.inf)


class Voters(ABC):
    """n voters of one kind, in a space of dimension D.

    Attributes:
        weights: Their voting rights, shape (n,).
        girths: For each, a lower bound on its variance outside any one direction, shape (n,).
        entries: How many numbers one evaluation reads.
        kurtosis: 1 if `pull` differentiates the root-mean-square distance, and 3 if it
            differentiates the mean distance to a Gaussian.
        noise: The error of `pull`, per unit of voting right.
    """

    weights: Floats
    girths: Floats
    entries: int
    kurtosis = 1.0
    noise = 16 * EPSILON

    @abstractmethod
    def pull(self, x: Floats, blur: float) -> tuple[Floats, Floats]:
        """The gradient due to voters beyond ``blur``, and every root-mean-square distance."""

    @abstractmethod
    def means(self, voters: Indices) -> Floats:
        """The means of some voters, as a new array of shape (len(voters), D)."""

    def quick_curvature(self, x: Floats, distances: Floats, factors: Floats) -> float:
        """A lower bound on the least eigenvalue of Σ factor·(‖δ‖²I − δδᵀ), where δ = x − mean."""
        return 0.0


@dataclass(frozen=True)
class Probe:
    """What the objective looks like at ``x``. Voters that stand on ``x`` *hold* it."""

    x: Floats
    gradient: Floats  # without the holders
    distances: Floats
    farthest: float
    stiffness: Floats  # weight over distance, and zero for holders
    total_stiffness: float  # with W: the inverse of the length of Weiszfeld's step
    held: float  # the holders' voting rights
    slop: float  # the farthest holder's distance: rounding error at most
    force: float  # the norm of ``gradient``

    @property
    def excess(self) -> float:
        """The norm of the smallest subgradient."""
        return max(self.force - self.held, 0.0)

    @property
    def subgradient(self) -> Floats:
        """The smallest subgradient."""
        return self.gradient * (self.excess / (self.force or 1.0)) if self.held else self.gradient

    @property
    def step(self) -> Floats:
        """Weiszfeld's step, which ends on a convex combination of the voters and the centre."""
        return -self.subgradient / (self.total_stiffness or 1.0)


class Objective:
    """The sum over several kinds of voters, which are numbered one kind after another."""

    def __init__(self, kinds: Sequence[Voters], resilience: float, center: Floats) -> None:
        self.kinds = kinds
        self.resilience = resilience
        self.center = center if resilience else np.zeros_like(center)
        self.weights = np.concatenate([kind.weights for kind in kinds])
        self.girths = np.concatenate([kind.girths for kind in kinds])
        self.kurtosis = max(kind.kurtosis for kind in kinds)
        self.noise = sum(kind.noise * float(kind.weights.sum()) for kind in kinds)
        self.reach = reach_of(self.weights, resilience)
        self.evaluations = 0
        self._firsts = np.cumsum([0, *(len(kind.weights) for kind in kinds)])

    def probe(self, x: Floats) -> Probe:
        """Evaluate the gradient at ``x``."""
        self.evaluations += 1
        blur = 8 * EPSILON * norm(x)
        gradient = self.resilience * (x - self.center)
        parts = []
        for kind in self.kinds:
            pull, part = kind.pull(x, blur)
            gradient += pull
            parts.append(part)
        distances = parts[0] if len(parts) == 1 else np.concatenate(parts)
        stiffness = stiffness_of(self.weights, distances, blur)
        holders = (distances <= blur).nonzero()[0]
        return Probe(
            x=x,
            gradient=gradient,
            distances=distances,
            farthest=float(distances[distances.argmax()]),
            stiffness=stiffness,
            total_stiffness=self.resilience + float(stiffness.sum()),
            held=float(self.weights[holders].sum()) if len(holders) else 0.0,
            slop=float(distances[holders].max()) if len(holders) else 0.0,
            force=norm(gradient),
        )

    def quick_curvature(self, probe: Probe, factors: Floats) -> float:
        """The sum of `Voters.quick_curvature` over the kinds."""
        spans = map(slice, self._firsts, self._firsts[1:])
        return sum(
            kind.quick_curvature(probe.x, probe.distances[span], factors[span])
            for kind, span in zip(self.kinds, spans, strict=True)
        )

    def means(self, voters: Indices) -> Floats:
        """The means of some voters, given in increasing order."""
        cuts = np.searchsorted(voters, self._firsts)
        parts = [
            self.kinds[i].means(voters[cuts[i] : cuts[i + 1]] - self._firsts[i])
            for i in np.flatnonzero(np.diff(cuts)).tolist()
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
