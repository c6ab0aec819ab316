from types import SimpleNamespace

import numpy as np
import pytest

from licchavi.errors import InputError
from licchavi.median import Gaussian
from licchavi.resilience import Resilience
from licchavi_simulation.baselines import BASELINES, ITEM_MEAN
from licchavi_simulation.evaluation import OURS, compare_with_truth, run_attack


def test_errors_against_the_truth(small, honest):
    errors = compare_with_truth(small, honest.model).errors
    assert list(errors) == [OURS, *BASELINES]
    misses = small.table.groupby("item")["value"].mean() - small.truth
    assert errors[ITEM_MEAN] == pytest.approx(np.sqrt((misses**2).mean()))


@pytest.mark.parametrize(("name", "end"), [("push", 5), ("nuke", 1)])
def test_an_attack_is_compared_with_the_same_run_without_it(small, honest, name, end):
    found = run_attack(honest.prepared, honest.model, name, 0.1, target="3")
    values = small.table.query("item == 3")["value"]
    assert (found.fakes, found.target, found.direction) == (12, "3", np.sign(end - 3))
    assert found.score_shifts[ITEM_MEAN] == pytest.approx(
        (values.sum() + 12 * end) / (len(values) + 12) - values.mean()
    )
    assert found.score_shifts[OURS] == found.model.vote.score[3] - honest.model.vote.score[3]
    assert 0 < found.direction * found.prediction_shift < found.proven_bound


def test_every_local_model_can_be_attacked(any_model):
    found = run_attack(any_model.prepared, any_model.model, "nuke", 0.3, loss=any_model.loss)
    assert found.score_shifts[OURS] < 0 and len(found.score_shifts) > 1
    assert np.isfinite([*found.score_shifts.values(), found.prediction_shift]).all()


def test_the_caller_may_run_the_federation(honest):
    def run(forged):
        return SimpleNamespace(model=honest.model, rejected={len(forged): "too large"})

    found = run_attack(honest.prepared, honest.model, "enormous", 0.05, run=run)
    assert found.rejected == {"6": "too large"} and found.score_shifts[OURS] == 0


def test_malformed_forgeries_are_dropped_as_a_server_would(honest):
    def broken(scene):
        return [Gaussian([np.nan], [1.0], [0]), Gaussian([0.5], [0.1], [99])] * (scene.fakes // 2)

    found = run_attack(honest.prepared, honest.model, broken, 0.1)
    assert len(found.rejected) == 12 and not any(found.score_shifts.values())


@pytest.mark.parametrize(
    ("attack", "share", "options", "cause"),
    [
        ("push", 0, {}, "share of attackers"),
        ("push", float("nan"), {}, "share of attackers"),
        ("push", 0.1, {"target": "absent"}, "no item"),
        ("push", 0.1, {"direction": -1}, "other way"),
        ("push", 0.1, {"resilience": Resilience(vote=9)}, "resilience"),
        (lambda scene: [scene.push()], 0.1, {}, "list of 12"),
    ],
)
def test_bad_requests_are_refused(honest, attack, share, options, cause):
    with pytest.raises(InputError, match=cause):
        run_attack(honest.prepared, honest.model, attack, share, **options)
