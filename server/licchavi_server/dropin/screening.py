"""Lowers the weight of updates that are far from the majority, or that copy each other.

A geometric median gives every client one unit of force. Honest updates point in many directions,
so in a large model the forces of n honest clients add up to little more than √n, while those of f
identical attackers add up to f. With unlike data, 8 attackers out of 20 then pull the median onto
their own point. Counting a tight group about once removes that advantage.

Every length here is relative to the *majority radius*, which a minority cannot raise above the
largest distance between two honest updates.
"""

import numpy as np

from licchavi.arrays import Floats
from licchavi.median.frame import lower_median

COPY_RADIUS = 0.45
"""Updates nearer to each other than about this many majority radii count as copies."""
NEAR, FAR = 1.5, 3.0
"""The weight fades to zero as the distance to a majority grows from NEAR to FAR majority radii."""


def distances_of(gram: Floats) -> Floats:
    """The distances between vectors with these inner products."""
    squares = gram.diagonal()
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * gram, 0))


def majority_reaches(distances: Floats, rights: Floats) -> Floats:
    """For each update, the radius of the smallest ball around it that holds a majority."""
    order = np.argsort(distances, axis=1)
    majority = (np.cumsum(rights[order], axis=1) > rights.sum() / 2).argmax(axis=1)
    everyone = np.arange(len(rights))
    reaches: Floats = distances[everyone, order[everyone, majority]]
    return reaches


def screened(gram: Floats, rights: Floats, resolution: float) -> tuple[Floats, float]:
    """The weights, which have the same sum as ``rights``, and the majority radius.

    Args:
        gram: The updates' inner products, shape (N, N).
        rights: Positive voting rights, shape (N,).
        resolution: A positive distance below which updates are the same.
    """
    distances = distances_of(gram)
    reaches = majority_reaches(distances, rights)
    radius = max(lower_median(reaches, rights), resolution)

    likeness = np.exp(-(np.minimum(distances / (COPY_RADIUS * radius), 4) ** 4))
    crowding = likeness @ rights / rights
    # Only crowding beyond the typical counts, or a close-knit majority would lose its majority.
    originality = np.minimum(lower_median(crowding, rights) / crowding, 1)
    nearness = np.clip((FAR - reaches / radius) / (FAR - NEAR), 0, 1)
    weights = rights * originality * nearness
    return weights * (rights.sum() / weights.sum()), radius
