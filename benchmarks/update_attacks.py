"""Attacks on model updates. Attackers collude, and see the honest updates and the strategy."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from licchavi.arrays import Floats

ATTACKS = (
    "sign flip",
    "inner product",
    "A Little Is Enough",
    "Min-Max",
    "mimic",
    "noise",
    "label flip",
    "replacement",
)
DISGUISED = "inner product, disguised"
"""Aimed at screening: each attacker adds its own noise, so as not to look like a copy."""

FLIPS_LABELS = ("label flip", "replacement")
_SEARCH_EVERY = 5


@dataclass
class Attack:
    """Rewrites the first ``count`` updates of each round."""

    name: str
    count: int
    rng: np.random.Generator
    _rounds: int = 0
    _choice: tuple[float, ...] = field(default=())

    def __call__(self, updates: Floats, aggregate: Callable[[Floats], Floats]) -> Floats:
        """All the updates, once forged. ``aggregate`` tells what the strategy would make of any."""
        own, honest = updates[: self.count], updates[self.count :]
        mean, deviation = honest.mean(axis=0), honest.std(axis=0)
        noise = self.rng.standard_normal(own.shape)

        def among_honest(forged: Floats) -> Floats:
            return np.vstack([np.broadcast_to(forged, own.shape), honest])

        def searched(
            forge: Callable[..., Floats],
            choices: list[tuple[float, ...]],
            damage: Callable[[Floats], float],
        ) -> Floats:
            if self._rounds % _SEARCH_EVERY == 0:
                self._choice = max(
                    choices, key=lambda c: damage(aggregate(among_honest(forge(*c))))
                )
            self._rounds += 1
            return forge(*self._choice)

        def setback(step: Floats) -> float:
            return -float(step @ mean)

        match self.name:
            case "sign flip":
                forged = -mean
            case "inner product":
                taus: list[tuple[float, ...]] = [(tau,) for tau in (0.1, 0.5, 1, 2, 4, 10)]
                forged = searched(lambda tau: -tau * mean, taus, setback)
            case "inner product, disguised":
                forged = searched(
                    lambda tau, disguise: disguise * deviation * noise - tau * mean,
                    [(tau, disguise) for tau in (0.5, 1.5, 4) for disguise in (0.5, 0.8)],
                    setback,
                )
            case "A Little Is Enough":
                forged = searched(
                    lambda z: mean + z * deviation,
                    [(z,) for z in (0.25, 0.5, 1, 1.5, 2.5, 5)],
                    lambda step: float(np.linalg.norm(step - mean)),
                )
            case "Min-Max":
                forged = _min_max(honest - mean, -mean / (np.linalg.norm(mean) or 1)) + mean
            case "mimic":
                if not self._choice:
                    self._choice = (float(np.linalg.norm(honest - mean, axis=1).argmax()),)
                forged = honest[int(self._choice[0])]
            case "noise":
                forged = noise
            case "label flip":
                forged = own
            case "replacement":
                forged = own * len(updates) / self.count
            case _:
                raise ValueError(f"Unknown attack: {self.name}")
        return among_honest(forged)


def _min_max(centred: Floats, direction: Floats) -> Floats:
    """The farthest point along ``direction`` that is within the honest diameter of them all."""
    gram = centred @ centred.T
    squares, along = gram.diagonal(), centred @ direction
    diameter = (squares[:, None] + squares - 2 * gram).max()
    farthest: Floats = direction * (along + np.sqrt(along**2 + diameter - squares)).min()
    return farthest
