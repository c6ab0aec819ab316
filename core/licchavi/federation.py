"""The rounds of a run, in one process and without messages."""

from collections.abc import Sequence

import numpy as np

from licchavi.admission import divide_out_prior
from licchavi.aggregation import MAX_ROUNDS, aggregate_evidence
from licchavi.answers import Answers
from licchavi.arrays import Floats
from licchavi.local import gaussians, local_evidence, summarize
from licchavi.losses import OwnLoss
from licchavi.median import Distribution
from licchavi.progress import Progress
from licchavi.published import PublishedModel
from licchavi.resilience import Resilience
from licchavi.task import Task


def run_rounds(
    task: Task,
    answers: Answers,
    rights: Floats,
    resilience: Resilience,
    *,
    send: str = "summary",
    loss: OwnLoss | None = None,
    forged: Sequence[Distribution] = (),
    progress: Progress | None = None,
) -> PublishedModel:
    """Summarises and aggregates in turn, until the model settles or the rounds run out.

    ``forged`` posteriors join every round as they are, each with a voting right of 1.
    """
    everyone = np.append(rights, np.ones(len(forged)))
    model = None
    for _ in range(MAX_ROUNDS - 1):
        shared = None if model is None else model.shared
        sent: list[Distribution] | None = None
        if send == "summary":
            evidence = local_evidence(task, answers, shared, loss=loss, voting_right=rights)
            if forged and task.method == "paper":
                sent = [*gaussians(evidence), *forged]
        else:
            sent = [
                summarize(task, answers.user(n), shared, send=send, loss=loss, voting_right=right)
                for n, right in enumerate(rights)
            ]
            evidence, sent = divide_out_prior(task, sent), [*sent, *forged]
        if forged:
            evidence = evidence.followed_by(divide_out_prior(task, forged))
        model = aggregate_evidence(task, evidence, everyone, resilience, model, progress, sent)
        if model.settled:
            break
    assert model is not None
    return model
