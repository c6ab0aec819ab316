"""Carrying a simulation's messages: in batches, with progress, and without a deadline."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from threading import Event

from flwr.app import Message, RecordDict
from flwr.serverapp import Grid

from licchavi.progress import Progress, silent
from licchavi_simulation.clients import PARTITION

_POLL_SECONDS = 0.05
_SMALLEST_BATCH = 200
_MOST_BATCHES = 50


@dataclass(frozen=True)
class Courier:
    """Waits for every simulated client, however slow, until `stopped` is set."""

    grid: Grid
    progress: Progress = silent
    stopped: Event = field(default_factory=Event)

    def exchange(self, messages: list[Message], stage: str) -> Iterator[Message]:
        """Yield the replies. Only one batch of them is in memory at a time."""
        size = max(_SMALLEST_BATCH, len(messages) // _MOST_BATCHES)
        for start in range(0, len(messages), size):
            batch = messages[start : start + size]
            waiting = set(self.grid.push_messages(batch))
            while True:
                for reply in self.grid.pull_messages(waiting):
                    waiting.discard(reply.metadata.reply_to_message_id)
                    yield reply
                self.progress(stage, start + len(batch) - len(waiting), len(messages))
                if not waiting:
                    break
                self._pause()

    def find_nodes(self) -> list[int]:
        """The nodes' ids by partition. Flower's engine draws them at random, so they are asked."""
        partitions: dict[int, int] = {}
        count = 1
        while len(partitions) < count:
            self._pause()
            new = [node for node in self.grid.get_node_ids() if node not in partitions]
            queries = [Message(RecordDict(), node, f"query.{PARTITION}") for node in new]
            for reply in self.exchange(queries, "Starting the clients"):
                if reply.has_error():
                    raise RuntimeError(f"A simulated client could not start: {reply.error.reason}")
                config = reply.content.config_records[PARTITION]
                partitions[reply.metadata.src_node_id] = int(str(config["partition-id"]))
                count = int(str(config["num-partitions"]))
        return sorted(partitions, key=partitions.__getitem__)

    def _pause(self) -> None:
        if self.stopped.wait(_POLL_SECONDS):
            raise CancelledError("The simulation was stopped.")
