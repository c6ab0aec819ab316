"""One round of voting, the same under both of Flower's APIs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from logging import INFO, WARNING
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from flwr.common import log

from licchavi.errors import InputError
from licchavi_server.dropin.aggregation import aggregate
from licchavi_server.dropin.model import Model, Upload, elect
from licchavi_server.dropin.tensors import Tensor

Client = TypeVar("Client", int, str)
Reply = TypeVar("Reply")
VotingRights: TypeAlias = Mapping[Client, float] | Callable[[Client], float] | None


@dataclass(frozen=True)
class RoundReport(Generic[Client]):
    """What happened in one round of training.

    Attributes:
        resilience: The W that was used.
        max_influence: The most that any one client's reply can have moved the result, as a
            Euclidean distance over all floating-point arrays.
        weights: The weight of each client that counted.
        rejected: Why each reply that did not count was left out.
    """

    resilience: float
    max_influence: float
    weights: dict[Client, float]
    rejected: dict[Client, str]

    def metrics(self) -> dict[str, float]:
        """The figures that join the round's metrics."""
        return {
            "qrgm-resilience": self.resilience,
            "qrgm-max-influence": self.max_influence,
            "qrgm-accepted": len(self.weights),
            "qrgm-rejected": len(self.rejected),
        }


@dataclass(frozen=True)
class Rules(Generic[Client]):
    """The server's settings."""

    resilience: float | None
    voting_rights: VotingRights[Client]

    def __post_init__(self) -> None:
        if self.resilience is not None and not 0 <= self.resilience < math.inf:
            raise InputError(f"resilience must be finite and not negative, not {self.resilience}.")
        if isinstance(self.voting_rights, Mapping):
            for client in self.voting_rights:
                self.right_of(client)

    def right_of(self, client: Client) -> float:
        """A client's voting right. One that a mapping does not list has none."""
        rights = self.voting_rights
        if rights is None:
            return 1
        right = rights.get(client, 0) if isinstance(rights, Mapping) else rights(client)
        if not 0 <= right < math.inf:
            raise InputError(
                f"The voting right of {client!r} must be finite and not negative, not {right}."
            )
        return right if isinstance(right, int) else float(right)


@dataclass
class Round(Generic[Client, Reply]):
    """Collects at most one reply from each client that has a voting right."""

    rules: Rules[Client]
    replies: dict[Client, Reply] = field(default_factory=dict)
    rights: dict[Client, float] = field(default_factory=dict)
    rejected: dict[Client, str] = field(default_factory=dict)

    def admit(self, client: Client, reply: Reply) -> None:
        """Take a reply, unless its sender has replied before or has no right."""
        if client in self.replies:
            self.reject(client, "it replied again; only its first reply counts")
        elif right := self.rules.right_of(client):
            self.replies[client], self.rights[client] = reply, right
        else:
            self.reject(client, "it has no voting right")

    def reject(self, client: Client, reason: str) -> None:
        """Record and log why a reply is left out."""
        if self.rejected.get(client) != reason:
            log(WARNING, "QRGM: left out a reply from %s: %s", client, reason)
        self.rejected[client] = reason

    def train(
        self, model: Model | None, unpack: Callable[[Reply], Upload]
    ) -> tuple[dict[str, Tensor] | None, RoundReport[Client]]:
        """The next model, unless no reply counts. Only those that count stay in ``replies``."""
        uploads = {}
        for client in sorted(self.replies):
            try:
                uploads[client] = unpack(self.replies[client])
            except InputError as error:
                self.reject(client, str(error))
        elected = model is None or not model.tensors
        if model is None or elected:
            chosen = elect(list(uploads.values()), [self.rights[client] for client in uploads])
            model = Model(chosen.arrays if chosen else {})
        votes = {}
        for client, upload in uploads.items():
            try:
                votes[client] = model.vote(upload)
            except InputError as error:
                self.reject(client, str(error))

        clients = list(votes)
        rights = np.array([self.rights[client] for client in clients], float)
        result = aggregate(model, list(votes.values()), rights, self.rules.resilience)
        for index, reason in result.rejected.items():
            self.reject(clients[index], reason)
        weights = {c: w for c, w in zip(clients, result.weights.tolist(), strict=True) if w}
        self.replies = {client: self.replies[client] for client in weights}
        # The bound holds for a given centre, and here a client's own model was the centre.
        influence = math.inf if elected and weights else result.max_influence
        log(
            INFO,
            "QRGM: %d replies count; one client can have moved the model by at most %.3g",
            len(weights),
            influence,
        )
        report = RoundReport(result.resilience, influence, weights, self.rejected)
        return result.tensors if weights else None, report
