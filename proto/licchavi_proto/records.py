"""How payloads sit in Flower's records.

A request holds the broadcast, which all nodes share, and a ticket of the node's own. A reply
holds the ticket's nonce and a payload.
"""

import math
from typing import NamedTuple, TypeVar

from flwr.app import ConfigRecord, RecordDict

from licchavi_proto.packing import ProtocolError

# The action in these types lets an existing ClientApp keep its own train and evaluate functions.
ACTION = "licchavi"
TRAIN = f"train.{ACTION}"
EVALUATE = f"evaluate.{ACTION}"

BROADCAST_KEY = "licchavi.broadcast"
TICKET_KEY = "licchavi.ticket"
REPLY_KEY = "licchavi.reply"

# Flower's error code for an exception in a ClientApp.
CLIENT_FAILED = 2

_Value = TypeVar("_Value", bytes, float)


class Request(NamedTuple):
    """An encoded broadcast, with the nonce and voting right of the node that it is for."""

    broadcast: bytes
    nonce: bytes
    voting_right: float


class Reply(NamedTuple):
    """A request's nonce, with an encoded posterior or, for a delivery, nothing."""

    nonce: bytes
    payload: bytes


def broadcast_record(payload: bytes) -> ConfigRecord:
    """Wrap an encoded broadcast. Use one record for all nodes, so that it is stored once."""
    return ConfigRecord({"payload": payload})


def write_request(broadcast: ConfigRecord, nonce: bytes, voting_right: float) -> RecordDict:
    """The content of a message to one node."""
    ticket = ConfigRecord({"nonce": nonce, "voting-right": float(voting_right)})
    return RecordDict({BROADCAST_KEY: broadcast, TICKET_KEY: ticket})


def read_request(content: RecordDict) -> Request:
    """Validate and read the content of a message from the server."""
    voting_right = _field(content, TICKET_KEY, "voting-right", float)
    if not 0 <= voting_right < math.inf:
        raise ProtocolError("the voting right is negative or not finite")
    broadcast = _field(content, BROADCAST_KEY, "payload", bytes)
    return Request(broadcast, _field(content, TICKET_KEY, "nonce", bytes), voting_right)


def write_reply(nonce: bytes, payload: bytes = b"") -> RecordDict:
    """The content of a reply."""
    return RecordDict({REPLY_KEY: ConfigRecord({"nonce": nonce, "payload": payload})})


def read_reply(content: RecordDict) -> Reply:
    """Validate and read the content of a reply. Other records, as mods add them, are ignored."""
    return Reply(
        _field(content, REPLY_KEY, "nonce", bytes), _field(content, REPLY_KEY, "payload", bytes)
    )


def _field(content: RecordDict, key: str, name: str, kind: type[_Value]) -> _Value:
    record = content.get(key)
    value = record.get(name) if isinstance(record, ConfigRecord) else None
    if not isinstance(value, kind):
        raise ProtocolError(f"no {name} in a record named {key}")
    return value
