"""Which items have enough voters for their figures to be shown."""

import numpy as np
from numpy.typing import NDArray

from licchavi.arrays import Floats, Indices
from licchavi.published import PublishedModel

# With one voter, a tally or a score spells out the answer. With two, each can work out the other's.
FEWEST_VOTERS = 3
# A pattern across items, learned from fewer people, is mostly a portrait of one of them.
FEWEST_FOR_PATTERNS = 20


def is_shown(model: PublishedModel) -> NDArray[np.bool_]:
    """By item, whether enough people answered for its figures to hide each one's answer."""
    return _people(model) >= FEWEST_VOTERS - 1e-9


def is_well_answered(model: PublishedModel) -> NDArray[np.bool_]:
    """By item, whether enough people answered to say how it relates to other items."""
    return _people(model) >= FEWEST_FOR_PATTERNS - 1e-9


def most_answered(model: PublishedModel, count: int) -> Indices:
    """The positions of at most ``count`` well-answered items, those with most voters first."""
    items = np.flatnonzero(is_well_answered(model))
    return items[np.argsort(-model.vote.voters[items], kind="stable")[:count]]


def _people(model: PublishedModel) -> Floats:
    """A cautious head count. The model has only voting rights, and one person may hold many.

    The effective number of voters is never more than answered, whatever their rights.
    """
    vote = model.vote
    mean_right = max(1.0, vote.voters.max() / max(model.participants, 1))
    return np.where(vote.effective_voters > FEWEST_VOTERS - 1 + 1e-6, vote.voters / mean_right, 0.0)
