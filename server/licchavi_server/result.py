"""How a run of Covariant Licchavi ends."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from flwr.serverapp.strategy import Result

from licchavi.published import PublishedModel

Name = TypeVar("Name", int, str)


@dataclass(kw_only=True, repr=False)
class LicchaviResult(Result, Generic[Name]):
    """Flower's result, with the published model and who took part.

    `arrays` holds the "center" ρ. Nodes are named by id, and by user in a simulation.

    Attributes:
        model: The published model.
        voters: The nodes whose posterior counts.
        rejected: The nodes that were asked and gave no valid posterior, with the reason.
        stale: The nodes that count with an earlier posterior, with the reason.
        undelivered: The nodes that did not confirm the final model, with the reason.
    """

    model: PublishedModel
    voters: list[Name]
    rejected: dict[Name, str]
    stale: dict[Name, str]
    undelivered: dict[Name, str]


class QuorumError(RuntimeError):
    """Too few nodes voted, so no model was published.

    Attributes:
        rejected: The nodes that were asked and gave no valid posterior, with the reason.
    """

    def __init__(self, message: str, rejected: Mapping[int, str] | None = None) -> None:
        super().__init__(message)
        self.rejected = dict(rejected or {})


def name_some(reasons: Mapping[int, str], most: int = 5) -> str:
    """The first few nodes with their reasons, on one line."""
    named = [f"node {node}: {reason}" for node, reason in islice(reasons.items(), most)]
    if len(reasons) > most:
        named.append(f"and {len(reasons) - most:,} more")
    return "; ".join(named)
