"""Many clients on one machine: the in-process Grid, populations, attacks and evaluation."""

from typing import TYPE_CHECKING

from licchavi_proto.lazy import lazy_names  # That package also turns Flower's reporting off.

if TYPE_CHECKING:
    from licchavi_simulation.grid import LocalGrid
    from licchavi_simulation.run import simulate

__all__ = ["LocalGrid", "simulate"]
__getattr__ = lazy_names(__name__, {"LocalGrid": "grid", "simulate": "run"})
