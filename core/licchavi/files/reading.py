"""Reading answers: from a file or folder to a clean table."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from licchavi.errors import InputError
from licchavi.files.answers import Answers, count
from licchavi.files.dataset import Dataset
from licchavi.files.exports import POLIS_FILE, recognise
from licchavi.files.long import is_long, read_long, select_criterion
from licchavi.files.opening import TABLE_SUFFIXES, PathLike, files_in, open_table
from licchavi.files.repeats import latest_answers
from licchavi.files.table import Table, listing, quote
from licchavi.files.values import Scale, check_scale
from licchavi.files.wide import read_wide

_MAIN_FILES = ("votes", "comparisons", "ratings", "answers")


def read_dataset(
    path: PathLike,
    *,
    scale: Scale | None = None,
    columns: Mapping[str, str] | None = None,
    layout: str | None = None,
    criterion: str | None = None,
    sheet: str | None = None,
    ignore: Collection[str] = (),
) -> Dataset:
    """Read many users' ratings or comparisons. Of repeated answers, the latest counts.

    Args:
        path: A CSV, TSV, xlsx or Parquet file; a Polis, Tournesol or MovieLens folder; or a
            folder with one obvious table.
        scale: The lowest and highest possible answers. A value outside is refused.
        columns: Column names by role (user, item, value, item_a, item_b, winner, loser, time,
            criterion), where they are not the usual ones.
        layout: "long" or "wide", where the columns do not tell.
        criterion: Which rows to read from a table with several criteria.
        sheet: Which sheet to read from a workbook with several tables.
        ignore: Columns of a wide matrix that are not items.

    Raises:
        InputError: With the file, the row and the cause.
    """
    given = Path(path)
    file = _main_file(given) if given.is_dir() else given
    export = recognise(open_table(file, sheet=sheet, columns=columns))
    table = select_criterion(export.table, criterion, export.criterion)
    if not len(table.rows):
        raise InputError(f"{file}: no answers below the header.")
    scale = check_scale(scale) or export.scale
    answers = _read_layout(table, scale, layout or export.layout, ignore, needs_user=True)
    if export.layout == "wide":  # The format's own extra columns are not worth a note.
        answers = replace(answers, notes=())
    title = given.resolve().name if given.is_dir() else given.stem
    dataset = export.complete(replace(_resolve(answers), title=title), file)
    if dataset.table.empty:
        raise InputError(" ".join([f"{file}: no answers.", *dataset.notes]))
    return dataset


def read_answers(
    path: PathLike,
    *,
    scale: Scale | None = None,
    columns: Mapping[str, str] | None = None,
    layout: str | None = None,
    criterion: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read one person's answers: item, value, or item_a, item_b, value.

    The arguments and the table are those of `read_dataset`, except that the user column is
    optional, and that a header with nothing below it gives an empty table.
    """
    export = recognise(open_table(path, sheet=sheet, columns=columns))
    table = select_criterion(export.table, criterion, export.criterion)
    scale = check_scale(scale) or export.scale
    return _resolve(_read_layout(table, scale, layout or export.layout, (), needs_user=False)).table


def _read_layout(
    table: Table,
    scale: Scale | None,
    layout: str | None,
    ignore: Collection[str],
    *,
    needs_user: bool,
) -> Answers:
    if layout not in (None, "long", "wide"):
        raise InputError(f"The layout is 'long' or 'wide', not {quote(layout)}.")
    ignored = [table.named(name) for name in ignore]
    if layout == "long" or (layout is None and is_long(table)):
        return read_long(table, scale, needs_user=needs_user)
    return read_wide(table, scale, ignored, sure=layout == "wide")


def _resolve(answers: Answers) -> Dataset:
    kept = latest_answers(answers)
    notes = list(answers.notes)
    blanks = int(np.isnan(answers.values).sum())
    if blanks and answers.rows is None:
        notes.append(f"Left out {count(blanks, 'row')} without a value.")
    if repeats := len(answers.values) - blanks - len(kept):
        notes.append(f"Left out {count(repeats, 'repeated answer')}: the latest counts.")
    table = pd.DataFrame({**answers.ids, "value": answers.values}, copy=False)
    return Dataset(table, answers.scale, notes=tuple(notes), locate=answers.locate).select(kept)


def _main_file(folder: Path) -> Path:
    """The file of a folder that holds the answers."""
    files = files_in(folder)
    tables = {name: path for name, path in files.items() if name.endswith(TABLE_SUFFIXES)}
    usual = [path for path in tables.values() if path.stem.lower() in _MAIN_FILES]
    usual += [files[name] for name in ("u.data", "ratings.dat") if name in files]
    polis = [found for name in tables if (found := POLIS_FILE.fullmatch(name))]
    exported = [tables[found[0]] for found in polis if f"{found[1]}comments.csv" in tables]
    long = [path for path in exported if "participant" not in path.name.lower()]
    for candidates in (usual, long, exported, list(tables.values())):
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            names = listing(path.name for path in candidates)
            raise InputError(f"{folder} holds several tables: {names}. Give the path of one.")
    raise InputError(f"{folder} holds no CSV, TSV, xlsx or Parquet file.")
