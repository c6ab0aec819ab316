"""Wide matrices: one row for each user and one column for each item."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from licchavi.errors import InputError
from licchavi.files.answers import Answers
from licchavi.files.ids import read_ids, refuse_totals
from licchavi.files.names import USUAL_NAMES, plain
from licchavi.files.numbers import parse_numbers
from licchavi.files.table import Cells, Table, listing
from licchavi.files.values import Scale, is_free_text, read_values

# Plain names of the columns that Polis and survey tools add, and of a few that are never items.
_NOT_ITEMS = {
    *("groupid", "ncomments", "nvotes", "nagree", "ndisagree", "xid"),
    *("startdate", "starttime", "ipaddress", "durationinseconds"),
    *("locationlatitude", "locationlongitude", "externalreference", "collectorid"),
    *("lastpage", "age", "gender", "sex", "total", "sum", "average"),
}.union(*USUAL_NAMES["time"], *USUAL_NAMES["key"], *USUAL_NAMES["user"][:3]) - {"time"}
# These may well be items, except in a survey tool's export, which has response ids.
_SURVEY_COLUMNS = {"status", "progress", "finished", "seed"}
_ADVICE = (
    "For one answer in each row, put a header above with user, item and value, or use "
    "--column ROLE=NAME. For one user in each row and one item in each column, use --layout wide."
)


def read_wide(table: Table, scale: Scale | None, ignore: Collection[int], *, sure: bool) -> Answers:
    """The answers in a matrix. Unless `sure` of the layout, refuse what may be something else."""
    table = _without_survey_labels(table)
    user, time = _find_user(table), _find_time(table)
    named = [at for at, name in enumerate(table.names) if name and at not in (user, time, *ignore)]
    others = _NOT_ITEMS | _SURVEY_COLUMNS if table.has("responseid") else _NOT_ITEMS
    items = [at for at in named if plain(table.names[at]) not in others]
    texts = {at for at in items if is_free_text(table.cells(at))}
    unnamed = table.unnamed()
    items = [at for at in items if at not in texts and at not in unnamed]
    if user is None and len(texts) == 1 and time is None:
        (user,) = texts
    for at in unnamed:
        if at not in (user, 0) and not table.names[at]:
            table.refuse(f"column {at + 1} holds values but has no name.")
    if not items or (not sure and (len(items) < 2 or (user is None and time is None))):
        table.refuse(f"the layout is not clear. {_ADVICE}")
    notes = []
    if left_out := [table.names[at] for at in sorted({*named} - {*items, user})]:
        notes.append(f"Left out columns that hold no answers: {listing(left_out)}.")
    if user is None:
        notes.append("No column names the users, so each is named by the number of their row.")
        people = Cells(pa.chunked_array([table.rows]), str)
    else:
        people = table.cells(user)
        refuse_totals(people)
    (users,) = read_ids(people)
    if not sure and len(users.categories) < (0.75 if len(items) < 5 else 0.5) * len(users):
        table.refuse(f"users have several rows, but no column names the item. {_ADVICE}")
    return _stack(table, users, items, time, scale, tuple(notes))


def _find_user(table: Table) -> int | None:
    for role in ("user", "key"):
        if (column := table.find(role)) is not None:
            return column
    return next(iter(table.unnamed()), None)


def _find_time(table: Table) -> int | None:
    """The column of times. One called "time" that holds small numbers is an item, like "cost"."""
    column = table.find("time")
    if column is None or "time" in table.chosen or plain(table.names[column]) != "time":
        return column
    numbers, _ = parse_numbers(table.cells(column))
    return None if (np.abs(numbers) <= 100).any() else column


def _without_survey_labels(table: Table) -> Table:
    """Qualtrics puts the questions and their import ids in two rows below the header."""
    if len(table.rows) >= 2 and str(table.columns[0][1].as_py()).startswith('{"ImportId"'):
        return table.take(np.arange(2, len(table.rows)))
    return table


def _stack(
    table: Table,
    users: pd.Categorical,
    items: list[int],
    time: int | None,
    scale: Scale | None,
    notes: tuple[str, ...],
) -> Answers:
    """The cells that are not blank, column after column."""
    header = pa.chunked_array([[table.names[at] for at in items]])
    (names,) = read_ids(Cells(header, lambda at: f"{table.path}, column {items[at] + 1}"))
    if len(names.categories) < len(items):
        twice = names[pd.Series(names).duplicated().to_numpy()]
        raise InputError(f"{table.path}: several columns are named {listing(twice[:1])}.")
    columns = [table.columns[at] for at in items]
    filled = [np.flatnonzero(column.is_valid().to_numpy()) for column in columns]
    rows = np.concatenate(filled)
    which = np.repeat(np.arange(len(items), dtype=np.int32), list(map(len, filled)))
    same_type = len({column.type for column in columns}) == 1
    chunks = [
        chunk
        for at, column in zip(items, columns, strict=True)
        for chunk in (column if same_type else table.cells(at).text().filter(column.is_valid()))
        .drop_null()
        .chunks
    ]
    path, numbers = table.path, table.rows

    def locate(at: int) -> str:
        return f"{path}, row {numbers[rows[at]]}, column {listing([names[which[at]]])}"

    cells = pa.chunked_array(chunks, columns[0].type if same_type else pa.string())
    values, scale = read_values(Cells(cells, locate, table.decimal_comma), scale)
    ids = {"user": users.take(rows), "item": names.take(which)}
    times = None if time is None else table.cells(time)
    return Answers(ids, values, scale, locate, times, rows, notes)
