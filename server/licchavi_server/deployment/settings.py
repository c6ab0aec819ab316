"""federation.toml: what the operator asks, and how runs go."""

from typing import Literal, Self

from pydantic import Field, model_validator

from licchavi_server.deployment.address import Address, AddressText
from licchavi_server.deployment.records import Record, StoredRecord


class FactSettings(Record):
    """A fact about users: one of `categories`, or a number on `scale`."""

    categories: tuple[str, ...] = ()
    scale: tuple[float, float] | None = None


class Settings(StoredRecord):
    title: str = ""
    address: AddressText
    superlink_port: int = Field(gt=0, lt=65536)

    items: str
    item_features: str | None = None
    scale: tuple[float, float]
    local_model: str = "ratings"
    paired: bool = False
    noise: float | None = None
    method: str = "refined"
    send: Literal["summary", "samples"] = "summary"

    deadline: float = Field(default=120, gt=0, le=6 * 3600)
    quorum: float = Field(default=0.5, ge=0, le=1)
    max_reply_bytes: int = Field(default=2**24, ge=2**12, le=2**30)

    resilience: dict[str, float] = Field(default_factory=dict)
    facts: dict[str, FactSettings] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _two_ports(self) -> Self:
        if Address.parse(self.address).port == self.superlink_port:
            raise ValueError("superlink_port must differ from the port of the address")
        return self
