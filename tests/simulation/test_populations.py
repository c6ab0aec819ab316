import numpy as np
import pandas as pd
import pytest

from licchavi.errors import InputError
from licchavi_simulation.populations import POPULATIONS, synthetic


@pytest.mark.parametrize("name", POPULATIONS)
def test_named_populations_are_valid_and_repeatable(name):
    population, again, other = (POPULATIONS[name](users=150, seed=seed) for seed in (3, 3, 4))
    rows = pd.concat([population.table, population.held_out])
    assert len(population.held_out) and not rows.duplicated(["user", "item"]).any()
    assert rows["value"].between(*population.scale).all()
    assert rows["item"].isin(population.truth.index).all()
    assert population.table["user"].nunique() == 150
    assert population.table.equals(again.table) and not population.table.equals(other.table)


def test_truth_is_the_mean_of_complete_answers():
    population = synthetic(50, 8, answers=8, pattern="even")
    means = population.table.groupby("item")["value"].mean()
    np.testing.assert_allclose(means, population.truth, atol=1e-12)


@pytest.mark.parametrize("levels", [5, None])
def test_truth_of_a_sparse_population_matches_unbiased_answers(levels):
    population = synthetic(8000, 1000, bias=0, scale=(1, 5), levels=levels, popularity=1.0)
    items = population.table.groupby("item")["value"].agg(["mean", "sem", "size"])
    assert len(population.table) == pytest.approx(8000 * 25, rel=0.02)
    assert items["size"].iloc[0] > 20 * items["size"].iloc[-1]
    errors = ((items["mean"] - population.truth) / items["sem"])[items["size"] > 100]
    assert abs(errors.mean()) < 0.3 and errors.std() < 1.15


def test_the_default_has_statements_and_a_biased_tally():
    population = synthetic()
    assert len(set(population.texts.values())) == len(population.truth)
    assert (population.table.groupby("item")["value"].mean() - population.truth).std() > 0.15


def test_early_leavers_never_see_most_items():
    table = POPULATIONS["early-leavers"](users=200).table
    quiet = table[table.groupby("user")["item"].transform("size") < 20]
    assert quiet["user"].nunique() == 160 and quiet["item"].nunique() <= 10


def test_disjoint_camps_share_no_item():
    table = POPULATIONS["disjoint"]().table
    halves = (table["item"] < 18).groupby(table["user"]).mean()
    assert set(halves) == {0, 1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"users": 0}, "one user"),
        ({"answers": 0}, "one answer each"),
        ({"pattern": "odd"}, "pattern"),
        ({"users": 10**9}, "at most"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        synthetic(**options)
