"""What reading a data set returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from licchavi.arrays import Indices


@dataclass(frozen=True, eq=False)
class Dataset:
    """Answers, and what their files say about them.

    Attributes:
        table: user, item, value, or user, item_a, item_b, value, where a positive value prefers
            item_b. Ids are categorical text. There are no blanks or repeats, and rows are sorted
            by user and item.
        scale: The lowest and highest possible answers, if given or fixed by the format.
        items: The catalogue, if the format has one. It may hold items that nobody answered.
        texts: The statement or title of each item that has one.
        voting_rights: By user, if the format has them.
        title: The conversation's topic, or the name of the file or folder.
        notes: Sentences for the user about what was left out, such as repeated answers.
        locate: From a position in `table` to its place in the file, as "votes.csv, row 12".
    """

    table: pd.DataFrame
    scale: tuple[float, float] | None = None
    items: list[str] | None = None
    texts: dict[str, str] = field(default_factory=dict)
    voting_rights: "pd.Series[float] | None" = None
    title: str = ""
    notes: tuple[str, ...] = ()
    locate: Callable[[int], str] = field(default=lambda at: f"row {at + 1}", repr=False)

    def select(self, positions: Indices) -> "Dataset":
        """The same data set with only these rows of `table`, and only the ids that they use."""
        table = self.table.take(positions).reset_index(drop=True)
        for roles in (["user"], ["item"], ["item_a", "item_b"]):
            if roles[0] not in table:
                continue
            ids = table[roles[0]].cat.categories
            used = np.zeros(len(ids), dtype=bool)
            for role in roles:
                used[table[role].cat.codes.to_numpy()] = True
            if not used.all():
                for role in roles:
                    table[role] = table[role].cat.set_categories(ids[used])
        locate = self.locate
        return replace(self, table=table, locate=lambda at: locate(int(positions[at])))
