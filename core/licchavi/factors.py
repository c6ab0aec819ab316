"""Conditioning on evidence when θ = ρ + Lu + e, with u ~ N(0, I) and e ~ N(0, D).

The cost is r² per entry and r³ per user, for r factors. Integrating e out turns a user's precision
Λ into P = (I + ΛD)⁻¹Λ, and leaves a Gaussian in u alone.
"""

from dataclasses import dataclass

import numpy as np

from licchavi import symmetric
from licchavi.arrays import Floats
from licchavi.evidence import Block, Evidence
from licchavi.incidence import Incidence


@dataclass(frozen=True, eq=False)
class Damped:
    """Evidence on Lu alone: its loss is ½(Lu)ᵀP(Lu) − slopeᵀLu.

    Attributes:
        slope: By entry.
        precision: The diagonal of P, by entry.
        couplings: The rest of P, for the users who have any.
    """

    slope: Floats
    precision: Floats
    couplings: tuple[Block, ...]

    def pull(self, fitted: Floats) -> Floats:
        """The force a = −∇L(θ) that each entry exerts on ρ, when Lu is ``fitted``."""
        pull = self.slope - self.precision * fitted
        for block in self.couplings:
            pull[block.entries] -= block.times(fitted)
        return pull

    def curvature(self) -> Floats:
        """A diagonal that dominates P, so that a step taken with it never overshoots."""
        curvature = self.precision.copy() if self.couplings else self.precision
        for block in self.couplings:
            curvature[block.entries] += np.abs(block.matrices).sum(axis=2)
        return curvature


def damp(evidence: Evidence, center: Floats, own_variance: Floats) -> Damped:
    """Integrates e out, given ρ and D by entry."""
    raw = evidence.information - evidence.times(center)
    shrink = 1 / (1 + evidence.precision * own_variance)
    slope, precision, couplings = raw * shrink, evidence.precision * shrink, []
    for block in evidence.blocks:
        system = block.matrices * own_variance[block.entries][:, None, :]
        symmetric.diagonals(system)[:] += 1
        sides = np.concatenate([raw[block.entries][..., None], block.matrices], axis=2)
        solved = np.linalg.solve(system, sides)
        slope[block.entries], matrices = solved[..., 0], solved[..., 1:]
        precision[block.entries] = symmetric.diagonals(matrices)
        symmetric.diagonals(matrices)[:] = 0
        couplings.append(Block(block.users, block.entries, matrices))
    return Damped(slope, precision, tuple(couplings))


def factor_precision(
    evidence: Evidence, incidence: Incidence, damped: Damped, loadings: Floats, moments: Floats
) -> Floats:
    """LᵀPL for each user, shape (users, r, r). ``moments`` holds each row's E[llᵀ], packed."""
    gram = symmetric.unpacked(incidence.by_user(damped.precision, moments), loadings.shape[1])
    for block in damped.couplings:
        rows = loadings[evidence.coordinates[block.entries]]
        gram[block.users] += rows.mT @ (block.matrices @ rows)
    return gram
