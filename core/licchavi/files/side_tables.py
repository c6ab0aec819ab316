"""Tables with one row for each user or item: voting rights, features, facts and catalogues."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from licchavi.errors import InputError
from licchavi.files.ids import read_ids, refuse_totals, tidy
from licchavi.files.names import USUAL_NAMES, plain
from licchavi.files.numbers import parse_numbers, read_numbers, refuse_text
from licchavi.files.opening import PathLike, open_table
from licchavi.files.table import Cells, Table
from licchavi.files.values import is_free_text, read_values

_LABELS = set().union(*USUAL_NAMES["text"])


def read_voting_rights(
    path: PathLike, *, columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> "pd.Series[float]":
    """Each user's voting right, a number that is at least 0."""
    return voting_rights_in(open_table(path, sheet=sheet, columns=columns))


def read_item_features(
    path: PathLike, *, columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Numeric features by item. Yes and no are 1 and 0, and columns of text are left out."""
    table = open_table(path, sheet=sheet, columns=columns)
    key, items = _read_key(table, "item")
    features = {}
    for name, cells in _other_columns(table, key).items():
        if is_free_text(cells) or (plain(name) in _LABELS and parse_numbers(cells)[1].any()):
            continue
        features[name], _ = read_values(cells, None)
        if (blank := np.isnan(features[name])).any():
            cells.refuse(blank.argmax(), "stands where a number belongs. Every item needs one.")
    if not features:
        table.refuse("no column of numbers.")
    return pd.DataFrame(features, index=items)


def read_user_facts(
    path: PathLike, *, columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Facts by user. A column is float64 or categorical, and a blank is missing."""
    table = open_table(path, sheet=sheet, columns=columns)
    key, users = _read_key(table, "user")
    facts = {name: _read_fact(cells) for name, cells in _other_columns(table, key).items()}
    if not facts:
        table.refuse("no column of facts.")
    return pd.DataFrame(facts, index=users)


def read_items(
    path: PathLike, *, columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> dict[str, str]:
    """A catalogue in file order: each item's text, or "" if it has none."""
    return texts_in(open_table(path, sheet=sheet, columns=columns))


def voting_rights_in(table: Table, blank: float = np.nan) -> "pd.Series[float]":
    """The voting rights in a table. A blank one is refused, unless `blank` gives its value."""
    key, users = _read_key(table, "user")
    others = [at for at, name in enumerate(table.names) if name and at != key]
    column = others[0] if len(others) == 1 else table.find("voting_right")
    if column is None:
        table.refuse("no column of voting rights. Name one 'voting_right'.")
    cells = table.cells(column)
    rights = np.nan_to_num(read_numbers(cells), nan=blank)
    if not (valid := rights >= 0).all():
        cells.refuse(valid.argmin(), "is not a voting right, which is a number from 0 up.")
    return pd.Series(rights, index=users, name="voting_right")


def texts_in(table: Table) -> dict[str, str]:
    """The text of each item in a table."""
    key, items = _read_key(table, "item")
    text = replace(table, chosen={**table.chosen, "item": table.names[key]}).find("text")
    if text is None:
        return dict.fromkeys(items, "")
    return dict(zip(items, map(tidy, table.cells(text).text().to_pylist()), strict=True))


def _read_key(table: Table, role: str) -> tuple[int, "pd.Index[str]"]:
    """The column that names each row's user or item, and its ids. Each must appear once."""
    key = table.find(role)
    if key is None or (role not in table.chosen and plain(table.names[key]) in _LABELS):
        candidates = [table.find("key"), key, *table.unnamed()]
        key = next((at for at in candidates if at is not None), None)
    if key is None:
        table.refuse(f"no {role} column. Name one {role!r}.")
    if not len(table.rows):
        raise InputError(f"{table.path}: no rows below the header.")
    cells = table.cells(key)
    refuse_totals(cells)
    (ids,) = read_ids(cells)
    index = ids.categories.take(ids.codes).rename(role)
    if index.has_duplicates:
        again = int(index.duplicated().argmax())
        first = table.rows[(ids.codes == ids.codes[again]).argmax()]
        cells.refuse(again, f"is already in row {first}. Keep one row for each {role}.")
    return key, index


def _other_columns(table: Table, key: int) -> dict[str, Cells]:
    """The named columns beside the key, sorted by name."""
    unnamed = table.unnamed()
    names = [name for at, name in enumerate(table.names) if name and at not in (key, *unnamed)]
    return {name: table.cells(table.named(name)) for name in sorted(names)}


def _read_fact(cells: Cells) -> "np.ndarray | pd.Categorical":
    text = cells.text()
    numbers, is_text = parse_numbers(cells)
    is_code = pc.any(pc.match_substring_regex(text, r"^0\d+$")).as_py()  # Such as a postcode.
    if not is_text.any() and not is_code:
        return numbers
    # One typo must not turn ages into categories, but sizes 1, 2, 3 and 4+ are categories.
    numeric = ~np.isnan(numbers)
    like_range = np.asarray(pc.match_substring_regex(text, r"^\d+ ?(\+|[-–] ?\d+)$|^[<>] ?\d+$"))
    stray = is_text & ~like_range
    if not is_code and 0 < stray.sum() < numeric.sum():
        refuse_text(cells, stray.argmax(), " The rest of the column holds numbers.")
    # NA may be North America or Namibia, so among categories only a blank or N/A is missing.
    missing = pc.is_in(pc.utf8_lower(text), pa.array(["", "n/a", "nan", "<na>", "null"]))
    filled = np.flatnonzero(~np.asarray(missing))
    (present,) = read_ids(cells.take(filled))
    # "North" and "north" are one category, under its commonest spelling.
    spellings = pd.Series(np.bincount(present.codes), index=present.categories)
    usual = spellings.groupby(spellings.index.str.casefold()).transform("idxmax")
    facts = np.full(len(text), None)
    facts[filled] = usual.to_numpy()[present.codes]
    return pd.Categorical(facts)
