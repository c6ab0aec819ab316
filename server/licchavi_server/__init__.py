"""Flower strategies."""

from typing import TYPE_CHECKING

from licchavi_proto.lazy import lazy_names  # That package also turns Flower's reporting off.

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
