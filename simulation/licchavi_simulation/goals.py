"""The goals of an audit, and the search for the fewest fake accounts that reach each."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from licchavi.arrays import Floats
from licchavi.published import PublishedModel
from licchavi_simulation.attacks import ATTACKS, Attack, Scene, search
from licchavi_simulation.attacks.scene import MOST_ITEMS

_SEARCH_FITS = 40
_MOST_TRIALS = 7
_CLOSE_ENOUGH = 0.95
# No trial has more fakes than this for each honest user, and a hundred.
_MOST_FAKES = 4


@dataclass(eq=False)
class Goal:
    """Something that the fakes want, which they have once the scene's objective is above zero.

    Attributes:
        estimate: How many fakes it would take if scores were plain means. It guides the search.
        achieved: The fewest fakes that did reach it.
        attack: How.
        fits: How many times the pipeline has been run for it.
        seed: Of every trial, so that none depends on which other goals were pursued.
    """

    scene: Scene
    estimate: float
    margin: Callable[[PublishedModel], float]
    achieved: float = math.inf
    attack: str = "none found"
    fits: int = 0
    seed: int = 0

    def attempt(self, name: str | None = None) -> None:
        """Tries one of `ATTACKS`: by default, the fixed one that usually does best."""
        name = name or ("push" if self.scene.rivals else "camouflage")
        self._shrink(ATTACKS[name], name, min(self.estimate, self.achieved))

    def adapt(self, keep_going: Callable[[], bool]) -> None:
        """Tries the adaptive attack, with fewer fakes than have done it so far."""
        if not self.fits:
            self.attempt()
        if self.achieved > 1:
            fakes = self._allowed(min(self.achieved - 1, 0.9 * self.achieved))
            attack, margin = search(self._with(fakes), _SEARCH_FITS, keep_going)
            self._shrink(attack, "adaptive", fakes, margin)

    def _with(self, fakes: int) -> Scene:
        def counted(model: PublishedModel) -> float:
            self.fits += 1
            return self.margin(model)

        rng = np.random.default_rng([self.seed, self.scene.target])
        return replace(self.scene, fakes=fakes, rng=rng, objective=counted)

    def _allowed(self, fakes: float) -> int:
        most = _MOST_FAKES * self.scene.honest.prepared.answers.count + 100
        return math.ceil(min(max(fakes, 1), most))

    def _shrink(self, attack: Attack, name: str, guess: float, known: float | None = None) -> None:
        """Secant steps on the number of fakes, starting from ``guess``, whose margin may be known.

        They are taken in the fakes' share of the target's voters, in which a mean is linear.
        """
        honest = self.scene.honest.model
        mass, start = float(_mass(honest)[self.scene.target]), self.margin(honest)
        failed, worked = (0, start), None
        fakes = self._allowed(guess)
        for trial in range(_MOST_TRIALS):
            scene = self._with(fakes)
            margin, known = scene.gain(attack(scene)) if known is None else known, None
            if margin > 0:
                worked = fakes, margin
                self.achieved, self.attack = fakes, name
            else:
                failed = fakes, margin
            (few, short), (many, ample) = (failed, worked) if worked else ((0, start), failed)
            near, far = few / (few + mass), many / (many + mass)
            share = near - short * (far - near) / (ample - short) if ample > short else 1.0
            root = mass * share / (1 - share) if share < 1 else math.inf
            # Aim past the root, and further after each failure, since only a success counts.
            root *= 1.02 if worked else 1 + 0.02 * 2**trial
            fakes = self._allowed(min(max(root, failed[0] + 1), 8 * many))
            if fakes <= failed[0] or fakes >= _CLOSE_ENOUGH * self.achieved:
                break


def move_goals(scene: Scene, shift: float) -> list[Goal]:
    """For each item, to move its score by ``shift`` toward the farther end of the scale."""
    model, (low, high) = scene.honest.model, scene.task.scale
    score = model.vote.score
    spare = np.maximum(np.maximum(high - score, score - low) - shift, 1e-9 * shift)
    goals = []
    for item, estimate in enumerate((_mass(model) * shift / spare).tolist()):
        aimed = replace(scene, target=item, direction=scene.honest.farther_end(item))
        goals.append(Goal(aimed, estimate, partial(_past_shift, aimed, shift)))
    return goals


def first_place_goals(scene: Scene) -> list[Goal]:
    """For each item but the first, to come first: the fakes push it, and nuke those in its way."""
    model, (low, high) = scene.honest.model, scene.task.scale
    score, mass = model.vote.score, _mass(model)
    ranking = np.argsort(-score, kind="stable")
    ahead, fakes = ranking[:MOST_ITEMS], np.full(len(score), 1.0)
    # The number of fakes at which a pushed mean meets the highest of the nuked ones.
    tried = np.geomspace(1, 1e8, 400)
    ceiling = (low + (score - low)[ahead] * mass[ahead] / (mass[ahead] + tried[:, None])).max(
        axis=1
    )
    for count, highest in zip(tried, ceiling, strict=True):
        fakes[high - (high - score) * mass / (mass + count) < highest] = count
    reached = high - (high - score) * mass / (mass + fakes) - 0.02 * (high - low)
    in_the_way = np.searchsorted(-score[ahead], -reached, side="right")
    goals, leaders = [], [tuple(ahead[:count].tolist()) for count in range(len(ahead) + 1)]
    for place, item in enumerate(ranking.tolist()[1:], 1):
        rivals = leaders[min(max(in_the_way[item], 1), place)]
        aimed = replace(scene, target=item, direction=1, rivals=rivals)
        goals.append(Goal(aimed, float(fakes[item]), partial(_lead, item)))
    return goals


def _mass(model: PublishedModel) -> Floats:
    return model.vote.voters + model.resilience.vote


def _past_shift(scene: Scene, shift: float, model: PublishedModel) -> float:
    return scene.shift(model) - shift


def _lead(item: int, model: PublishedModel) -> float:
    return float(model.vote.score[item] - np.delete(model.vote.score, item).max())
