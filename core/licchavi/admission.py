"""From the posteriors that clients send to evidence that honest answers could have given."""

from collections.abc import Sequence

import numpy as np

from licchavi import symmetric
from licchavi.arrays import Floats, Indices
from licchavi.evidence import Block, Evidence
from licchavi.local_loss import FACT_PRECISION
from licchavi.median import Distribution, Gaussian
from licchavi.ragged import Ragged
from licchavi.sampling import moments
from licchavi.task import Task

_LEAST_PRECISION = 1e-9
_MOST_PRECISION = 1e6
_LARGEST_NUMBER = 1e9


def divide_out_prior(task: Task, posteriors: Sequence[Distribution]) -> Evidence:
    """The likelihood factors of posteriors that were taken under the prior N(0, I)."""
    parts = [_moments(task, posterior) for posterior in posteriors]
    users = Ragged.of_sizes(np.array([len(part[0]) for part in parts], dtype=np.intp))
    coordinates = np.concatenate([np.zeros(0, dtype=np.intp), *(part[0] for part in parts)])
    means = np.concatenate([np.zeros(0), *(part[1] for part in parts)])
    variances = np.concatenate([np.zeros(0), *(_diagonal(part[2]) for part in parts)])
    precision = _precision(variances)
    information = means * (1 + precision)
    blocks = []
    full = np.array([n for n, part in enumerate(parts) if part[2].ndim == 2], dtype=np.intp)
    for batch, entries in users.of_equal_size(full):
        spreads, axes = np.linalg.eigh(np.array([parts[user][2] for user in batch]))
        block = Block(batch, entries, (axes * _precision(spreads)[:, None, :]) @ axes.mT)
        precision[entries] = symmetric.diagonals(block.matrices)
        information[entries] = means[entries] + block.times(means)
        blocks.append(block)
    return Evidence(users, coordinates, information, precision, tuple(blocks))


def admit(task: Task, evidence: Evidence) -> Evidence:
    """Limits what each user claims, whatever code they ran.

    A rating or a fact is put on its scale and given the task's own precision, so a forged summary
    of ratings says no more than some honest answers would. A yes-or-no answer has at most the
    logistic's curvature and slope. The pulls of other models are limited as they are aggregated.
    """
    precision, information = evidence.precision.copy(), evidence.information.copy()
    if task.local_model == "binary":
        opinion = evidence.coordinates < task.opinions
        precision[opinion] = np.minimum(precision[opinion], 1.0)
        information[opinion] = np.clip(information[opinion], -3.0, 3.0)
    known = np.zeros(task.dimension)
    known[task.opinions :] = FACT_PRECISION
    if task.local_model == "ratings":
        known[: task.opinions] = 1 / task.likelihood.variance(np.zeros(1))
    claimed = known[evidence.coordinates]
    for block in evidence.blocks:
        claimed[block.entries] = 0
    values = np.clip(information / np.maximum(precision, _LEAST_PRECISION), -1.0, 1.0)
    np.copyto(precision, claimed, where=claimed > 0)
    np.copyto(information, claimed * values, where=claimed > 0)
    return Evidence(evidence.users, evidence.coordinates, information, precision, evidence.blocks)


def _moments(task: Task, posterior: Distribution) -> tuple[Indices, Floats, Floats]:
    given = posterior.coordinates
    coordinates = np.arange(task.dimension) if given is None else np.asarray(given, dtype=np.intp)
    full = not task.separable and len(coordinates) <= task.largest_block
    if isinstance(posterior, Gaussian):
        mean, covariance = _bounded(posterior.mean), np.asarray(posterior.covariance, dtype=float)
        if covariance.ndim == 0:
            covariance = np.full(len(mean), covariance)
        return coordinates, mean, covariance if full else _diagonal(covariance)
    points = _bounded(posterior.points)
    weights = np.ones(len(points)) if posterior.weights is None else np.asarray(posterior.weights)
    weights = weights / weights.max()
    return coordinates, *moments(points, weights / weights.sum(), full=full)


def _bounded(values: object) -> Floats:
    return np.asarray(values, dtype=np.float64).clip(-_LARGEST_NUMBER, _LARGEST_NUMBER)


def _diagonal(covariance: Floats) -> Floats:
    return covariance.diagonal() if covariance.ndim == 2 else covariance


def _precision(variances: Floats) -> Floats:
    """What is left of a posterior's precision once the prior's is taken away."""
    return np.maximum(1 / np.maximum(variances, 1 / _MOST_PRECISION) - 1, _LEAST_PRECISION)
