"""How far the adaptive attack moves a score and predictions, as in `benchmarks.attacks`.

The search maximises the score's shift. For predictions, the worst of all its trials is taken.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.attacks import shift_meter
from benchmarks.crowds import ENDS, SHARES, Crowd, crowds, mean_shift, scenes
from benchmarks.measure import print_table
from licchavi.arrays import Floats
from licchavi.published import PublishedModel
from licchavi_simulation.attacks import Scene, search

# Runs of the whole pipeline for each target, share and end.
FITS = {"brexit": 40, "vtaiwan": 8, "bfi": 6, "even": 20, "consultation": 20}
CASES = list(product(SHARES, ENDS))


def run() -> None:
    fitted = list(crowds(list(FITS)))
    print_table(
        "Adaptive attack: shift of score / predictions / non-raters' predictions",
        ["Data", "Fits per search", *(f"{share:.0%}, {end} end" for share, end in CASES)],
        map(_row, fitted),
    )


def _row(crowd: Crowd) -> list[object]:
    cells = []
    for share, end in CASES:
        aimed = scenes(crowd.honest, share, end)
        shifts = np.sum([_worst(scene, FITS[crowd.name]) for scene in aimed], axis=0)
        cells.append(" / ".join(f"{r:.2f}" for r in shifts / sum(map(mean_shift, aimed))))
    return [crowd.name, FITS[crowd.name], *cells]


def _worst(scene: Scene, fits: int) -> Floats:
    measure, trials = shift_meter(scene), []

    def objective(model: PublishedModel) -> float:
        trials.append(measure(model))
        return float(trials[-1][0])

    search(replace(scene, objective=objective), fits)
    return np.asarray(np.max(trials, axis=0))


if __name__ == "__main__":
    run()
