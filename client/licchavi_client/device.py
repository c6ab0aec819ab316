"""A device's own data, and the ClientApp that answers from it."""

import hashlib
import json
from dataclasses import dataclass, field
from logging import getLogger
from pathlib import Path
from typing import NotRequired, TypedDict, cast

from flwr.clientapp import ClientApp

from licchavi.answers import Answers
from licchavi.atomic import write_atomically
from licchavi.errors import InputError
from licchavi.losses import OwnLoss, load_loss
from licchavi.personal import personalize
from licchavi.published import PublishedModel
from licchavi.task import Task
from licchavi_client.app import create_client_app

_VERSION = 1
_log = getLogger(__name__)


class _Columns(TypedDict):
    item: NotRequired[list[str]]
    item_a: NotRequired[list[str]]
    item_b: NotRequired[list[str]]
    value: list[float]


@dataclass(frozen=True)
class Device:
    """The folder `root` and what its owner has chosen. The server sets none of it.

    Attributes:
        answers: The owner's file of answers, which is only ever read.
        facts: The facts about themselves that the owner shares if the task asks for them.
        loss: Where `licchavi.losses.load_loss` finds the owner's own loss, if there is one.
    """

    root: Path
    answers: Path
    facts: dict[str, str] = field(default_factory=dict)
    loss: str | None = None

    @property
    def predictions(self) -> Path:
        return self.root / "predictions.csv"

    def client_app(self) -> ClientApp:
        """The app that replies to a `CovariantLicchaviStrategy`."""
        return create_client_app(lambda _, task: self.load_answers(task), loss=self._own_loss())

    def load_answers(self, task: Task) -> Answers:
        """The answers to `task` that the file holds now."""
        columns = self._read(task.scale)
        items, items_b = columns.get("item", columns.get("item_a", [])), columns.get("item_b")
        if unknown := {*items, *(items_b or ())} - set(task.items):
            _log.warning("Left out %d unknown items, such as %r.", len(unknown), min(unknown))
        asked = {fact.name: fact.categories for fact in task.facts}
        for name, value in self.facts.items():
            if name not in asked:
                _log.warning("Left out the fact %r, which the server does not ask for.", name)
            elif asked[name] and value not in asked[name]:
                _log.warning("Left out the fact %r: it takes %s.", name, ", ".join(asked[name]))
        return Answers.of_user(task, items, columns["value"], items_b=items_b, facts=self.facts)

    def personalize(self, voting_right: float = 1.0) -> None:
        """Write θₙ and the predictions, from the published model that is saved in `root`."""
        import pandas as pd

        from licchavi.files import write_csv

        model = PublishedModel.load(self.root)
        answers, loss = self.load_answers(model.task), self._own_loss()
        personal = personalize(model.shared, answers, loss=loss, voting_right=voting_right)
        theta = json.dumps({"version": _VERSION, "theta": personal.theta.tolist()})
        write_atomically(self.root / "personal.json", theta.encode(), private=True)
        guess = personal.predict_all()
        table = pd.DataFrame(
            {"prediction": guess.mean, "sd": guess.sd, "low": guess.low, "high": guess.high},
            index=pd.Index(model.task.items, name="item"),
        )
        write_csv(table, self.predictions, private=True)

    def _own_loss(self) -> OwnLoss | None:
        return None if self.loss is None else load_loss(self.loss)

    def _read(self, scale: tuple[float, float]) -> _Columns:
        """The file's columns. They are cached, because the readers take long to import."""
        try:
            with self.answers.open("rb") as file:
                source = [_VERSION, hashlib.file_digest(file, "sha256").hexdigest(), *scale]
        except OSError as error:
            raise InputError(f"Cannot read {self.answers}: {error.strerror}.") from None
        cache = self.root / "answers-cache.json"
        try:
            cached = json.loads(cache.read_bytes())
            if cached["source"] == source:
                return cast(_Columns, cached["columns"])
        except (OSError, ValueError, KeyError, TypeError):
            pass
        from licchavi.files import read_answers

        columns = read_answers(self.answers, scale=scale).to_dict("list")
        cached = {"source": source, "columns": columns}
        write_atomically(cache, json.dumps(cached).encode(), private=True)
        return cast(_Columns, columns)
