"""Cells as numbers."""

from contextlib import suppress
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from licchavi.arrays import Floats
from licchavi.files.table import Cells

# What R, pandas and databases write for a missing value, in lower case.
BLANKS = ["", "na", "n/a", "nan", "<na>", "null"]
_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$"


def read_numbers(cells: Cells) -> Floats:
    """The number in each cell, NaN if it is blank. Anything else is refused."""
    numbers, is_text = parse_numbers(cells)
    if is_text.any():
        refuse_text(cells, is_text.argmax())
    return numbers


def refuse_text(cells: Cells, position: int | np.intp, advice: str = "") -> NoReturn:
    """Refuse a cell that should have held a number."""
    cells.refuse(position, f"is not a plain number such as 4, -0.5 or 1234.5.{advice}")


def parse_numbers(cells: Cells) -> tuple[Floats, NDArray[np.bool_]]:
    """The number in each cell or NaN, and whether the cell holds other text."""
    numbers = None
    values = cells.values
    if not pa.types.is_temporal(values.type):
        with suppress(pa.ArrowException):
            values[:100].cast(pa.float64(), safe=False)  # A failing cast is slow, so try a few.
            numbers = values.cast(pa.float64(), safe=False).to_numpy()
    if numbers is None:
        numbers, is_text = _parse_spellings(cells)
    else:
        is_text = np.zeros(len(numbers), dtype=bool)
    if np.isinf(numbers).any():
        cells.refuse(np.isinf(numbers).argmax(), "is not a finite number.")
    return numbers, is_text


def _parse_spellings(cells: Cells) -> tuple[Floats, NDArray[np.bool_]]:
    codes, text = cells.distinct()
    text = pc.replace_substring(pc.ascii_lower(text), "−", "-")

    def matches(pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(text, pattern))

    is_number = matches(_NUMBER)
    commas = is_number & matches(",")
    if commas.any():
        # 1,234 may be a thousand or about one. So may 1.234, among decimal commas.
        settled = cells.decimal_comma or (commas & ~matches(r"^[+-]?[1-9]\d{0,2},\d{3}$")).any()
        unsure = matches(r"^[+-]?[1-9]\d{0,2}\.\d{3}$") if settled else commas
        if unsure.any():
            cells.refuse(
                unsure[codes].argmax(),
                "may have a decimal mark or a thousands separator. Write all numbers with "
                "a decimal point and no thousands separator.",
            )
    numbers = pc.if_else(is_number, pc.replace_substring(text, ",", "."), None).cast(pa.float64())
    is_text = ~is_number & ~np.asarray(pc.is_in(text, pa.array(BLANKS)))
    return np.asarray(numbers)[codes], is_text[codes]
