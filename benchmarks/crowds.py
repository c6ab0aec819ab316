"""The real and synthetic crowds on which attacks and activity bias are measured."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from licchavi.federation import run_rounds
from licchavi.resilience import Resilience
from licchavi.tables import prepare
from licchavi_simulation.attacks import Honest, Scene
from licchavi_simulation.populations import POPULATIONS

SPLITS = {
    "brexit": ("polis-brexit", (-1.0, 1.0)),
    "vtaiwan": ("polis-vtaiwan", (-1.0, 1.0)),
    "bowling-green": ("polis-bowling-green", (-1.0, 1.0)),
    "bfi": ("bfi", (1.0, 6.0)),
}
TARGETS = 10
SHARES = (0.1, 0.5)
ENDS = {"farther": 1, "nearer": -1}

_FEWEST_RATERS = 20
_DEFAULT = Resilience()


class Crowd(NamedTuple):
    """An honest run, and answers that were held out of it."""

    name: str
    honest: Honest
    held_out: pd.DataFrame


def real_data(what: str) -> Path | None:
    """The folder in $LICCHAVI_DATA. Without it, says that ``what`` is skipped."""
    if folder := os.environ.get("LICCHAVI_DATA"):
        return Path(folder)
    print(f"\nLICCHAVI_DATA is not set: {what} is skipped.")
    return None


def fitted(
    table: pd.DataFrame,
    scale: tuple[float, float],
    method: str = "refined",
    resilience: Resilience = _DEFAULT,
) -> Honest:
    """A run without fakes."""
    data = prepare(table, scale=scale, method=method)
    return Honest(data, run_rounds(data.task, data.answers, data.rights, resilience))


def crowds(names: Sequence[str]) -> Iterator[Crowd]:
    """Real splits, by their name in `SPLITS`, and named populations, fitted with the defaults."""
    for name in names:
        if name in POPULATIONS:
            population = POPULATIONS[name]()
            yield Crowd(name, fitted(population.table, population.scale), population.held_out)
        elif folder := real_data(name):
            split, scale = SPLITS[name]
            train, test = (
                pd.read_csv(folder / "splits" / split / f"{part}.csv") for part in ("train", "test")
            )
            yield Crowd(name, fitted(train, scale), test)


def targets(honest: Honest) -> list[int]:
    """`TARGETS` items drawn at random among those with enough raters for a tenth to be two."""
    eligible = np.flatnonzero(honest.opinions.voters >= _FEWEST_RATERS)
    return list(np.random.default_rng(0).choice(eligible, TARGETS, replace=False).tolist())


def scenes(honest: Honest, share: float, end: str) -> list[Scene]:
    """For each target, fakes numbering ``share`` of its raters, who push toward this end."""
    return [
        Scene(
            honest,
            item,
            ENDS[end] * honest.farther_end(item),
            round(share * honest.opinions.voters[item]),
            np.random.default_rng(item),
        )
        for item in targets(honest)
    ]


def mean_shift(scene: Scene) -> float:
    """How far the fakes move the item mean by all answering at their end of the scale."""
    honest = scene.honest
    room = 1 - scene.direction * honest.means[scene.target]
    share = scene.fakes / (scene.fakes + honest.opinions.voters[scene.target])
    return float(scene.task.unit * room * share)
