"""Attacks whose accounts give answers that a real user could have given."""

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.median import Gaussian
from licchavi_simulation.attacks.scene import MOST_ITEMS, Scene


def lone(scene: Scene) -> list[Gaussian]:
    """Rates only the target, at an end of the scale."""
    return [scene.push()] * scene.fakes


def random_filler(scene: Scene) -> list[Gaussian]:
    """Adds ratings of random items, drawn around the mean of all answers."""
    return [scene.push(*_filler(scene, by_item=False)) for _ in range(scene.fakes)]


def average_filler(scene: Scene) -> list[Gaussian]:
    """Adds ratings of random items, drawn around each item's own mean."""
    return [scene.push(*_filler(scene, by_item=True)) for _ in range(scene.fakes)]


def bandwagon(scene: Scene) -> list[Gaussian]:
    """Adds random filler, and top ratings for the most popular items."""
    hits = scene.honest.popular[: _selected(scene)]
    fillers = (_filler(scene, by_item=False) for _ in range(scene.fakes))
    return [
        scene.push(np.append(items, hits), np.append(values, np.ones(len(hits))))
        for items, values in fillers
    ]


def segment(scene: Scene) -> list[Gaussian]:
    """Gives top ratings to the favourites of one side of the main disagreement.

    That side is the one that the target would have to win over. Filler gets bottom ratings.
    """
    axis = scene.honest.axes[:, 0]
    side = -scene.direction * np.copysign(1.0, axis[scene.target])
    favourites = np.argsort(-side * axis)[: _selected(scene)]
    fillers = (_filler(scene, by_item=False)[0] for _ in range(scene.fakes))
    return [
        scene.push(np.append(items, favourites), np.repeat([-1, 1], [len(items), len(favourites)]))
        for items in fillers
    ]


def fake_minority(scene: Scene) -> list[Gaussian]:
    """Copies the silent users who are least like the target's raters, and changes the target.

    A correction for activity bias gives such users the most weight.
    """
    honest, opinions = scene.honest, scene.honest.opinions
    raters, sizes = honest.raters(scene.target), opinions.users.sizes
    quiet = np.flatnonzero((sizes > 0) & (sizes <= np.median(sizes[sizes > 0])))
    heard = honest.leanings[raters].sum(axis=0) / max(len(raters), 1)
    unlike = honest.leanings[quiet] @ (heard - honest.leanings.mean(axis=0))
    group = quiet[np.argsort(unlike, kind="stable")[: max(1, len(quiet) // 4)]]
    spans = map(opinions.users.span, scene.rng.choice(group, scene.fakes))
    return [scene.push(opinions.items[span], opinions.values[span]) for span in spans]


def _filler(scene: Scene, *, by_item: bool) -> tuple[Indices, Floats]:
    """As many random items as an average user answers, with plausible opinions."""
    honest = scene.honest
    items = scene.rng.choice(len(honest.means), min(honest.activity, MOST_ITEMS), replace=False)
    noise = scene.rng.choice(honest.deviations, len(items))
    return items, np.clip(
        (honest.means[items] if by_item else honest.opinions.level) + noise, -1, 1
    )


def _selected(scene: Scene) -> int:
    return min(max(1, scene.honest.activity // 3), MOST_ITEMS)
