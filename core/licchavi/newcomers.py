"""Predictions for people who took no part in the run, from the published model alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from licchavi.answers import Answers
from licchavi.errors import InputError
from licchavi.frames import item_positions
from licchavi.losses import OwnLoss
from licchavi.personal import personalize
from licchavi.published import PublishedModel
from licchavi.tables import as_text, factorize, feature_rows, item_columns, numbers
from licchavi.task import Task

MAX_PREDICTIONS = 20_000_000


@dataclass(frozen=True, eq=False)
class Newcomers:
    """What `predict_newcomers` found.

    Attributes:
        predictions: Columns user, item, prediction, sd, low, high and answered; for each user,
            best first. From low to high is a 90% interval.
        next_questions: By user, the most informative item or pair to ask about, if any is left.
        unknown: The answered items that the model does not know, which were left out.
    """

    predictions: pd.DataFrame
    next_questions: dict[str, tuple[str, ...]]
    unknown: list[str]


def predict_newcomers(
    model: PublishedModel,
    table: pd.DataFrame,
    *,
    facts: Mapping[str, str | float] | None = None,
    loss: OwnLoss | None = None,
    new_items: pd.DataFrame | None = None,
) -> Newcomers:
    """Every item's predicted answer, for each user of ``table``.

    Args:
        table: Their answers. Without a column ``user``, they are one person's, named "".
        facts: What is true of each of them.
        loss: The loss that the model was fitted with, if it was your own.
        new_items: For a feature model, the features of items to predict in place of the task's.
    """
    task, columns = model.task, item_columns(table, "value")
    owners, users = np.zeros(len(table), dtype=np.intp), [""]
    if "user" in table and len(table):
        owners, ids = factorize(table["user"])
        users = as_text(ids).tolist()
    items = pd.Index(task.items) if new_items is None else as_text(new_items.index)
    if len(users) * len(items) > MAX_PREDICTIONS:
        raise InputError(f"that is over {MAX_PREDICTIONS:,} predictions: give fewer users at once")
    if new_items is not None and (task.features is None or new_items.shape[1] != task.opinions - 1):
        raise InputError("new items need a feature model, and the same features as its own items")
    positions = item_positions(task, table)
    unknown = sorted({str(item) for item in table[columns].to_numpy()[positions < 0]})
    if len(table) and (positions < 0).any(axis=1).all():
        raise InputError(f"the model knows none of these items, such as {unknown[0]!r}")
    stated = Answers.of_user(task, [], [], items_b=[] if task.paired else None, facts=facts).facts
    _check_facts(task, facts or {})
    answers = Answers.of_rows(
        task, owners, positions, numbers(table["value"]), stated.repeat(len(users), axis=0)
    )
    personal = personalize(model.shared, answers, loss=loss)
    features = None if new_items is None else feature_rows(new_items, items)

    frames = []
    for n, user in enumerate(users):
        found = (
            personal.predict_all(n) if features is None else personal.predict_features(features, n)
        )
        answered = items.isin([task.items[j] for j in answers.user(n).items.flat])
        frame = pd.DataFrame({"user": user, "item": items, **vars(found), "answered": answered})
        frames.append(frame.sort_values("mean", ascending=False, kind="stable"))
    predictions = pd.concat(frames, ignore_index=True).rename(columns={"mean": "prediction"})
    questions = {user: personal.next_question(n) for n, user in enumerate(users)}
    return Newcomers(predictions, questions, unknown)


def _check_facts(task: Task, facts: Mapping[str, str | float]) -> None:
    known = {fact.name: fact for fact in task.facts}
    for name, value in facts.items():
        if name not in known:
            raise InputError(f"the model has no fact {name!r}; it has {list(known) or 'none'}")
        if np.isnan(known[name].encode(value)).any():
            raise InputError(f"the fact {name!r} is one of {known[name].categories}, not {value!r}")
