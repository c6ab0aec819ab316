"""How many fake accounts it would take to move each result, from the proven bounds."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from licchavi.arrays import Floats
from licchavi.bounds import is_unconditional, proven_right
from licchavi.published import PublishedModel
from licchavi_cli.report.disclosure import is_shown
from licchavi_cli.report.ruler import Ruler

_BANDS = (1, 5, 10, 20, 50, 100, 200, 500, 1000, 10_000)


@dataclass(frozen=True, eq=False)
class Protection:
    """Proven minimum numbers of accounts, each with a voting right of 1.

    Attributes:
        step: A tenth of the scale, or the promised largest shift if that is more.
        to_move: By item, how many it takes to move the score by ``step``.
        typical: The median of that over the items shown, rounded down.
        bands: For each range of that number, how many of those items fall in it.
        unconditional: Whether this holds even though fakes also move ρ and Σ^CL.
    """

    step: float
    to_move: Floats
    typical: int
    bands: dict[str, int]
    unconditional: bool


def protection(model: PublishedModel) -> Protection:
    step = max(Ruler.of(model).span / 10, model.resilience.shift or 0.0)
    # Accounts come whole. The tolerance keeps rounding errors from adding one.
    to_move = np.clip(np.ceil(proven_right(model, step) * (1 - 1e-9)), 1, 1e15)
    shown = to_move[is_shown(model)]
    counts = np.histogram(shown, [*_BANDS, np.inf])[0]
    labels = [f"{low:,} to {high - 1:,}" for low, high in pairwise(_BANDS)]
    labels.append(f"{_BANDS[-1]:,} or more")
    # The empty bands on either side give the others their context.
    used = np.flatnonzero(counts)
    near = slice(max(used[0] - 1, 0), used[-1] + 2) if len(used) else slice(0)
    bands = dict(zip(labels[near], counts[near].tolist(), strict=True))
    typical = int(np.median(shown)) if len(shown) else 0
    return Protection(step, to_move, typical, bands, is_unconditional(model))
