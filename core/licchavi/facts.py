"""Facts about a user, such as a region or an age, as extra coordinates of θ."""

from dataclasses import dataclass

import numpy as np

from licchavi.arrays import Floats
from licchavi.errors import InputError


@dataclass(frozen=True)
class Fact:
    """Something that users may say about themselves: one of ``categories``, or a number.

    A category takes one coordinate each, which is +1 for those in it and −1 for the others. A
    number takes one, with ``scale`` mapped to [−1, 1] and values past it held at its ends.
    """

    name: str
    categories: tuple[str, ...] = ()
    scale: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if bool(self.categories) == (self.scale is not None):
            raise InputError(f"the fact {self.name!r} needs either categories or a scale")
        if self.scale is not None and not -np.inf < self.scale[0] < self.scale[1] < np.inf:
            raise InputError(f"the scale of the fact {self.name!r} must run from low to high")

    @property
    def width(self) -> int:
        """How many coordinates it takes."""
        return len(self.categories) or 1

    def encode(self, value: str | float | None) -> Floats:
        """The coordinates, shape (width,). They are NaN for a missing value or unknown category."""
        if self.scale is None:
            if str(value) not in self.categories:
                return np.full(self.width, np.nan)
            return np.where(np.array(self.categories) == str(value), 1.0, -1.0)
        try:
            number = np.nan if value is None else float(value)
        except ValueError:
            raise InputError(f"the fact {self.name!r} is a number, not {value!r}") from None
        return np.interp([number], self.scale, [-1.0, 1.0])
