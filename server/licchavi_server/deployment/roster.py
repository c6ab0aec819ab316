"""The enrolled devices. This list alone decides who may connect, and with what voting right."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from filelock import FileLock
from pydantic import Field, field_validator

from licchavi.errors import InputError
from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.records import Record, StoredRecord

_FINGERPRINT = "^[0-9a-f]{64}$"
_KEY_FILE_BYTES = 4096


class Enrolment(Record):
    """One device: the operator's name for it, its key's fingerprint, and its voting right wₙ."""

    name: str = Field(min_length=1, max_length=100)
    key: str = Field(pattern=_FINGERPRINT)
    voting_right: float = Field(ge=0, le=1e9)

    @field_validator("name")
    @classmethod
    def _printable(cls, name: str) -> str:
        if not name.isprintable():
            raise ValueError("must not hold control characters")
        return name


class Roster(StoredRecord):
    devices: tuple[Enrolment, ...] = ()

    @field_validator("devices")
    @classmethod
    def _distinct(cls, devices: tuple[Enrolment, ...]) -> tuple[Enrolment, ...]:
        if not len(devices) == len({d.key for d in devices}) == len({d.name for d in devices}):
            raise ValueError("a name or a key is listed twice")
        return devices


def fingerprint(public_key: bytes) -> str:
    """The SHA-256 of a public key in PEM form, which is how Flower identifies a node."""
    return hashlib.sha256(public_key).hexdigest()


def fingerprint_of(key: ec.EllipticCurvePublicKey) -> str:
    pem, info = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return fingerprint(key.public_bytes(pem, info))


def parse_key(text: str) -> str:
    """The fingerprint that `text` gives: itself, or the path of an OpenSSH public key."""
    if re.fullmatch(_FINGERPRINT, typed := text.strip().lower()):
        return typed
    try:
        with Path(text).open("rb") as file:
            key = serialization.load_ssh_public_key(file.read(_KEY_FILE_BYTES))
    except (OSError, ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, ec.EllipticCurvePublicKey):
        raise InputError(
            "The key must be the 64 characters that `licchavi deploy join` prints on the device, "
            "or the path of its public key, key.pub."
        )
    return fingerprint_of(key)


def enrol(federation: Federation, device: Enrolment) -> None:
    """Add a device, or change the voting right of one that has this name and key."""
    with _edit(federation) as devices:
        for other in devices.values():
            if other.key == device.key and other.name != device.name:
                raise InputError(f"This key is already enrolled, as {other.name!r}.")
        if devices.get(device.name, device).key != device.key:
            raise InputError(f"{device.name!r} is enrolled with another key. Revoke it first.")
        devices[device.name] = device


def revoke(federation: Federation, name: str) -> None:
    """Remove a device. A running server refuses its next request."""
    with _edit(federation) as devices:
        if devices.pop(name, None) is None:
            raise InputError(f"No device is enrolled as {name!r}. See `licchavi deploy status`.")


@contextmanager
def _edit(federation: Federation) -> Iterator[dict[str, Enrolment]]:
    with FileLock(federation.lock("roster")):
        devices = {device.name: device for device in Roster.read(federation.roster).devices}
        yield devices
        Roster(devices=tuple(devices.values())).write(federation.roster, private=True)
