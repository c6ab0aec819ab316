"""Tables in xlsx workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from licchavi.errors import InputError
from licchavi.files.header import HEAD_ROWS, find_header
from licchavi.files.limits import check_limit
from licchavi.files.table import PADDING, Table, listing, quote


def read_workbook(path: Path, sheet: str | None, chosen: Collection[str]) -> Table:
    """Read the sheet named, or else the one visible sheet that holds a table."""
    try:
        found = _choose_sheet(path, CalamineWorkbook.from_filelike(_unpack(path)), sheet)
        rows = found.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{path}: not a readable xlsx workbook ({error}).") from None
    if not rows:
        raise InputError(f"{path}: the sheet {quote(found.name)} is empty.")
    at, _ = find_header([list(map(_text, row)) for row in rows[:HEAD_ROWS]], chosen)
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
                return book.get_sheet_by_name(own, load_merged_cells=False)
        raise InputError(f"{path}: no sheet {quote(name)} among {listing(book.sheet_names)}.")
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
    ]
    filled = [sheet for sheet in sheets if sheet.start is not None]
    if not filled:
        raise InputError(f"{path}: the workbook is empty.")
    tables = [sheet for sheet in filled if sheet.width > 1 and sheet.height > 1] or filled
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {listing(sheet.name for sheet in tables)} all hold data. "
            "Choose one with --sheet NAME."
        )
    return tables[0]


def _unpack(path: Path) -> io.BytesIO:
    """The workbook within its limits, with errors such as #DIV/0! as text instead of blanks."""
    unpacked, cells = io.BytesIO(), 0
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(unpacked, "w") as copy:
        parts = {part.filename: part for part in archive.infolist()}
        size = sum(part.file_size for part in parts.values())
        check_limit(path, "bytes of unpacked workbook", size)
        for name, part in parts.items():
            with archive.open(part) as file:
                content = file.read(part.file_size)
            if b"sheetData" in content:
                cells += _area(content)
                check_limit(path, "cells in a workbook", cells)
                content = re.sub(rb' t="e"(?=[^<>]*>)', b' t="str"', content)
            copy.writestr(name, content)
    unpacked.seek(0)
    return unpacked


def _area(sheet: bytes) -> int:
    """A sheet is loaded as a full rectangle, so one far-off cell can ask for all the memory."""
    addresses = re.findall(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]*>""", sheet)
    width = max(map(_column_number, {letters.upper() for letters, _ in addresses}), default=0)
    height = max((int(row) for _, row in addresses), default=0)
    if re.search(rb"[<:]c(?:>|\s(?![^<>]*\br=))", sheet):  # Cells that follow on, unaddressed.
        rows = re.split(rb"[<:]row\b", sheet)
        width += max(len(re.findall(rb"<(?:\w+:)?c\b", row)) for row in rows)
        numbers = re.findall(rb"""\sr=["'](\d{1,12})""", sheet)
        height = max([height, *map(int, numbers)]) + len(rows)
    return width * height


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters[::-1]))
