"""Voting rights."""

import numpy as np
from numpy.typing import NDArray

from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.evidence import Evidence


def cap_unverified(rights: Floats, verified: NDArray[np.bool_], cap: float | None) -> Floats:
    """The rights, with those of unverified accounts scaled down so as to total at most ``cap``."""
    if cap is None:
        return rights
    if not cap >= 0:
        raise InputError(f"the cap on unverified accounts must be zero or more, not {cap}")
    total = rights[~verified].sum()
    return rights if total <= cap else np.where(verified, rights, rights * (cap / total))


def effective_count(evidence: Evidence, rights: Floats, dimension: int) -> Floats:
    """On each coordinate, how many equal voters would be as diverse as its own: (Σw)² / Σw²."""
    relative = (rights / rights.max())[evidence.users.owners]
    squares = np.maximum(evidence.by_coordinate(relative**2, dimension), 1e-300)
    return evidence.by_coordinate(relative, dimension) ** 2 / squares


def weighted_quantile(values: Floats, rights: Floats, share: float) -> float:
    """The smallest value at or below which lies this share of the voting rights."""
    order = np.argsort(values)
    below = np.cumsum(rights[order])
    return float(values[order[np.searchsorted(below, share * below[-1] * (1 - 1e-12))]])
