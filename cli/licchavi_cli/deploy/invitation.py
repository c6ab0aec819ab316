"""The one file that an operator hands to participants. It holds no secret."""

import ssl

from pydantic import field_validator

from licchavi_server.deployment.address import AddressText
from licchavi_server.deployment.records import StoredRecord


class Invitation(StoredRecord):
    """Where the server is, and the only certificate authority to trust for it."""

    address: AddressText
    authority: str

    @field_validator("authority")
    @classmethod
    def _is_certificate(cls, authority: str) -> str:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=authority)
        except (ssl.SSLError, TypeError, ValueError):
            raise ValueError("is not a certificate") from None
        return authority

    def trust(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.authority)
