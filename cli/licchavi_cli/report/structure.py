"""What Σ^CL says in words: the main axes of disagreement, and the items that go together."""

from dataclasses import dataclass

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.published import PublishedModel
from licchavi_cli.report.disclosure import most_answered

_MOST_ITEMS = 400
_MOST_AXES = 3
_PER_SIDE = 3
_PAIRS = 4
# An axis must explain more than this many items' worth of variance, and this share of the whole.
_WEAKEST_AXIS = 1.2
_SMALLEST_SHARE = 0.04
_WEAKEST_CORRELATION = 0.25


@dataclass(frozen=True)
class Axis:
    """A principal component of the correlations.

    Attributes:
        share: How much of the variance it explains.
        one_side: The items that correlate most with it.
        other_side: Those that correlate most against it. There may be none.
    """

    share: float
    one_side: list[int]
    other_side: list[int]


@dataclass(frozen=True)
class Pair:
    first: int
    second: int
    correlation: float


@dataclass(frozen=True)
class Structure:
    """The patterns among the ``studied`` most answered items. Items are given by position."""

    studied: int
    axes: list[Axis]
    together: list[Pair]
    opposed: list[Pair]


def structure(model: PublishedModel) -> Structure:
    """Studies a bounded number of items, so its cost does not grow with the catalogue."""
    items = most_answered(model, _MOST_ITEMS)
    if len(items) < 2:
        return Structure(len(items), [], [], [])
    matrix = _correlations(model, items)
    return Structure(
        len(items), _axes(matrix, items), _pairs(matrix, items, 1), _pairs(matrix, items, -1)
    )


def _correlations(model: PublishedModel, items: Indices) -> Floats:
    task = model.task
    if task.features is None:
        matrix = model.covariance.to_matrix(items)
    else:
        design = task.design[items]
        matrix = design @ model.covariance.to_matrix(slice(task.opinions)) @ design.T
    spread = np.sqrt(np.diagonal(matrix))
    return np.asarray(matrix / np.outer(spread, spread))


def _axes(matrix: Floats, items: Indices) -> list[Axis]:
    values, vectors = np.linalg.eigh(matrix)
    axes: list[Axis] = []
    for value, vector in zip(values[::-1][:_MOST_AXES], vectors.T[::-1], strict=False):
        if value < max(_WEAKEST_AXIS, _SMALLEST_SHARE * len(items)):
            break
        loadings = np.sqrt(value) * vector * np.sign(vector[np.abs(vector).argmax()])
        # An item illustrates one axis only, so that each axis says something new.
        loadings[np.isin(items, [j for axis in axes for j in axis.one_side + axis.other_side])] = 0
        one, other = (
            [
                int(items[j])
                for j in np.argsort(-side)[:_PER_SIDE]
                if side[j] >= _WEAKEST_CORRELATION
            ]
            for side in (loadings, -loadings)
        )
        if one:
            axes.append(Axis(float(value) / len(items), one, other))
    return axes


def _pairs(matrix: Floats, items: Indices, sign: int) -> list[Pair]:
    """The strongest correlations of this sign, with no item in two of them."""
    left = np.triu(sign * matrix, 1)
    pairs = []
    for _ in range(_PAIRS):
        i, j = divmod(int(left.argmax()), len(left))
        if left[i, j] < _WEAKEST_CORRELATION:
            break
        pairs.append(Pair(int(items[i]), int(items[j]), float(matrix[i, j])))
        left[[i, j]] = left[:, [i, j]] = 0
    return pairs
