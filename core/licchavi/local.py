"""Stage 1: a client turns its own answers into the posterior that it sends.

A posterior is always taken under the reference prior N(0, I), on the coordinates that the answers
touch, so that the server can divide that prior out again.
"""

from dataclasses import replace

import numpy as np

from licchavi.answers import Answers
from licchavi.arrays import Floats
from licchavi.covariance import LowRank
from licchavi.errors import InputError
from licchavi.evidence import Evidence
from licchavi.local_loss import LocalLoss
from licchavi.losses import OwnLoss
from licchavi.median import Distribution, Gaussian
from licchavi.mode import Mode, find_mode
from licchavi.penalty import Penalty
from licchavi.personal import personalize
from licchavi.published import SharedModel
from licchavi.sampling import gaussian_samples, importance_samples
from licchavi.task import Task

SENDS = ("summary", "samples")
_TRUST_RADIUS = 2.0


def local_evidence(
    task: Task,
    answers: Answers,
    model: SharedModel | None = None,
    *,
    loss: OwnLoss | None = None,
    voting_right: float | Floats = 1.0,
) -> Evidence:
    """Every user's loss, expanded at their θₙ under ``model``, or else at their local mode."""
    if model is not None and task.refreshes:
        return _trusted(
            task, personalize(model, answers, loss=loss, voting_right=voting_right).mode
        )
    local = LocalLoss(task, answers, loss)
    if not task.refreshes:
        return local.expand(np.zeros(len(local.coordinates)))[1]
    reference = LowRank(np.ones(task.dimension), np.zeros((task.dimension, 1)))
    quadratic = Penalty(np.full(answers.count, 1e12), 1.0)
    return _trusted(task, find_mode(local, np.zeros(task.dimension), reference, quadratic))


def _trusted(task: Task, mode: Mode) -> Evidence:
    """The expansion at the mode, curved enough for its minimum to stay where it is valid.

    A custom loss may be all but straight there, and its quadratic would then point far away.
    """
    evidence = mode.evidence
    if task.local_model != "custom":
        return evidence
    theta = mode.at(evidence.users.owners, evidence.coordinates)
    slope = evidence.times(theta) - evidence.information
    extra = np.maximum(np.abs(slope) / _TRUST_RADIUS - evidence.precision, 0)
    blocks = tuple(
        replace(b, matrices=b.matrices + extra[b.entries, None] * np.eye(len(b.entries[0])))
        for b in evidence.blocks
    )
    information, precision = evidence.information + extra * theta, evidence.precision + extra
    return replace(evidence, information=information, precision=precision, blocks=blocks)


def gaussians(evidence: Evidence) -> list[Gaussian]:
    """Every user's Laplace posterior (θ, Σ): Σ is the inverse of the Hessian, prior included."""
    variances = 1 / (1 + evidence.precision)
    means = variances * evidence.information
    covariances: dict[int, Floats] = {}
    for block in evidence.blocks:
        inverses = np.linalg.inv(block.matrices + np.eye(block.entries.shape[1]))
        inverses = (inverses + inverses.mT) / 2
        means[block.entries] = (inverses @ evidence.information[block.entries][..., None])[..., 0]
        covariances.update(zip(block.users.tolist(), inverses, strict=True))
    spans = map(evidence.users.span, range(evidence.users.count))
    return [
        Gaussian(means[span], covariances.get(user, variances[span]), evidence.coordinates[span], 1)
        for user, span in enumerate(spans)
    ]


def summarize(
    task: Task,
    answers: Answers,
    model: SharedModel | None = None,
    *,
    send: str = "summary",
    loss: OwnLoss | None = None,
    voting_right: float = 1.0,
) -> Distribution:
    """One user's posterior, as a (θ, Σ) summary or as weighted samples.

    Samples of a custom loss that has no Hessian come from importance sampling, and follow the true
    posterior. All other samples have exactly the mean and covariance of the summary.
    """
    if send not in SENDS:
        raise InputError(f"a client sends one of {SENDS}, not {send!r}")
    if answers.count != 1:
        raise InputError(f"a summary is of one user's answers, not of {answers.count} users'")
    exact = send == "samples" and loss is not None and loss.hessian is None and len(answers.values)
    evidence = local_evidence(
        task, answers, None if exact else model, loss=loss, voting_right=voting_right
    )
    summary = gaussians(evidence)[0]
    if exact:
        return importance_samples(summary, LocalLoss(task, answers, loss).own_values)
    return summary if send == "summary" else gaussian_samples(summary)
