"""A Grid of enrolled devices, in which no device can delay a round past its deadline."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import httpx
from flwr.app import Error, Message, RecordDict
from flwr.common.constant import SUPERLINK_NODE_ID, ErrorCode
from flwr.supercore.inflatable.inflatable_object import get_object_head_values_from_object_content
from flwr.supercore.inflatable.inflatable_utils import inflate_object_from_contents
from flwr.supercore.run import Run

from licchavi_server.deployment.link import OpenRun
from licchavi_server.deployment.roster import Enrolment
from licchavi_server.deployment.routes import MAX_REPLY_OBJECTS
from licchavi_server.own_grid import OwnGrid, set_message_id

_POLL_SECONDS = 0.5
_MAX_COPIES = 3
_FIRST_NODE = SUPERLINK_NODE_ID + 1
# No arrays: one that lists the same chunk many times is far larger than its upload.
_REPLY_TYPES = {"Message", "RecordDict", "ConfigRecord", "MetricRecord"}


@dataclass
class _Exchange:
    """One message to one device. Each connection of the device gets its own copy."""

    message: Message
    device: Enrolment
    connection: str = ""
    copies: int = 0
    uploads: dict[str, dict[str, bytes]] = field(default_factory=dict)


class EnrolledGrid(OwnGrid):
    """Every enrolled device is a node, connected or not; nothing else is.

    A device that connects late, or restarts, gets its message until the deadline. A reply takes
    its metadata from the message that it answers, never from the device. A device that stayed
    silent for a whole round still gets later messages, but is not waited for again.

    `on_wait` is told the round's number and the names of the devices still awaited.
    """

    def __init__(
        self,
        link: OpenRun,
        devices: Sequence[Enrolment],
        on_wait: Callable[[int, list[str]], None] = lambda number, names: None,
    ) -> None:
        self.devices = dict(enumerate(devices, _FIRST_NODE))
        self._link = link
        self._on_wait = on_wait
        self._round = 0
        self._open: dict[str, _Exchange] = {}
        self._copies: dict[str, _Exchange] = {}
        self._silent: set[Enrolment] = set()

    @property
    def run(self) -> Run:
        return self._link.run

    def set_run(self, run: Run) -> None:
        self._link.run = run

    def get_node_ids(self) -> list[int]:
        return list(self.devices)

    def push_messages(self, messages: Iterable[Message]) -> list[str]:
        message_ids = []
        for message in messages:
            message_ids.append(message_id := message.object_id)
            set_message_id(message, message_id)
            self._open[message_id] = _Exchange(message, self.devices[message.metadata.dst_node_id])
        self._deliver()
        return message_ids

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        self._deliver()
        for reply in self._link.announced(list(self._copies)):
            exchange = self._copies.pop(reply.reply_to_message_id, None)
            # The SuperLink replies in its own name when a node is gone. That node may come back.
            if exchange is not None and reply.src_node_id != SUPERLINK_NODE_ID:
                exchange.uploads[reply.message_id] = {}
        replies = []
        for message_id in [known for known in message_ids if known in self._open]:
            if (message := self._collect(self._open[message_id])) is not None:
                replies.append(message)
                del self._open[message_id]
        return replies

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> list[Message]:
        self._round += 1
        message_ids = self.push_messages(messages)
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        replies: list[Message] = []
        while True:
            replies += self.pull_messages(message_ids)
            missing = [exchange.device for exchange in self._open.values()]
            awaited = [device.name for device in missing if device not in self._silent]
            self._on_wait(self._round, awaited)
            if not awaited or time.monotonic() >= deadline:
                break
            time.sleep(_POLL_SECONDS)
        self._silent = set(missing)
        self._open.clear()
        self._copies.clear()
        return replies

    def _deliver(self) -> None:
        online = self._link.online()
        for exchange in self._open.values():
            node = online.get(exchange.device.key)
            if node is None or node.last_activated_at == exchange.connection:
                continue
            if exchange.copies < _MAX_COPIES:
                metadata = exchange.message.metadata
                copy = self.create_message(
                    exchange.message.content, metadata.message_type, node.node_id, metadata.group_id
                )
                self._copies[self._link.send(copy)] = exchange
                exchange.connection = node.last_activated_at
                exchange.copies += 1

    def _collect(self, exchange: _Exchange) -> Message | None:
        """The device's reply, once all of it has arrived."""
        for root, objects in exchange.uploads.items():
            try:
                if not self._download(root, objects):
                    continue
                reply = inflate_object_from_contents(root, objects)
                if not isinstance(reply, Message):
                    raise ValueError
                # The device's own words stay out of the server's logs and of the report.
                body = (
                    _error("the device reported an error") if reply.has_error() else reply.content
                )
                if not isinstance(body, Error | RecordDict):
                    raise ValueError
            except httpx.HTTPError:
                raise
            except Exception:  # Flower's parsers raise all kinds of errors on bad bytes.
                body = _error("the reply is malformed")
            self._link.erase(root)
            return Message(body, reply_to=exchange.message)
        return None

    def _download(self, root: str, objects: dict[str, bytes]) -> bool:
        """Add what has been uploaded to `objects`, and say whether the reply is whole."""
        wanted = [root]
        for object_id in wanted:
            content = objects.get(object_id) or self._link.fetch(object_id)
            if not content:
                return False
            objects[object_id] = content
            kind, children, _ = get_object_head_values_from_object_content(content)
            wanted.extend(children)
            if kind not in _REPLY_TYPES or len(wanted) > MAX_REPLY_OBJECTS:
                raise ValueError
        return True


def _error(reason: str) -> Error:
    return Error(ErrorCode.CLIENT_APP_RAISED_EXCEPTION, reason)
