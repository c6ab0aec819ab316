"""From the vote on θ's coordinates to figures by item, with the plain tally beside them."""

import numpy as np

from licchavi.arrays import Floats
from licchavi.evidence import Evidence
from licchavi.mode import quadratic_mode
from licchavi.penalty import Penalty
from licchavi.published import ACTIVITY_BINS, SharedModel, Vote
from licchavi.refined import Outcome
from licchavi.task import Task


def item_vote(model: SharedModel, evidence: Evidence, rights: Floats, outcome: Outcome) -> Vote:
    """The vote in the answers' units."""
    task = model.task
    count, entry_rights = task.opinions, rights[evidence.users.owners]
    voters = evidence.by_coordinate(entry_rights, task.dimension)[:count]
    totals = evidence.by_coordinate(
        entry_rights * _opinions(model, evidence, rights), task.dimension
    )
    tally = totals[:count] / np.where(voters > 0, voters, np.nan)
    score, variance, effective, sensitivity = (part[:count] for part in vars(outcome).values())
    spread = model.covariance.variances[:count]
    if task.features is not None:
        design, everywhere = task.design, np.ones(len(task.items))
        score, tally, variance = design @ score, design @ tally, design**2 @ variance
        spread = ((design @ model.covariance.to_matrix(slice(count))) * design).sum(axis=1)
        voters, effective = voters.max() * everywhere, np.median(effective) * everywhere
        sensitivity = np.abs(design) @ sensitivity

    def answer(scores: Floats) -> Floats:
        return task.in_answer_units(task.likelihood.mean(scores))

    def width(variances: Floats) -> Floats:
        ends = (task.likelihood.mean(score + side * np.sqrt(variances)) for side in (1, -1))
        return np.asarray(task.unit * np.subtract(*ends) / 2)

    # Every link is steepest at zero.
    steepest = task.unit * float(task.likelihood.mean(np.array([1e-6]))[0]) / 1e-6
    plain = task.in_answer_units(tally) if task.separable else answer(tally)
    return Vote(
        answer(score),
        width(variance),
        plain,
        voters,
        effective,
        width(spread),
        steepest * sensitivity,
    )


def _opinions(model: SharedModel, evidence: Evidence, rights: Floats) -> Floats:
    """By entry: the answer itself where the evidence shows it, or else the user's θₙ."""
    task = model.task
    if task.local_model == "binary":
        return np.sign(evidence.information)
    if task.separable:
        return evidence.information / evidence.precision
    penalty = Penalty.of_method(task.method, evidence.users.sizes, rights)
    mode = quadratic_mode(evidence, model.center, model.covariance, penalty)
    return np.clip(mode.at(evidence.users.owners, evidence.coordinates), -task.reach, task.reach)


def count_activity(task: Task, evidence: Evidence) -> Floats:
    """How many items each user answered about. In a feature model, their precision stands in."""
    opinion = evidence.coordinates < task.opinions
    counts = 1.0 if task.features is None else evidence.precision
    return evidence.users.total(np.where(opinion, counts, 0.0))


def activity_shares(activity: Floats) -> Floats:
    """The share of all activity in each equal slice of the users, most silent first."""
    if not activity.any():
        return np.zeros(ACTIVITY_BINS)
    curve = np.append(0, np.cumsum(np.sort(activity))) / activity.sum()
    cuts = np.linspace(0, len(activity), ACTIVITY_BINS + 1)
    return np.asarray(np.diff(np.interp(cuts, np.arange(len(curve)), curve)))
