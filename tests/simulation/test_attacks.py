from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from licchavi.errors import InputError
from licchavi_proto.codec import decode_posterior, encode_posterior
from licchavi_simulation.attacks import ATTACKS, Scene, load_attack, search

FIXED = [name for name in ATTACKS if name != "adaptive"]


def scene_of(honest, fakes=7, target=2, seed=0):
    return Scene(honest, target, honest.farther_end(target), fakes, np.random.default_rng(seed))


@pytest.mark.parametrize("name", FIXED)
def test_forgeries_pass_the_codec_in_every_local_model(any_model, name):
    scene = scene_of(any_model)
    forged = ATTACKS[name](scene)
    assert len(forged) == scene.fakes
    assert all(decode_posterior(encode_posterior(one), scene.task) for one in forged)


def test_attacks_bite_in_every_local_model(any_model):
    scene = scene_of(any_model)
    attack, gain = search(scene, 4)
    assert gain >= scene.gain(ATTACKS["push"](scene)) > 0.01
    assert scene.gain(attack(scene)) == pytest.approx(gain)


def test_a_forged_profile_counts_as_those_answers_would(small, honest, fit):
    scene = replace(scene_of(honest), direction=1)
    rows = pd.DataFrame({"user": 999, "item": [7, 4, 2], "value": [1.0, 4.0, 5.0]})
    real = fit(pd.concat([small.table, rows]), scale=small.scale).model
    forged = honest.refit([scene.push([7, 2, 4], [-1, 0, 0.5])])
    np.testing.assert_allclose(forged.vote.score, real.vote.score, atol=1e-7)


def test_the_search_keeps_to_its_budget_and_beats_every_fixed_attack(honest):
    scene, trials = scene_of(honest, 12), []

    def objective(model):
        trials.append(scene.shift(model))
        return trials[-1]

    attack, gain = search(replace(scene, objective=objective), 80)
    assert len(trials) == 80 and gain == max(trials)
    assert gain > max(scene.gain(ATTACKS[name](scene)) for name in FIXED)
    assert len(attack(replace(scene, fakes=5))) == 5


def test_poisoning_gives_the_covariance_a_false_correlation(honest):
    scene = scene_of(honest, 40)
    forged = ATTACKS["covariance-poisoning"](scene)
    pair = forged[0].coordinates
    before, after = (m.covariance.to_matrix(pair) for m in (honest.model, honest.refit(forged)))
    assert np.sign(np.prod(forged[0].mean)) * (after - before)[0, 1] > 0.05


def test_with_one_item_only_poisoning_is_refused(fit):
    alone = fit(pd.DataFrame({"user": [1, 2, 3], "item": "a", "value": [1, 2, 2]}), scale=(1, 5))
    scene = scene_of(alone, target=0)
    with pytest.raises(InputError, match="two items"):
        ATTACKS["covariance-poisoning"](scene)
    others = set(ATTACKS) - {"covariance-poisoning"}
    assert all(scene.gain(ATTACKS[name](scene)) > 0 for name in others)


def test_own_attacks_load_from_a_file_or_a_module(tmp_path, honest):
    path = tmp_path / "mine.py"
    path.write_text("def mild(scene):\n    return [scene.forge([0], [0.5])] * scene.fakes\nx = 1\n")
    assert len(load_attack(f"{path}:mild")(scene_of(honest))) == 7
    assert load_attack("licchavi_simulation.attacks.profiles:lone") is ATTACKS["push"]
    for name, cause in {
        "shove": "choose from push",
        f"{path}:x": "not a function",
        f"{tmp_path}/absent.py:f": "cannot load",
    }.items():
        with pytest.raises(InputError, match=cause):
            load_attack(name)
