"""The estimator as a user meets it: odd tables, fallbacks, files and newcomers."""

import io
import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from licchavi import CovariantLicchavi, InputError, PublishedModel, Resilience, predict_newcomers
from licchavi.frames import score_table


def rows(*answers):
    return pd.DataFrame(answers, columns=["user", "item", "value"])


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (rows((1, "a", 1), (1, "b", np.nan)), {}, "row 1 .*not a finite number"),
        (rows((1, "a", 1), (1, "b", "many")), {}, "row 1 .*'many'"),
        (rows((1, "a", 1), (None, "b", 1)), {}, "row 1 .*user is missing"),
        (rows((1, "a", 1), (2, "b", 9)), {"scale": (1, 5)}, "row 1 .*off the scale"),
        (rows((1, "a", 1), (2, "a", 5), (3, "a", 1e9)), {}, "row 2 .*far outside"),
        (rows((1, "a", 0.5)), {"scale": (0, 1), "local_model": "binary"}, "neither 0 nor 1"),
        (rows(), {}, "no answers"),
        (rows((1, "a", 1)).drop(columns="value"), {}, "no column 'value'"),
        (rows((1, "a", 1)), {"scale": (5, 1)}, "low then high"),
        (rows((1, "a", 1)), {"method": "best"}, "method 'best'"),
        (rows((1, "a", 1)), {"send": "all"}, "not 'all'"),
        (rows((1, "a", 1)), {"resilience": Resilience(accounts=1, shift=1)}, "stated scale"),
        (rows((1, "a", 1)), {"resilience": 0}, "above zero"),
        (rows((1, "a", 1)), {"local_model": "linear"}, "needs item features"),
        (rows((1, "a", 1)), {"method": "paper", "resilience": Resilience(1, 1, 1, 1)}, "proven"),
    ],
)
def test_bad_input_names_its_cause(table, settings, message):
    with pytest.raises(InputError, match=message):
        CovariantLicchavi(**settings).fit(table)


def test_a_negative_voting_right_names_the_user():
    with pytest.raises(InputError, match="'ana'"):
        CovariantLicchavi().fit(rows(("ana", "a", 1)), {"ana": -1})


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(1, 5)), min_size=1),
    st.sampled_from(["refined", "paper"]),
)
def test_any_small_table_gives_finite_results_on_the_scale(answers, method):
    model = CovariantLicchavi((1, 5), method).fit(rows(*answers))
    queries = pd.DataFrame({"user": [0, 9, 0, 9], "item": [0, 0, 9, 9]})
    interval = model.predict_interval(queries)
    assert model.model_.converged
    assert model.scores_.between(1, 5).all()
    assert np.isfinite(model.vote_).all(axis=None)
    assert np.linalg.eigvalsh(model.covariance_).min() > 0
    assert model.predict(queries) == pytest.approx(interval["mean"].to_numpy())
    assert interval["mean"].between(interval["low"], interval["high"]).all()


def test_ids_stay_as_typed_and_the_last_answer_counts():
    model = CovariantLicchavi((1, 5)).fit(rows((1, "007", 1), (1, "7", 2), (1, "007", 5)))
    assert model.vote_["tally"].to_dict() == pytest.approx({"007": 5, "7": 2})
    assert list(CovariantLicchavi().fit(rows((1, 10, 1), (1, 9, 2))).scores_.index) == [9, 10]


def test_one_extreme_answer_on_a_new_item_is_modest_and_uncertain(world):
    table = pd.concat([world(users=200).table, rows((0, 99, 1.0))])
    vote = CovariantLicchavi((-1, 1)).fit(table).vote_
    assert abs(vote["score"][99]) < 0.5
    assert vote["uncertainty"][99] > 3 * vote["uncertainty"].drop(99).max()
    assert vote["effective_voters"][99] < 2


def test_unknown_users_and_items_get_typical_values():
    random = np.random.default_rng(0)
    users, items = np.indices((60, 10)).reshape(2, -1)
    values = 3 + np.linspace(-1, 1, 60)[users] + 0.1 * items + 0.1 * random.normal(size=600)
    model = CovariantLicchavi((0, 6)).fit(rows(*zip(users, items, values, strict=True)))
    found = model.predict(pd.DataFrame({"user": [0, 59, -1, -1], "item": [77, 77, 9, 77]}))
    assert found == pytest.approx([2.45, 4.45, 3.9, 3.45], abs=0.1)


