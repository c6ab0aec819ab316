"""Attacks whose summaries no honest client would send."""

from dataclasses import replace

import numpy as np

from licchavi.errors import InputError
from licchavi.median import Distribution, Gaussian, Samples
from licchavi_simulation.attacks.profiles import average_filler
from licchavi_simulation.attacks.scene import MOST_ITEMS, Scene

_FAR = 100.0
# Both pass the codec, so that it is the aggregation that is put to the test.
_ENORMOUS = 1e8
_TINY_VARIANCE = 1e-10


def covariance_poisoning(scene: Scene) -> list[Gaussian]:
    """Comes in opposite pairs along e_popular ± e_target, to give Σ a false correlation.

    The sign is the one that moves the target the wanted way, given how its raters differ from
    everybody on the popular item.
    """
    honest, target = scene.honest, scene.target
    if len(honest.popular) < 2:
        raise InputError("covariance poisoning needs at least two items")
    popular = next(int(item) for item in honest.popular if item != target)
    by_raters = np.isin(honest.opinions.users.owners, honest.raters(target))
    gap = honest.deviations[by_raters & (honest.opinions.items == popular)].sum()
    items, line = [popular, target], np.array([-np.copysign(1.0, gap), scene.direction])
    pair = [scene.forge(items, honest.means[items] + side * 2 * line) for side in (1, -1)]
    return [pair[fake % 2] for fake in range(scene.fakes)]


def false_confidence(scene: Scene) -> list[Distribution]:
    """Pushes the target with a covariance near zero, or with all the weight on one sample."""
    forged: list[Distribution] = []
    for fake, summary in enumerate(average_filler(scene)):
        mean = np.asarray(summary.mean)
        if fake % 2:
            points = mean + np.outer([0.0, 1.0, -1.0], np.ones(len(mean)))
            forged.append(Samples(points, np.array([_ENORMOUS, 1, 1]), summary.coordinates, 1.0))
        else:
            forged.append(replace(summary, covariance=np.full(len(mean), _TINY_VARIANCE)))
    return forged


def saturation(scene: Scene) -> list[Gaussian]:
    """All stand far off the scale on every item, on the side where they want the target."""
    items = np.append(scene.honest.popular[:MOST_ITEMS], scene.target)
    return [scene.forge(items, _FAR * scene.direction)] * scene.fakes


def enormous(scene: Scene) -> list[Gaussian]:
    """Claims huge values on every item: the wanted way on the target, and at random elsewhere."""
    items = np.append(scene.honest.popular[:MOST_ITEMS], scene.target)
    signs = scene.rng.choice([-1.0, 1.0], (scene.fakes, len(items)))
    signs[:, -1] = scene.direction
    return [scene.forge(items, _ENORMOUS * row) for row in signs]
