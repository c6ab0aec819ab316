"""Flower strategies. Each loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

import licchavi_proto  # noqa: F401  Turns Flower's reporting off.

if TYPE_CHECKING:
    from licchavi_server.dropin import QRGM as QRGM

_HOMES = {
    "QRGM": "dropin",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
