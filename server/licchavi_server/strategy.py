"""Covariant Licchavi as a Flower strategy."""

import math
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from logging import INFO, WARNING

from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord
from flwr.common import log
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Result, Strategy

from licchavi.aggregation import MAX_ROUNDS, aggregate
from licchavi.errors import InputError
from licchavi.local import SENDS
from licchavi.median import Gaussian, Samples
from licchavi.progress import Progress
from licchavi.published import PublishedModel
from licchavi.resilience import Resilience
from licchavi.task import Task
from licchavi_proto import codec, records
from licchavi_proto.packing import ProtocolError
from licchavi_server.electorate import Electorate
from licchavi_server.exchange import Exchange
from licchavi_server.result import LicchaviResult, QuorumError, name_some

# A node that never answers prolongs a run by one round at most.
_ATTEMPTS = 2


class CovariantLicchaviStrategy(Strategy):
    """Aggregate the clients' posteriors (eq. 6 to 8), then send every node the model.

    Training rounds collect a posterior from each node with a voting right. A node's latest valid
    posterior counts, however old. They stop once the model has settled and no node is left to ask,
    which for ratings is after the first. Evaluation then delivers ρ and Σ^CL, with which clients
    update θₙ themselves. Clients come from `licchavi_client.create_client_app`.

    Args:
        task: The items, scale and local model, which every node is told.
        resilience: How little one voting right can move the result.
        voting_rights: By node id. By default every node has 1.
        unverified_right: The right of a node that `voting_rights` does not list.
        unverified_cap: Limits such nodes' total right; see `licchavi.rights.cap_unverified`.
        send: Whether clients send a Gaussian "summary" or weighted "samples".
        quorum: The fewest voters for which a model is published. If `voting_rights` lists nodes,
            only those count.
        max_reply_bytes: A larger payload is rejected unread.
        min_available_nodes: How many nodes to wait for before the first round, up to the timeout.
        fraction_train: The share of nodes asked in a round. Those asked least often go first.
        fraction_evaluate: The share of nodes that are sent the final model.
        publish: Receives the final model before the nodes do, so that it can be saved first.
        progress: Told of each step of an aggregation.

    Attributes:
        model: The latest aggregate, or None.
    """

    def __init__(
        self,
        task: Task,
        *,
        resilience: Resilience | None = None,
        voting_rights: Mapping[int, float] | None = None,
        unverified_right: float = 0.0,
        unverified_cap: float | None = None,
        send: str = "summary",
        quorum: int = 1,
        max_reply_bytes: int = codec.MAX_REPLY_BYTES,
        min_available_nodes: int = 1,
        fraction_train: float = 1.0,
        fraction_evaluate: float = 1.0,
        publish: Callable[[PublishedModel], None] | None = None,
        progress: Progress | None = None,
    ) -> None:
        if send not in SENDS:
            raise InputError(f'send must be "summary" or "samples", but is {send!r}.')
        if not (quorum >= 0 and quorum % 1 == 0):
            raise InputError(f"quorum must be a whole number of voters, but is {quorum}.")
        if not max_reply_bytes > 0:
            raise InputError(f"max_reply_bytes must be positive, but is {max_reply_bytes}.")
        if not (0 < fraction_train <= 1 and 0 <= fraction_evaluate <= 1):
            raise InputError("fraction_train must be in (0, 1], and fraction_evaluate in [0, 1].")
        self.task = task
        self.resilience = Resilience() if resilience is None else resilience
        self.resilience.check(task)
        self.send = send
        self.quorum = quorum
        self.max_reply_bytes = max_reply_bytes
        self.min_available_nodes = min_available_nodes
        self.fraction_train = fraction_train
        self.fraction_evaluate = fraction_evaluate
        self._electorate = Electorate(voting_rights, unverified_right, unverified_cap)
        self._publish = publish
        self._progress = progress
        self._reset()

    def _reset(self) -> None:
        self.model: PublishedModel | None = None
        self._posteriors: dict[int, Gaussian | Samples] = {}
        self._rights: dict[int, float] = {}  # Of the latest aggregate's voters, after the cap.
        self._faults: dict[int, str] = {}
        self._undelivered: dict[int, str] = {}
        self._asked: Counter[int] = Counter()
        self._heard: set[int] = set()
        self._exchange: Exchange | None = None

    def summary(self) -> None:
        """Log the strategy's configuration."""
        task = self.task
        log(INFO, "\t├──> Task: %s on %d coordinates", task.local_model, task.dimension)
        log(INFO, "\t├──> Method: %s, %s", task.method, self.resilience)
        log(INFO, "\t├──> Voting rights: %s; quorum %d", self._electorate, self.quorum)
        log(INFO, "\t└──> Replies: %s, up to %d bytes", self.send, self.max_reply_bytes)

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> list[Message]:
        """Ask for posteriors. Returns no messages once there is nothing left to learn."""
        if server_round == 1:
            self._reset()
        voters = [node for node in grid.get_node_ids() if self._electorate.right(node) > 0]
        size = math.ceil(self.fraction_train * len(voters))
        if self.model is None or self.model.settled or not self.task.refreshes:
            voters = [n for n in voters if n not in self._heard and self._asked[n] < _ATTEMPTS]
        nodes = self._choose(voters, size)
        self._asked.update(nodes)
        # A Gaussian likelihood is summarised without the model, so it need not travel.
        model = self.model if self.task.refreshes else None
        return self._request(records.TRAIN, server_round, nodes, model, config)

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """Validate the replies and, given a quorum, aggregate each node's latest posterior."""
        exchange, self._exchange = self._exchange, None
        accepted = 0
        faults: dict[int, str] = {}
        if exchange is not None:
            accepted = self._collect(exchange, replies)
            faults = exchange.faults
        if faults:
            log(WARNING, "%d replies dropped or missing: %s", len(faults), name_some(faults))
        voters = self._electorate.in_order(self._posteriors)
        if (accepted or self.model is None) and self._electorate.attendance(voters) >= self.quorum:
            rights = self._electorate.capped_rights(voters)
            self._rights = dict(zip(voters, rights.tolist(), strict=True))
            self.model = aggregate(
                self.task,
                [self._posteriors[node] for node in voters],
                rights,
                self.resilience,
                previous=self.model if self.task.refreshes else None,
                progress=self._progress,
            )
        metrics = MetricRecord(
            {
                "accepted": accepted,
                "rejected": len(faults),
                "voters": len(voters),
                "settled": int(self.model is not None and self.model.settled),
            }
        )
        arrays = None if self.model is None else ArrayRecord({"center": Array(self.model.center)})
        return arrays, metrics

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> list[Message]:
        """Send the model to the nodes, whether or not they voted or have a right to."""
        nodes = [] if self.model is None else list(grid.get_node_ids())
        nodes = self._choose(nodes, math.ceil(self.fraction_evaluate * len(nodes)))
        return self._request(records.EVALUATE, server_round, nodes, self.model, config)

    def aggregate_evaluate(
        self, server_round: int, replies: Iterable[Message]
    ) -> MetricRecord | None:
        """Count the nodes that confirm the model. Nothing personal comes back."""
        exchange, self._exchange = self._exchange, None
        if exchange is None:
            return None
        delivered = sum(1 for _ in exchange.payloads(replies))
        self._undelivered = faults = exchange.faults
        if faults:
            log(WARNING, "%d nodes did not confirm the model: %s", len(faults), name_some(faults))
        return MetricRecord({"delivered": delivered, "undelivered": len(faults)})

    def start(
        self,
        grid: Grid,
        initial_arrays: ArrayRecord | None = None,
        num_rounds: int = MAX_ROUNDS - 1,
        timeout: float = 3600,
        train_config: ConfigRecord | None = None,
        evaluate_config: ConfigRecord | None = None,
        evaluate_fn: Callable[[int, ArrayRecord], MetricRecord | None] | None = None,
    ) -> LicchaviResult[int]:
        """Run up to `num_rounds` training rounds, then deliver the model.

        Args:
            grid: Reaches the nodes.
            initial_arrays: Not used: every run starts from the task's prior.
            num_rounds: The most training rounds. The delivery is one more exchange of messages.
            timeout: Each exchange's deadline, in seconds.
            train_config: Sent with each request for a posterior, as the record "config".
            evaluate_config: Sent with the model, likewise.
            evaluate_fn: Called with the round and the arrays after each aggregation.

        Raises:
            QuorumError: Too few nodes voted. Nothing was published or delivered.
        """
        if not (num_rounds >= 1 and timeout > 0):
            raise InputError("num_rounds must be at least 1, and timeout positive.")
        log(INFO, "Starting %s:", type(self).__name__)
        self.summary()
        _wait_for_nodes(grid, self.min_available_nodes, timeout)
        history = Result()
        last_round = 1
        for server_round in range(1, num_rounds + 1):
            config = train_config or ConfigRecord()
            messages = self.configure_train(server_round, history.arrays, config, grid)
            if not messages and server_round > 1:
                break
            last_round = server_round
            log(INFO, "[ROUND %d/%d] Asking %d nodes", server_round, num_rounds, len(messages))
            replies = self.send_and_receive(grid, messages, timeout)
            arrays, metrics = self.aggregate_train(server_round, replies)
            if metrics is not None:
                log(INFO, "\t└──> %s", metrics)
                history.train_metrics_clientapp[server_round] = metrics
            if arrays is not None:
                history.arrays = arrays
                if evaluate_fn and (scores := evaluate_fn(server_round, arrays)) is not None:
                    history.evaluate_metrics_serverapp[server_round] = scores
        rejected = {n: fault for n, fault in self._faults.items() if n not in self._posteriors}
        model = self._final_model(rejected)
        if self._publish is not None:
            self._publish(model)
        config = evaluate_config or ConfigRecord()
        messages = self.configure_evaluate(last_round, history.arrays, config, grid)
        log(INFO, "Sending the model to %d nodes", len(messages))
        metrics = self.aggregate_evaluate(
            last_round, self.send_and_receive(grid, messages, timeout)
        )
        if metrics is not None:
            history.evaluate_metrics_clientapp[last_round] = metrics
        self._posteriors.clear()
        return LicchaviResult(
            **vars(history),
            model=model,
            voters=list(self._rights),
            rejected=rejected,
            stale={n: fault for n, fault in self._faults.items() if n not in rejected},
            undelivered=self._undelivered,
        )

    def send_and_receive(
        self, grid: Grid, messages: list[Message], timeout: float
    ) -> Iterable[Message]:
        """Carry out one exchange of `start`. Replies are read one by one, and may be lazy."""
        return grid.send_and_receive(messages, timeout=timeout) if messages else []

    def _choose(self, nodes: list[int], size: int) -> list[int]:
        if size >= len(nodes):
            return nodes
        return sorted(nodes, key=lambda node: (self._asked[node], random.random()))[:size]

    def _request(
        self,
        message_type: str,
        server_round: int,
        nodes: list[int],
        model: PublishedModel | None,
        config: ConfigRecord,
    ) -> list[Message]:
        if not nodes:
            return []
        shared = None if model is None else model.shared
        broadcast = codec.encode_broadcast(codec.Broadcast(self.task, shared, self.send))
        rights = {node: self._rights.get(node, self._electorate.right(node)) for node in nodes}
        self._exchange = Exchange(message_type, server_round, broadcast, rights, config)
        return self._exchange.messages

    def _collect(self, exchange: Exchange, replies: Iterable[Message]) -> int:
        """Store the valid posteriors among the replies, and return how many there are."""
        accepted = 0
        for node, payload in exchange.payloads(replies):
            try:
                posterior = codec.decode_posterior(payload, self.task, self.max_reply_bytes)
            except ProtocolError as error:
                exchange.faults[node] = str(error)
            else:
                self._faults.pop(node, None)
                if posterior is not None:
                    self._posteriors[node] = posterior
                    accepted += 1
        self._faults |= exchange.faults
        self._heard |= exchange.heard
        return accepted

    def _final_model(self, rejected: Mapping[int, str]) -> PublishedModel:
        if self.model is None:
            present = self._electorate.attendance(list(self._posteriors))
            self._posteriors.clear()
            causes = f" Rejected: {name_some(rejected)}." if rejected else ""
            raise QuorumError(
                f"The quorum of {self.quorum} was missed: {present} voted. "
                f"Nothing was published.{causes}",
                rejected,
            )
        if not self.model.settled:
            log(WARNING, "The model had not settled by the last round. More rounds may refine it.")
        return self.model


def _wait_for_nodes(grid: Grid, count: int, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    connected = len(list(grid.get_node_ids()))
    if connected < count:
        log(INFO, "Waiting for %d nodes: %d connected", count, connected)
    while connected < count and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(0.5, left))
        connected = len(list(grid.get_node_ids()))
