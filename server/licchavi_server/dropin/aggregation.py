"""The QRGM of whole models, centred on the global model.

It reads the replies twice, in place: once for the inner products of the updates, and once to add
them up. Everything in between works on N × N numbers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from licchavi.arrays import Floats
from licchavi.median.checks import Stopping
from licchavi.median.frame import lower_median
from licchavi.median.result import announced
from licchavi.median.span import combination, embedded, gram_of, solve_shares
from licchavi_server.dropin.model import Model, Vote
from licchavi_server.dropin.screening import distances_of, majority_reaches, screened
from licchavi_server.dropin.tensors import Tensor, quoted

_LONGEST, _SHORTEST = 1e60, 1e-60  # Updates beyond these norms are refused, or taken for zero.
_RESILIENCE = 0.1  # The default W, in mean voting rights per median norm of an update.
_SMOOTHING = 0.3  # Everyone's least uncertainty by default, in majority radii.
_BLOCK_ENTRIES = 1 << 18


@dataclass(frozen=True)
class Aggregate:
    """The next global model, and how it came about. Votes are known by their index."""

    tensors: dict[str, Tensor]
    resilience: float
    max_influence: float
    weights: Floats
    rejected: dict[int, str]


@dataclass(frozen=True)
class _Step:
    shares: Floats  # The step is the sum of the updates, each times its share.
    weights: Floats
    resilience: float
    max_influence: float


def aggregate(
    model: Model, votes: Sequence[Vote], rights: Floats, resilience: float | None
) -> Aggregate:
    """Aggregate votes with positive rights: by eq. 1 if ``resilience`` is given, else screened."""
    single = all(model.row(name).itemsize <= 4 for name in model.continuous)
    single = single and resilience is None and bool(votes)
    gram, rejected = _products(model, votes, np.float32 if single else np.float64)
    if single and not _resolved(gram, rights):
        gram, rejected = _products(model, votes, np.float64)
    kept = [index for index in range(len(votes)) if index not in rejected]
    weights = np.zeros(len(votes))
    if not kept:
        return Aggregate(model.tensors, resilience or 0.0, 0.0, weights, rejected)

    votes, unit = [votes[index] for index in kept], float(rights[kept].max())
    rights, gram = rights[kept] / unit, gram[np.ix_(kept, kept)]
    still = gram.diagonal() < _SHORTEST**2
    gram[still] = gram[:, still] = 0
    spreads = np.array([vote.spread for vote in votes])
    if resilience is None:
        step = _screened_step(gram, rights, spreads)
    else:
        shares = _shares(gram, rights, resilience / unit, spreads)
        step = _Step(
            shares, rights, resilience / unit, unit / resilience if resilience else math.inf
        )
    weights[kept] = step.weights * unit
    rejected |= {i: "its update is far from the majority's" for i in kept if not weights[i]}

    tensors, doubt = dict(model.tensors), 0.0
    for name in model.continuous:
        rows, start = [vote.rows[name] for vote in votes], model.row(name)
        row = combination(rows, step.shares, start)
        row += start
        doubt += _keep_sign(row, start, rows, rights)
        tensors[name] = model.shaped(name, row)
    for name in model.discrete:
        tensors[name] = model.shaped(name, _medians([vote.rows[name] for vote in votes], rights))
    influence = step.max_influence + math.sqrt(doubt)
    return Aggregate(tensors, step.resilience * unit, influence, weights, rejected)


def _products(
    model: Model, votes: Sequence[Vote], dtype: type[np.floating]
) -> tuple[Floats, dict[int, str]]:
    """The updates' inner products, and what is wrong with those that have none."""
    gram = np.zeros((len(votes), len(votes)))
    rejected: dict[int, str] = {}
    for name in model.continuous if votes else ():
        part = gram_of([vote.rows[name] for vote in votes], model.row(name), dtype=dtype)
        for index in np.flatnonzero(~(part.diagonal() < _LONGEST**2)).tolist():
            finite = np.isfinite(votes[index].rows[name]).all()
            fault = "enormous values" if finite else "NaN or infinity"
            rejected.setdefault(index, f"array {quoted(name)} holds {fault}")
        with np.errstate(invalid="ignore"):
            gram += part
    gram[list(rejected)] = gram[:, list(rejected)] = 0
    return gram, rejected


def _resolved(gram: Floats, rights: Floats) -> bool:
    """Whether float32, which is twice as fast, has measured the updates and told them apart."""
    typical = lower_median(np.sqrt(gram.diagonal()), rights)
    radius = lower_median(majority_reaches(distances_of(gram), rights), rights)
    return 1e-12 < typical < min(30 * radius, 1e12)


def _screened_step(gram: Floats, rights: Floats, spreads: Floats) -> _Step:
    """A QRGM of the screened updates, cut to the length of the median update."""
    norms = np.sqrt(gram.diagonal())
    typical = lower_median(norms, rights)
    # Whatever one client does, the median norm, and so the step, stays below `longest`.
    order = np.argsort(norms)
    rank = np.searchsorted(np.cumsum(rights[order]), rights.sum() / 2 + rights.max())
    longest = float(norms[order[min(rank, len(order) - 1)]])
    if not typical:
        return _Step(np.zeros_like(rights), rights, math.inf, longest)
    weights, radius = screened(gram, rights, 1e-6 * typical)
    resilience = _RESILIENCE * float(rights.mean()) / typical
    shares = _shares(gram, weights, resilience, spreads + (_SMOOTHING * radius) ** 2)
    length = math.sqrt(max(float(shares @ gram @ shares), 0))
    shares *= typical / max(length, typical)
    return _Step(shares, weights, resilience, min(length, typical) + longest)


def _shares(gram: Floats, weights: Floats, resilience: float, spreads: Floats) -> Floats:
    points = embedded(gram)
    center = np.zeros(points.shape[1])
    median, _ = solve_shares(points, weights, resilience, center, Stopping(), spreads)
    return announced(median).value[:-1]


def _keep_sign(row: Floats, start: Tensor, rows: Sequence[Tensor], rights: Floats) -> float:
    """Keep ``row`` non-negative if the global model's and a majority's are, as variances are.

    Return the squared size of that correction if one client could decide whether it is made.
    """
    if start.min() < 0 or row.min() >= 0:
        return 0.0
    margin = rights @ np.array([1 if other.min() >= 0 else -1 for other in rows])
    correction = float(np.square(np.minimum(row, 0)).sum())
    if margin > 0:
        np.maximum(row, 0, out=row)
    return correction if abs(margin) <= 2 * rights.max() else 0.0


def _medians(rows: Sequence[Tensor], rights: Floats) -> Tensor:
    """Each coordinate's weighted median. It is one of the clients' values, so it is exact."""
    parts, width = [], max(1, _BLOCK_ENTRIES // len(rows))
    for first in range(0, len(rows[0]), width):
        block = np.stack([row[first : first + width] for row in rows], axis=1)
        order = np.argsort(block, axis=1)
        middle = (np.cumsum(rights[order], axis=1) >= rights.sum() / 2).argmax(axis=1)
        everyone = np.arange(len(block))
        parts.append(block[everyone, order[everyone, middle]])
    return np.concatenate(parts)
