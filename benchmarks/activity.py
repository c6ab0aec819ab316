"""Activity bias: how far scores lie from those of everybody, by method.

On real data the reference is the same method's scores on the complete answers. On synthetic data
it is everybody's true mean answer, and each figure is the mean over five seeds.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.crowds import fitted, real_data
from benchmarks.measure import print_table
from licchavi.arrays import Floats
from licchavi_simulation.baselines import BASELINES, WEIGHTED_MEAN
from licchavi_simulation.evaluation import OURS, baseline_scores, compare_with_truth
from licchavi_simulation.populations import POPULATIONS, Population

SEEDS = 5
METHODS = (OURS, *BASELINES)

_leavers = POPULATIONS["early-leavers"]
# The population, and the most that our bias may be relative to the weighted mean's.
SYNTHETIC: dict[str, tuple[Callable[..., Population], float | None]] = {
    "early leavers, 100 items, 8 seen": (_leavers, 0.5),
    "the same, 4 seen": (partial(_leavers, answers=11), 0.5),
    "the same, 8 seen, 8 traits": (partial(_leavers, factors=8), 0.5),
    "the same, 8 seen, 500 users": (partial(_leavers, users=500), 0.5),
    "the same, 8 seen, continuous": (partial(_leavers, levels=None), 0.5),
    "the same, 8 seen, agree or disagree": (partial(_leavers, levels=3, scale=(-1, 1)), 0.5),
    "consultation": (POPULATIONS["consultation"], None),
    "loud minority": (POPULATIONS["loud-minority"], None),
    "even activity (nothing to correct)": (POPULATIONS["even"], None),
    "early leavers, weakly correlated items": (partial(_leavers, correlation=0.1), None),
    "camps with no item in common": (POPULATIONS["disjoint"], None),
}


def run() -> None:
    rows = []
    for name, errors, target in (*_real(), *_synthetic()):
        ratio = errors[0] / errors[METHODS.index(WEIGHTED_MEAN)]
        verdict = "" if target is None else f"≤ {target}: {'met' if ratio <= target else 'MISSED'}"
        rows.append([name, *(f"{error:.3f}" for error in errors), f"{ratio:.2f}", verdict])
    print_table(
        "Activity bias: RMS error of the scores, in the answers' units",
        ["Data", *METHODS, "Ours / weighted", "Target"],
        rows,
    )


def _real() -> Iterator[tuple[str, Floats, float | None]]:
    if not (folder := real_data("activity bias on real answers")):
        return

    def scores(name: str) -> Floats:
        honest = fitted(pd.read_csv(folder / "activity-bias" / f"{name}.csv"), (1, 6))
        others = baseline_scores(honest.prepared.task, honest.opinions, list(BASELINES))
        return np.array([honest.model.vote.score, *others.values()])

    complete = scores("everyone")
    for name, target in (("observed", 1.05), ("early-leavers", 0.9)):
        yield f"bfi, {name}.csv", np.sqrt(((scores(name) - complete) ** 2).mean(axis=1)), target


def _synthetic() -> Iterator[tuple[str, Floats, float | None]]:
    for name, (draw, target) in SYNTHETIC.items():
        populations = (draw(seed=seed) for seed in range(SEEDS))
        errors = [compare_with_truth(p, fitted(p.table, p.scale).model).errors for p in populations]
        yield name, np.mean([[error[m] for m in METHODS] for error in errors], axis=0), target


if __name__ == "__main__":
    run()
