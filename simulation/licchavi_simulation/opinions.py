"""Answers of any kind as plain ratings, which is how baselines and attackers see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from licchavi.admission import divide_out_prior
from licchavi.arrays import Floats, Indices
from licchavi.median import Distribution
from licchavi.ragged import Ragged, sum_by
from licchavi.tables import Prepared
from licchavi.task import Task


@dataclass(frozen=True, eq=False)
class Opinions:
    """One number from −1 to 1 for each user and each item that they answered about.

    Attributes:
        users: Who holds each opinion.
        items: The item's position in the task.
        rights: By user.
        width: The number of items in the task.
    """

    users: Ragged
    items: Indices
    values: Floats
    rights: Floats
    width: int

    @classmethod
    def of(cls, prepared: Prepared) -> "Opinions":
        """With comparisons, an opinion is the item's mean result in that user's comparisons."""
        answers, width, (low, high) = (
            prepared.answers,
            len(prepared.task.items),
            prepared.task.scale,
        )
        values = (2 * answers.values - low - high) / (high - low)
        if not prepared.task.paired:
            return cls(answers.users, answers.items[:, 0], values, prepared.rights, width)
        keys = (answers.users.owners[:, None] * width + answers.items).ravel()
        keys, at, counts = np.unique(keys, return_inverse=True, return_counts=True)
        means = sum_by(at, np.outer(values, [-1, 1]).ravel(), len(keys)) / counts
        users = Ragged.of_sizes(np.bincount(keys // width, minlength=answers.count))
        return cls(users, keys % width, means, prepared.rights, width)

    def joined_by(self, task: Task, forged: Sequence[Distribution]) -> "Opinions":
        """These users, then one for each forged summary of ratings or of yes-or-no answers.

        A forged value counts as the nearest answer on the scale, as any rating form would insist.
        """
        evidence = divide_out_prior(task, forged)
        kept = evidence.coordinates < self.width
        claimed = (evidence.information / evidence.precision)[kept]
        values = np.sign(claimed) if task.local_model == "binary" else np.clip(claimed, -1, 1)
        sizes = np.bincount(evidence.users.owners[kept], minlength=len(forged))
        return Opinions(
            Ragged.of_sizes(np.append(self.users.sizes, sizes)),
            np.append(self.items, evidence.coordinates[kept]),
            np.append(self.values, values),
            np.append(self.rights, np.ones(len(forged))),
            self.width,
        )

    @cached_property
    def weights(self) -> Floats:
        """The voting right behind each opinion."""
        return self.rights[self.users.owners]

    @cached_property
    def voters(self) -> Floats:
        """The voting right behind each item."""
        return self.by_item(self.weights)

    @cached_property
    def level(self) -> float:
        """The mean of all opinions."""
        return float(self.weights @ self.values / max(self.weights.sum(), 1e-300))

    def by_item(self, values: Floats) -> Floats:
        """The sum of ``values``, one per opinion, on each item."""
        return sum_by(self.items, values, self.width)

    def mean(self, weights: Floats) -> Floats:
        """Each item's weighted mean opinion; the overall mean if it has none."""
        total = self.by_item(weights)
        means = np.full(self.width, self.level)
        np.divide(self.by_item(weights * self.values), total, out=means, where=total > 0)
        return means
