"""Whole runs: FedAvg's arguments and result, and the differential-privacy wrappers."""

import numpy as np
import pytest
from flwr.app import ArrayRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.clientapp.mod import adaptiveclipping_mod, fixedclipping_mod
from flwr.serverapp import strategy as flower

from licchavi_server import QRGM
from licchavi_simulation import LocalGrid


def federation(key="arrays", mods=()):
    """Five clients step halfway to about 1, except for one that goes the other way."""
    app = ClientApp()

    @app.train(mods=list(mods))
    def train(message, context):
        client = context.node_config["partition-id"]
        (w,) = message.content[key].to_numpy_ndarrays()
        target = np.random.default_rng(client).normal(1 if client else -50, 0.01, 4)
        reply = {"model": ArrayRecord([(w + target) / 2]), "m": MetricRecord({"num-examples": 1})}
        return Message(RecordDict(reply), reply_to=message)

    @app.evaluate()
    def evaluate(message, context):
        client = context.node_config["partition-id"]
        metrics = {"accuracy": 0.9, "num-examples": 1} if client else {"accuracy": -1e9}
        return Message(RecordDict({"m": MetricRecord(metrics)}), reply_to=message)

    return LocalGrid(app, 5)


def test_fedavgs_arguments_hooks_and_result():
    strategy = QRGM(1.0, 1.0, 5, arrayrecord_key="weights")
    assert isinstance(strategy, flower.FedAvg)
    result = strategy.start(
        federation("weights"),
        ArrayRecord([np.zeros(4)]),
        num_rounds=8,
        evaluate_fn=lambda number, arrays: MetricRecord({"round": number}),
    )
    assert result.arrays["0"].numpy() == pytest.approx(np.ones(4), abs=0.02)
    assert dict(result.evaluate_metrics_clientapp[8]) == {"accuracy": 0.9}
    assert result.evaluate_metrics_serverapp[8]["round"] == 8
    assert result.train_metrics_clientapp[8]["qrgm-rejected"] == 1
    assert list(strategy.reports) == list(range(1, 9))


def test_a_run_without_training():
    result = QRGM(fraction_train=0).start(federation(), ArrayRecord([np.zeros(4)]), num_rounds=1)
    assert not result.train_metrics_clientapp
    assert result.evaluate_metrics_clientapp[1]["accuracy"] == 0.9


FIXED = {"clipping_norm": 1.0}
ADAPTIVE = {"initial_clipping_norm": 1.0, "clipped_count_stddev": 0.1}


@pytest.mark.parametrize(
    ("wrapper", "settings", "mods"),
    [
        (flower.DifferentialPrivacyServerSideFixedClipping, FIXED, []),
        (flower.DifferentialPrivacyClientSideFixedClipping, FIXED, [fixedclipping_mod]),
        (flower.DifferentialPrivacyServerSideAdaptiveClipping, ADAPTIVE, []),
        (flower.DifferentialPrivacyClientSideAdaptiveClipping, ADAPTIVE, [adaptiveclipping_mod]),
    ],
)
@pytest.mark.parametrize("resilience", [None, 2.0])
def test_inside_differential_privacy_wrappers(wrapper, settings, mods, resilience):
    inner = QRGM(resilience=resilience)
    strategy = wrapper(inner, noise_multiplier=0.005, num_sampled_clients=5, **settings)
    result = strategy.start(federation(mods=mods), ArrayRecord([np.zeros(4)]), num_rounds=10)
    assert result.arrays["0"].numpy() == pytest.approx(np.ones(4), abs=0.05)
