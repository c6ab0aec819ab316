"""Bounds on the distance from a point to the minimiser, for any W ≥ 0.

If the objective's slope at distance r from x points outward in every direction, the minimiser is
within r. Along a unit direction e, that slope is at least

    held − ‖gradient‖ + r·(W + eᵀHe),   H = Σ wᵢ (tr(Mᵢ)·I − Mᵢ) / (√(κ·tr Mᵢ) + r)³,

where Mᵢ = E (x − Xᵢ)(x − Xᵢ)ᵀ, and κ is 1 for points and 3 for Gaussians. Each term of H is
positive semi-definite, so any subset of the voters gives a valid bound.
"""

import math

import numpy as np

from licchavi.median.frame import EPSILON
from licchavi.median.objective import Objective, Probe, norm

_BLOCK_ENTRIES = 1 << 17


def bound_within(objective: Objective, probe: Probe, radius: float, *, thorough: bool) -> float:
    """A bound on the error of ``probe.x``. It is proven only if it is at most ``radius``."""
    force = probe.force + objective.noise
    if force < probe.held:
        return probe.slop * math.sqrt(2 * probe.held / (probe.held - force))
    if radius == 0:
        return math.inf
    excess = force - probe.held * (1 - 2 * (probe.slop / radius) ** 2)
    curvature = objective.resilience
    if excess > curvature * radius:
        if len(probe.x) == 1:
            return radius if _brackets(objective, probe, radius) else math.inf
        curvature += _curvature(objective, probe, radius, thorough)
    bound = excess / curvature if curvature else math.inf
    return max(bound, radius) if probe.slop else bound


def best_bound(objective: Objective, probe: Probe, radius: float) -> float:
    """A proven bound, however large, found by trying larger and larger radii."""
    ceiling = _coarse_bound(objective, probe)
    radius = max(radius, probe.excess / (probe.total_stiffness or math.inf), EPSILON * ceiling)
    while radius < ceiling:
        bound = bound_within(objective, probe, radius, thorough=True)
        if bound <= radius:
            return bound
        radius = max(4 * radius, 2 * bound if len(probe.x) > 1 else 0)
    return ceiling


def _coarse_bound(objective: Objective, probe: Probe) -> float:
    """A bound that needs no curvature from the voters."""
    if objective.resilience:
        return (probe.excess + objective.noise) / objective.resilience + probe.slop
    # Voters of total share s within distance d push back from r with at least s·(1 − 2d²/r²).
    order = np.argsort(probe.distances)
    shares = np.cumsum(objective.weights[order]) / objective.weights.sum()
    majority = shares > 0.5 + 1e-9
    radii = probe.distances[order][majority] / np.sqrt(1 - 0.5 / shares[majority])
    return float(radii.min())


def _brackets(objective: Objective, probe: Probe, radius: float) -> bool:
    """Whether, in one dimension, the slope changes sign within ``radius``."""
    ends = ((side, objective.probe(probe.x + side * radius)) for side in (-1, 1))
    return all(side * end.gradient[0] + end.held >= -objective.noise for side, end in ends)


def _curvature(objective: Objective, probe: Probe, radius: float, thorough: bool) -> float:
    """A lower bound on the smallest eigenvalue of H, from all voters or from the stiffest few."""
    dimension = len(probe.x)
    spans = math.sqrt(objective.kurtosis) * probe.distances + max(radius, 1e-90)
    factors = probe.stiffness * (probe.distances / spans) / (spans * spans)
    total = float(factors @ objective.girths)
    quick = total + objective.quick_curvature(probe, factors)
    if not thorough and quick > probe.total_stiffness / 16:
        return quick
    count = max(32, sum(kind.entries for kind in objective.kinds) // (8 * dimension))
    if thorough or count >= len(factors):
        voters = np.arange(len(factors))
    else:
        voters = np.sort(np.argpartition(probe.stiffness, -count)[-count:])
    blocks = min(len(voters) * dimension // _BLOCK_ENTRIES, len(voters) // 4)
    for block in np.array_split(voters, max(blocks, 1)):
        offsets = objective.means(block)
        offsets -= probe.x
        offsets *= np.sqrt(factors[block])[:, None]
        gram = offsets @ offsets.T if len(block) < dimension else offsets.T @ offsets
        # The Frobenius norm bounds the largest eigenvalue, and costs no decomposition.
        total += max(float(gram.trace()) * (1 - 64 * EPSILON) - norm(gram.ravel()), 0.0)
    return max(total, quick)
