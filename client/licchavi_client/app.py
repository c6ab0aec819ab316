"""The ClientApp: summarise one user's answers, then personalise the published model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from logging import getLogger
from typing import TypeAlias

from flwr.app import Array, ArrayRecord, Context, Error, Message
from flwr.clientapp import ClientApp

from licchavi.answers import Answers
from licchavi.local import summarize
from licchavi.losses import OwnLoss
from licchavi.personal import Personal, personalize
from licchavi.published import SharedModel
from licchavi.task import Task
from licchavi_client.own_examples import Examples
from licchavi_proto import codec, records
from licchavi_proto.packing import ProtocolError

LoadAnswers: TypeAlias = Callable[[Context, Task], Answers | Examples]
Keep: TypeAlias = Callable[[Context, SharedModel, Personal], None]

PERSONAL_KEY = "licchavi.personal"

_log = getLogger(__name__)

# Simulated clients share a process, and so the work of validating a round's broadcast.
_decode_broadcast = lru_cache(maxsize=1)(codec.decode_broadcast)


def create_client_app(
    load_answers: LoadAnswers,
    *,
    keep: Keep | None = None,
    loss: OwnLoss | None = None,
    app: ClientApp | None = None,
    reveal_errors: bool = False,
) -> ClientApp:
    """Create the ClientApp that answers a `CovariantLicchaviStrategy`.

    Only a Gaussian summary or weighted samples leave the node. The app needs no memory of earlier
    rounds, so a node can restart at any time.

    Args:
        load_answers: Returns this node's own answers to the server's task or, for a model of
            features, its private `Examples`.
        keep: Receives the final model and the user's personal posterior. By default θₙ goes to
            ``context.state["licchavi.personal"]["theta"]``, which lasts until the run ends.
        loss: The user's own loss, for ``local_model="custom"``.
        app: An existing ClientApp to extend. Its own functions and mods stay as they are.
        reveal_errors: Send an exception's text to the server, and not to this node's log. It may
            quote an answer, so this is for simulations.
    """
    client = _Client(load_answers, keep or _keep_in_state, loss, reveal_errors)
    app = ClientApp() if app is None else app
    app.train(records.ACTION)(client.answer)
    app.evaluate(records.ACTION)(client.answer)
    return app


@dataclass(frozen=True)
class _Client:
    load_answers: LoadAnswers
    keep: Keep
    loss: OwnLoss | None
    reveal_errors: bool

    def answer(self, message: Message, context: Context) -> Message:
        try:
            request = records.read_request(message.content)
            broadcast = _decode_broadcast(request.broadcast)
            training = message.metadata.message_type == records.TRAIN
            if not training and broadcast.model is None:
                raise ProtocolError("a delivery without a model")
        except ProtocolError as error:
            return _refuse(message, f"the request was refused: {error}")
        task, model, right = broadcast.task, broadcast.model, request.voting_right
        step, payload = "load its answers", b""
        try:
            answers = self.load_answers(context, task)
            if isinstance(answers, Examples):
                task, answers = answers.as_answers(task)
                model = model and replace(model, task=task)
            if training:
                step = "summarise its answers"
                posterior = summarize(
                    task, answers, model, send=broadcast.send, loss=self.loss, voting_right=right
                )
                payload = codec.encode_posterior(posterior)
            elif model is not None:
                step = "update its personal model"
                personal = personalize(model, answers, loss=self.loss, voting_right=right)
                self.keep(context, model, personal)
        except Exception as error:
            if self.reveal_errors:
                return _refuse(message, f"{type(error).__name__}: {error}")
            _log.exception("Node %d could not %s", context.node_id, step)
            return _refuse(message, f"the client could not {step}; its own log has the cause")
        return Message(records.write_reply(request.nonce, payload), reply_to=message)


def _refuse(message: Message, reason: str) -> Message:
    return Message(Error(records.CLIENT_FAILED, reason), reply_to=message)


def _keep_in_state(context: Context, model: SharedModel, personal: Personal) -> None:
    context.state[PERSONAL_KEY] = ArrayRecord({"theta": Array(personal.theta)})
