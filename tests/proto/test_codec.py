import numpy as np
import pytest
from flwr.app import ArrayRecord, ConfigRecord, RecordDict
from hypothesis import given, settings
from hypothesis import strategies as st

from licchavi.covariance import Dense, LowRank
from licchavi.median import Gaussian, Samples
from licchavi.published import SharedModel
from licchavi.sampling import MAX_SAMPLES
from licchavi.task import Task
from licchavi_proto import licchavi_pb2 as wire
from licchavi_proto import records
from licchavi_proto.codec import (
    Broadcast,
    decode_broadcast,
    decode_posterior,
    encode_broadcast,
    encode_posterior,
)
from licchavi_proto.packing import ProtocolError, pack


def task_of(items):
    return Task(tuple(f"é{i}" for i in range(items)), (1.0, 5.0))


TASK = task_of(8)
D = TASK.dimension
seeds = st.integers(0, 2**32)
forms = st.sampled_from(["diagonal", "full", "samples"])


def definite(rng, size):
    root = rng.normal(size=(size, size + 1))
    return root @ root.T + 0.01 * np.eye(size)


def posterior_of(form, seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, D + 1)
    coordinates = np.sort(rng.choice(D, size, replace=False))
    if form == "samples":
        count = rng.integers(1, 9)
        return Samples(rng.normal(size=(count, size)), rng.uniform(0.1, 1, count), coordinates, 1)
    spread = definite(rng, size) if form == "full" else rng.uniform(0.1, 2, size)
    return Gaussian(rng.normal(size=size), spread, coordinates, 1)


def model_of(form, seed):
    rng = np.random.default_rng(seed)
    if form == "dense":
        covariance = Dense(definite(rng, D))
    else:
        covariance = LowRank(rng.uniform(0.1, 1, D), rng.normal(size=(D, rng.integers(1, 4))))
    return SharedModel(TASK, rng.normal(size=D), covariance)


def damage(payload, data):
    damaged = bytearray(payload)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(damaged)))
        damaged[at : at + data.draw(st.integers(0, 2))] = data.draw(st.binary(max_size=2))
    return bytes(damaged)


@given(forms, seeds)
def test_a_posterior_arrives_bit_for_bit(form, seed):
    sent = posterior_of(form, seed)
    arrived = decode_posterior(encode_posterior(sent), TASK)
    assert type(arrived) is type(sent)
    for name, value in vars(sent).items():
        np.testing.assert_array_equal(getattr(arrived, name), value)


@given(st.sampled_from(["dense", "low rank"]), st.sampled_from(["summary", "samples"]), seeds)
def test_a_model_arrives_bit_for_bit(form, send, seed):
    sent = model_of(form, seed)
    arrived = decode_broadcast(encode_broadcast(Broadcast(TASK, sent, send)))
    assert (arrived.task.to_dict(), arrived.send) == (TASK.to_dict(), send)
    np.testing.assert_array_equal(arrived.model.center, sent.center)
    for name in ["matrix"] if form == "dense" else ["diagonal", "factors"]:
        expected = getattr(sent.covariance, name)
        np.testing.assert_array_equal(getattr(arrived.model.covariance, name), expected)


def test_absent_parts_stay_absent():
    assert decode_posterior(encode_posterior(Gaussian([], [], [])), TASK) is None
    assert decode_broadcast(encode_broadcast(Broadcast(TASK))).model is None


def test_size_follows_the_answers_and_not_the_catalogue():
    payload = encode_posterior(Gaussian(np.zeros(10), np.ones(10), np.arange(10) * 999))
    assert len(payload) <= 20 * 10 + 16
    assert decode_posterior(payload, task_of(10_000)).coordinates[-1] == 8991


