"""Which items have enough voters for their figures to be shown."""

import numpy as np
from numpy.typing import NDArray

from licchavi.arrays import Indices
from licchavi.published import FEWEST_VOTERS, PublishedModel

# A pattern across items, learned from fewer people, is mostly a portrait of one of them.
FEWEST_FOR_PATTERNS = 20


def is_shown(model: PublishedModel) -> NDArray[np.bool_]:
    """By item, whether enough people answered for its figures to hide each one's answer."""
    return model.answered_by(FEWEST_VOTERS)


def is_well_answered(model: PublishedModel) -> NDArray[np.bool_]:
    """By item, whether enough people answered to say how it relates to other items."""
    return model.answered_by(FEWEST_FOR_PATTERNS)


def most_answered(model: PublishedModel, count: int) -> Indices:
    """The positions of at most ``count`` well-answered items, those with most voters first."""
    items = np.flatnonzero(is_well_answered(model))
    return items[np.argsort(-model.vote.voters[items], kind="stable")[:count]]
