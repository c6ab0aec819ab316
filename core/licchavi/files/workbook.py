"""Tables in xlsx workbooks."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from licchavi.errors import InputError
from licchavi.files.header import HEAD_ROWS, find_header
from licchavi.files.limits import check_limit
from licchavi.files.table import PADDING, Table, listing, quote


def read_workbook(path: Path, sheet: str | None) -> Table:
    """Read the sheet named, or else the one visible sheet that holds a table."""
    try:
        _check_size(path)
        with path.open("rb") as file:
            found = _choose_sheet(path, CalamineWorkbook.from_filelike(file), sheet)
            rows = found.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{path}: not a readable xlsx workbook ({error}).") from None
    if not rows:
        raise InputError(f"{path}: the sheet {quote(found.name)} is empty.")
    at, _ = find_header([list(map(_text, row)) for row in rows[:HEAD_ROWS]])
    columns = [
        pa.chunked_array([[_text(cell) or None for cell in column[1:]]], pa.string())
        for column in zip(*rows[at:], strict=True)
    ]
    names = [_text(cell).strip(PADDING) for cell in rows[at]]
    return Table(path, names, columns, np.arange(at + 2, len(rows) + 1))


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _choose_sheet(path: Path, book: CalamineWorkbook, name: str | None) -> CalamineSheet:
    if name is not None:
        for own in book.sheet_names:
            if own.strip().casefold() == name.strip().casefold():
                return book.get_sheet_by_name(own)
        raise InputError(f"{path}: no sheet {quote(name)} among {listing(book.sheet_names)}.")
    filled, tables = [], []
    for about in book.sheets_metadata:
        if about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = book.get_sheet_by_name(about.name)
        if sheet.start is not None:
            filled.append(about.name)
            if sheet.width > 1 and sheet.height > 1:
                tables.append(about.name)
            if len(tables or filled) == 1 and about.name in (tables or filled):
                found = sheet
    if not filled:
        raise InputError(f"{path}: the workbook is empty.")
    if len(tables or filled) > 1:
        raise InputError(
            f"{path}: the sheets {listing(tables or filled)} all hold data. "
            "Choose one with --sheet NAME."
        )
    return found


def _check_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can ask for all the memory."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        check_limit(path, "bytes of unpacked workbook", sum(part.file_size for part in parts))
        for part in parts:
            content = archive.read(part)
            if b"sheetData" not in content:
                continue
            # Columns past Z, in cells with content. Up to Z, the tallest sheet is within the limit.
            letters = set(re.findall(rb""" r=["']([A-Z]{2,})\d+["'][^>/]*>""", content))
            width = max(map(_column_number, letters), default=26)
            tall = re.findall(rb""" r=["'][A-Z]+(\d{4,12})["'][^>/]*>""", content)
            check_limit(path, "cells in a sheet", width * max(map(int, tall), default=1000))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters[:8][::-1]))
