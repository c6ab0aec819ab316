"""Robust changes of origin and unit, which keep every square within floating point's range."""

import math
from dataclasses import dataclass, replace

import numpy as np

from licchavi.arrays import Floats
from licchavi.median.result import Median

EPSILON = float(np.finfo(float).eps)
HORIZON = 1e30
"""A voter farther than this many units is brought in along its ray. Only its direction counts."""


def median_index(values: Floats, weights: Floats) -> int:
    """The index of the weighted median; of the upper one if there are two."""
    if weights.min() == weights.max():
        return int(np.argpartition(values, len(values) // 2)[len(values) // 2])
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return int(order[np.searchsorted(below, below[-1] / 2, side="right")])


def lower_median(values: Floats, weights: Floats) -> float:
    """The weighted median; the lower one if there are two."""
    return float(values[median_index(-values, weights)])


def largest(values: Floats) -> float:
    """The largest absolute value: a norm that cannot overflow."""
    return float(np.abs(values).max(initial=0))


def reach_of(weights: Floats, resilience: float) -> float:
    """Σw / W, the farthest that a QRGM can be from its centre."""
    return float(weights.sum()) / resilience if resilience else math.inf


def unit_near(size: float) -> float:
    """A power of two near ``size``: dividing by it is exact."""
    return math.ldexp(1.0, min(max(math.frexp(size)[1], -1000), 1000))


def shrinking(sizes: Floats, unit: float) -> Floats:
    """Factors that express voters of the given sizes in ``unit``, within the horizon."""
    return 1 / np.maximum(sizes / HORIZON, unit)


@dataclass(frozen=True)
class Frame:
    """Coordinates y in which x = origin + unit·y."""

    origin: Floats
    unit: float

    @classmethod
    def around(cls, anchor: Floats, size: float, center: Floats, reach: float) -> "Frame":
        """A frame for voters of median ``size``, of whom ``anchor`` is a typical one."""
        if reach == math.inf:
            return cls(anchor, unit_near(size))
        held_back = reach / 2 < largest(anchor / 2 - center / 2)
        unit = unit_near(min(max(size, largest(center)), reach))
        return cls(center if held_back else anchor, unit)

    def enter(self, point: Floats) -> Floats:
        """The frame's coordinates of ``point``."""
        return (point / 2 - self.origin / 2) / (self.unit / 2)

    def leave(self, median: Median) -> Median:
        """A result in the caller's coordinates, with the rounding that this adds."""
        value = (self.origin / 2 + self.unit / 2 * median.value) * 2
        rounding = EPSILON * math.sqrt(value.size) * largest(value) if median.value.any() else 0.0
        return replace(median, value=value, error_bound=self.unit * median.error_bound + rounding)
