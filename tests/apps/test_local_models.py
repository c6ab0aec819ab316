"""Every local model gives the same result through the apps as through the estimator."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from licchavi import CovariantLicchavi
from licchavi.errors import InputError
from licchavi.losses import OwnLoss
from licchavi.tables import prepare
from licchavi_simulation import simulate
from licchavi_simulation.populations import synthetic

USERS, ITEMS = 24, 6


def pseudo_huber(theta, design, values):
    errors = design @ theta - values
    root = np.sqrt(1 + errors**2)
    return root.sum(), design.T @ (errors / root)


def pseudo_huber_hessian(theta, design, values):
    return (design.T * (1 + (design @ theta - values) ** 2) ** -1.5) @ design


def case(name):
    """A table, the estimator's settings, and its side tables."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(ITEMS, 2))
    opinions = (1 + 0.5 * rng.normal(size=(USERS, 2))) @ features.T
    if name in ("comparisons", "ties", "graded"):
        pairs = list(combinations(range(ITEMS), 2))
        rows = [(u, a, b, opinions[u, b] - opinions[u, a]) for u in range(USERS) for a, b in pairs]
        table = pd.DataFrame(rows, columns=["user", "item_a", "item_b", "value"])
    else:
        rows = [(u, i, opinions[u, i]) for u in range(USERS) for i in range(ITEMS)]
        table = pd.DataFrame(rows, columns=["user", "item", "value"])
    table = table.sample(frac=0.6, random_state=0)
    values = np.tanh(table["value"] + rng.normal(size=len(table)))
    if name in ("binary", "logistic", "comparisons"):
        values = np.sign(values)
    table["value"] = values.round() if name == "ties" else values
    settings, sides = {"scale": (-1, 1), "local_model": name}, {}
    if name in ("linear", "logistic"):
        sides["item_features"] = pd.DataFrame(features)
    elif name == "facts":
        settings["local_model"] = "ratings"
        facts = {"region": rng.choice(["north", "south"], USERS + 1), "age": range(USERS + 1)}
        sides["user_facts"] = pd.DataFrame(facts)
    elif name.startswith("custom"):
        hessian = pseudo_huber_hessian if name == "custom" else None
        settings |= {"local_model": "custom", "loss": OwnLoss(pseudo_huber, hessian)}
    return table, settings, sides


MODELS = ["ratings", "binary", "comparisons", "ties", "graded", "linear", "logistic", "facts"]


@pytest.mark.parametrize("method", ["refined", "paper"])
@pytest.mark.parametrize("send", ["summary", "samples"])
@pytest.mark.parametrize("name", [*MODELS, "custom", "custom without a Hessian"])
def test_the_apps_equal_the_estimator(name, send, method):
    table, settings, sides = case(name)
    rights = {user: user % 4 / 2 for user in range(USERS + 1)}
    fitted = CovariantLicchavi(send=send, method=method, **settings).fit(table, rights, **sides)
    loss = settings.pop("loss", None)
    prepared = prepare(table, voting_rights=rights, method=method, **settings, **sides)
    personal = {}

    def keep(context, model, own):
        personal[prepared.users[context.node_config["partition-id"]]] = own

    result = simulate(prepared, send=send, loss=loss, keep=keep)
    assert result.rejected == result.stale == result.undelivered == {}
    assert result.model.rounds == fitted.model_.rounds == len(result.train_metrics_clientapp) <= 5
    assert result.model.rounds > 1 or not prepared.task.refreshes
    np.testing.assert_allclose(result.model.vote.score, fitted.scores_, atol=1e-5)
    np.testing.assert_allclose(result.model.center, fitted.model_.center, atol=1e-5)

    assert len(personal) == len(prepared.users)  # Users without a voting right included.
    for user in (0, 1):
        asked = table[table["user"] == user]
        positions = asked.filter(like="item").to_numpy()
        predicted = personal[str(user)].predict(positions).mean
        np.testing.assert_allclose(predicted, fitted.predict(asked), atol=1e-4)


def test_a_large_catalogue_travels_in_low_rank_form():
    made = synthetic(users=150, items=1500, answers=20)
    result = simulate(prepare(made.table, scale=made.scale))
    assert hasattr(result.model.covariance, "factors")
    assert result.undelivered == {}
    expected = CovariantLicchavi(scale=made.scale).fit(made.table).scores_
    np.testing.assert_allclose(result.model.vote.score, expected, atol=1e-5)


def test_a_failing_loss_is_named():
    def broken(theta, design, values):
        raise ZeroDivisionError("no slope here")

    prepared = prepare(case("ratings")[0], scale=(-1, 1), local_model="custom")
    with pytest.raises(InputError, match="ZeroDivisionError: no slope here"):
        simulate(prepared, loss=OwnLoss(broken))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"engine": "spark"}, "engine"),
        ({"ray_address": "auto"}, "Ray address"),
        ({"send": "all"}, "send"),
        ({"forged": [b""], "forged_right": -1}, "voting right"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        simulate(prepare(case("ratings")[0], scale=(-1, 1)), **options)
