"""From a path to its table, by the file's format."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from licchavi.errors import InputError
from licchavi.files.delimited import read_delimited, read_headless
from licchavi.files.limits import check_limit
from licchavi.files.names import USUAL_NAMES
from licchavi.files.table import Table, listing, quote

PathLike: TypeAlias = str | os.PathLike[str]

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".parquet", ".pq")
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".gz", ".pdf")
_MOVIELENS_SEPARATORS = {"u.data": "\t", "ratings.dat": "::"}


def open_table(
    path: PathLike, *, sheet: str | None = None, columns: Mapping[str, str] | None = None
) -> Table:
    """The table in a file, without its blank rows. `columns` maps roles to column names."""
    path, columns = Path(path), columns or {}
    for role in columns:
        if role not in USUAL_NAMES:
            roles = listing(role for role in USUAL_NAMES if role != "key")
            raise InputError(f"{quote(role)} is not a column's role. The roles are {roles}.")
    try:
        check_limit(path, "bytes", path.stat().st_size)
        if not path.is_file():
            raise InputError(f"{path}: not a regular file.")
        table = replace(_read(path, sheet, columns.values()), chosen=columns)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    if len({table.named(name) for name in table.chosen.values()}) < len(table.chosen):
        raise InputError(f"{path}: one column is chosen for two roles.")
    return table.without_blank_rows()


def files_in(folder: Path) -> dict[str, Path]:
    """A folder's files by their lower-case names, without hidden files and lock files."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
    return {path.name.lower(): path for path in paths if path.name[0] not in ".~"}


def beside(path: Path, name: str) -> Path | None:
    """The file called `name`, in any letter case, in the folder of `path`."""
    return files_in(path.parent).get(name.lower())


def _read(path: Path, sheet: str | None, chosen: Collection[str]) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        from licchavi.files.workbook import read_workbook

        return read_workbook(path, sheet, chosen)
    if sheet is not None:
        raise InputError(f"{path}: --sheet applies only to xlsx workbooks.")
    if suffix in (".parquet", ".pq"):
        from licchavi.files.parquet import read_parquet

        return read_parquet(path)
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{path}: {suffix} files are not read. Use CSV, TSV, xlsx or Parquet.")
    if separator := _MOVIELENS_SEPARATORS.get(path.name.lower()):
        return read_headless(path, separator, ["userId", "movieId", "rating", "timestamp"])
    return read_delimited(path, chosen)
