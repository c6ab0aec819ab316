"""What the strategy makes of valid replies."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from licchavi.errors import InputError
from licchavi.median import Gaussian, qrgm
from licchavi_server import QRGM

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def models(rows):
    return [{"w": row} for row in rows]


@pytest.mark.parametrize("resilience", [0, 0.5, 20])
def test_a_given_resilience_is_equation_1_over_the_whole_model(play, resilience):
    rng = np.random.default_rng(0)
    start, rows, rights = rng.normal(size=10), rng.normal(size=(7, 10)), rng.random(7) + 0.5

    def split(row):
        return {"a": np.asfortranarray(row[:6].reshape(2, 3)), "b": row[6:9], "c": row[9]}

    replies = [dict(reversed(split(row).items())) for row in rows]
    result = play(split(start), replies, rights=rights, resilience=resilience)
    expected = qrgm(rows, rights, resilience=resilience, center=start).value
    flat = np.concatenate([array.ravel() for array in result.model.values()])
    assert flat == pytest.approx(expected, abs=1e-5)
    bound = rights.max() / resilience if resilience else np.inf
    assert result.metrics["qrgm-max-influence"] == pytest.approx(bound)


def test_names_shapes_and_dtypes_are_the_global_models(play):
    model = {
        "half": np.zeros((2, 2), np.float16),
        "single": np.zeros(3, np.float32),
        "scalar": np.float64(0),
        "complex": np.zeros(2, np.complex64),
        "counter": np.int64(0),
        "flags": np.zeros(2, bool),
        "empty": np.zeros((0, 4), np.float32),
        "mask": np.array([0, -np.inf], np.float32),
    }
    reply = {name: np.ones(np.shape(array), ">f8") for name, array in model.items()}
    reply |= {"complex": np.array([1j, 2]), "mask": model["mask"]}
    result = play(model, [reply] * 3).model
    assert list(result) == list(model)
    for name, array in model.items():
        assert (result[name].dtype, result[name].shape) == (array.dtype, array.shape)
        assert result[name] == pytest.approx(reply[name].astype(array.dtype), abs=1e-5)


def test_counters_are_exact_medians_and_stay_out_of_the_distance(play):
    rows, big = np.random.default_rng(0).normal(size=(5, 4)), 2**60
    counters = [big + 1, big + 3, big + 2, -big, 2**63 - 1]
    replies = [{"w": row, "n": np.int64(n)} for row, n in zip(rows, counters, strict=True)]
    result = play({"w": np.zeros(4), "n": np.int64(0)}, replies).model
    assert result["n"] == big + 2
    assert (result["w"] == play({"w": np.zeros(4)}, models(rows)).model["w"]).all()


@pytest.mark.parametrize("resilience", [None, 1])
def test_a_minority_cannot_make_a_variance_negative(play, resilience):
    weights = np.random.default_rng(0).normal(size=(7, 50))
    replies = [{"w": w, "var": [-3.0 if i < 2 else 1e-4, 1]} for i, w in enumerate(weights)]
    result = play({"w": np.zeros(50), "var": [1e-4, 1]}, replies, resilience=resilience).model
    assert result["var"].min() >= 0
    assert result["w"].min() < 0


def test_frozen_weights_do_not_drift(play):
    rng = np.random.default_rng(0)
    frozen = rng.normal(size=9)
    replies = [{"w": rng.normal(size=3), "frozen": frozen} for _ in range(5)]
    assert (play({"w": np.zeros(3), "frozen": frozen}, replies).model["frozen"] == frozen).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-30, 1e-6, 1e6, 1e25])
def test_the_default_follows_the_scale_of_the_updates(play, scale, dtype):
    rows = np.random.default_rng(0).normal(1, 0.3, (10, 30)).astype(dtype)
    rows[:3] *= -50
    plain, scaled = (play({"w": np.zeros(30, dtype)}, models(rows * s)) for s in (1, scale))
    assert plain.model["w"] == pytest.approx(rows[3:].mean(axis=0), abs=0.1)
    assert scaled.model["w"] / scale == pytest.approx(plain.model["w"], rel=1e-4)
    assert scaled.report.resilience * scale == pytest.approx(plain.report.resilience, rel=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("noise", [0, 1e-4, 0.1])
@pytest.mark.parametrize("size", [0, 1e-9, 1, 1e9, 1e37])
@pytest.mark.parametrize("alike", [False, True])
def test_a_minority_sets_neither_the_result_nor_the_resilience(play, dtype, noise, size, alike):
    rng = np.random.default_rng(0)
    honest = rng.normal(1, noise, (11, 40))
    forged = size * np.broadcast_to(rng.normal(size=(1 if alike else 9, 40)), (9, 40))
    start = {"w": np.zeros(40, dtype)}
    alone = play(start, models(honest.astype(dtype)))
    result = play(start, models(np.vstack([honest, forged]).astype(dtype)))
    assert result.model["w"] == pytest.approx(honest.mean(axis=0), abs=noise + 1e-5)
    assert result.report.resilience == pytest.approx(alone.report.resilience, rel=0.1)


def test_copies_cannot_capture_the_median_of_unlike_clients(play):
    honest = np.random.default_rng(0).normal(0.2, 1, (12, 500))
    mean = honest.mean(axis=0)
    replies, start = models([*honest, *[-mean] * 8]), {"w": np.zeros(500)}
    assert play(start, replies, resilience=0).model["w"] @ mean < 0
    assert play(start, replies).model["w"] @ mean > 0.5 * mean @ mean


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([None, None, 0.1, 10.0]))
def test_one_client_moves_the_result_no_more_than_is_reported(play, seed, resilience):
    rng = np.random.default_rng(seed)
    count, d = rng.integers(2, 9), rng.choice([1, 3, 30])
    rows = rng.normal(rng.normal(), 1, (count, d)) * 10 ** rng.uniform(-2, 2, (count, 1))
    rights, start = rng.choice([1, 1, 2.5], count), {"w": np.zeros(d)}
    everyone = play(start, models(rows), rights=rights, resilience=resilience)
    for absent in np.eye(count, dtype=bool):
        others = play(start, models(rows), rights=rights * ~absent, resilience=resilience)
        shift = np.linalg.norm(everyone.model["w"] - others.model["w"])
        assert shift <= everyone.report.max_influence * (1 + 1e-4)


def test_rights_come_from_the_server_and_not_from_num_examples(play, content):
    replies = [content({"w": [1.0]}, {"loss": 1.0}), content({"w": [1.0]}, {"loss": 1.0})]
    replies.append(content({"w": [-1.0]}, {"loss": 9.0, "num-examples": 10**12}))
    equal = play({"w": [0.0]}, replies)
    assert (equal.model["w"], equal.metrics["loss"]) == (pytest.approx(1, abs=1e-5), 1)
    trusted = play({"w": [0.0]}, replies, rights=[1, 1, 5])
    assert (trusted.model["w"], trusted.metrics["loss"]) == (pytest.approx(-1, abs=1e-5), 9)
    assert play({"w": [0.0]}, replies, rights=[1, 1]).rejected == {2: "it has no voting right"}


@pytest.mark.parametrize("bad", [{"resilience": -1}, {"voting_rights": {7: np.nan}}])
def test_bad_settings_are_refused_at_once(bad):
    with pytest.raises(InputError, match="not negative"):
        QRGM(**bad)


def test_variances_give_nearly_the_qrgm_of_gaussians_in_a_large_model(play, content):
    rng = np.random.default_rng(0)
    rows, variances = rng.normal(size=(5, 400)), rng.random((5, 400)) * [[0], [0], [1], [9], [99]]
    replies = [content({"w": m}, variance={"w": v}) for m, v in zip(rows, variances, strict=True)]
    result = play({"w": np.zeros(400)}, replies, resilience=0.01).model["w"]
    expected = qrgm(list(map(Gaussian, rows, variances)), resilience=0.01).value
    assert result == pytest.approx(expected, abs=2e-3)
    assert result != pytest.approx(qrgm(rows, resilience=0.01).value, abs=0.1)


def test_samples_count_as_their_mean_and_variance(play, content):
    rng = np.random.default_rng(0)
    start, sure = {"w": np.zeros(6)}, models(rng.normal(size=(3, 6)))
    samples = rng.normal(0, 3, (20, 6))
    mean = {"w": samples.mean(axis=0)}
    sampled, summarised, certain = (
        play(start, [*sure, last]).model["w"]
        for last in (
            content({"w": samples[0]}, samples={"w": samples}),
            content(mean, variance={"w": samples.var(axis=0)}),
            mean,
        )
    )
    assert sampled == pytest.approx(summarised)
    assert np.linalg.norm(sampled - mean["w"]) > np.linalg.norm(certain - mean["w"])


def test_without_a_global_model_a_majority_sets_the_schema(play):
    replies = [{"w": np.zeros(9)}, {"w": [1e30, 0]}, *[{"w": [1.0, 2.0]}] * 3]
    result = play({}, replies)
    assert result.model["w"] == pytest.approx([1, 2])
    assert result.report.max_influence == np.inf
