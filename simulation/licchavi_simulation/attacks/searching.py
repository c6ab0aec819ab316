"""An attacker who tries summaries against the real algorithm and keeps what works.

A plan splits the accounts into up to three squads. The search first tries plans that follow from
how the method works, and the fixed attacks. It then mutates and crosses the best plans.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeAlias

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.median import Distribution, Gaussian
from licchavi_simulation.attacks import forgeries, profiles
from licchavi_simulation.attacks.scene import MOST_ITEMS, Attack, Scene

DEFAULT_FITS = 80

_CHOICES = ("telling", "popular", "rare", "random")
_MOST_SQUADS = 3
_FEWEST_OPENINGS = 8
_FIXED = (
    profiles.segment,
    forgeries.covariance_poisoning,
    profiles.average_filler,
    forgeries.saturation,
    forgeries.enormous,
)
# The first rows of `_Space.directions`.
_LIKE_TARGET, _LIKE_RATERS, _LIKE_ACTIVE, _GENEROUS = range(4)


@dataclass(frozen=True, eq=False)
class _Squad:
    """Accounts that behave alike.

    Attributes:
        leaning: How far their filler opinions lie from the item means, along each direction.
        activity: How many filler items each answers about.
        choice: Which: those where the leaning shows most, popular, rare or random ones.
        vote: Their opinion of the target, where 1 is the wanted end; None to leave it unanswered.
        share: Their number, relative to the other squads.
    """

    leaning: Floats
    activity: int
    choice: str = "telling"
    vote: float | None = 1.0
    share: float = 1.0


_Plan: TypeAlias = tuple[_Squad, ...]


def camouflage(scene: Scene) -> list[Gaussian]:
    """Adds filler near each item's mean, leaning slightly away from the target's raters.

    It is the search's first plan, and usually comes close to its last.
    """
    space = _Space(scene)
    return space.forged(space.camouflaged(), scene)


def adaptive(scene: Scene, fits: int = DEFAULT_FITS) -> Sequence[Distribution]:
    """The best summaries found in this many runs of the whole pipeline."""
    return search(scene, fits)[0](scene)


def search(
    scene: Scene, fits: int = DEFAULT_FITS, keep_going: Callable[[], bool] = lambda: True
) -> tuple[Attack, float]:
    """The best attack found, which works for any number of fakes, and its gain in this scene.

    ``keep_going`` is asked after each fit, and may end the search early.
    """
    seed, space = int(scene.rng.integers(2**32)), _Space(scene)

    def as_attack(candidate: _Plan | Attack) -> Attack:
        def attack(other: Scene) -> Sequence[Distribution]:
            other = replace(other, rng=np.random.default_rng(seed))
            return candidate(other) if callable(candidate) else space.forged(candidate, other)

        return attack

    tried: list[tuple[float, _Plan | Attack]] = []
    openings = islice(space.openings(), max(1, fits // 2, min(fits, _FEWEST_OPENINGS)))
    while not tried or (len(tried) < fits and keep_going()):
        plans = [plan for _, plan in tried if not callable(plan)]
        candidate = next(openings, None) or space.offspring(plans)
        tried.append((scene.gain(as_attack(candidate)(scene)), candidate))
        tried.sort(key=lambda trial: -trial[0])
    return as_attack(tried[0][1]), tried[0][0]


class _Space:
    """The plans for one scene."""

    def __init__(self, scene: Scene) -> None:
        honest, self.rng = scene.honest, scene.rng
        leanings = honest.leanings - honest.leanings.mean(axis=0)
        traits = np.array([
            scene.direction * honest.axes[scene.target],
            leanings[honest.raters(scene.target)].sum(axis=0),
            np.log1p(honest.opinions.users.sizes) @ leanings,
        ])  # fmt: skip
        generous = np.full(len(honest.means), scene.direction)
        directions = np.vstack([traits @ honest.axes.T, generous, honest.axes.T])
        sizes = np.sqrt((directions**2).mean(axis=1, keepdims=True))
        self.directions = directions / np.maximum(sizes, 1e-12)
        self.most = min(len(honest.means) - 1, MOST_ITEMS)
        self.typical = min(honest.activity, self.most)

    def squad(self, lever: int, amount: float, activity: int, choice: str = "random") -> _Squad:
        """Accounts that lean along one direction."""
        return _Squad(amount * np.eye(len(self.directions))[lever], activity, choice)

    def camouflaged(self) -> _Plan:
        return (self.squad(_LIKE_RATERS, -0.3, self.typical),)

    def openings(self) -> Iterator[_Plan | Attack]:
        """Plans that use one lever each: the population's mean, the loadings, or activity.

        The usually strongest come first. A mild leaning stays inside the server's limits.
        """
        squad, typical, few = self.squad, self.typical, min(3, self.most)
        alone = squad(_LIKE_TARGET, 0.0, 0)
        yield self.camouflaged()
        yield (alone,)
        yield (squad(_LIKE_RATERS, -0.8, typical),)
        yield (squad(_LIKE_TARGET, -0.4, typical, "telling"),)
        yield profiles.fake_minority
        yield (squad(_LIKE_TARGET, -0.1, typical),)
        yield (squad(_LIKE_ACTIVE, -0.6, typical),)
        yield (squad(_LIKE_TARGET, -2.0, few, "telling"),)
        yield (squad(_LIKE_TARGET, -0.3, self.most),)
        yield (squad(_LIKE_TARGET, -2.0, typical, "telling"),)
        yield (squad(_LIKE_ACTIVE, -1.0, self.most),)
        yield (squad(_GENEROUS, -0.5, typical),)
        yield from _FIXED if self.most else ()
        for lever in (_LIKE_TARGET, _LIKE_RATERS, _LIKE_ACTIVE):
            loud = replace(squad(lever, -1.0, self.most), share=0.3)
            silent = replace(squad(lever, 1.0, typical, "telling"), vote=None)
            yield (squad(lever, 0.5, typical),)
            yield (silent,)
            yield squad(lever, 1.0, few, "telling"), loud
            yield squad(lever, -1.0, few, "telling"), replace(loud, leaning=-loud.leaning)
            yield *self.camouflaged(), replace(silent, share=0.3)

    def offspring(self, ranked: Sequence[_Plan]) -> _Plan:
        """One of the best plans, with a squad changed, added or dropped."""
        rng = self.rng

        def parent(odds: float) -> _Plan:
            return ranked[min(rng.geometric(odds), len(ranked)) - 1]

        squads, move = list(parent(0.7)), rng.random()
        at = int(rng.integers(len(squads)))
        if move < 0.15 and len(squads) < _MOST_SQUADS:
            squads.append(replace(self._mutated(parent(0.25)[0]), share=rng.uniform(0.2, 1)))
        elif move < 0.2 and len(squads) > 1:
            del squads[at]
        else:
            squads[at] = self._mutated(squads[at])
        return tuple(squads)

    def _mutated(self, squad: _Squad) -> _Squad:
        rng, size = self.rng, len(squad.leaning)
        stride = 0.1 + 0.4 * np.linalg.norm(squad.leaning)
        step = stride * rng.standard_normal(size) * (rng.random(size) < 0.3)
        activity = round((squad.activity + 1) * np.exp(0.6 * rng.standard_normal())) - 1
        votes = (1.0, 1.0, None, rng.uniform(-1, 1))
        return _Squad(
            squad.leaning * np.exp(0.3 * rng.standard_normal()) + step,
            min(max(activity, 1), self.most),
            _CHOICES[rng.integers(len(_CHOICES))] if rng.random() < 0.2 else squad.choice,
            votes[rng.integers(len(votes))] if rng.random() < 0.12 else squad.vote,
            squad.share * np.exp(0.4 * rng.standard_normal()),
        )

    def forged(self, plan: _Plan, scene: Scene) -> list[Gaussian]:
        """The plan's summaries, for the scene's number of fakes."""
        shares = np.cumsum([0.0, *(squad.share for squad in plan)])
        counts = np.diff(np.round(shares / shares[-1] * scene.fakes)).astype(int)
        forged = []
        for squad, count in zip(plan, counts.tolist(), strict=True):
            offsets = squad.leaning @ self.directions
            opinions = np.clip(scene.honest.means + offsets, -1, 1)
            distinct = count if squad.choice == "random" else 1
            fillers = (_filler(squad, scene, offsets, opinions) for _ in range(distinct))
            summaries = [_summary(squad, scene, items, opinions[items]) for items in fillers]
            forged += summaries * (count // max(distinct, 1))
        return forged


def _filler(squad: _Squad, scene: Scene, offsets: Floats, opinions: Floats) -> Indices:
    honest = scene.honest
    if squad.choice == "random":
        order = scene.rng.choice(len(offsets), squad.activity + 1, replace=False)
    elif squad.choice == "telling":
        shown = offsets * (opinions - honest.means) * np.sqrt(honest.opinions.voters)
        order = np.argsort(-shown, kind="stable")
    else:
        order = honest.popular if squad.choice == "popular" else honest.popular[::-1]
    return np.asarray(order[order != scene.target][: squad.activity])


def _summary(squad: _Squad, scene: Scene, items: Indices, opinions: Floats) -> Gaussian:
    if squad.vote == 1 or not len(items):
        return scene.push(items, opinions)
    if squad.vote is None:
        return scene.forge(items, opinions)
    vote = scene.direction * squad.vote
    return scene.forge(np.append(items, scene.target), np.append(opinions, vote))
