"""Everything that the simulation needs from outside Flower's public API."""

from typing import TypeVar

from flwr.app import ConfigRecord, Metadata, MetricRecord
from flwr.app.message.message import make_message
from flwr.app.message.recorddict import RecordType
from flwr.common import serde
from flwr.common.constant import SUPERLINK_NODE_ID, ErrorCode
from flwr.supercore.run import Run
from flwr.supercore.task_identity import TaskIdentity
from google.protobuf.message import Message as WireMessage

__all__ = [
    "SUPERLINK_NODE_ID",
    "ErrorCode",
    "RecordType",
    "Run",
    "copy_metadata",
    "join_run",
    "make_message",
    "transmit",
]

_Wire = TypeVar("_Wire", bound=WireMessage)


def join_run() -> Run:
    """Return this process's run. Outside Flower's runtime start one: a Message needs it."""
    if TaskIdentity._run_id is None:
        TaskIdentity.run_id = 1
    if TaskIdentity._task_id is None:
        TaskIdentity.task_id = 1
    if TaskIdentity._node_id is None:
        TaskIdentity.node_id = SUPERLINK_NODE_ID
    return Run.create_empty(TaskIdentity.run_id)


def copy_metadata(metadata: Metadata) -> Metadata:
    """Copy metadata, all of whose fields are immutable."""
    twin = Metadata.__new__(Metadata)
    vars(twin).update(vars(metadata))
    return twin


def transmit(record: RecordType) -> RecordType:
    """Return what arrives once a record has been turned into bytes and back."""
    if isinstance(record, ConfigRecord):
        return serde.config_record_from_proto(_reparsed(serde.config_record_to_proto(record)))
    if isinstance(record, MetricRecord):
        return serde.metric_record_from_proto(_reparsed(serde.metric_record_to_proto(record)))
    return serde.array_record_from_proto(_reparsed(serde.array_record_to_proto(record)))


def _reparsed(message: _Wire) -> _Wire:
    return type(message).FromString(message.SerializeToString())
