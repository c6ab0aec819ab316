"""Seeded trials of every proven bound, and of the conditional one without its condition.

Each trial draws its own sizes, resilience, voting rights and fakes, and gives the shift divided by
the bound. The solvers' certified errors are taken off the shift. A ratio above 1 breaks the bound.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias
from unittest import mock

import numpy as np
from numpy.random import Generator

from benchmarks.measure import print_table
from licchavi.admission import admit, divide_out_prior
from licchavi.arrays import Floats
from licchavi.bounds import proven_shift
from licchavi.federation import run_rounds
from licchavi.local import local_evidence
from licchavi.median import Distribution, Gaussian, Median, Samples, matrix_qrgm, qrgm
from licchavi.published import PublishedModel
from licchavi.refined import Ballots, voting
from licchavi.refined.state import State
from licchavi.resilience import Resilience
from licchavi.skewed import skewed_licchavi
from licchavi.tables import Prepared, prepare
from licchavi_simulation.attacks import ATTACKS, Honest, Scene, search
from licchavi_simulation.populations import PATTERNS, synthetic

TRIALS = 1000
ROUNDING = 1e-9

Trial: TypeAlias = Callable[[Generator], float]


def vector_qrgm(rng: Generator) -> float:
    return _median_trial(rng, qrgm)


def outer_qrgm(rng: Generator) -> float:
    return _median_trial(rng, matrix_qrgm)


def fixed_covariance(rng: Generator) -> float:
    data = _data(rng, "paper")
    task, size, resilience = data.task, data.task.dimension, _spread(rng, 0.1, 1000)
    root = rng.standard_normal((size, size)) * _spread(rng, 0.01, 1)
    covariance = root @ root.T / size + _spread(rng, 0.01, 1) * np.eye(size)
    smallest, axes = np.linalg.eigh(covariance)
    # The hardest pull is along Σ's weakest axis.
    along = axes[:, 0] if rng.random() < 0.5 else rng.standard_normal(size)
    forged = [Gaussian(along * _spread(rng, 0.1, 100), np.full(size, 1e-6))] * rng.integers(1, 9)
    rights, honest = rng.uniform(0.1, 2, len(forged)), local_evidence(task, data.answers)
    attacked = honest.followed_by(admit(task, divide_out_prior(task, forged)))
    before = skewed_licchavi(honest, data.rights, covariance, resilience)
    after = skewed_licchavi(attacked, np.append(data.rights, rights), covariance, resilience)
    shift = np.linalg.norm(after.center - before.center) - before.error_bound - after.error_bound
    return float(shift * resilience * np.sqrt(smallest[0]) / rights.sum())


def fixed_model(rng: Generator) -> float:
    """The real count, in which honest users' adjusted answers and the level keep their values."""
    adjust, kept = voting._adjusted_answers, []

    def held(ballots: Ballots, state: State, activity: Floats) -> tuple[Floats, Floats]:
        adjusted, traits = adjust(ballots, state, activity)
        kept.append((adjusted, state.prior_mean[0]))
        adjusted[: len(kept[0][0])], state.prior_mean[0] = kept[0]
        return adjusted, traits

    with mock.patch.object(voting, "_adjusted_answers", held):
        return _attacked(rng, _data(rng), Resilience(vote=_spread(rng, 0.5, 100)))


def promise(rng: Generator) -> float:
    data = _data(rng, binary=rng.random() < 0.15)
    shift = 2 * data.task.unit * _spread(rng, 0.01, 0.3)
    return _attacked(rng, data, Resilience(accounts=int(rng.integers(1, 40)), shift=shift))


def refined_end_to_end(rng: Generator) -> float:
    return _attacked(rng, _data(rng), Resilience())


def paper_end_to_end(rng: Generator) -> float:
    return _attacked(rng, _data(rng, "paper"), Resilience())


