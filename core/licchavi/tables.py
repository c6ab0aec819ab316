"""From pandas tables to a task and its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from licchavi.answers import Answers
from licchavi.arrays import Floats, Indices
from licchavi.errors import InputError, RowError
from licchavi.facts import Fact
from licchavi.rights import cap_unverified, weighted_quantile
from licchavi.scale import infer_local_model, infer_scale
from licchavi.task import Task, checked_scale

VotingRights: TypeAlias = "Mapping[Any, float] | pd.Series[float]"

_MOST_CATEGORIES = 32


@dataclass(frozen=True, eq=False)
class Prepared:
    """A table, ready for the stages of the algorithm.

    Attributes:
        users: Each user's id, as text.
        rights: Each user's voting right.
        labels: The task's items as the table spelled them, which need not be text.
    """

    task: Task
    answers: Answers
    users: "pd.Index[str]"
    rights: Floats
    labels: "pd.Index[Any]"


def prepare(
    table: pd.DataFrame,
    *,
    scale: tuple[float, float] | None = None,
    voting_rights: "VotingRights | None" = None,
    unverified_right: float = 0.0,
    unverified_cap: float | None = None,
    local_model: str | None = None,
    method: str = "refined",
    items: Sequence[Any] | None = None,
    item_features: pd.DataFrame | None = None,
    user_facts: pd.DataFrame | None = None,
    noise: float | None = None,
) -> Prepared:
    """Checks a table and settles what was not stated. `CovariantLicchavi` explains arguments."""
    columns = item_columns(table, "user", "value")
    if table.empty:
        raise InputError("the table has no answers")
    values, paired = numbers(table["value"]), len(columns) == 2
    owners, names = factorize(table["user"])
    users = as_text(names)
    if user_facts is not None:
        users = users.append(as_text(user_facts.index).difference(users))
    rights = _rights(users, voting_rights, unverified_right, unverified_cap)

    coded = [factorize(table[column]) for column in columns]
    if items is None and item_features is None:
        heard = rights[owners] > 0 if rights.any() and not rights.all() else slice(None)
        seen = [ids[np.bincount(codes[heard], minlength=len(ids)) > 0] for codes, ids in coded]
        labels = seen[0].append(seen[1:]).unique()
        labels = labels[as_text(labels).argsort() if labels.dtype == object else labels.argsort()]
    else:
        labels = pd.Index(list(items) if items is not None else item_features.index)  # type: ignore[union-attr]
    catalogue = as_text(labels)
    if items is None and item_features is None and catalogue.has_duplicates:
        labels, catalogue = labels[~catalogue.duplicated()], catalogue.unique()

    if scale is None:
        scale = infer_scale(owners, values, rights, paired=paired)
        values = values.clip(*scale)  # Only users with no voting right can lie outside it.
    scale = checked_scale(scale)
    local_model = local_model or infer_local_model(
        owners, values, rights, scale[1], paired=paired, features=item_features is not None
    )
    task = Task(
        tuple(catalogue.tolist()),
        scale,
        local_model,
        method,
        None if item_features is None else feature_rows(item_features, catalogue),
        () if user_facts is None else _facts(user_facts, users, rights),
        paired and local_model not in ("ratings", "binary"),
        noise,
    )
    positions = np.column_stack([catalogue.get_indexer(as_text(ids))[at] for at, ids in coded])
    if item_features is not None and items is None and (unknown := (positions < 0)).any():
        row, column = np.argwhere(unknown)[0]
        raise RowError(int(row), f"the item {table[columns[column]].iloc[row]!r} has no features")
    answers = Answers.of_rows(task, owners, positions, values, fact_rows(task, user_facts, users))
    return Prepared(task, answers, users, rights, labels)


def item_columns(table: pd.DataFrame, *others: str) -> list[str]:
    """The names of the one or two item columns, once the table is known to have ``others`` too."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"the table must be a pandas DataFrame, not a {type(table).__name__}")
    columns = ["item_a", "item_b"] if {"item_a", "item_b"} & set(table.columns) else ["item"]
    for name in (*columns, *others):
        if (count := list(table.columns).count(name)) != 1:
            problem = "more than one column" if count else "no column"
            raise InputError(f"the table has {problem} {name!r}: it has {list(table.columns)}")
    return columns


