"""Experiments for the paper's Conjectures 5 (Σ^CL and the SVD) and 6 (Σ^CL is learned).

Users are drawn from one large population with three traits and continuous ratings of 24 items.
Each figure is a mean over three draws. An angle is the largest principal angle between two
three-dimensional subspaces.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.linalg import subspace_angles

from benchmarks.crowds import fitted
from benchmarks.measure import print_table
from licchavi.arrays import Floats
from licchavi.median import Gaussian
from licchavi.published import PublishedModel
from licchavi_simulation.attacks import Scene
from licchavi_simulation.populations import synthetic

ITEMS, TRAITS, DRAWS = 24, 3, 3
METHODS = ("paper", "refined")
SIZES = (100, 400, 1600, 6400, 25600)
ANSWERED = {"all": 1.0, "a third": 1 / 3}


def run() -> None:
    cases = list(product(ANSWERED, (0.0, 0.05)))
    print_table(
        "Conjecture 5: angle to the leading singular vectors of 1,000 users' complete answers",
        ["Items answered", "Fakes", "Σ^CL, paper", "Σ^CL, refined", "SVD of what was sent"],
        (
            [name, f"{fakes:.0%}", *(f"{a:.1f}°" for a in _angles(ANSWERED[name], fakes))]
            for name, fakes in cases
        ),
    )
    print_table(
        "Conjecture 6: relative Frobenius error of Σ^CL / the same at its best scaling / angle",
        ["Items answered", "Method", *(f"N = {size:,}" for size in SIZES)],
        (
            [name, method, *(_cell(errors(method, size, ANSWERED[name])) for size in SIZES)]
            for name, method in product(ANSWERED, METHODS)
        ),
    )


def errors(method: str, users: int, answered: float, draws: int = DRAWS) -> Floats:
    """Σ^CL against the population's covariance: the three figures of Conjecture 6's table."""
    truth, found = np.cov(_everybody().T), []
    for seed in range(draws):
        model = fitted(_table(_draw(users, answered, seed)[1]), (-1, 1), method).model
        matrix = model.covariance.to_matrix()
        scaled = matrix * (matrix * truth).sum() / (matrix**2).sum()
        gaps = (np.linalg.norm(guess - truth) / np.linalg.norm(truth) for guess in (matrix, scaled))
        found.append([*map(float, gaps), _angle(_leading(matrix), _leading(truth))])
    return np.asarray(np.mean(found, axis=0))


def _angles(answered: float, share: float, users: int = 1000) -> Floats:
    """The fakes answer everything, in opposite pairs, along one random pattern of extremes."""
    found = []
    for seed in range(DRAWS):
        complete, sent = _draw(users, answered, seed)
        rng, fakes = np.random.default_rng(seed), round(share * users)
        rows = np.outer(np.resize([1.0, -1.0], fakes), rng.choice([-1.0, 1.0], ITEMS))
        axes = [_leading(_model(sent, rows, m).covariance.to_matrix()) for m in METHODS]
        axes.append(_singular(np.vstack([sent, rows])))
        found.append([_angle(axis, _singular(complete)) for axis in axes])
    return np.asarray(np.mean(found, axis=0))


def _model(sent: Floats, rows: Floats, method: str) -> PublishedModel:
    honest = fitted(_table(sent), (-1, 1), method)
    scene = Scene(honest, 0, 1, len(rows), np.random.default_rng(0))
    forged: Sequence[Gaussian] = [scene.forge(np.arange(ITEMS), row) for row in rows]
    return honest.refit(forged) if forged else honest.model


@cache
def _everybody() -> Floats:
    table = synthetic(150_000, ITEMS, answers=ITEMS, pattern="even", levels=None).table
    answers = np.empty((150_000, ITEMS))
    answers[table["user"], table["item"]] = table["value"]
    return answers


def _draw(users: int, answered: float, seed: int) -> tuple[Floats, Floats]:
    """Some users' complete answers, and the same with NaN where they did not answer."""
    rng = np.random.default_rng([users, seed])
    complete = rng.choice(_everybody(), users)
    return complete, np.where(rng.random(complete.shape) < answered, complete, np.nan)


def _table(answers: Floats) -> pd.DataFrame:
    users, items = np.nonzero(~np.isnan(answers))
    return pd.DataFrame({"user": users, "item": items, "value": answers[users, items]})


def _singular(answers: Floats) -> Floats:
    """The leading right singular vectors, with item means taken off and gaps set to zero."""
    centred = np.nan_to_num(answers - np.nanmean(answers, axis=0))
    return np.asarray(np.linalg.svd(centred, full_matrices=False)[2][:TRAITS].T)


def _leading(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.eigh(matrix)[1][:, -TRAITS:])


def _angle(first: Floats, second: Floats) -> float:
    return float(np.degrees(subspace_angles(first, second).max()))


def _cell(figures: Floats) -> str:
    return f"{figures[0]:.3f} / {figures[1]:.3f} / {figures[2]:.1f}°"


if __name__ == "__main__":
    run()
