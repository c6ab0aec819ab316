"""Lists of different lengths, one per user, held end to end in one array."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from licchavi.arrays import Floats, Indices

_NUMBERS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Ragged:
    """Who owns each element: user n has those from ``offsets[n]`` up to ``offsets[n + 1]``."""

    offsets: Indices

    @classmethod
    def of_sizes(cls, sizes: Indices) -> "Ragged":
        offsets = np.zeros(len(sizes) + 1, dtype=np.intp)
        np.cumsum(sizes, out=offsets[1:])
        return cls(offsets)

    @property
    def count(self) -> int:
        """The number of users."""
        return len(self.offsets) - 1

    @cached_property
    def sizes(self) -> Indices:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Indices:
        """The user of each element."""
        return np.repeat(np.arange(self.count), self.sizes)

    def span(self, user: int) -> slice:
        return slice(int(self.offsets[user]), int(self.offsets[user + 1]))

    def total(self, values: Floats) -> Floats:
        """Each user's sum of ``values``."""
        return sum_by(self.owners, values, self.count)

    def of_equal_size(self, users: Indices) -> Iterator[tuple[Indices, Indices]]:
        """Batches of these users, shape (n,), with their elements, shape (n, k), for k > 0.

        A batch is small enough to hold a k × k matrix for each of its users.
        """
        users = users[np.argsort(self.sizes[users], kind="stable")]
        for group in np.split(users, np.flatnonzero(np.diff(self.sizes[users])) + 1):
            if len(group) and (size := int(self.sizes[group[0]])):
                step = max(1, _NUMBERS_AT_ONCE // size**2)
                for start in range(0, len(group), step):
                    batch = group[start : start + step]
                    yield batch, self.offsets[batch, None] + np.arange(size)


def sum_by(groups: Indices, values: Floats, count: int) -> Floats:
    """The sum of ``values`` in each of ``count`` groups."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)
