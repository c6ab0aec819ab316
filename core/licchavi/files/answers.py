"""A file's answers before repeats are resolved: what every layout produces."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from licchavi.arrays import Floats, Indices
from licchavi.files.table import Cells
from licchavi.files.values import Scale


@dataclass(frozen=True)
class Answers:
    """One entry for each answer, in file order for any one user and item. A blank value is NaN.

    `ids` maps user, and item or item_a and item_b, to their columns. `rows` gives the position in
    the table of each answer's row, which is also its position in `times`; None means one each.
    """

    ids: dict[str, pd.Categorical]
    values: Floats
    scale: Scale | None
    locate: Callable[[int], str]
    times: Cells | None
    rows: Indices | None = None
    notes: tuple[str, ...] = ()


def count(number: int, noun: str) -> str:
    """A number and its noun, for a note."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
