"""Keeping a device in its federation: its SuperNode, its replies and its predictions."""

import math
import os
import secrets
import shutil
import sysconfig
import time
from collections.abc import Callable

from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from licchavi.atomic import write_atomically
from licchavi.errors import InputError
from licchavi.published import MODEL_FILE
from licchavi_cli.deploy.membership import Edition, Membership, NotAdmitted
from licchavi_cli.deploy.processes import free_ports, running
from licchavi_client.device import Device
from licchavi_client.device_runtime import Runtime

# How often to check in: while a connection or a new model is expected, and otherwise.
_EAGER_SECONDS = 2.5
_CALM_SECONDS = 20
_IDLE_SECONDS = 0.5
_PATIENCE_SECONDS = 120


class Participant:
    """Waits out a stopped server or a missing enrolment, and says each change of state once."""

    def __init__(
        self, device: Device, app: ClientApp, membership: Membership, say: Callable[[str], None]
    ) -> None:
        self._device = device
        self._membership = membership
        self._say = say
        self._app = app
        self._alive = device.root / "alive"
        self._state = ""
        self._model = device.root / MODEL_FILE
        self._edition_file = device.root / "edition.json"
        has_model = self._model.exists() and self._edition_file.exists()
        self._edition = Edition.read(self._edition_file) if has_model else Edition()
        self._personalized: object = None

    def take_part(self) -> None:
        """Until interrupted."""
        try:
            while True:
                if self._check_in() is not None:
                    self._run_supernode()
                self._personalize()
                time.sleep(_EAGER_SECONDS)
        finally:
            self._alive.unlink(missing_ok=True)

    def _run_supernode(self) -> None:
        """Answer messages, until the SuperNode loses the server."""
        root = self._device.root
        (port,) = free_ports(1)
        secret = secrets.token_bytes(32)
        write_atomically(root / "runtime.secret", secret, private=True)
        command = [
            _find_supernode(),
            f"--superlink={self._membership.invitation.address}",
            f"--root-certificates={self._membership.authority_file}",
            f"--auth-supernode-private-key={self._membership.key_file}",
            "--isolation=process",
            f"--superexec-auth-secret-file={root / 'runtime.secret'}",
            "--host=127.0.0.1",
            f"--port={port}",
        ]
        with (
            (root / "supernode.log").open("wb") as log,
            running(command, log=log, environment={"FLWR_HOME": str(root / ".flwr")}) as supernode,
            Runtime(port, secret) as runtime,
        ):
            checked = answered = -math.inf
            expected = time.monotonic() + _PATIENCE_SECONDS
            while supernode.poll() is None:
                try:
                    if runtime.answer(self._reply, self._report):
                        answered = time.monotonic()
                except Exception as error:  # The server sends again to a new connection.
                    self._report(error)
                    return
                eager = time.monotonic() < max(expected, answered + _PATIENCE_SECONDS / 4)
                if time.monotonic() - checked >= (_EAGER_SECONDS if eager else _CALM_SECONDS):
                    connected = self._check_in()
                    if connected:
                        self._alive.touch()
                        expected = -math.inf
                    # A SuperNode that has lost its connection does not always exit.
                    elif connected is not None and time.monotonic() >= expected:
                        return
                    checked = time.monotonic()
                self._personalize()
                time.sleep(_IDLE_SECONDS)

    def _reply(self, message: Message, context: Context) -> Message:
        self._say("Answering the server.")
        return self._app(message, context)

    def _report(self, error: Exception) -> None:
        self._say(f"Could not answer the server: {error}")

    def _check_in(self) -> bool | None:
        """Catch up with the published model, and say whether the server sees the SuperNode.

        The result is None if the server is unreachable or refuses this device.
        """
        try:
            news = self._membership.check_in(self._edition.tag)
            if news.model is not None:
                write_atomically(self._model, news.model, private=True)
                self._edition = news.edition
                self._edition.write(self._edition_file, private=True)
            connected, state = news.connected, f"Enrolled at {self._membership.invitation.address}."
        except NotAdmitted as refusal:
            connected, state = None, str(refusal)
        if state != self._state:
            self._state = state
            self._say(state)
        return connected

    def _personalize(self) -> None:
        """Redo the predictions if the published model or the answers have changed."""
        sources = (self._model, self._device.answers)
        stamps = [path.stat().st_mtime_ns if path.exists() else None for path in sources]
        if stamps[0] is None or stamps == self._personalized:
            return
        self._personalized = stamps
        try:
            self._device.personalize(self._edition.voting_right)
            self._say(f"Your predictions are in {self._device.predictions}")
        except (InputError, OSError) as error:
            self._say(f"Could not update your predictions: {error}")


def _find_supernode() -> str:
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    supernode = shutil.which("flower-supernode", path=os.pathsep.join(folders))
    if supernode is None:
        raise InputError("flower-supernode is missing from PATH. It is installed with flwr.")
    return supernode
