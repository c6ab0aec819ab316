"""Where listening to the silent made a real difference to the plain tally."""

import math
from dataclasses import dataclass

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.published import PublishedModel
from licchavi_cli.report.disclosure import is_well_answered
from licchavi_cli.report.highlights import MARGIN
from licchavi_cli.report.ruler import Ruler

_FALSE_DISCOVERIES = 0.05
_SMALLEST_SHARE_OF_SCALE = 0.025


@dataclass(frozen=True, eq=False)
class Corrections:
    """Items, by position.

    Attributes:
        clear: Those whose score left the tally by more than chance and caution explain. The
            reversed ones come first, and then the largest changes.
        reversed: Those of them whose whole 95% range is across the scale's middle from the tally.
    """

    clear: Indices
    reversed: Indices


def corrections(model: PublishedModel) -> Corrections:
    """Tests each well-answered item, holding false discoveries to 5% (Benjamini and Hochberg).

    The paper's method gives none: it is a median, which differs from a mean whoever is silent.
    """
    vote, ruler = model.vote, Ruler.of(model)
    tested = np.flatnonzero(is_well_answered(model) & (model.task.method == "refined"))
    change = _beyond_shrinkage(model, tested)
    chance = vote.disagreement[tested] / np.sqrt(
        np.minimum(vote.voters[tested], model.participants)
    )
    errors = change / np.maximum(np.maximum(chance, vote.uncertainty[tested]), 1e-200)
    odds = np.array([math.erfc(z / math.sqrt(2)) for z in errors.tolist()])
    ordered = np.sort(odds)
    passes = ordered * len(odds) <= _FALSE_DISCOVERIES * np.arange(1, len(odds) + 1)
    real = odds <= ordered[passes].max(initial=-1)
    clear = tested[real & (change >= _SMALLEST_SHARE_OF_SCALE * ruler.span)]

    score, tally = vote.score[clear] - ruler.middle, vote.tally[clear] - ruler.middle
    crossed = score * np.round(tally, ruler.decimals) < 0
    crossed &= np.abs(score) > MARGIN * vote.uncertainty[clear]
    return Corrections(clear[np.lexsort((-np.abs(score - tally), ~crossed))], clear[crossed])


def _beyond_shrinkage(model: PublishedModel, items: Indices) -> Floats:
    """How far each score is from anywhere that the resilience alone could have taken the tally.

    The resilience pulls toward the prior's centre, which is not published: it is taken to lie
    anywhere between the middle of the scale and the quartiles of the scores.
    """
    vote, held = model.vote, model.resilience
    score, tally, voters = vote.score[items], vote.tally[items], vote.voters[items]
    mass = voters + held.vote
    if held.accounts is not None and held.shift is not None:
        mass = np.maximum(mass, 4 * held.accounts * model.task.unit / held.shift)
    centres = np.append(np.quantile(vote.score, [0.25, 0.75]), model.task.origin)
    down = (1 - voters / mass) * np.maximum(tally - centres.min(), 0)
    up = (1 - voters / mass) * np.maximum(centres.max() - tally, 0)
    return np.asarray(np.abs(score - np.clip(score, tally - down, tally + up)))
