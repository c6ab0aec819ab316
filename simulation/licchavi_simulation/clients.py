"""The ClientApp of a simulation: one user per partition, then any forged clients."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flwr.app import ConfigRecord, Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.clientapp.typing import ClientAppCallable

from licchavi.answers import Answers
from licchavi.losses import OwnLoss
from licchavi_client import create_client_app
from licchavi_client.app import Keep
from licchavi_proto import records

PARTITION = "partition"


class Crowd(NamedTuple):
    """Every user's answers, and the payload of each forged client."""

    answers: Answers
    forged: Sequence[bytes] = ()


def simulated_app(
    find_crowd: Callable[[Context], Crowd],
    *,
    loss: OwnLoss | None = None,
    keep: Keep | None = None,
) -> ClientApp:
    """The real ClientApp, in which each node is given its own user's answers and no others.

    Nodes past the last user skip the client's code, and send the forged payloads.
    Personal models are computed, and then forgotten unless `keep` takes them.
    """

    def forge(message: Message, context: Context, call_next: ClientAppCallable) -> Message:
        answers, forged = find_crowd(context)
        place = _partition(context) - answers.count
        kind = message.metadata.message_type
        if place < 0 or kind not in (records.TRAIN, records.EVALUATE):
            return call_next(message, context)
        payload = forged[place] if kind == records.TRAIN else b""
        nonce = records.read_request(message.content).nonce
        return Message(records.write_reply(nonce, payload), reply_to=message)

    app = ClientApp(mods=[forge])
    app.query(PARTITION)(_tell_partition)
    return create_client_app(
        lambda context, _: find_crowd(context).answers.user(_partition(context)),
        keep=keep or (lambda *_: None),
        loss=loss,
        app=app,
        reveal_errors=True,
    )


def _tell_partition(message: Message, context: Context) -> Message:
    content = RecordDict({PARTITION: ConfigRecord(dict(context.node_config))})
    return Message(content, reply_to=message)


def _partition(context: Context) -> int:
    return int(context.node_config["partition-id"])
