"""The scale and the kind of answers, when nobody states them, with no user deciding alone."""

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.errors import RowError
from licchavi.ragged import sum_by
from licchavi.rights import weighted_quantile

# The share of the voting rights that it takes to reach a value, or to use ties.
_SUPPORT = 0.2
_NARROWEST_WHOLE_RANGE = 5.0


def infer_scale(
    users: Indices, values: Floats, rights: Floats, *, paired: bool
) -> tuple[float, float]:
    """The range of the answers of users who have a voting right.

    A fifth of the voting rights must reach each end of a core range. The scale may pass that by
    the core's width at most, so a smaller group stretches it by a bounded amount.

    Raises:
        RowError: A value lies further out than that.
    """
    sizes = np.abs(values) if paired else values
    lows, highs = np.full(len(rights), np.inf), np.full(len(rights), -np.inf)
    np.minimum.at(lows, users, sizes)
    np.maximum.at(highs, users, sizes)
    weights = np.where(np.isfinite(lows), rights, 0.0)
    if not weights.any():
        weights = np.isfinite(lows).astype(float)
    heard = weights[users] > 0
    lows, highs, weights = lows[weights > 0], highs[weights > 0], weights[weights > 0]
    # Among a few users, it takes two.
    support = min(0.5, max(_SUPPORT, 1.5 / len(weights)))
    low = -weighted_quantile(-lows, weights, 1 - support)
    high = weighted_quantile(highs, weights, 1 - support)
    low = -high if paired else low
    width = high - low or max(abs(high), 1.0)
    if low.is_integer() and high.is_integer():
        width = max(width, _NARROWEST_WHOLE_RANGE)
    # Where users give one answer each, the core is the middle of a bell, not its tails.
    width *= 3 if len(values) < 3 * len(weights) and not high.is_integer() else 1
    if (wild := heard & ((values < low - width) | (values > high + width))).any():
        row = int(wild.argmax())
        raise RowError(
            row,
            f"the answer {values[row]:g} is far outside the others, which mostly run from "
            f"{low:g} to {high:g}; correct it, or state the scale",
        )
    low, high = (-highs.max() if paired else lows.min()), highs.max()
    return (float(low), float(high)) if low < high else (float(low - 1), float(high + 1))


def infer_local_model(
    users: Indices, values: Floats, rights: Floats, high: float, *, paired: bool, features: bool
) -> str:
    """Ratings, linear with features, or the kind of comparisons that enough users make."""
    if not paired:
        return "linear" if features else "ratings"

    def common(rows: Floats) -> bool:
        return bool(rights @ (sum_by(users, rows, len(rights)) > 0) > _SUPPORT * rights.sum())

    if common(((values != 0) & (np.abs(values) != high)).astype(float)):
        return "graded"
    return "ties" if common((values == 0).astype(float)) else "comparisons"
