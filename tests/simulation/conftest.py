import numpy as np
import pandas as pd
import pytest

from licchavi.federation import run_rounds
from licchavi.losses import OwnLoss
from licchavi.resilience import Resilience
from licchavi.tables import prepare
from licchavi_simulation.attacks import Honest
from licchavi_simulation.populations import synthetic


def _fit(table, resilience=None, loss=None, **options):
    data = prepare(table, **options)
    model = run_rounds(data.task, data.answers, data.rights, resilience or Resilience(), loss=loss)
    return Honest(data, model, loss=loss)


@pytest.fixture(scope="session")
def fit():
    return _fit


@pytest.fixture(scope="session")
def small():
    return synthetic(120, 10, seed=1, answers=5, scale=(1, 5), levels=5)


@pytest.fixture(scope="session")
def honest(small):
    return _fit(small.table, scale=small.scale)


def _squares(theta, design, values):
    misses = design @ theta - values
    return misses @ misses / 2, design.T @ misses


@pytest.fixture(
    scope="session", params=["ratings", "paper", "binary", "comparisons", "linear", "custom"]
)
def any_model(request):
    table = synthetic(24, 6, seed=2, answers=4, levels=2, pattern="even").table
    if request.param == "comparisons":
        pairs = table.merge(table, on="user", suffixes=("_a", "_b")).query("value_a < value_b")
        return _fit(pairs.assign(value=1.0), scale=(-1, 1))
    features = pd.DataFrame(np.random.default_rng(0).standard_normal((6, 3)))
    options = {
        "paper": {"method": "paper"},
        "binary": {"local_model": "binary"},
        "linear": {"item_features": features},
        "custom": {"local_model": "custom", "loss": OwnLoss(_squares, lambda _, x, y: x.T @ x)},
    }
    return _fit(table, scale=(-1, 1), **options.get(request.param, {}))
