"""Whatever gets past the codec must be harmless to the aggregation and to the clients."""

import os

import numpy as np
import pytest

from licchavi.answers import Answers
from licchavi.median import Gaussian, Samples
from licchavi.task import Task
from licchavi_proto import codec
from licchavi_server import CovariantLicchaviStrategy
from licchavi_simulation import LocalGrid
from licchavi_simulation.clients import Crowd, simulated_app

USERS, ITEMS = 30, 5
SIZES = [0, 1e-300, 1e-24, 1e-12, 1e-6, 1e-2, 1, 1, 30, 1e6, 1e12]


def federation(name, method, forged):
    rng = np.random.default_rng(1)
    features = rng.normal(size=(ITEMS, 2)) if name in ("linear", "logistic") else None
    task = Task(tuple("abcde"), (-1, 1), name, method, features)
    users = np.repeat(np.arange(USERS), 3)
    items = np.array([rng.permutation(ITEMS)[: 1 + task.paired] for _ in users])
    values = np.sign(rng.normal(size=len(users)) + items[:, -1] - 2)
    crowd = Crowd(Answers.of_rows(task, users, items, values, np.zeros((USERS, 0))), forged(task))
    grid = LocalGrid(simulated_app(lambda _: crowd), USERS + len(crowd.forged))
    return CovariantLicchaviStrategy(task).start(grid, num_rounds=2)


def extreme(rng, task):
    """A posterior at the edges of what the codec takes, or just past them."""
    size = rng.integers(1, task.dimension + 1)
    coordinates = np.sort(rng.choice(task.dimension, size, replace=False))

    def numbers(*shape):
        return rng.choice(SIZES, rng.choice([1, shape[-1]])) * rng.choice([-1, 1], shape)

    form = rng.integers(3)
    if form == 0:
        count = rng.choice([1, 2, 9])
        return Samples(numbers(count, size), abs(numbers(count)), coordinates)
    deviations = abs(numbers(size)).clip(1.1e-12)
    correlation = np.full((size, size), rng.choice([0, 0.5, 1 - 1e-11]))
    np.fill_diagonal(correlation, 1)
    covariance = correlation * np.outer(deviations, deviations)
    return Gaussian(numbers(size), covariance if form == 1 else deviations**2, coordinates)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["refined", "paper"])
@pytest.mark.parametrize("name", ["ratings", "binary", "comparisons", "linear", "logistic"])
def test_two_extreme_clients_neither_end_nor_take_over_a_run(name, method):
    honest = federation(name, method, lambda _: []).model.vote.score
    for seed in range(int(os.environ.get("FUZZ", 4))):
        rng = np.random.default_rng(seed)

        def forged(task, rng=rng):
            return [codec.encode_posterior(extreme(rng, task)) for _ in range(2)] + [rng.bytes(40)]

        result = federation(name, method, forged)
        assert 1 <= len(result.rejected) <= 3, seed
        assert len(result.voters) == USERS + 3 - len(result.rejected)
        assert result.undelivered == {}, seed
        assert np.isfinite(result.model.vote.uncertainty).all(), seed
        assert abs(result.model.vote.score - honest).max() < 0.5, seed
