"""Tables in text files: CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from licchavi.errors import InputError
from licchavi.files.header import HEAD_ROWS, find_header
from licchavi.files.limits import check_limit, check_shape
from licchavi.files.table import PADDING, Table

_HEAD_CHARACTERS = 2**23


@dataclass(frozen=True)
class _Header:
    separator: str
    names: list[str]
    row: int
    size: int  # Bytes from the top of the text to the first row of data.
    width: int  # Cells in the longest of the first rows.
    merit: tuple[int, bool, int]


def read_delimited(path: Path, chosen: Collection[str]) -> Table:
    """Read a text table, finding its separator and its header, which has the `chosen` names."""
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    head = _decode(path, data)[:_HEAD_CHARACTERS]
    if not head.strip(PADDING):
        raise InputError(f"{path}: the file is empty.")
    if head.startswith("```"):  # Pasted with its code fence. The top one passes for a title.
        data = data.rstrip().removesuffix(b"```")
    headers = [header for mark in ",;\t|" if (header := _find_header(path, head, mark, chosen))]
    if not headers:
        raise InputError(f"{path}: no header found. A quote is left open, or a cell is too long.")
    header = max(headers, key=lambda header: header.merit)
    return _read_rows(path, data, header)


def read_headless(path: Path, separator: str, names: list[str]) -> Table:
    """Read a text table whose format fixes its separator and columns."""
    data = _decode(path, path.read_bytes()).replace(separator, "\t").encode()
    return _read_rows(path, data, _Header("\t", names, 0, 0, len(names), (0, False, 0)))


def _decode(path: Path, data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'{path}, line {line}: the text is not UTF-8. Save the file as "CSV UTF-8".'
        ) from None


def _find_header(path: Path, head: str, separator: str, chosen: Collection[str]) -> _Header | None:
    """The header if cells are split by `separator`, with how well that fits the first rows."""
    if separator != "," and separator not in head:
        return None
    lines = re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", head)
    kept = [line[0] for line in islice(lines, 20 * HEAD_ROWS)]
    reader = csv.reader(kept, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in islice(reader, HEAD_ROWS):
            check_limit(path, "columns", len(row))
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        pass  # The rows so far may hold the header. The full parse reports what is wrong.
    if not rows:
        return None
    at, usual = find_header(rows, chosen)
    names = [name.strip(PADDING) for name in rows[at]]
    widths = [len(row) for row in rows[at:] if len(row) > 1]
    even = len(names) > 1 and 2 * widths.count(len(names)) > len(widths) + (len(rows) > at + 1)
    size = len("".join(kept[: ends[at]]).encode())
    merit = (usual, even, len(names) if at == 0 or even else 0)
    return _Header(separator, names, at + 1, size, max(1, len(names), *widths), merit)


def _read_rows(path: Path, data: bytes, header: _Header) -> Table:
    lines = max(data.count(b"\n"), data.count(b"\r") if b"\r" in data else 0)
    check_shape(path, lines - header.row, header.width)
    columns = _split_regular(data, header)
    if columns is None:
        columns = _split_irregular(path, data, header)
    count = len(header.names)
    rows = np.arange(len(columns[0])) + (header.row + 1)
    names = header.names + [""] * (header.width - count)
    table = Table(path, names, columns, rows, decimal_comma=header.separator == ";")
    for extra in range(count, header.width):
        filled = np.flatnonzero(table.cells(extra).text().to_numpy() != "")
        if len(filled):
            raise _too_long(path, rows[filled[0]], header)
    return table


def _split_regular(data: bytes, header: _Header) -> list[pa.ChunkedArray] | None:
    """Arrow's parser, which is fast but needs rows of one length and well-placed quotes."""
    names = list(map(str, range(header.width)))
    if len(data) <= header.size:
        return [pa.chunked_array([], pa.string()) for _ in names]
    quoted = data.find(b'"', header.size) >= 0
    if quoted and (data.count(b'"', header.size) % 2 or f'{header.separator} "'.encode() in data):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(memoryview(data)[header.size :]),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=min(max(2**22, header.width * 2**13), 2**28)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _split_irregular(path: Path, data: bytes, header: _Header) -> list[pa.ChunkedArray]:
    """The parser of pandas, which pads short rows and says where a row is broken."""
    names = header.separator.join(map(str, range(header.width))).encode()
    try:
        frame = pd.read_csv(
            io.BytesIO(names + b"\n" + data[header.size :]),
            sep=header.separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_long(path, header.row + int(found[1]) - 1, header) from None
        if found := re.search(r"string starting at row (\d+)", str(error)):
            row = header.row + int(found[1])
            raise InputError(f"{path}, row {row}: a quote opens and never closes.") from None
        raise InputError(f"{path}: not a table ({error}).") from None
    return [
        pa.chunked_array([pa.array(cells[1:], pa.string(), mask=cells[1:] == "")])
        for cells in frame.to_numpy().T
    ]


def _too_long(path: Path, row: int, header: _Header) -> InputError:
    return InputError(
        f"{path}, row {row}: more cells than the {len(header.names)} of the header. "
        f"A cell that holds {header.separator!r} needs quotes around it."
    )
