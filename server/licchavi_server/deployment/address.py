"""The address at which devices reach a server."""

import ipaddress
import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from licchavi.errors import InputError

_HOST_NAME = r"[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?"


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read HOST:PORT. The result is safe to write into a URL or an nginx configuration."""
        match = re.fullmatch(
            rf"(?P<host>{_HOST_NAME}|\[[0-9A-Fa-f:]+\]):(?P<port>[0-9]{{1,5}})", text
        )
        if match is None or not 0 < int(match["port"]) < 65536:
            raise InputError(f"{text!r} is not HOST:PORT, such as vote.example.org:8443")
        return cls(match["host"].strip("[]"), int(match["port"]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"


AddressText = Annotated[str, AfterValidator(lambda text: str(Address.parse(text)))]
