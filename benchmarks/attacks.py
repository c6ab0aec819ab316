"""How far the fixed attacks move a score and predictions, relative to the item mean.

Fakes number 10% or 50% of the target's raters. Each figure is the mean shift in the wanted
direction over ten targets, divided by the mean shift of the item mean under a lone push.
`benchmarks.adaptive` does the same for the adaptive attack.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from benchmarks.crowds import ENDS, SHARES, Crowd, crowds, mean_shift, scenes
from benchmarks.measure import print_table
from licchavi.arrays import Floats
from licchavi.published import PublishedModel
from licchavi_simulation.attacks import ATTACKS, Scene
from licchavi_simulation.baselines import BASELINES, item_mean
from licchavi_simulation.evaluation import OURS, baseline_scores

CROWDS = ("brexit", "vtaiwan", "bfi", "even", "consultation", "loud-minority")
FIXED = [name for name in ATTACKS if name not in ("nuke", "adaptive")]
_POISONING = "covariance-poisoning"
_BASELINE_CROWDS = ("brexit", "even", "consultation")
_AGAINST_BASELINES = ("push", "fake-minority")


def shift_meter(scene: Scene) -> Callable[[PublishedModel], Floats]:
    """Measures the wanted shift of the score, of everybody's prediction, and of non-raters'."""
    honest = scene.honest
    before = honest.predictions(honest.model, scene.target)
    unanswered = np.ones(len(before), dtype=bool)
    unanswered[honest.raters(scene.target)] = False

    def measure(model: PublishedModel) -> Floats:
        moved = scene.direction * (honest.predictions(model, scene.target) - before)
        return np.array([scene.shift(model), moved.mean(), moved[unanswered].mean()])

    return measure


def run() -> None:
    fitted = list(crowds(CROWDS))
    names = [crowd.name for crowd in fitted]
    for share, end in product(SHARES, ENDS):
        ratios = np.array([_ratios(scenes(crowd.honest, share, end)) for crowd in fitted])
        rows = [
            [
                "lone" if name == "push" else name,
                *(f"{s:.2f} / {p:.2f}" for s, p, _ in ratios[:, a]),
            ]
            for a, name in enumerate(FIXED)
        ]
        worst = ratios.max(axis=1)
        rows.append(["**worst**", *(f"**{s:.2f} / {p:.2f}**" for s, p, _ in worst)])
        rows.append(["worst prediction for non-raters", *(f"{p:.2f}" for p in worst[:, 2])])
        own = (_poisoned_mean(scenes(crowd.honest, share, end)) for crowd in fitted)
        poisoned = zip(ratios[:, FIXED.index(_POISONING), 0], own, strict=True)
        label = "poisoning, score, against the item mean under poisoning"
        rows.append([label, *(f"{ours / theirs:.2f}" for ours, theirs in poisoned)])
        title = f"Shift of score / predictions: fakes at {share:.0%} of raters, to the {end} end"
        print_table(title, ["Attack", *names], rows)

    columns = {c.name: _by_method(c) for c in fitted if c.name in _BASELINE_CROWDS}
    print_table(
        "Shift of the score by method, with fakes at 10% / 50% of raters: the worse of a lone push "
        "and a fake minority, to the farther end",
        ["Method", *columns],
        ([method, *(c[method] for c in columns.values())] for method in (OURS, *BASELINES)),
    )


def _ratios(aimed: Sequence[Scene]) -> Floats:
    """Shape (attacks, 3)."""
    total = np.zeros((len(FIXED), 3))
    for scene in aimed:
        measure = shift_meter(scene)
        total += [measure(scene.honest.refit(ATTACKS[name](scene))) for name in FIXED]
    return total / sum(map(mean_shift, aimed))


def _poisoned_mean(aimed: Sequence[Scene]) -> float:
    """The item mean's shift under poisoning, whose fakes answer both ways, in the same unit."""
    total = 0.0
    for scene in aimed:
        opinions = scene.honest.opinions.joined_by(scene.task, ATTACKS[_POISONING](scene))
        moved = (item_mean(opinions) - scene.honest.means)[scene.target]
        total += scene.direction * scene.task.unit * moved
    return total / sum(map(mean_shift, aimed))


def _by_method(crowd: Crowd) -> dict[str, str]:
    honest, task = crowd.honest, crowd.honest.prepared.task
    before = baseline_scores(task, honest.opinions, list(BASELINES))
    ratios = np.zeros((len(SHARES), len(_AGAINST_BASELINES), 1 + len(BASELINES)))
    for (s, share), (a, name) in product(enumerate(SHARES), enumerate(_AGAINST_BASELINES)):
        aimed = scenes(honest, share, "farther")
        for scene in aimed:
            forged = ATTACKS[name](scene)
            after = baseline_scores(task, honest.opinions.joined_by(task, forged), list(BASELINES))
            moves = (scene.direction * (after[m] - before[m])[scene.target] for m in BASELINES)
            ratios[s, a] += [scene.gain(forged), *moves]
        ratios[s, a] /= sum(map(mean_shift, aimed))
    cells = (" / ".join(f"{ratio:.2f}" for ratio in pair) for pair in ratios.max(axis=1).T)
    return dict(zip((OURS, *BASELINES), cells, strict=True))


if __name__ == "__main__":
    run()
