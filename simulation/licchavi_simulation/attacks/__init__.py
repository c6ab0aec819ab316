"""Attacks on preferences. An `Attack` is a function from a `Scene` to forged posteriors."""

from typing import cast

from licchavi.errors import InputError
from licchavi.plugins import load_named
from licchavi_simulation.attacks import forgeries, profiles
from licchavi_simulation.attacks.knowledge import Honest
from licchavi_simulation.attacks.scene import Attack, Scene
from licchavi_simulation.attacks.searching import adaptive, camouflage, search

__all__ = ["ATTACKS", "DIRECTIONS", "Attack", "Honest", "Scene", "load_attack", "search"]

ATTACKS: dict[str, Attack] = {
    "push": profiles.lone,
    "nuke": profiles.lone,
    "random": profiles.random_filler,
    "average": profiles.average_filler,
    "bandwagon": profiles.bandwagon,
    "segment": profiles.segment,
    "fake-minority": profiles.fake_minority,
    "camouflage": camouflage,
    "covariance-poisoning": forgeries.covariance_poisoning,
    "false-confidence": forgeries.false_confidence,
    "saturation": forgeries.saturation,
    "enormous": forgeries.enormous,
    "adaptive": adaptive,
}

DIRECTIONS = {"push": 1, "nuke": -1}
"""The attacks whose name says which way they move the target."""


def load_attack(name: str) -> Attack:
    """One of `ATTACKS`, or the function at ``file.py:name`` or ``package.module:name``.

    The last two run that code.
    """
    if name in ATTACKS:
        return ATTACKS[name]
    if ":" not in name:
        raise InputError(
            f"there is no attack {name!r}: choose from {', '.join(ATTACKS)}, "
            "or name your own as file.py:function"
        )
    if not callable(found := load_named(name)):
        raise InputError(f"the attack {name} is not a function")
    return cast(Attack, found)
