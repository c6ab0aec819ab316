from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from licchavi import OwnLoss

MODELS = ["ratings", "binary", "comparisons", "ties", "graded", "linear", "logistic", "custom"]


def log_cosh(theta, design, values):
    misses = design @ theta - values
    return 4 * np.logaddexp(misses, -misses).sum(), 4 * design.T @ np.tanh(misses)


def make_world(model="ratings", users=80, items=8, answers=5, seed=0):
    """Answers from users with two traits, with the estimator's arguments for them."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(items, 2))
    traits = random.normal(size=(users, 2))
    opinions = (np.array([0.3, -0.1]) + 0.35 * traits) @ features.T
    user = np.repeat(np.arange(users), answers)
    item = np.argsort(random.random((users, items)), axis=1)[:, :answers].ravel()
    table = pd.DataFrame({"user": user, "item": item})
    score = opinions[user, item]
    if model in ("comparisons", "ties", "graded"):
        other = (item + random.integers(1, items, len(item))) % items
        table = pd.DataFrame({"user": user, "item_a": other, "item_b": item})
        score = score - opinions[user, other]
    noisy = score + 0.2 * random.normal(size=len(score))
    if model in ("binary", "logistic", "comparisons"):
        noisy = np.sign(noisy)
    table["value"] = np.clip(noisy.round() if model == "ties" else noisy, -1, 1)
    return SimpleNamespace(
        table=table,
        opinions=opinions,
        traits=traits,
        settings={"scale": (-1, 1), "local_model": model},
        loss=OwnLoss(log_cosh) if model == "custom" else None,
        features=pd.DataFrame(features) if model in ("linear", "logistic") else None,
    )


@pytest.fixture
def world():
    return make_world


@pytest.fixture(params=MODELS)
def local_model(request):
    return request.param
