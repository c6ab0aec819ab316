"""Cells as moments, to put repeated answers in order."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from licchavi.arrays import Floats, Indices
from licchavi.files.numbers import parse_numbers
from licchavi.files.table import Cells

_NUMERIC_DATE = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})\b,?"
_SPELT_DATE = r"^\d{4}[./-]\d|[A-Za-z]{3}.*\b\d{4}\b|^\d{1,2}-[A-Za-z]{3}-\d\d"


def read_times(column: Cells, positions: Indices) -> list[Floats]:
    """Each possible reading of the times at `positions`. A blank is earlier than any time.

    There are two readings if the whole column could put either the day or the month first.
    """
    cells = column.take(positions)
    numbers, is_text = parse_numbers(cells)
    if not is_text.any():
        return [np.nan_to_num(numbers, nan=-np.inf)]
    codes, spellings = cells.distinct()
    needed = is_text | ~np.isnan(numbers)
    orders = [r"\3-\2-\1", r"\3-\1-\2"]
    if pc.any(pc.match_substring_regex(spellings, _NUMERIC_DATE)).as_py():
        everything = column.distinct()[1]
        past_twelve = r"(1[3-9]|[23]\d)[./-]"
        day_first, month_first = (
            pc.any(pc.match_substring_regex(everything, start + past_twelve)).as_py()
            for start in ("^", r"^\d{1,2}[./-]")
        )
        orders = orders[:1] if day_first else orders[1:] if month_first else orders
    else:
        orders = orders[:1]
    readings = [_seconds(spellings, order)[codes] for order in orders]
    unread = needed & np.isnan(readings).any(axis=0)
    if unread.any():
        cells.refuse(
            unread.argmax(),
            "is not a time such as 2024-01-31 14:05. It is needed to tell which of two "
            "different answers is the latest.",
        )
    return [np.nan_to_num(reading, nan=-np.inf) for reading in readings]


def _seconds(spellings: pa.Array, order: str) -> Floats:
    text = pc.replace_substring_regex(spellings, r"^(\d\d?[./-]\d\d?[./-])(\d\d)\b", r"\120\2")
    text = pc.replace_substring_regex(text, _NUMERIC_DATE, order)
    # GMT+1 means an hour ahead, whereas the parser follows POSIX. Other zone names are ambiguous.
    text = pc.replace_substring_regex(text, r"(?:GMT|UTC)([+-]\d)", r"\1")
    text = pc.replace_substring_regex(text, r" [A-Z]{3,4}( \d{4})?$", r"\1")
    dates = pc.if_else(pc.match_substring_regex(text, _SPELT_DATE), text, None).to_pandas()
    times = pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce")
    if (times.isna() & dates.notna()).any():
        times = pd.to_datetime(dates, format="mixed", utc=True, errors="coerce")
    moments = times.dt.tz_localize(None).to_numpy()
    return np.asarray((moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
