import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp.strategy import FedAvg, FedMedian

from licchavi_simulation import LocalGrid


def grid_of(handler, nodes, **options):
    app = ClientApp()
    app.train()(handler)
    return LocalGrid(app, nodes, **options)


def broadcast(grid, **records):
    content = RecordDict(records)
    return grid.send_and_receive(Message(content, node, "train") for node in grid.get_node_ids())


@pytest.mark.parametrize(("strategy", "step"), [(FedAvg, 3.5), (FedMedian, 2.5)])
def test_flowers_strategies_run_unchanged(strategy, step):
    def train(message, context):
        (weights,) = message.content["arrays"].to_numpy_ndarrays()
        arrays = ArrayRecord([weights + context.node_config["partition-id"] ** 2])
        metrics = MetricRecord({"num-examples": 1})
        return Message(RecordDict({"arrays": arrays, "metrics": metrics}), reply_to=message)

    grid = grid_of(train, 4)
    result = strategy(fraction_evaluate=0.0).start(grid, ArrayRecord([np.zeros(3)]), num_rounds=2)
    np.testing.assert_allclose(result.arrays.to_numpy_ndarrays()[0], 2 * step)


def test_each_node_has_its_own_lasting_context():
    def train(message, context):
        seen = context.state.setdefault("seen", ConfigRecord({"messages": 0}))
        seen["messages"] += 1
        report = ConfigRecord({**seen, **context.node_config, **context.run_config})
        return Message(RecordDict({"report": report}), reply_to=message)

    grid = grid_of(train, 3, run_config={"rate": 0.5})
    broadcast(grid)
    replies = broadcast(grid)
    assert [reply.metadata.src_node_id for reply in replies] == list(grid.node_ids)
    assert [dict(reply.content["report"]) for reply in replies] == [
        {"messages": 2, "partition-id": i, "num-partitions": 3, "rate": 0.5} for i in range(3)
    ]


def test_nothing_mutable_is_shared():
    kept = []

    def train(message, context):
        message.content["config"]["path"].append(context.node_config["partition-id"])
        array = message.content["arrays"]["0"]
        array.data = Array(array.numpy() + 1).data
        kept.append(message.content)
        return Message(message.content, reply_to=message)

    config, arrays = ConfigRecord({"path": [9]}), ArrayRecord([np.zeros(1)])
    replies = broadcast(grid_of(train, 2), config=config, arrays=arrays)
    kept[0]["config"]["path"].clear()
    assert [reply.content["config"]["path"] for reply in replies] == [[9, 0], [9, 1]]
    assert [reply.content["arrays"]["0"].numpy()[0] for reply in replies] == [1, 1]
    assert config["path"] == [9]
    assert arrays["0"].numpy()[0] == 0


def test_failures_become_error_replies():
    def train(message, context):
        if context.node_config["partition-id"] == 0:
            raise RuntimeError("flat battery")
        too_large_for_the_wire = ConfigRecord({"n": 2**70})
        return Message(RecordDict({"n": too_large_for_the_wire}), reply_to=message)

    grid = grid_of(train, 2)
    messages = [Message(RecordDict(), node, "train") for node in [*grid.node_ids, 99]]
    names = grid.push_messages(messages)
    replies = grid.pull_messages(names)
    assert [reply.metadata.reply_to_message_id for reply in replies] == names
    assert [message.metadata.message_id for message in messages] == names
    assert all(reply.has_error() for reply in replies)
    assert "flat battery" in replies[0].error.reason
    assert grid.pull_messages(names) == []


def test_a_broadcast_is_not_copied_per_node():
    held = []

    def train(message, context):
        held.append(message)
        return Message(RecordDict(), reply_to=message)

    grid, arrays = grid_of(train, 300), ArrayRecord([np.zeros(125_000)])
    tracemalloc.start()
    broadcast(grid, arrays=arrays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(held) == 300
    assert peak < 10e6


@pytest.mark.parametrize(
    ("imports", "asked", "expected"),
    [
        ("licchavi_client, flwr", {}, "0 1"),
        ("flwr, licchavi_server", {}, "0 1"),
        ("flwr, licchavi_simulation", {}, "0 1"),
        ("flwr, licchavi_simulation", {"FLWR_TELEMETRY_ENABLED": "1"}, "1 1"),
    ],
)
def test_flowers_reporting_is_off_unless_asked_for(imports, asked, expected):
    code = (
        f"import os, {imports}; from flwr.supercore import telemetry;"
        "print(telemetry.FLWR_TELEMETRY_ENABLED, os.environ['FLWR_DISABLE_UPDATE_CHECK'])"
    )
    clean = {key: value for key, value in os.environ.items() if not key.startswith("FLWR_")}
    output = subprocess.check_output([sys.executable, "-c", code], env=clean | asked, text=True)
    assert output.strip() == expected
