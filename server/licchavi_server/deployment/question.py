"""What a federation asks its devices: the task that its settings and files describe."""

from dataclasses import dataclass, fields
from pathlib import Path

from licchavi.errors import InputError
from licchavi.facts import Fact
from licchavi.files import read_item_features, read_items
from licchavi.resilience import Resilience
from licchavi.task import Task
from licchavi_server.deployment.settings import Settings


@dataclass(frozen=True)
class Question:
    task: Task
    resilience: Resilience
    texts: dict[str, str]


def read_question(settings: Settings, folder: Path) -> Question:
    """Read and check the files that `settings` names, relative to `folder`."""
    texts = read_items(folder / settings.items)
    features = None
    if settings.item_features is not None:
        table = read_item_features(folder / settings.item_features)
        if missing := [item for item in texts if item not in table.index]:
            raise InputError(f"{settings.item_features} has no row for the item {missing[0]!r}.")
        features = table.loc[list(texts)].to_numpy(dtype=float)
    task = Task(
        tuple(texts),
        settings.scale,
        settings.local_model,
        settings.method,
        features,
        tuple(Fact(name, fact.categories, fact.scale) for name, fact in settings.facts.items()),
        settings.paired,
        settings.noise,
    )
    known = [field.name for field in fields(Resilience)]
    if unknown := set(settings.resilience) - set(known):
        raise InputError(f"The resilience has no {min(unknown)!r}, only {', '.join(known)}.")
    resilience = Resilience(**settings.resilience)
    resilience.check(task)
    return Question(task, resilience, {item: text for item, text in texts.items() if text})
