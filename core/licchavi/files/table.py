"""A file's cells under their column names, whatever its format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from licchavi.arrays import Indices
from licchavi.errors import InputError
from licchavi.files.names import USUAL_NAMES, plain

PADDING = " \t\r\n\0\u00a0\u202f\u3000\u200b\ufeff"


def quote(text: object) -> str:
    """A cell's content for a message: short, and with control characters spelt out."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[str]) -> str:
    """The first few names, for a message."""
    names = list(names)
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return ", ".join(map(quote, names[:12])) + more


@dataclass(frozen=True)
class Cells:
    """Cells that play one role, and the way to name the place of each."""

    values: pa.ChunkedArray
    locate: Callable[[int], str]
    decimal_comma: bool = False

    def refuse(self, position: int | np.intp, cause: str) -> NoReturn:
        """Raise an error that gives the place and content of a cell, then `cause`."""
        content = self.values[int(position)].as_py()
        shown = "a blank cell" if content is None else quote(content)
        raise InputError(f"{self.locate(int(position))}: {shown} {cause}")

    def take(self, positions: Indices) -> "Cells":
        return replace(
            self, values=self.values.take(positions), locate=lambda at: self.locate(positions[at])
        )

    def text(self) -> pa.ChunkedArray:
        """The cells as text without padding. A blank one is the empty string."""
        values = self.values
        try:
            if pa.types.is_floating(values.type):  # Whole numbers, with a blank among them.
                values = pc.if_else(pc.is_nan(values), None, values)
                if pc.all(
                    pc.and_(pc.equal(pc.floor(values), values), pc.is_finite(values))
                ).as_py():
                    values = values.cast(pa.int64())
            return pc.utf8_trim(values.cast(pa.string()).fill_null(""), PADDING)
        except pa.ArrowException:
            raise InputError(
                f"{self.locate(0)}: cells of type {values.type} cannot be read."
            ) from None

    def distinct(self) -> tuple[Indices, pa.Array]:
        """A code for each cell and the text of each code, so that a spelling is examined once."""
        values = self.values if pa.types.is_string(self.values.type) else self.text()
        encoded = pc.dictionary_encode(values, null_encoding="encode").combine_chunks()
        spellings = pc.utf8_trim(encoded.dictionary.fill_null(""), PADDING)
        return encoded.indices.to_numpy(), spellings


@dataclass(frozen=True)
class Table:
    """Columns of cells. `rows` holds each row's number as a spreadsheet would show it."""

    path: Path
    names: list[str]
    columns: list[pa.ChunkedArray]
    rows: Indices
    decimal_comma: bool = False
    chosen: Mapping[str, str] = field(default_factory=dict)

    def cells(self, column: int) -> Cells:
        name = quote(self.names[column]) if self.names[column] else column + 1
        return Cells(
            self.columns[column],
            lambda at: f"{self.path}, row {self.rows[at]}, column {name}",
            self.decimal_comma,
        )

    def take(self, positions: Indices) -> "Table":
        if len(positions) == len(self.rows):
            return self
        columns = [column.take(positions) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[positions])

    def without_blank_rows(self) -> "Table":
        blank = None
        for column in self.columns:
            cells = column if blank is None else column.take(blank)
            empty = cells.is_null(nan_is_null=True)
            if pa.types.is_string(cells.type):
                empty = pc.or_kleene(empty, pc.equal(pc.utf8_ltrim(cells, PADDING), ""))
            found = np.flatnonzero(empty.to_numpy())
            blank = found if blank is None else blank[found]
            if not len(blank):
                return self
        return self if blank is None else self.take(np.delete(np.arange(len(self.rows)), blank))

    def has(self, *names: str) -> bool:
        """Whether the table has all of these columns, given by their plain names."""
        return set(map(plain, self.names)).issuperset(names)

    def named(self, name: str) -> int:
        """The position of the column that the user calls `name`."""
        found = [at for at, own in enumerate(self.names) if own == name.strip()]
        found = found or [at for at, own in enumerate(self.names) if plain(own) == plain(name)]
        if len(found) != 1:
            self.refuse(
                f"{'several columns are' if found else 'no column is'} named {quote(name)}."
            )
        return found[0]

    def find(self, role: str) -> int | None:
        """The position of the column chosen for `role`, or else of the one with its usual name."""
        if role in self.chosen:
            return self.named(self.chosen[role])
        taken = {self.named(name) for name in self.chosen.values()}
        names = list(map(plain, self.names))
        for tier in USUAL_NAMES[role]:
            found = [at for at, name in enumerate(names) if name in tier and at not in taken]
            if len(found) > 1:
                raise InputError(
                    f"{self.path}: {listing(self.names[at] for at in found)} could each be the "
                    f"{role} column. Keep one, or choose with --column {role}=NAME."
                )
            if found:
                return found[0]
        return None

    def require(self, role: str, hint: str = "") -> int:
        column = self.find(role)
        if column is None:
            self.refuse(f"no {role} column. Name one {role!r}, or use --column {role}=NAME.{hint}")
        return column

    def unnamed(self) -> list[int]:
        """The columns that hold something under no name, such as the index that pandas saves."""
        return [
            at
            for at, name in enumerate(self.names)
            if plain(name) in ("unnamed0", "indexlevel0") or not name
            if pc.any(pc.not_equal(self.cells(at).text(), "")).as_py()
        ]

    def refuse(self, cause: str) -> NoReturn:
        """Raise an error about the columns, and list them."""
        raise InputError(f"{self.path}: {cause} The header reads {listing(self.names)}.")