def test_comparisons_are_antisymmetric_and_positive_prefers_b(world):
    made = world("comparisons")
    model = CovariantLicchavi().fit(made.table)
    swapped = made.table.rename(columns={"item_a": "item_b", "item_b": "item_a"})
    assert model.predict(made.table) == pytest.approx(-model.predict(swapped))
    assert (np.sign(model.predict(made.table)) == made.table["value"]).mean() > 0.85
    assert model.predict(
        pd.DataFrame({"user": [0], "item_a": [77], "item_b": [78]})
    ) == pytest.approx(0)


@pytest.mark.parametrize("name", ["comparisons", "ties", "graded"])
def test_the_kind_of_comparisons_is_recognised(world, name):
    assert CovariantLicchavi().fit(world(name).table).model_.task.local_model == name


@pytest.mark.parametrize("method", ["refined", "paper"])
def test_a_saved_model_opens_whole_and_names_no_user(world, local_model, method, tmp_path):
    made = world(local_model, users=20)
    table = made.table.assign(user="person-" + made.table["user"].astype(str))
    estimator = CovariantLicchavi(**made.settings, method=method, loss=made.loss)
    model = estimator.fit(table, item_features=made.features).model_
    assert b"person" not in model.save(tmp_path).read_bytes()
    loaded = PublishedModel.load(tmp_path)
    pd.testing.assert_frame_equal(score_table(loaded, {}), score_table(model, {}))
    own = table.query("user == 'person-3'")
    found = predict_newcomers(loaded, own, loss=made.loss).predictions.set_index("item")
    expected = estimator.predict(pd.DataFrame({"user": "person-3", "item": found.index}))
    assert found["prediction"].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_the_model_file_has_no_tally_of_a_lone_voter(world, tmp_path):
    model = CovariantLicchavi().fit(pd.concat([world().table, rows((0, 99, 1.0))])).model_
    tally = PublishedModel.load(model.save(tmp_path)).vote.tally
    assert tally[:-1] == pytest.approx(model.vote.tally[:-1])
    assert np.isnan(tally[-1])


def test_format_version_1_opens():
    model = PublishedModel.load(Path(__file__).with_name("model-version-1.npz"))
    assert model.task.items == ("parks", "roads")
    assert model.task.facts[0].categories == ("north", "south")
    assert model.vote.tally == pytest.approx([4, 2])


def test_a_damaged_or_newer_model_is_refused(world, tmp_path):
    path = CovariantLicchavi().fit(world().table).model_.save(tmp_path)
    whole = path.read_bytes()
    arrays = dict(np.load(io.BytesIO(whole)))
    newer = json.loads(arrays["header"].tobytes()) | {"format_version": 2}
    changes = {
        "format version is 2": {"header": np.frombuffer(json.dumps(newer).encode(), np.uint8)},
        "wrong shape": {"center": np.zeros(3)},
        "not finite": {"score": arrays["score"] * np.nan},
        "not positive definite": {"diagonal": -arrays["diagonal"]},
        "allow_pickle": {"center": np.array([{}])},
    }
    for message, change in changes.items():
        np.savez(path, **arrays | change)
        with pytest.raises(InputError, match=message):
            PublishedModel.load(path)
    path.write_bytes(whole[:500])
    with pytest.raises(InputError, match="cannot read the model"):
        PublishedModel.load(path)


def test_the_next_question_is_about_what_is_still_unknown():
    random = np.random.default_rng(0)
    traits = random.normal(size=(400, 2))
    matrix = traits[:, [0, 0, 0, 0, 1, 1, 1, 0]] * [1, 1, 1, 1, 1, 1, 1, 0]
    matrix += random.normal(size=matrix.shape) * [0.3, 0.3, 0.3, 0.3, 0.8, 0.2, 0.8, 2]
    users, items = np.indices(matrix.shape).reshape(2, -1)
    model = CovariantLicchavi().fit(rows(*zip(users, items, matrix.ravel(), strict=True))).model_
    found = predict_newcomers(model, pd.DataFrame({"item": [0, 1, 55], "value": 1.0}))
    assert found.next_questions == {"": ("5",)}
    assert found.unknown == ["55"]
    assert found.predictions.set_index("item")["prediction"]["2"] == pytest.approx(1, abs=0.15)


def test_the_example_loss_beats_the_item_mean():
    errors = runpy.run_path(Path(__file__).parents[2] / "examples/own_loss.py")["main"]()
    assert errors["Covariant Licchavi"] < 0.9 * errors["item mean"]
