"""The mathematics of Covariant Licchavi, free of Flower.

Names load on first use, because a device starts a process for every message and needs neither
pandas nor SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from licchavi.median import qrgm as qrgm

_HOMES = {
    "qrgm": "median",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
