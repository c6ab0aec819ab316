"""`licchavi deploy join`: a participant's choices, remembered from one start to the next."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import Field

from licchavi.errors import InputError
from licchavi_cli.deploy.invitation import Invitation
from licchavi_cli.deploy.membership import Membership
from licchavi_cli.deploy.participant import Participant
from licchavi_cli.deploy.processes import alone
from licchavi_client.device import Device
from licchavi_server.deployment.records import StoredRecord


class Choices(StoredRecord):
    """device.json, with the fields of `Device`."""

    answers: Path
    facts: dict[str, str] = Field(default_factory=dict)
    loss: str | None = None


def join_federation(
    folder: Path,
    invitation: Path | None,
    answers: Path | None,
    facts: Mapping[str, str],
    loss: str | None,
    say: Callable[[str], None],
) -> None:
    """Take part until interrupted. What is not given stays as it was last time."""
    root = folder.resolve()
    stored = root / "device.json"
    if stored.exists():
        before = Choices.read(stored)
    elif invitation is None or answers is None:
        raise InputError(f"{folder} has not joined yet. Give the invitation and your answers file.")
    else:
        before = Choices(answers=answers)
    choices = Choices(
        answers=(answers or before.answers).absolute(),
        facts={name: value for name, value in {**before.facts, **facts}.items() if value},
        loss=before.loss if loss is None else _anchored(loss),
    )
    if not choices.answers.is_file():
        raise InputError(f"{choices.answers} is not a file.")
    device = Device(root, choices.answers, choices.facts, choices.loss)
    app = device.client_app()
    invited = None if invitation is None else Invitation.read(invitation)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with alone(root / "device.lock", f"A device is already running in {folder}."):
        membership = Membership(root, invited)
        choices.write(stored, private=True)
        logging.getLogger("licchavi_client").addHandler(_Teller(say))
        say("The operator's server will be able to work out your answers. Ctrl-C leaves.")
        Participant(device, app, membership, say).take_part()


def _anchored(loss: str) -> str | None:
    """A loss named by file keeps its meaning in another working directory."""
    place, _, name = loss.rpartition(":")
    return f"{Path(place).absolute()}:{name}" if place.endswith(".py") else loss or None


class _Teller(logging.Handler):
    """Shows the device's warnings and errors to its owner, without tracebacks."""

    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._say = say

    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]}" if record.exc_info else ""
        self._say(record.getMessage() + cause)
