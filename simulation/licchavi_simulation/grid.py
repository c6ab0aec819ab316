"""A Flower Grid whose nodes run in this process."""

from collections.abc import Iterable, Mapping
from copy import copy
from itertools import count
from logging import getLogger

from flwr.app import ArrayRecord, Context, Error, Message, RecordDict
from flwr.clientapp import ClientApp

from licchavi.errors import InputError
from licchavi_server.own_grid import OwnGrid, set_message_id
from licchavi_simulation.flower_internals import (
    SUPERLINK_NODE_ID,
    ErrorCode,
    RecordType,
    Run,
    copy_metadata,
    join_run,
    make_message,
    transmit,
)

_log = getLogger(__name__)


class LocalGrid(OwnGrid):
    """Run a ClientApp on `num_nodes` nodes in this process, under any Flower strategy.

    Each node has its own `Context`, with "partition-id" and "num-partitions" in its node config
    and a state that lasts between messages. Content is serialised in both directions, so the two
    sides share nothing mutable. An exception in the app becomes an error reply.

    Nodes run one after another, as their messages are pushed. Every reply therefore arrives, and
    a timeout has no effect.

    Attributes:
        node_ids: The nodes' ids, by partition.
    """

    def __init__(
        self,
        client_app: ClientApp,
        num_nodes: int,
        *,
        run_config: Mapping[str, bool | float | int | str] | None = None,
    ) -> None:
        if num_nodes < 0:
            raise InputError(f"num_nodes cannot be negative: {num_nodes}")
        self.node_ids = range(SUPERLINK_NODE_ID + 1, SUPERLINK_NODE_ID + 1 + num_nodes)
        self._app = client_app
        self._run_config = dict(run_config or {})
        self._run = join_run()
        self._states: dict[int, RecordDict] = {}
        self._replies: dict[str, Message] = {}
        self._message_ids = map(str, count(1))

    def set_run(self, run: Run) -> None:
        """Set the run that this Grid works in."""
        self._run = run

    @property
    def run(self) -> Run:
        """The run that this Grid works in."""
        return self._run

    def get_node_ids(self) -> list[int]:
        """Return the nodes' ids, by partition."""
        return list(self.node_ids)

    def push_messages(self, messages: Iterable[Message]) -> list[str]:
        """Run each message on its node, and return the ids by which to pull the replies."""
        downlink = _Downlink()
        pushed = []
        for message in list(messages):
            message_id = next(self._message_ids)
            set_message_id(message, message_id)
            content = downlink.carry(message.content)
            reply = self._execute(make_message(copy_metadata(message.metadata), content))
            set_message_id(reply, next(self._message_ids))
            self._replies[message_id] = reply
            pushed.append(message_id)
        return pushed

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        """Return the replies to these messages. Each reply is handed over once."""
        return [self._replies.pop(name) for name in message_ids if name in self._replies]

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> list[Message]:
        """Run each message on its node and return the replies, in the same order."""
        return self.pull_messages(self.push_messages(messages))

    def _execute(self, message: Message) -> Message:
        node = int(message.metadata.dst_node_id)
        if node not in self.node_ids:
            return Message(Error(ErrorCode.NODE_UNAVAILABLE, "No such node"), reply_to=message)
        context = Context(
            run_id=self._run.run_id,
            node_id=node,
            node_config={
                "partition-id": self.node_ids.index(node),
                "num-partitions": len(self.node_ids),
            },
            state=self._states.pop(node) if node in self._states else RecordDict(),
            run_config=dict(self._run_config),
        )
        try:
            reply = self._app(message, context)
            metadata = copy_metadata(reply.metadata)
            if reply.has_error():
                return make_message(metadata, error=Error(reply.error.code, reply.error.reason))
            content = {key: transmit(record) for key, record in reply.content.items()}
            return make_message(metadata, RecordDict(content))
        except Exception as error:
            _log.debug("The ClientApp of node %d raised an exception", node, exc_info=True)
            reason = f"{type(error).__name__}: {error}"
            return Message(Error(ErrorCode.CLIENT_APP_RAISED_EXCEPTION, reason), reply_to=message)
        finally:
            if context.state:
                self._states[node] = context.state


class _Downlink:
    """Carries one push to its nodes. A record that goes to many nodes is serialised once."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[RecordType, RecordType]] = {}

    def carry(self, content: RecordDict) -> RecordDict:
        arrived = RecordDict()
        for key, record in content.items():
            if key not in self._last or self._last[key][0] is not record:
                self._last[key] = record, transmit(record)
            arrived[key] = _own_copy(self._last[key][1])
        return arrived


def _own_copy(record: RecordType) -> RecordType:
    """Copy all that is mutable in a record, and share its bytes."""
    if isinstance(record, ArrayRecord):
        return ArrayRecord({key: copy(array) for key, array in record.items()})
    twin = record.copy()
    for key, value in record.items():
        if isinstance(value, list):
            twin[key] = copy(value)  # type: ignore[assignment]
    return twin
