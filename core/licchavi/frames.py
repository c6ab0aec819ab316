"""Results as pandas tables."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from licchavi.arrays import Indices
from licchavi.published import PublishedModel
from licchavi.tables import as_text, factorize, item_columns
from licchavi.task import Task

SCORES_FILE = "scores.csv"


def vote_frame(model: PublishedModel) -> pd.DataFrame:
    """The collective vote, one row per item. `licchavi.published.Vote` explains the columns."""
    return pd.DataFrame(vars(model.vote), index=pd.Index(model.task.items, name="item"))


def score_table(model: PublishedModel, texts: Mapping[str, str]) -> pd.DataFrame:
    """What scores.csv holds: the public vote, best first, with any texts of the items."""
    table = vote_frame(replace(model, vote=model.public_vote))
    if texts:
        table["text"] = [texts.get(item, "") for item in model.task.items]
    return table.sort_values("score", ascending=False, kind="stable")


def item_positions(task: Task, table: pd.DataFrame) -> Indices:
    """The position in the task of each row's item or two items, and −1 for an unknown one."""
    columns = []
    for name in item_columns(table):
        codes, ids = factorize(table[name])
        known = [task.index.get(item, -1) for item in as_text(ids).tolist()]
        columns.append(np.array(known, dtype=np.intp)[codes])
    return np.column_stack(columns)
