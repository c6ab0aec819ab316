"""Flower strategies."""

from typing import TYPE_CHECKING

import licchavi_proto  # noqa: F401  # Turns Flower's reporting off.
from licchavi.lazy import lazy_names

if TYPE_CHECKING:
    from licchavi_server.dropin import QRGM
    from licchavi_server.result import LicchaviResult, QuorumError
    from licchavi_server.strategy import CovariantLicchaviStrategy

__all__ = ["QRGM", "CovariantLicchaviStrategy", "LicchaviResult", "QuorumError"]
__getattr__ = lazy_names(
    __name__,
    {
        "QRGM": "dropin",
        "CovariantLicchaviStrategy": "strategy",
        "LicchaviResult": "result",
        "QuorumError": "result",
    },
)
