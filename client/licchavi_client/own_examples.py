"""Answers about inputs that only the node knows, for models in which θ weighs features."""

from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import ArrayLike

from licchavi.answers import Answers
from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.task import Task


@dataclass(frozen=True, eq=False)
class Examples:
    """A user's private training set, in place of answers about the task's own items.

    Attributes:
        features: Shape (n, p), in the same space as the task's features.
        values: Shape (n,), on the task's scale.
    """

    features: ArrayLike
    values: ArrayLike

    def as_answers(self, task: Task) -> tuple[Task, Answers]:
        """A task with the same θ, whose items are these examples, and the answers to it."""
        if task.features is None or task.paired:
            raise InputError("own examples need a task with features, and without comparisons")
        features = np.asarray(self.features, dtype=np.float64)
        if not features.size:
            return task, Answers.of_user(task, [], self.values)
        if features.shape[1:] != task.features.shape[1:]:
            raise InputError(
                f"the examples' features have shape {features.shape}, "
                f"and the task has {task.features.shape[1]} features"
            )
        items = tuple(map(str, range(len(features))))
        settings = {each.name: getattr(task, each.name) for each in fields(Task)}
        settings.update(items=items, features=features, shared=task)
        own = _OwnTask(**settings)
        return own, Answers.of_user(own, items, self.values)


@dataclass(frozen=True, eq=False)
class _OwnTask(Task):
    """Features are standardised as in the shared task, so that θ means the same on every node."""

    shared: Task = field(kw_only=True)

    def design_of(self, features: Floats) -> Floats:
        return self.shared.design_of(features)
