"""Writing tables as CSV."""

import re

import pandas as pd

from licchavi.atomic import write_atomically
from licchavi.files.opening import PathLike

# Text that a spreadsheet would run, unless it is just a signed number.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*'*[=+\-@]|[\t\r])")


def write_csv(frame: pd.DataFrame, path: PathLike, *, private: bool = False) -> None:
    """Write a table atomically, as UTF-8 without a byte-order mark. A named index comes first.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which this
    package's readers take off ids again. With `private`, only the owner can read the file.
    """
    frame = frame.reset_index(drop=all(name is None for name in frame.index.names))
    for at, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(at, frame.iloc[:, at].map(_as_text, na_action="ignore").array)
    text = frame.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")
    write_atomically(path, text.encode(), private=private)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
