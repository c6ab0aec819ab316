"""How large a file may be. Each limit is checked before the memory it guards is taken."""

from pathlib import Path

from licchavi.errors import InputError

LIMITS = {
    "bytes": 4 * 2**30,
    "bytes once unpacked": 4 * 2**30,
    "bytes of unpacked workbook": 2**30,
    "rows": 100_000_000,
    "columns": 100_000,
    "cells": 500_000_000,
    "cells in a workbook": 50_000_000,
    "characters in an id": 1_000,
}


def check_limit(place: Path | str, what: str, count: int) -> None:
    """Refuse a `count` past the limit on `what`."""
    if count > LIMITS[what]:
        raise InputError(f"{place}: {count:,} {what}, but the limit is {LIMITS[what]:,}.")


def check_shape(path: Path, rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells. Blank cells count."""
    check_limit(path, "rows", rows)
    check_limit(path, "columns", columns)
    check_limit(path, "cells", rows * columns)
