from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

from licchavi.tables import prepare
from licchavi_simulation import baselines
from licchavi_simulation.opinions import Opinions
from licchavi_simulation.populations import synthetic


@pytest.fixture(scope="module")
def table():
    return synthetic(61, 7, answers=3, levels=None).table


def opinions_of(table):
    return Opinions.of(prepare(table, scale=(-1, 1)))


def test_means_and_median_match_pandas(table):
    opinions, by_item = opinions_of(table), table.groupby("item")["value"]
    np.testing.assert_allclose(baselines.item_mean(opinions), by_item.mean())
    weights = 1 / table.groupby("user")["value"].transform("size")
    sums = pd.DataFrame({"a": weights * table["value"], "b": weights}).groupby(table["item"]).sum()
    np.testing.assert_allclose(baselines.weighted_mean(opinions), sums["a"] / sums["b"])
    ends = (by_item.quantile(0.5, interpolation=side) for side in ("lower", "higher"))
    np.testing.assert_allclose(baselines.item_median(opinions), np.clip(0, *ends), atol=1e-9)


def test_regularised_median_minimises_its_objective(table):
    found = baselines.regularised_median(opinions_of(table), 20.0)
    for item, values in table.groupby("item")["value"]:
        best = minimize_scalar(lambda x, y=values: 10 * x**2 + (x - y).abs().sum(), (-1, 1))
        assert found[item] == pytest.approx(best.x, abs=1e-6)


def test_em_recovers_the_moments_from_half_of_the_answers():
    table = synthetic(3000, 8, answers=8, pattern="even", levels=None).table
    complete = table.pivot(index="user", columns="item", values="value")
    model = baselines.fit_gaussian(opinions_of(table.sample(frac=0.5, random_state=0)))
    np.testing.assert_allclose(model.mean, complete.mean(), atol=0.025)
    np.testing.assert_allclose(model.covariance, complete.cov(), atol=0.02)


@pytest.mark.parametrize("name", baselines.BASELINES)
def test_a_user_without_voting_right_changes_no_baseline(table, name):
    opinions = opinions_of(table)
    muted = replace(opinions, rights=np.append(0.0, opinions.rights[1:]))
    score = baselines.BASELINES[name]
    np.testing.assert_allclose(score(muted), score(opinions_of(table.query("user > 0"))), atol=1e-9)


def test_comparisons_become_each_items_mean_result():
    rows = {"user": 0, "item_a": ["a", "c"], "item_b": ["b", "b"], "value": [1, -1]}
    assert opinions_of(pd.DataFrame(rows)).values.tolist() == [-1, 0, 1]
