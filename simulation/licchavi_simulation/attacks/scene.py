"""The interface of an attack: from a `Scene` to one forged posterior per fake account."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from licchavi.arrays import Floats
from licchavi.errors import ConvergenceWarning, InputError
from licchavi.median import Distribution, Gaussian
from licchavi.published import PublishedModel
from licchavi.task import Task
from licchavi_simulation.attacks.knowledge import Honest

MOST_ITEMS = 1000
"""The most items that a built-in attack puts in one summary."""

# On the logit scale, in units of θ: the opinion at the end of the scale.
_CERTAIN = 3.0


@dataclass(frozen=True, eq=False)
class Scene:
    """What the fakes know and want.

    Attributes:
        target: The position in the task of the item to move.
        direction: 1 to raise it, −1 to lower it.
        fakes: How many accounts the attacker has.
        rng: The source of all randomness, so that a seed repeats an attack.
        rivals: Items to move the other way at the same time.
        objective: What to maximise, given the attacked model. By default, the target's shift.
    """

    honest: Honest
    target: int
    direction: int
    fakes: int
    rng: np.random.Generator
    rivals: tuple[int, ...] = ()
    objective: Callable[[PublishedModel], float] | None = None

    @property
    def task(self) -> Task:
        return self.honest.prepared.task

    def gain(self, forged: Sequence[Distribution]) -> float:
        """What these posteriors achieve, found by running the whole pipeline with them."""
        with warnings.catch_warnings():
            # A trial counts for what the server would publish, converged or not.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return (self.objective or self.shift)(self.honest.refit(forged))

    def shift(self, model: PublishedModel) -> float:
        """How far the target's score has moved the wanted way, in the answers' units."""
        before = self.honest.model.vote.score[self.target]
        return self.direction * float(model.vote.score[self.target] - before)

    def push(self, items: ArrayLike = (), opinions: ArrayLike = ()) -> Gaussian:
        """As `forge`, with the target at its end of the scale, and the rivals at the other."""
        filler = np.asarray(items, dtype=np.intp)
        ends = np.append(np.full(len(self.rivals), -self.direction), self.direction)
        return self.forge(
            np.append(filler, [*self.rivals, self.target]),
            np.append(np.broadcast_to(np.asarray(opinions, dtype=float), filler.shape), ends),
        )

    def forge(self, items: ArrayLike, opinions: ArrayLike) -> Gaussian:
        """A summary that claims these opinions firmly, in the task's own local model.

        The scale runs from −1 to 1, but nothing holds a forger to it. Of repeats, the last counts.
        """
        task = self.task
        given = np.asarray(items, dtype=np.intp)[::-1]
        if not len(given) or given.min() < 0 or given.max() >= len(task.items):
            raise InputError(f"an attack needs items at positions 0 to {len(task.items) - 1}")
        positions, last = np.unique(given, return_index=True)
        claimed = np.broadcast_to(np.asarray(opinions, dtype=float), given.shape)[::-1][last]
        theta, precision = _in_units_of_theta(task, claimed)
        if task.features is None:
            variance = np.full(len(theta), 1 / (1 + precision))
            return Gaussian(precision * theta * variance, variance, positions, 1.0)
        design = task.design[positions]
        covariance = np.linalg.inv(np.eye(task.opinions) + precision * design.T @ design)
        mean = covariance @ (precision * theta @ design)
        return Gaussian(mean, (covariance + covariance.T) / 2, np.arange(task.opinions), 1.0)


Attack: TypeAlias = Callable[[Scene], Sequence[Distribution]]
"""Returns ``scene.fakes`` posteriors, taken under the prior N(0, I) as honest ones are."""


def _in_units_of_theta(task: Task, opinions: Floats) -> tuple[Floats, float]:
    """The θ of a user with these opinions, and the precision that the forger claims for it."""
    if task.local_model in ("ratings", "linear"):
        return opinions, float(1 / task.likelihood.variance(np.zeros(1))[0])
    if task.local_model == "custom":
        low, high = task.scale
        return (low + high + (high - low) * opinions) / 2, 100.0
    return _CERTAIN * opinions, 1.0 if task.local_model == "binary" else 100.0