PROVEN: dict[str, Trial] = {
    "Vector QRGM: w / W": vector_qrgm,
    "Matrix QRGM: w / W": outer_qrgm,
    "Eq. 8 with Σ fixed: w / (W √λ_min)": fixed_covariance,
    "Refined vote with the model fixed": fixed_model,
    "The promise, end to end": promise,
}
# With the number of trials.
UNPROVEN: dict[str, tuple[Trial, int]] = {
    "Refined vote": (refined_end_to_end, TRIALS),
    "The paper's method": (paper_end_to_end, TRIALS // 5),
}


def ratios(trial: Trial, count: int) -> Floats:
    """The shift over the bound, for the seeds from zero up."""
    return np.array([trial(np.random.default_rng(seed)) for seed in range(count)])


def run() -> None:
    header = ["Bound", "Trials", "Exceeded", "Median shift / bound", "99th percentile", "Largest"]
    print_table("Proven bounds", header, (_row(*pair, TRIALS) for pair in PROVEN.items()))
    print_table(
        "The bounds for a fixed model, when the fakes move the model too: not proven",
        header,
        (_row(name, *rest) for name, rest in UNPROVEN.items()),
    )


def _row(name: str, trial: Trial, count: int) -> list[object]:
    found = ratios(trial, count)
    quantiles = (f"{value:.3f}" for value in np.quantile(found, [0.5, 0.99, 1]))
    return [name, f"{count:,}", int((~(found <= 1 + ROUNDING)).sum()), *quantiles]


def _spread(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _median_trial(rng: Generator, solver: Callable[..., Median]) -> float:
    size, honest, fakes = rng.integers(1, 9), rng.integers(1, 30), rng.integers(1, 20)
    far = rng.standard_normal(size) * _spread(rng, 1, 1e4)
    means = rng.standard_normal((honest + fakes, size)) * _spread(rng, 0.01, 10)
    means[honest:] = far + means[honest:] * rng.integers(2)
    votes: Floats | list[Distribution] = means
    if (form := rng.integers(3)) == 1:
        votes = [Gaussian(mean, rng.uniform(0.01, 1, size)) for mean in means]
    elif form == 2:
        votes = [Samples(mean + rng.standard_normal((4, size)), rng.random(4)) for mean in means]
    rights, resilience = rng.uniform(0, 2, len(means)), _spread(rng, 0.1, 1000)
    before = solver(votes[:honest], rights[:honest], resilience=resilience)
    after = solver(votes, rights, resilience=resilience)
    shift = np.linalg.norm(after.value - before.value) - before.error_bound - after.error_bound
    return float(shift * resilience / rights[honest:].sum())


def _data(rng: Generator, method: str = "refined", *, binary: bool = False) -> Prepared:
    items = int(rng.integers(4, 16))
    population = synthetic(
        round(_spread(rng, 5, 200)),
        items,
        int(rng.integers(2**31)),
        answers=rng.uniform(1, items),
        pattern=PATTERNS[rng.integers(len(PATTERNS))],
        scale=(1, 5),
        levels=2 if binary else (3, 5, None)[rng.integers(3)],
        factors=int(rng.integers(1, 5)),
    )
    data = prepare(
        population.table, scale=population.scale, method=method, items=range(items),
        local_model="binary" if binary else None,
    )  # fmt: skip
    uneven = rng.random() < 0.3
    return replace(data, rights=rng.uniform(0.1, 2, len(data.rights))) if uneven else data


def _attacked(rng: Generator, data: Prepared, resilience: Resilience) -> float:
    """The worst item's ratio under a random attack. An adaptive one searches for that ratio."""
    honest = Honest(data, run_rounds(data.task, data.answers, data.rights, resilience))
    fakes = int(resilience.accounts or _spread(rng, 1, len(data.rights) + 2))
    bound = proven_shift(honest.model, fakes)
    if resilience.shift is not None:
        bound = np.minimum(bound, resilience.shift)

    def ratio(model: PublishedModel) -> float:
        return float((np.abs(model.vote.score - honest.model.vote.score) / bound).max())

    target = int(rng.integers(len(bound)))
    scene = Scene(honest, target, honest.farther_end(target), fakes, rng, objective=ratio)
    name = list(ATTACKS)[rng.integers(len(ATTACKS))]
    return search(scene, 8)[1] if name == "adaptive" else scene.gain(ATTACKS[name](scene))


if __name__ == "__main__":
    run()
