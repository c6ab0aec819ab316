"""The items worth reading first, ranked by what is nearly sure of them, not by a lucky estimate."""

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.published import PublishedModel
from licchavi_cli.report.disclosure import is_shown

# A 95% range reaches this many standard errors to each side.
MARGIN = 1.96


def most_agreed(model: PublishedModel, count: int) -> Indices:
    """The positions of at most ``count`` items, by the low end of the score's 95% range."""
    return leading(model, model.vote.score - MARGIN * model.vote.uncertainty, count)


def most_divisive(model: PublishedModel, count: int) -> Indices:
    """The positions of at most ``count`` items, by the low end of the disagreement's 95% range.

    The logarithm of a standard deviation from n voters has a standard error of 1 / √(2(n − 1)).
    """
    vote = model.vote
    freedom = np.maximum(np.minimum(vote.voters, model.participants) - 1, 1)
    return leading(model, vote.disagreement * np.exp(-MARGIN / np.sqrt(2 * freedom)), count)


def leading(model: PublishedModel, merit: Floats, count: int) -> Indices:
    """The items of highest merit, best first, leaving out those with too few voters to show."""
    shown = np.flatnonzero(is_shown(model))
    return shown[np.argsort(-merit[shown], kind="stable")[:count]]
