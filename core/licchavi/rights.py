"""Voting rights."""

import numpy as np
from numpy.typing import NDArray

from licchavi.arrays import Floats
from licchavi.errors import InputError


def cap_unverified(rights: Floats, verified: NDArray[np.bool_], cap: float | None) -> Floats:
    """The rights, with those of unverified accounts scaled down so as to total at most ``cap``."""
    if cap is None:
        return rights
    if not cap >= 0:
        raise InputError(f"the cap on unverified accounts must be zero or more, not {cap}")
    total = rights[~verified].sum()
    return rights if total <= cap else np.where(verified, rights, rights * (cap / total))


def weighted_quantile(values: Floats, rights: Floats, share: float) -> float:
    """The smallest value at or below which lies this share of the voting rights."""
    return float(np.quantile(values, share, weights=rights, method="inverted_cdf"))
