"""Long tables: one rating or one comparison in each row."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.files.answers import Answers
from licchavi.files.ids import read_ids, refuse_totals
from licchavi.files.names import plain
from licchavi.files.numbers import BLANKS
from licchavi.files.table import Cells, Table, listing, quote
from licchavi.files.values import Scale, is_free_text, read_values

_SIDES = {"a": -1, "left": -1, "first": -1, "b": 1, "right": 1, "second": 1}
_TIES = dict.fromkeys(["tie", "draw", "equal", "both", "neither", "tiebothbad"], 0)


def is_long(table: Table) -> bool:
    """Whether the columns are named like those of a long table, even an incomplete one."""
    return (
        table.find("item") is not None
        or table.find("value") is not None
        or (table.find("winner") is not None and (_has(table, "loser") or _has(table, "item_a")))
        or table.has("itema", "itemb")
        or not table.chosen.keys().isdisjoint(["item_a", "item_b"])
    )


def read_long(table: Table, scale: Scale | None, *, needs_user: bool) -> Answers:
    """The ratings or comparisons in a long table."""
    ids = {}
    user = table.require("user") if needs_user else table.find("user")
    if user is not None:
        (ids["user"],) = read_ids(table.cells(user))
    if _compares(table):
        ids["item_a"], ids["item_b"], values, scale = _read_comparisons(table, scale)
        if needs_user:  # One person may well have no negative answer.
            _refuse_labels(table, values, scale)
    else:
        hint = " If each item has its own column, use --layout wide."
        item, value = table.require("item", hint), table.require("value", hint)
        if user is None:
            refuse_totals(table.cells(item))
        (ids["item"],) = read_ids(table.cells(item))
        values, scale = read_values(table.cells(value), scale)
    time = table.find("time")
    path, rows = table.path, table.rows
    times = None if time is None else table.cells(time)
    return Answers(ids, values, scale, lambda at: f"{path}, row {rows[at]}", times)


def select_criterion(table: Table, criterion: str | None, default: str | None) -> Table:
    """The rows of one criterion, if the table has a column of criteria."""
    column = table.find("criterion") if criterion is None else table.require("criterion")
    if column is None or not len(table.rows):
        return table
    (criteria,) = read_ids(table.cells(column))
    names = list(map(plain, criteria.categories))
    if criterion is None and len(set(names)) == 1:
        return table
    wanted = criterion or default
    if wanted is None or plain(wanted) not in names:
        cause = "several criteria" if criterion is None else f"no criterion {quote(criterion)}"
        raise InputError(
            f"{table.path}: {cause}. Choose among {listing(criteria.categories)} "
            "with --criterion NAME."
        )
    return table.take(np.flatnonzero((np.array(names) == plain(wanted))[criteria.codes]))


def _has(table: Table, role: str) -> bool:
    return table.find(role) is not None


def _compares(table: Table) -> bool:
    if not table.chosen.keys().isdisjoint(["item_a", "item_b", "winner", "loser"]):
        return True
    if "item" in table.chosen or table.has("item", "value"):
        return False
    sides = sum(_has(table, role) for role in ("item_a", "item_b"))
    ranked = _has(table, "winner") and _has(table, "loser")
    return sides == 2 or ranked or (sides == 1 and not _has(table, "item"))


def _read_comparisons(
    table: Table, scale: Scale | None
) -> tuple[pd.Categorical, pd.Categorical, Floats, Scale | None]:
    ranked = _has(table, "loser") and "item_a" not in table.chosen
    sides = [
        table.require(role) for role in (("loser", "winner") if ranked else ("item_a", "item_b"))
    ]
    a, b = read_ids(*map(table.cells, sides))
    if (same := a.codes == b.codes).any():
        table.cells(sides[1]).refuse(same.argmax(), "is compared with itself.")
    value, winner = table.find("value"), table.find("winner")
    if "winner" in table.chosen and "value" not in table.chosen:
        value = None
    elif value is not None and winner is None and is_free_text(table.cells(value)):
        value, winner = None, value
    if winner is None:
        return a, b, *read_values(table.cells(table.require("value")), scale, words=False)
    names = [table.names[side] for side in sides]
    signs = np.ones(len(a)) if ranked else _read_winners(table.cells(winner), names, a, b)
    if value is None:
        scale = scale or (-1.0, 1.0)
        return a, b, signs * scale[1], scale
    values, _ = read_values(table.cells(value), scale, words=False)
    if (against := (values < 0) & (signs >= 0)).any():
        table.cells(value).refuse(against.argmax(), "is negative, which contradicts the winner.")
    return a, b, signs * np.abs(values), scale


def _refuse_labels(table: Table, values: Floats, scale: Scale | None) -> None:
    """0 and 1, or 1 and 2, usually stand for the two sides, and nothing says which is which."""
    if (values < 0).any() or _has(table, "winner"):
        return
    seen = set(np.unique(values[~np.isnan(values)]))
    if seen in ({0, 1}, {1, 2}) if scale is None else scale[0] >= 0:
        raise InputError(
            f"{table.path}: no comparison is negative, so the values may be labels. Write a "
            "negative value to prefer item_a, a positive one for item_b, and 0 for a tie. "
            "If they already mean that, give a scale around 0, such as --scale -1 1."
        )


def _read_winners(cells: Cells, sides: list[str], a: pd.Categorical, b: pd.Categorical) -> Floats:
    """-1, 0 or 1 from a column that names the preferred item, its side, or a tie."""
    codes, spellings = cells.distinct()
    words = _SIDES | _TIES | {plain(sides[0]): -1, plain(sides[1]): 1}
    signs = np.array([words.get(plain(word), np.nan) for word in spellings.to_pylist()])[codes]
    filled = np.flatnonzero(np.asarray(pc.not_equal(spellings, ""))[codes])
    (named,) = read_ids(cells.take(filled))
    winners = np.full(len(codes), -1)
    winners[filled] = a.categories.get_indexer(named.categories)[named.codes]
    by_name = np.select([winners == a.codes, winners == b.codes], [-1.0, 1.0], np.nan)
    blank = np.isin(np.asarray(pc.utf8_lower(spellings)), BLANKS)[codes]
    # Items may be called A and B too. One reading must fit the whole column.
    by_name = np.where(np.isnan(by_name) & (signs == 0), 0.0, by_name)
    unread = [np.isnan(reading) & ~blank for reading in (by_name, signs)]
    best = int(unread[1].sum() < unread[0].sum())
    if unread[best].any():
        cells.refuse(unread[best].argmax(), "is neither of the two items compared, nor 'tie'.")
    return (by_name, signs)[best]
