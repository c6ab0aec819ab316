"""The algorithm of the paper, in one pass: eq. 6, 7 and 8, with a dense Σ^CL."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from licchavi.arrays import Floats
from licchavi.covariance import Dense
from licchavi.evidence import Evidence
from licchavi.incidence import Incidence
from licchavi.median import Distribution, matrix_qrgm, qrgm
from licchavi.penalty import Penalty
from licchavi.progress import Progress
from licchavi.refined import Outcome
from licchavi.resilience import Resilience
from licchavi.rights import effective_count
from licchavi.skewed import skewed_licchavi


def paper_method(
    dimension: int,
    posteriors: Sequence[Distribution],
    evidence: Evidence,
    rights: Floats,
    resilience: Resilience,
    progress: Progress,
) -> tuple[Floats, Dense, Outcome, bool]:
    """ρ, Σ^CL, the vote, and whether every solver converged.

    The matrix QRGM's W is ``resilience.covariance`` / d, because a user's distance from Σ is
    about d, and their weight against the centre therefore about 1 / d.
    """
    whole = [replace(posterior, elsewhere_variance=1.0) for posterior in posteriors]
    progress("The paper's three stages", 0, 3)
    local = qrgm(whole, rights, resilience=resilience.vote, center=np.zeros(dimension))
    progress("The paper's three stages", 1, 3)
    held = resilience.covariance / dimension
    spread = matrix_qrgm(whole, rights, resilience=held, origin=local.value)
    progress("The paper's three stages", 2, 3)
    covariance = Dense(np.asarray(spread.value, dtype=float))
    consensus = skewed_licchavi(evidence, rights, covariance.matrix, resilience.vote)
    progress("The paper's three stages", 3, 3)

    # The sandwich estimate: the spread of the pulls, through the objective's curvature.
    pull = covariance.solve(evidence, consensus.center, Penalty(rights, 0.0))[0]
    compliance = np.asarray(np.linalg.inv(consensus.hessian), dtype=float)
    moves = Incidence(evidence.users, evidence.coordinates, dimension).by_user(pull, compliance)
    variance = (moves**2).sum(axis=0) + resilience.vote * (compliance**2).sum(axis=0)
    evenly = effective_count(evidence, rights, dimension)
    effective = np.minimum(covariance.variances / variance, evenly)
    bound = 1 / (resilience.vote * np.sqrt(np.linalg.eigvalsh(covariance.matrix)[0]))
    outcome = Outcome(consensus.center, variance, effective, np.full(dimension, bound))
    converged = local.converged and spread.converged and consensus.converged
    return consensus.center, covariance, outcome, converged
