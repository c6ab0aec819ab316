"""Stages 2 and 3 on the server: from the users' posteriors to the published model."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from licchavi.admission import admit, divide_out_prior
from licchavi.arrays import Floats
from licchavi.covariance import Covariance, Dense, LowRank
from licchavi.errors import ConvergenceWarning, InputError
from licchavi.evidence import Evidence
from licchavi.local import gaussians
from licchavi.median import Distribution
from licchavi.paper import paper_method
from licchavi.progress import Progress, silent
from licchavi.published import PublishedModel, SharedModel
from licchavi.refined import Ballots, Outcome, cast_votes, refine
from licchavi.resilience import Resilience
from licchavi.tally import activity_shares, count_activity, item_vote
from licchavi.task import Task

MAX_ROUNDS = 6
"""All rounds of a run by default, the last of which only delivers the model."""

_SETTLED = 0.03
_DEFAULT = Resilience()


def aggregate(
    task: Task,
    posteriors: Sequence[Distribution],
    rights: Floats,
    resilience: Resilience = _DEFAULT,
    previous: PublishedModel | None = None,
    progress: Progress | None = None,
) -> PublishedModel:
    """The model, from every user's latest posterior and their voting right.

    The posteriors must be well formed, but need not be honest. ``previous``, the model of the round
    before, only tells whether the run has settled.
    """
    evidence = divide_out_prior(task, posteriors)
    return aggregate_evidence(task, evidence, rights, resilience, previous, progress, posteriors)


def aggregate_evidence(
    task: Task,
    evidence: Evidence,
    rights: Floats,
    resilience: Resilience = _DEFAULT,
    previous: PublishedModel | None = None,
    progress: Progress | None = None,
    posteriors: Sequence[Distribution] | None = None,
) -> PublishedModel:
    """As `aggregate`, once the prior is divided out. The paper's QRGMs take ``posteriors``."""
    resilience.check(task)
    rights, progress = np.asarray(rights, dtype=float), progress or silent
    if rights.shape != (evidence.users.count,) or not ((rights >= 0) & (rights < 1e100)).all():
        raise InputError("each user needs one voting right, finite and not negative")
    counted = np.flatnonzero((rights > 0) & (count_activity(task, evidence) > 0))
    if len(counted) < len(rights):
        evidence, rights = evidence.of_users(counted), rights[counted]
    evidence = admit(task, evidence)
    activity = count_activity(task, evidence)

    as_ratings = None  # The model behind the vote, where that is not the published one.
    covariance: Covariance
    if not len(counted):
        center, covariance, outcome = _prior(task, resilience)
        converged = True
    elif task.method == "paper":
        sent = (
            gaussians(evidence) if posteriors is None else [posteriors[n] for n in counted.tolist()]
        )
        stages = paper_method(task.dimension, sent, evidence, rights, resilience, progress)
        center, covariance, outcome, converged = stages
    else:
        ballots = Ballots(task, evidence, rights)
        refined = refine(ballots, resilience.covariance, progress)
        center, covariance = refined.published(ballots)
        if not (converged := refined.remaining <= 1):
            message = f"the refinement still moves {refined.remaining:.1f} times its tolerance"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        if task.local_model == "binary":
            voting, evidence = _as_ratings(task, evidence)
            ballots = Ballots(voting, evidence, rights)
            refined = refine(ballots, resilience.covariance, progress)
            as_ratings = SharedModel(voting, *refined.published(ballots))
        outcome = cast_votes(ballots, refined.state, activity, resilience)

    shared = SharedModel(task, center, covariance)
    return PublishedModel(
        task,
        center,
        covariance,
        item_vote(as_ratings or shared, evidence, rights, outcome),
        resilience,
        participants=len(counted),
        activity=activity_shares(activity),
        converged=converged,
        settled=not task.refreshes or (previous is not None and _close(shared, previous)),
        rounds=1 if previous is None else previous.rounds + 1,
    )


def _prior(task: Task, resilience: Resilience) -> tuple[Floats, Covariance, Outcome]:
    zeros, ones = np.zeros(task.dimension), np.ones(task.dimension)
    covariance = Dense(np.diag(ones)) if task.method == "paper" else LowRank(ones, zeros[:, None])
    return zeros, covariance, Outcome(zeros, ones, zeros, 2 * task.reach / resilience.vote * ones)


def _as_ratings(task: Task, evidence: Evidence) -> tuple[Task, Evidence]:
    """Yes and no as ratings at the ends of the scale, so that a score is a share of the users.

    The sign of η is the answer, wherever the logistic loss was expanded.
    """
    ratings = replace(task, local_model="ratings")
    opinion = evidence.coordinates < task.opinions
    signs = np.where(
        opinion, np.sign(evidence.information) * evidence.precision, evidence.information
    )
    return ratings, admit(ratings, replace(evidence, information=signs))


def _close(new: SharedModel, old: PublishedModel) -> bool:
    """Whether ρ and the spread of opinions have all but stopped moving, relative to that spread."""
    spread, before = np.sqrt(new.covariance.variances), np.sqrt(old.covariance.variances)
    moves = ((new.center - old.center) ** 2 + (spread - before) ** 2) / spread**2
    return bool(np.sqrt(moves.mean()) < _SETTLED)