BAD = {
    "NaN": Gaussian([np.nan], [1]),
    "NaN or infinity in the variances": Gaussian([0], [np.inf]),
    "NaN or infinity in the covariance": Gaussian([0, 0], [[1, np.nan], [np.nan, 1]]),
    "NaN or infinity in the samples": Samples([[-np.inf]]),
    "NaN or infinity in the weights": Samples([[0]], [np.nan]),
    "beyond.*mean": Gaussian([1e300], [1]),
    "beyond.*weights": Samples([[0], [1]], [1e308, 1e308]),
    "a variance is below": Gaussian([0], [0]),
    "variance is below": Gaussian([0, 0], [[-1, 0], [0, 1]]),
    "not positive definite": Gaussian([0, 0], [[1, 2], [2, 1]]),
    "is not positive definite": Gaussian([0, 0], [[1, 1], [1, 1 + 1e-15]]),
    "shape of the mean": Gaussian([0, 0], [1], [0]),
    "shape of the variances": Gaussian([0, 0], [1]),
    "shape of the covariance": Gaussian([0, 0], np.eye(3)),
    "shape of the samples": Samples(np.zeros((3, 2)), [1, 1]),
    "strictly increasing": Gaussian([0, 0], [1, 1], [2, 2]),
    "not strictly increasing": Gaussian([0, 0], [1, 1], [3, 2]),
    "and below": Gaussian([0], [1], [D]),
    "increasing and below": Gaussian([0], [1], [-1]),
    "number of coordinates": Gaussian(np.zeros(D + 1), np.ones(D + 1)),
    "wrong number of coordinates": Gaussian([], []),
    "negative": Samples([[0], [1]], [2, -1]),
    "sum to nothing": Samples([[0], [1]], [0, 5e-324]),
    "number of samples": Samples(np.zeros((MAX_SAMPLES + 1, 1))),
    "wrong number of samples": Samples(np.zeros((0, 1))),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_posterior_is_refused_by_name(cause):
    with pytest.raises(ProtocolError, match=cause):
        decode_posterior(encode_posterior(BAD[cause]), TASK)


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"", "version 0"),
        (wire.Posterior(version=2).SerializeToString(), "version 2"),
        (wire.Posterior(version=1, coordinates=bytes(4)).SerializeToString(), "without"),
        (b"\xff" * 9, "not a Posterior"),
        (b"\x33" * 900, "not a Posterior"),
        (bytes(1001), "too large"),
    ],
)
def test_a_bad_payload_is_refused_by_name(payload, cause):
    with pytest.raises(ProtocolError, match=cause):
        decode_posterior(payload, TASK, max_bytes=1000)


def test_a_full_covariance_past_the_largest_block_is_refused():
    task = task_of(5000)
    size = task.largest_block + 1
    with pytest.raises(ProtocolError, match="full covariance"):
        decode_posterior(encode_posterior(Gaussian(np.zeros(size), np.eye(size))), task)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 7}, "version 7"),
        ({"task": "[1]"}, "invalid task"),
        ({"task": "{}"}, "invalid task"),
        ({"task": "[" * 100_000}, "invalid task"),
        ({"model": {"center": pack([0])}}, "centre"),
        ({"model": {"center": pack([0] * D)}}, "covariance"),
        ({"model": {"center": pack([0] * D), "low_rank": {"rank": 2**31}}}, "rank"),
    ],
)
def test_a_bad_broadcast_is_refused_by_name(change, cause):
    good = wire.Broadcast.FromString(encode_broadcast(Broadcast(TASK)))
    bad = wire.Broadcast(**{"version": good.version, "task": good.task} | change)
    with pytest.raises(ProtocolError, match=cause):
        decode_broadcast(bad.SerializeToString())


@settings(max_examples=400)
@given(forms, seeds, st.data())
def test_a_damaged_posterior_is_refused_or_sound(form, seed, data):
    try:
        arrived = decode_posterior(damage(encode_posterior(posterior_of(form, seed)), data), TASK)
    except ProtocolError:
        return
    if arrived is None:
        return
    size = len(arrived.coordinates)
    assert list(arrived.coordinates) == sorted(set(arrived.coordinates) & set(range(D)))
    assert all(np.isfinite(value).all() for value in vars(arrived).values())
    if isinstance(arrived, Samples):
        assert arrived.points.shape == (len(arrived.weights), size)
        assert arrived.weights.min() >= 0 < arrived.weights.sum()
    else:
        spread = arrived.covariance
        assert arrived.mean.shape == (size,)
        assert np.linalg.cholesky(spread if spread.ndim == 2 else np.diag(spread)).shape[0] == size


@settings(max_examples=400)
@given(st.sampled_from(["dense", "low rank"]), st.data())
def test_a_damaged_broadcast_is_refused_or_sound(form, data):
    payload = damage(encode_broadcast(Broadcast(TASK, model_of(form, 0))), data)
    try:
        arrived = decode_broadcast(payload)
    except ProtocolError:
        return
    if arrived.model is not None:
        assert arrived.model.center.shape == (arrived.task.dimension,)
        assert np.isfinite(arrived.model.center).all()


@pytest.mark.parametrize(
    "record",
    [
        ArrayRecord(),
        ConfigRecord({"nonce": b"n"}),
        ConfigRecord({"nonce": "n", "payload": b""}),
        ConfigRecord({"nonce": b"n", "payload": [b""]}),
    ],
)
def test_a_malformed_record_is_refused(record):
    with pytest.raises(ProtocolError, match="in a record named"):
        records.read_reply(RecordDict({records.REPLY_KEY: record}))


@pytest.mark.parametrize("right", [-1, np.nan, np.inf])
def test_an_impossible_voting_right_is_refused(right):
    content = records.write_request(records.broadcast_record(b""), b"n", right)
    with pytest.raises(ProtocolError, match="voting right"):
        records.read_request(content)
