"""The default method: ρ and a low-rank Σ^CL refined by EM with limited pulls, then the vote."""

from licchavi.refined.ballots import Ballots
from licchavi.refined.fitting import Refined, refine
from licchavi.refined.voting import Outcome, cast_votes

__all__ = ["Ballots", "Outcome", "Refined", "cast_votes", "refine"]
