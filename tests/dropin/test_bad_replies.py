"""No reply ends or spoils a run."""

from io import BytesIO

import numpy as np
import pytest
from flwr.app import Array, Message, RecordDict
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

START = {"w": np.zeros(3, np.float32), "n": np.int32(0)}
HONEST = [{"w": np.float32([1, 2, 3 + i]), "n": np.int32(5)} for i in range(3)]


def raw(data):
    return Array("float32", (3,), "numpy.ndarray", data)


def claiming(shape, descr="<f4", payload=bytes(12)):
    stream = BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return raw(stream.getvalue() + payload)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"w": np.float32([1, np.nan, 3])}, "'w' holds NaN"),
        ({"w": np.float32([1, -np.inf, 3])}, "infinity"),
        ({"w": np.float32([3e38] * 3)}, "enormous"),
        ({"w": np.float32([1e9] * 3)}, "far from the majority"),
        ({"w": [1e300, 0, 0]}, "not a valid float32"),
        ({"w": np.zeros((3, 1))}, "shape (3, 1) instead of (3,)"),
        ({"w": [1j, 0, 0]}, "complex"),
        ({"w": ["a", "b", "c"]}, "does not hold numbers"),
        ({"w": raw(b"")}, "format"),
        ({"w": raw(b"\x93NUMPY\x01\x00\x04\x00{(((")}, "format"),
        ({"w": claiming((10**15,))}, "not as long"),
        ({"w": claiming((-1, -3))}, "'w'"),
        ({"w": claiming((3,), "|O", bytes(24))}, "does not hold numbers"),
        ({"n": np.nan}, "not a valid int32"),
        ({"n": 2**40}, "not a valid int32"),
        ({"n": None}, "'n' is missing"),
        ({"more\n" * 99: [1.0]}, "more\\nmore"),
    ],
)
def test_a_bad_model_is_dropped_and_named(play, change, reason):
    bad = {name: array for name, array in (HONEST[0] | change).items() if array is not None}
    result, clean = play(START, [bad, *HONEST]), play(START, HONEST)
    assert list(result.rejected) == [0]
    assert reason in result.rejected[0]
    assert len(result.rejected[0]) < 200
    assert (result.metrics["qrgm-accepted"], result.metrics["qrgm-rejected"]) == (3, 1)
    assert result.model["w"] == pytest.approx(
        clean.model["w"], abs=0.1 if "far" in reason else 1e-6
    )
    assert result.model["n"] == 5


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        ({"variance": {"w": [1, -1, 1]}}, "negative"),
        ({"variance": {"w": [1, np.nan, 1]}}, "NaN"),
        ({"variance": {"w": [1e308] * 3}}, "enormous"),
        ({"variance": {"w": [1.0]}}, "shape"),
        ({"variance": {"v": [1.0]}}, "not in the global model"),
        ({"samples": {"w": np.zeros((0, 3))}}, "empty"),
        ({"samples": {"w": np.zeros(3)}}, "shape"),
        ({"samples": {"w": np.full((2, 3), np.inf)}}, "infinite"),
        ({"samples": {"w": np.zeros((2, 3))}, "variance": {"w": np.ones(3)}}, "both"),
        ({"another": HONEST[0]}, "2 ArrayRecords"),
    ],
)
def test_a_bad_extra_record_is_dropped_and_named(play, content, records, reason):
    assert reason in play(START, [content(HONEST[0], **records), *HONEST]).rejected[0]


@settings(max_examples=150)
@given(st.dictionaries(st.integers(0, 139), st.integers(0, 255), min_size=1, max_size=4))
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")
def test_corrupted_bytes_do_no_harm(play, changes):
    data = bytearray(Array(HONEST[0]["w"]).data)
    for position, byte in changes.items():
        data[position] = byte
    result = play(START, [HONEST[0] | {"w": raw(bytes(data))}, *HONEST])
    assert result.model["w"] == pytest.approx([1, 2, 4], abs=1.5)


def test_a_round_without_a_valid_reply_keeps_the_model(play):
    result = play(
        START, [RuntimeError("out of battery"), RecordDict(), {"w": [np.nan] * 3, "n": 1}]
    )
    assert "out of battery" in result.rejected[0]
    assert len(result.rejected) == 3
    for kept in (result, play(START, HONEST, tamper=lambda replies: [])):
        assert kept.model["w"].tolist() == [0, 0, 0]
        assert kept.report.max_influence == 0


def test_repeating_a_reply_gains_nothing_even_under_other_names(play):
    def repeated(replies):
        copies = [Message(replies[0].content, metadata=replies[0].metadata)] * 9
        vars(copies[0].metadata)["_src_node_id"] = replies[1].metadata.src_node_id
        return copies + replies

    replies = [{"w": np.float32([1, 2, 0]), "n": 9}, *HONEST]
    result = play(START, replies, tamper=repeated, resilience=1)
    assert (result.model["w"] == play(START, replies, resilience=1).model["w"]).all()
    assert list(result.rejected) == [0]


def test_the_callers_messages_are_untouched(play, content):
    replies = [content(model, {"num-examples": 7, "loss": 1.0}) for model in HONEST]

    def hook(records, key):
        return records[0]["metrics"]

    for reply, sent in zip(
        play(START, replies, train_metrics_aggr_fn=hook).replies, replies, strict=True
    ):
        assert dict(reply.content["metrics"]) == dict(sent["metrics"])
        assert dict(reply.content["arrays"]) == dict(sent["arrays"])


def test_a_minority_sets_neither_the_metrics_nor_their_names(play, content):
    honest = [content(m, {"loss": 1.0 + i, "per-class": [i, 5]}) for i, m in enumerate(HONEST)]
    liars = [
        content(HONEST[0], {"loss": np.nan, "per-class": [1.0], "spam": 1}),
        content(HONEST[1], {"loss": 1e308, "per-class": 3, "qrgm-rejected": 99}),
    ]
    metrics = play(START, liars + honest).metrics
    assert {k: v for k, v in metrics.items() if "qrgm" not in k} == {
        "loss": 2.5,
        "per-class": [1, 5],
    }
    assert metrics["qrgm-rejected"] == 0

    def hook(records, key):
        assert [dict(r["metrics"]) for r in records] == [
            {"loss": 1.0 + i, "per-class": [i, 5], key: 2} for i in range(3)
        ]
        return {"seen": len(records)}

    assert (
        play(START, liars + honest, rights=[2] * 5, train_metrics_aggr_fn=hook).metrics["seen"] == 3
    )
