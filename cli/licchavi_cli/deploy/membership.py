"""A device's place in a federation: its invitation, its key, and what the server says to it."""

from base64 import b64encode
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from flwr.common.constant import TIMESTAMP_HEADER
from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER, FLEET_HTTP_SIGNATURE_HEADER
from flwr.supercore.primitives.asymmetric import public_key_to_bytes, sign_message
from pydantic import Field

from licchavi.atomic import write_atomically
from licchavi.errors import InputError
from licchavi_cli.deploy.invitation import Invitation
from licchavi_server.deployment.records import StoredRecord
from licchavi_server.deployment.roster import fingerprint_of
from licchavi_server.deployment.routes import (
    CONNECTED_HEADER,
    NOT_ENROLLED,
    PUBLISHED_MODEL,
    VOTING_RIGHT_HEADER,
)


class NotAdmitted(Exception):
    """The server is unreachable or refuses the device. The message is for its owner."""


class Edition(StoredRecord):
    """Which published model a device holds, and the voting right with which it personalises."""

    tag: str = Field(default="", pattern="^[!-~]*$")
    voting_right: float = Field(default=1, ge=0)


class News(NamedTuple):
    """Whether the server sees the device's SuperNode, and any newer model file."""

    connected: bool
    edition: Edition
    model: bytes | None


class Membership:
    """Opens the device's folder `root`, and on first use makes its key and stores `invitation`."""

    def __init__(self, root: Path, invitation: Invitation | None = None) -> None:
        self.key_file = root / "key"
        self.authority_file = root / "federation.crt"
        stored = root / "invitation.json"
        known = Invitation.read(stored) if stored.exists() else None
        if invitation is None and known is not None:
            invitation = known
        if invitation is None:
            raise InputError(f"{root} has not joined a federation. Give the invitation file.")
        # A server could replay this key's signatures to another server that knows it.
        if known is not None and known.authority != invitation.authority:
            raise InputError(f"{root} belongs to another federation. Choose another --dir.")
        self.invitation = invitation
        invitation.write(stored)
        write_atomically(self.authority_file, invitation.authority.encode())
        self._key = _own_key(self.key_file)
        self.fingerprint = fingerprint_of(self._key.public_key())
        self._trust = invitation.trust()

    def credentials(self) -> dict[str, str]:
        """The headers with which a Flower node proves its key."""
        now = datetime.now(UTC).isoformat()
        public_key = public_key_to_bytes(self._key.public_key())
        return {
            FLEET_HTTP_PUBLIC_KEY_HEADER: b64encode(public_key).decode(),
            TIMESTAMP_HEADER: now,
            FLEET_HTTP_SIGNATURE_HEADER: b64encode(sign_message(self._key, now.encode())).decode(),
        }

    def check_in(self, known_tag: str = "") -> News:
        """Ask the server for news. The model is left out if its tag is `known_tag`."""
        address = self.invitation.address
        headers = {**self.credentials(), "if-none-match": known_tag}
        try:
            response = httpx.get(
                f"https://{address}{PUBLISHED_MODEL}",
                headers=headers,
                verify=self._trust,
                timeout=20,
            )
        except httpx.HTTPError as error:
            raise NotAdmitted(f"Waiting for the server at {address}: {error}") from None
        if response.status_code == 401 and NOT_ENROLLED in response.text:
            raise NotAdmitted(f"Not enrolled. Send this key to the operator: {self.fingerprint}")
        if response.status_code == 401:
            raise NotAdmitted("The server refuses this device's signature. Check its clock.")
        if response.is_error:
            raise NotAdmitted(f"Waiting for the server at {address}: HTTP {response.status_code}")
        found = response.headers
        edition = {"tag": found.get("etag"), "voting_right": found.get(VOTING_RIGHT_HEADER)}
        model = response.content if response.status_code == 200 else None
        return News(found.get(CONNECTED_HEADER) == "yes", Edition.check(edition, address), model)


def _own_key(path: Path) -> ec.EllipticCurvePrivateKey:
    if not path.exists():
        new = ec.generate_private_key(ec.SECP384R1())
        public = new.public_key().public_bytes(
            serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        )
        private = new.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
        write_atomically(path.with_suffix(".pub"), public + b"\n")
        write_atomically(path, private, private=True)
    try:
        key = serialization.load_ssh_private_key(path.read_bytes(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise InputError(f"{path} is not an unencrypted ECDSA key in OpenSSH form.")
    return key
