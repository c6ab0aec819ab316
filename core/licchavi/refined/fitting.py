"""Runs the refinement to convergence, and chooses the rank."""

from dataclasses import dataclass

import numpy as np

from licchavi import symmetric
from licchavi.arrays import Floats
from licchavi.covariance import LowRank
from licchavi.progress import Progress
from licchavi.refined.ballots import Ballots
from licchavi.refined.state import State, initial_state
from licchavi.refined.step import improve

FIRST_RANK = 12
LARGEST_RANK = 48
MOST_PASSES = 200
_FEWEST_PASSES = 5
# Relative to the standard deviation of opinions.
_TOLERANCE = 4e-3
# The rank doubles if every factor lives, and three in four have this much variance, relative to D.
_STRONG_FACTOR = 0.04


@dataclass(frozen=True, eq=False)
class Refined:
    """The last state, and how far the last pass moved it, relative to the tolerance."""

    state: State
    remaining: float

    def published(self, ballots: Ballots) -> tuple[Floats, LowRank]:
        """ρ and Σ^CL on all of θ. Doubt about a row counts as variance of its own coordinate."""
        state, task = self.state, ballots.task
        is_opinion = np.arange(task.dimension) < task.opinions
        rows = np.outer(is_opinion, state.prior_mean)
        own = np.where(is_opinion, state.typical_own + state.prior_variance.sum(), 1.0)
        rows[ballots.touched] = state.rows
        own[ballots.touched] = state.own + symmetric.diagonals(state.doubts).sum(axis=1)
        return rows[:, 0].copy(), LowRank(own, rows[:, 1:].copy())


def refine(ballots: Ballots, resilience: float, progress: Progress) -> Refined:
    """Variational EM for the factor model, from the spectral start."""
    rank, largest = min(FIRST_RANK, ballots.dimension), min(LARGEST_RANK, ballots.dimension)
    while True:
        refined = _converge(ballots, initial_state(ballots, rank), resilience, progress)
        state = refined.state
        strengths = ballots.item_shares @ state.loadings**2
        if state.rank < rank or rank == largest:
            return refined
        if np.quantile(strengths, 0.25) < _STRONG_FACTOR * state.typical_own:
            return refined
        rank = min(2 * rank, largest)


def _converge(ballots: Ballots, state: State, resilience: float, progress: Progress) -> Refined:
    variance, share = ballots.variance, ballots.counts / ballots.counts.sum()
    for done in range(1, MOST_PASSES + 1):
        before, state = state, improve(ballots, state, resilience)
        moves = (state.center - before.center) ** 2 + (state.own - before.own) ** 2 / variance
        remaining = float(np.sqrt(share @ moves / variance)) / _TOLERANCE
        progress("Refining ρ and Σ", done, None)
        if remaining <= 1 and done >= _FEWEST_PASSES:
            break
    return Refined(state, remaining)
