"""The benchmarks' targets, at a small size."""

import numpy as np
import pandas as pd
import pytest
from benchmarks import bounds, conjectures
from benchmarks.attacks import FIXED, shift_meter
from benchmarks.crowds import mean_shift, scenes

from licchavi_simulation.attacks import ATTACKS
from licchavi_simulation.baselines import ITEM_MEAN, WEIGHTED_MEAN, weighted_mean
from licchavi_simulation.evaluation import OURS, compare_with_truth
from licchavi_simulation.populations import POPULATIONS, synthetic


@pytest.fixture(scope="module")
def even(fit):
    population = synthetic(300, 20, seed=5, pattern="even", answers=8)
    return fit(population.table, scale=population.scale)


def ratio(honest, name, share):
    """The larger shift, of the score or of predictions, relative to the item mean's."""
    aimed = scenes(honest, share, "farther")
    score, predictions, _ = sum(shift_meter(s)(honest.refit(ATTACKS[name](s))) for s in aimed)
    return max(score, predictions) / sum(map(mean_shift, aimed))


@pytest.mark.parametrize("share", [0.1, 0.5])
@pytest.mark.parametrize("name", [name for name in FIXED if name != "camouflage"])
def test_fixed_attacks_move_less_than_the_item_mean_under_even_activity(even, name, share):
    assert ratio(even, name, share) <= 1


def test_the_attacks_that_beat_the_item_mean_get_no_stronger(even, fit):
    """Both miss the target of 1. These limits only catch a regression."""
    assert ratio(even, "camouflage", 0.1) <= 1.15
    assert ratio(fit(synthetic().table, scale=(-1, 1)), "fake-minority", 0.1) <= 2


def errors(name, fit, **options):
    population = POPULATIONS[name](**options)
    return compare_with_truth(
        population, fit(population.table, scale=population.scale).model
    ).errors


def test_the_silent_are_heard_on_items_that_they_never_saw(fit):
    found = errors("early-leavers", fit, users=1000, seed=11)
    assert found[OURS] <= 0.5 * found[WEIGHTED_MEAN]


def test_a_loud_minority_does_not_decide(fit):
    found = errors("loud-minority", fit, seed=11)
    assert found[OURS] <= 0.3 * found[ITEM_MEAN]


def test_camps_with_no_item_in_common_are_not_corrected(fit):
    found = errors("disjoint", fit, seed=11)
    assert found[OURS] == pytest.approx(found[ITEM_MEAN], rel=0.15)


@pytest.mark.parametrize(("name", "most"), [("observed", 1.05), ("early-leavers", 0.9)])
def test_activity_bias_on_real_answers(real_data, fit, name, most):
    def scores(file):
        run = fit(pd.read_csv(real_data / "activity-bias" / f"{file}.csv"), scale=(1, 6))
        return np.array([run.model.vote.score, 3.5 + 2.5 * weighted_mean(run.opinions)])

    ours, weighted = np.linalg.norm(scores(name) - scores("everyone"), axis=1)
    assert ours <= most * weighted


@pytest.mark.parametrize("name", bounds.PROVEN)
def test_proven_bounds_hold_and_are_not_idle(name):
    assert 0.25 < bounds.ratios(bounds.PROVEN[name], 30).max() <= 1 + bounds.ROUNDING


def test_the_refined_covariance_improves_with_more_users():
    few, many = (conjectures.errors("refined", users, 1 / 3, draws=1) for users in (200, 3200))
    assert (many < few / 2).all()
