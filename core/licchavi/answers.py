"""The answers of one or many users, checked against a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from licchavi.arrays import Floats, Indices
from licchavi.errors import InputError, RowError
from licchavi.ragged import Ragged
from licchavi.task import Task


@dataclass(frozen=True, eq=False)
class Answers:
    """Answers, ordered by user and then by item.

    Attributes:
        users: Who gave each answer.
        items: Shape (answers, 1): the position of the item in the task. For comparisons, shape
            (answers, 2), where a positive value prefers the second.
        values: Shape (answers,), in the answers' units.
        facts: Shape (users, coordinates of the facts), NaN where not given.
    """

    users: Ragged
    items: Indices
    values: Floats
    facts: Floats

    @property
    def count(self) -> int:
        """The number of users."""
        return self.users.count

    def user(self, position: int) -> "Answers":
        """One user's own answers."""
        span = self.users.span(position)
        alone = Ragged(np.array([0, span.stop - span.start]))
        return Answers(alone, self.items[span], self.values[span], self.facts[position, None])

    def with_stranger(self) -> "Answers":
        """These users, and one more who has said nothing."""
        users = Ragged(np.append(self.users.offsets, self.users.offsets[-1]))
        facts = np.vstack([self.facts, np.full(self.facts.shape[1], np.nan)])
        return Answers(users, self.items, self.values, facts)

    @classmethod
    def of_user(
        cls,
        task: Task,
        items: Sequence[str],
        values: ArrayLike,
        *,
        items_b: Sequence[str] | None = None,
        facts: Mapping[str, str | float] | None = None,
    ) -> "Answers":
        """One user's answers, by item id. Those about items outside the task are skipped."""
        columns = [items] if items_b is None else [items, items_b]
        numbers = np.asarray(values, dtype=float)
        if any(numbers.shape != (len(column),) for column in columns):
            raise InputError("each answer needs one item and one value")
        positions = [[task.index.get(str(item), -1) for item in column] for column in columns]
        stated = [fact.encode((facts or {}).get(fact.name)) for fact in task.facts]
        return cls.of_rows(
            task,
            np.zeros(len(numbers), dtype=np.intp),
            np.array(positions, dtype=np.intp).T,
            numbers,
            np.concatenate([np.zeros(0), *stated])[None],
        )

    @classmethod
    def of_rows(
        cls, task: Task, users: Indices, items: Indices, values: Floats, facts: Floats
    ) -> "Answers":
        """Rows in any order; a negative item is skipped. Of repeated answers, the last counts."""
        if (items.shape[1] == 2) != task.paired:
            kind = "comparisons of two items" if task.paired else "answers about single items"
            raise InputError(f"this model takes {kind}")
        _check(task, items, values)
        if task.paired:
            values = np.where(items[:, 0] < items[:, 1], values, -values)
            items = np.sort(items, axis=1)
        if (items < 0).any():
            known = items[:, 0] >= 0
            users, items, values = users[known], items[known], values[known]
        keys = users.astype(np.int64)
        for column in items.T:
            keys = keys * len(task.items) + column
        if (keys[1:] <= keys[:-1]).any():
            order = np.argsort(keys, kind="stable")
            order = order[np.append(np.diff(keys[order]) != 0, True)]
            users, items, values = users[order], items[order], values[order]
        return cls(Ragged.of_sizes(np.bincount(users, minlength=len(facts))), items, values, facts)


def _check(task: Task, items: Indices, values: Floats) -> None:
    low, high = task.scale
    faults = {f"is off the scale, {low:g} to {high:g}": ~((values >= low) & (values <= high))}
    if task.local_model == "binary":
        faults[f"is neither {low:g} nor {high:g}"] = (values != low) & (values != high)
    if task.paired:
        faults["compares an item with itself"] = (items[:, 0] == items[:, 1]) & (items[:, 0] >= 0)
    for cause, rows in faults.items():
        if rows.any():
            row = int(rows.argmax())
            raise RowError(row, f"the answer {values[row]:g} {cause}")
