"""How long work reports on itself."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called with a stage's name, the steps done, and the steps in all if that is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Reports nothing."""
