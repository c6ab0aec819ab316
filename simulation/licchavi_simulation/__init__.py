"""Many clients on one machine: the in-process Grid, populations, attacks and evaluation."""

from typing import TYPE_CHECKING

import licchavi_proto  # noqa: F401  # Turns Flower's reporting off.
from licchavi.lazy import lazy_names

if TYPE_CHECKING:
    from licchavi_simulation.grid import LocalGrid
    from licchavi_simulation.run import simulate

__all__ = ["LocalGrid", "simulate"]
__getattr__ = lazy_names(__name__, {"LocalGrid": "grid", "simulate": "run"})
