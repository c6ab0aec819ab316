from types import SimpleNamespace

import numpy as np
import pytest
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp

from licchavi_server import QRGM
from licchavi_simulation import LocalGrid


def record(arrays):
    return ArrayRecord(
        {k: v if isinstance(v, Array) else Array(np.asarray(v)) for k, v in arrays.items()}
    )


def content(model, metrics=None, **records):
    """A reply's content. Other records, such as a variance, go by keyword."""
    records = {name: record(arrays) for name, arrays in {"arrays": model, **records}.items()}
    return RecordDict({**records, "metrics": MetricRecord({"num-examples": 1, **(metrics or {})})})


@pytest.fixture(scope="session", name="content")
def content_fixture():
    return content


@pytest.fixture(scope="session")
def play():
    """Runs one round of training through a LocalGrid, whose client i replies ``replies[i]``."""

    def play(model, replies, *, rights=None, tamper=list, **settings):
        app = ClientApp()

        @app.train()
        def train(message, context):
            reply = replies[context.node_config["partition-id"]]
            if isinstance(reply, Exception):
                raise reply
            return Message(
                reply if isinstance(reply, RecordDict) else content(reply), reply_to=message
            )

        grid = LocalGrid(app, len(replies))
        if rights is not None:
            settings["voting_rights"] = dict(zip(grid.node_ids, rights, strict=False))
        strategy = QRGM(min_train_nodes=1, min_available_nodes=1, **settings)
        messages = strategy.configure_train(1, record(model), ConfigRecord(), grid)
        received = sorted(grid.send_and_receive(messages), key=lambda m: m.metadata.src_node_id)
        arrays, metrics = strategy.aggregate_train(1, iter(tamper(received)))
        report = strategy.reports[1]
        return SimpleNamespace(
            model={name: array.numpy() for name, array in arrays.items()},
            metrics=metrics,
            report=report,
            rejected={node - grid.node_ids[0]: why for node, why in report.rejected.items()},
            replies=received,
        )

    return play
