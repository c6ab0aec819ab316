"""Attacks on preferences. An `Attack` is a function from a `Scene` to forged posteriors."""

import pkgutil
import runpy
from typing import cast

from licchavi.errors import InputError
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
    source, _, function = name.rpartition(":")
    if not source:
        raise InputError(
            f"there is no attack {name!r}: choose from {', '.join(ATTACKS)}, "
            "or name your own as file.py:function"
        )
    try:
        in_file = source.endswith(".py")
        found = runpy.run_path(source).get(function) if in_file else pkgutil.resolve_name(name)
    except (AttributeError, ImportError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"cannot load the attack {name}: {error}") from error
    if not callable(found):
        raise InputError(f"{source} has no function named {function!r}")
    return cast(Attack, found)