def numbers(column: "pd.Series[Any]") -> Floats:
    """A column as finite floats."""
    values: Floats = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := ~np.isfinite(values)).any():
        row = int(bad.argmax())
        raise RowError(row, f"the {column.name} {str(column.iloc[row])!r} is not a finite number")
    return values


def factorize(column: "pd.Series[Any]") -> tuple[Indices, "pd.Index[Any]"]:
    """Each row's position among the distinct ids, and those ids. Ids that read alike are one."""
    codes, ids = pd.factorize(column)
    if (codes < 0).any():
        raise RowError(int((codes < 0).argmax()), f"the {column.name} is missing")
    if isinstance(ids, pd.CategoricalIndex):
        ids = ids.astype(ids.categories.dtype)
    if ids.dtype == object and (text := as_text(ids)).has_duplicates:
        return pd.factorize(text)[0][codes], ids[~text.duplicated()]
    return codes, ids


def as_text(ids: "pd.Index[Any]") -> "pd.Index[str]":
    """Ids as text. Whole floats read as integers, since pandas turns one into the other freely."""
    if ids.dtype.kind == "f" and (ids.to_numpy() % 1 == 0).all():
        ids = ids.astype("int64")
    return ids.astype(str)


def feature_rows(features: pd.DataFrame, items: "pd.Index[str]") -> Floats:
    """The features of these items, shape (items, p)."""
    rows = _by_id(features, "item features").reindex(items).apply(pd.to_numeric, errors="coerce")
    values: Floats = rows.to_numpy(dtype=float, na_value=np.nan)
    if (bad := ~np.isfinite(values)).any():
        row, column = np.argwhere(bad)[0]
        raise InputError(f"the item {items[row]!r} has no number for {rows.columns[column]!r}")
    return values


def fact_rows(task: Task, facts: pd.DataFrame | None, users: "pd.Index[str]") -> Floats:
    """The facts' coordinates for each of these users, NaN where not given."""
    columns = [np.zeros((len(users), 0))]
    stated = _by_id(pd.DataFrame() if facts is None else facts, "user facts").rename(columns=str)
    for fact in task.facts:
        given = stated.reindex(index=users, columns=[fact.name])[fact.name]
        codes, distinct = pd.factorize(given)
        values = distinct if fact.scale else as_text(distinct)
        columns.append(np.array([fact.encode(value) for value in (*values, None)])[codes])
    return np.hstack(columns)


def _by_id(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    frame = frame.set_axis(as_text(frame.index))
    if frame.index.has_duplicates:
        raise InputError(f"the {name} list {frame.index[frame.index.duplicated()][0]!r} twice")
    return frame


def _facts(frame: pd.DataFrame, users: "pd.Index[str]", rights: Floats) -> tuple[Fact, ...]:
    """Numbers range over their middle 90%; categories are the most common ones, by voting right."""
    facts = []
    for name, column in _by_id(frame, "user facts").reindex(users).items():
        given = column.notna().to_numpy() & (rights > 0)
        if not given.any():
            continue
        if column.dtype.kind in "iuf":
            values = column.to_numpy(dtype=float, na_value=np.nan)[given]
            ends = [weighted_quantile(values, rights[given], share) for share in (0.05, 0.95)]
            low, high = ends if ends[0] < ends[1] else (ends[0] - 1, ends[1] + 1)
            facts.append(Fact(str(name), scale=(float(low), float(high))))
        else:
            support = pd.Series(rights[given]).groupby(as_text(pd.Index(column[given]))).sum()
            facts.append(Fact(str(name), tuple(sorted(support.nlargest(_MOST_CATEGORIES).index))))
    return tuple(facts)


def _rights(
    users: "pd.Index[str]", listed: "VotingRights | None", unverified: float, cap: float | None
) -> Floats:
    if listed is None:
        return cap_unverified(np.ones(len(users)), np.zeros(len(users), dtype=bool), cap)
    if not 0 <= unverified < np.inf:
        raise InputError(f"the right of unverified accounts must be zero or more, not {unverified}")
    given = _by_id(pd.Series(listed).to_frame("right"), "voting rights")["right"]
    values = pd.to_numeric(given, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := ~((values >= 0) & (values < 1e100))).any():
        user, right = next(iter(given[bad].items()))
        raise InputError(f"the voting right of {user!r} is {right}; it must be zero or more")
    where = given.index.get_indexer(users)
    if (where < 0).all() and not unverified:
        raise InputError("the voting rights name none of the users who answered")
    return cap_unverified(np.append(values, unverified)[where], where >= 0, cap)
