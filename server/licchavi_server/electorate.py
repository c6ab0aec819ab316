"""Who may vote, and with what right. Nothing here comes from a client."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.rights import cap_unverified


class Electorate:
    """Voting rights by node id. Without a list, every node is unverified and has a right of 1."""

    def __init__(
        self,
        voting_rights: Mapping[int, float] | None,
        unverified_right: float,
        unverified_cap: float | None,
    ) -> None:
        self._listed = dict(voting_rights or {})
        for node, right in self._listed.items():
            if not isinstance(node, int | np.integer):
                raise InputError(f"voting_rights must be keyed by node id, but has {node!r}.")
            _require_right(right, f"The voting right of node {node}")
        _require_right(unverified_right, "unverified_right")
        if unverified_cap is not None:
            _require_right(unverified_cap, "unverified_cap")
        self._unlisted_right = 1.0 if voting_rights is None else unverified_right
        self._cap = unverified_cap
        self._places = {node: place for place, node in enumerate(self._listed)}

    def right(self, node: int) -> float:
        """A node's right, before the cap."""
        return self._listed.get(node, self._unlisted_right)

    def in_order(self, nodes: Iterable[int]) -> list[int]:
        """Listed nodes in the list's order, then the others: never in the order of arrival."""
        return sorted(nodes, key=lambda node: (self._places.get(node, math.inf), node))

    def capped_rights(self, nodes: Sequence[int]) -> Floats:
        """The rights with which these nodes vote together."""
        rights = np.array([self.right(node) for node in nodes], dtype=np.float64)
        verified = np.array([node in self._listed for node in nodes], dtype=bool)
        return cap_unverified(rights, verified, self._cap)

    def attendance(self, voters: Sequence[int]) -> int:
        """How many voters count toward a quorum: where nodes are listed, only those."""
        return sum(node in self._listed for node in voters) if self._listed else len(voters)

    def __str__(self) -> str:
        cap = "" if self._cap is None else f", capped at {self._cap:g}"
        return f"{len(self._listed):,} nodes listed, others {self._unlisted_right:g}{cap}"


def _require_right(value: float, name: str) -> None:
    if not 0 <= value < 1e100:
        raise InputError(f"{name} must be finite and not negative, but is {value}.")
