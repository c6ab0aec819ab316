import numpy as np
import pandas as pd
import pytest

from licchavi.bounds import proven_shift
from licchavi.errors import InputError
from licchavi.resilience import Resilience
from licchavi_simulation.attacks import Scene
from licchavi_simulation.audit import audit, proven_right_to_lead
from licchavi_simulation.goals import first_place_goals, move_goals


def scene_of(honest):
    return Scene(honest, 0, 1, 1, np.random.default_rng(0))


def test_what_the_lone_push_achieved_is_real_and_nearly_least(small, honest, fit):
    def shift(goal, fakes):
        target, end = goal.scene.target, 3 + 2 * goal.scene.direction
        rows = pd.DataFrame({"user": 1000 + np.arange(fakes), "item": target, "value": end})
        return goal.scene.shift(fit(pd.concat([small.table, rows]), scale=small.scale).model)

    for goal in move_goals(scene_of(honest), 0.5):
        goal.attempt("push")
        assert shift(goal, goal.achieved) > 0.5 > shift(goal, int(0.9 * goal.achieved) - 1)


def test_any_item_can_be_made_first(honest):
    for goal in first_place_goals(scene_of(honest))[::2]:
        goal.attempt("push")
        model = honest.refit([goal.scene.push()] * goal.achieved)
        assert model.vote.score.argmax() == goal.scene.target


def test_only_named_items_are_searched(honest):
    found = audit(honest.prepared, honest.model, shift=0.4, items=["4"], seconds=None)
    table = found.table
    assert table["score"].is_monotonic_decreasing and not found.unconditional
    assert table["move_achieved"].dropna().index.tolist() == ["4"]
    assert (table["move_attack"].drop("4") == "not searched").all()
    assert table.loc["4", "move_attack"] in ("camouflage", "adaptive") and found.fits > 40
    among = audit(honest.prepared, honest.model, shift=0.4, items=["1", "4"], seconds=None)
    assert among.table.loc["4"].equals(table.loc["4"])


def test_without_time_there_are_bounds_and_no_achievements(honest):
    found = audit(honest.prepared, honest.model, seconds=0)
    assert found.fits == 0 and found.table.filter(like="achieved").isna().all(axis=None)
    assert (found.table["move_proven"] > 0).all()


def test_no_attack_beats_an_unconditional_bound(small, fit):
    run = fit(small.table, Resilience(accounts=3, shift=0.2), scale=small.scale)
    found = audit(run.prepared, run.model, shift=0.3, items=["0", "5"], seconds=None)
    rows = found.table.loc[["0", "5"]]
    assert found.unconditional and (rows["move_proven"] >= 3).all()
    assert (rows["move_achieved"] >= rows["move_proven"]).all()
    assert (rows["first_achieved"] >= rows["first_proven"]).all()


def test_the_bound_on_coming_first_is_where_the_ranges_meet(honest):
    score, rate = honest.model.vote.score, proven_shift(honest.model, 1.0)
    exact = ((score - score[:, None]) / (rate + rate[:, None])).max(axis=1)
    exact[score.argmax()] = np.delete(exact, score.argmax()).min()
    ratios = proven_right_to_lead(honest.model) / exact
    assert (ratios <= 1).all() and (ratios > 0.99).all()


def test_a_shift_past_the_scale_is_never_reported_as_achieved(honest):
    row = audit(honest.prepared, honest.model, shift=3.9, items=["4"]).table.loc["4"]
    assert np.isnan(row["move_achieved"]) and row["move_attack"] == "none found"


def test_one_item_has_no_rival(fit):
    run = fit(pd.DataFrame({"user": [1, 2, 3], "item": "a", "value": [1, 2, 2]}), scale=(1, 5))
    row = audit(run.prepared, run.model).table.loc["a"]
    assert row["move_achieved"] == 1 and row["first_proven"] == np.inf


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"shift": 0}, "shift"), ({"seconds": -1}, "seconds"), ({"items": ["x"]}, "no item")],
)
def test_bad_requests_are_refused(honest, options, cause):
    with pytest.raises(InputError, match=cause):
        audit(honest.prepared, honest.model, **options)
