"""The strategy for the older API. `test_examples.py` runs it over gRPC."""

import numpy as np
import pytest
from flwr.client import NumPyClient
from flwr.common import ndarrays_to_parameters, parameters_to_ndarrays
from flwr.server import Server, SimpleClientManager
from flwr.server.client_proxy import ClientProxy
from flwr.server.strategy import DifferentialPrivacyServerSideFixedClipping

from licchavi_server.legacy import QRGM

START = [np.zeros(3, np.float32)]


class Scripted(NumPyClient):
    def __init__(self, arrays, count=1, metrics=None, initial=START):
        self.arrays, self.count, self.metrics, self.initial = arrays, count, metrics or {}, initial

    def get_parameters(self, config):
        return [np.asarray(array) for array in self.initial]

    def fit(self, parameters, config):
        return [np.asarray(array) for array in self.arrays], self.count, self.metrics

    def evaluate(self, parameters, config):
        return float(self.count), self.count, self.metrics


class Direct(ClientProxy):
    def __init__(self, cid, client):
        super().__init__(cid)
        self.client = client.to_client()

    def get_parameters(self, ins, timeout, group_id):
        return self.client.get_parameters(ins)

    def fit(self, ins, timeout, group_id):
        return self.client.fit(ins)

    def evaluate(self, ins, timeout, group_id):
        return self.client.evaluate(ins)

    get_properties = reconnect = None


def run(strategy, clients, rounds=1):
    manager = SimpleClientManager()
    for number, client in enumerate(clients):
        manager.register(Direct(str(number), client))
    server = Server(client_manager=manager, strategy=strategy)
    history, _ = server.fit(rounds, timeout=None)
    return parameters_to_ndarrays(server.parameters), history


def honest(count=3, **more):
    return [Scripted([[1.0, 2.0, 3.0]], metrics={"accuracy": 0.9}, **more) for _ in range(count)]


@pytest.mark.parametrize("kind", ["variance", "samples"])
def test_both_apis_share_one_aggregation(play, content, kind):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5, 3))
    extra = rng.random(3) if kind == "variance" else rng.normal(size=(4, 3))
    clients = [Scripted([row]) for row in rows[1:]]
    clients.append(Scripted([rows[0], extra], metrics={"uncertainty": kind}))
    replies = [*({"w": row} for row in rows[1:]), content({"w": rows[0]}, **{kind: {"w": extra}})]
    rights = [1, 2, 1, 1, 1.5]
    (result,), _ = run(QRGM(voting_rights=lambda cid: rights[int(cid)]), clients)
    assert result.dtype == np.float32
    assert result == pytest.approx(play({"w": START[0]}, replies, rights=rights).model["w"])


def test_bad_clients_spoil_neither_the_model_nor_the_metrics():
    liars = [
        Scripted([[np.nan] * 3], 10**9, {"accuracy": "high"}),
        Scripted([[1.0, 2.0, 3.0], [4.0]], 10**9, {"accuracy": -1e9}),
        Scripted(None, 10**9),  # It raises.
    ]
    strategy = QRGM()
    (result,), history = run(strategy, liars + honest(4))
    assert result == pytest.approx([1, 2, 3], abs=1e-5)
    assert set(strategy.reports[1].rejected) == {"0", "1"}
    assert history.losses_distributed == [(1, 1.0)]
    assert history.metrics_distributed == {"accuracy": [(1, 0.9)]}
    assert history.metrics_distributed_fit["qrgm-accepted"] == [(1, 4)]


def test_hooks_get_rights_for_counts_and_only_well_formed_metrics():
    def average(pairs):
        return {"mean": sum(n * m["accuracy"] for n, m in pairs) / sum(n for n, _ in pairs)}

    others = [Scripted([[1.0, 2.0, 3.0]], 10**9, m) for m in ({"accuracy": 0.1}, {})]
    strategy = QRGM(fit_metrics_aggregation_fn=average, evaluate_metrics_aggregation_fn=average)
    _, history = run(strategy, honest() + others)
    assert history.metrics_distributed_fit["mean"] == [(1, pytest.approx(0.7))]
    assert history.metrics_distributed["mean"] == [(1, pytest.approx(0.7))]


@pytest.mark.parametrize("initial", [[np.zeros(7)], [np.float32([1e30] * 3)], [], None])
def test_a_minority_does_not_choose_the_initial_model(initial):
    clients = [Scripted(START, initial=initial) for _ in range(2)] + honest()
    (result,), _ = run(QRGM(), clients, rounds=0)
    assert result.tolist() == [0, 0, 0]


def test_clients_that_offer_no_initial_model():
    (result,), _ = run(QRGM(), honest(initial=[]))
    assert result.tolist() == [1, 2, 3]


@pytest.mark.parametrize(("accept_failures", "others"), [(False, 3), (True, 0)])
def test_a_failed_round_keeps_the_model(accept_failures, others):
    strategy = QRGM(
        accept_failures=accept_failures, initial_parameters=ndarrays_to_parameters(START)
    )
    (result,), _ = run(strategy, [Scripted(None), Scripted([[np.inf] * 3]), *honest(others)])
    assert not result.any()


def test_inside_a_differential_privacy_wrapper():
    strategy = DifferentialPrivacyServerSideFixedClipping(QRGM(), 0.001, 2.0, 4)
    (result,), _ = run(strategy, [Scripted([[-1e6] * 3]), *honest()], rounds=3)
    assert result == pytest.approx([1, 2, 3], abs=0.01)
