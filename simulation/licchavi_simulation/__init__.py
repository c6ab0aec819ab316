"""Many clients on one machine: the in-process Grid, populations, attacks and evaluation."""

from importlib import import_module
from typing import TYPE_CHECKING

import licchavi_proto  # noqa: F401  Turns Flower's reporting off.

if TYPE_CHECKING:
    from licchavi_simulation.grid import LocalGrid as LocalGrid

__all__ = ["LocalGrid"]


def __getattr__(name: str) -> object:
    if name != "LocalGrid":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.grid").LocalGrid
