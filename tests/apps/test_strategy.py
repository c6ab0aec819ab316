import logging
import re
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pytest
from flwr.app import ArrayRecord, ConfigRecord, Error, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp.strategy import Strategy

from licchavi.answers import Answers
from licchavi.errors import InputError
from licchavi.median import Gaussian
from licchavi.resilience import Resilience
from licchavi.task import Task
from licchavi_client import create_client_app
from licchavi_proto import codec, records
from licchavi_server import CovariantLicchaviStrategy, QuorumError
from licchavi_simulation import LocalGrid

ITEMS = ("a", "b", "c", "d")
RATINGS = Task(ITEMS, (0, 1))
BINARY = Task(ITEMS, (0, 1), "binary")
VOTES = (np.random.default_rng(0).random((12, 4)) < [0.9, 0.6, 0.4, 0.2]).astype(float)
NODES = list(LocalGrid(ClientApp(), len(VOTES)).node_ids)
FIRST, OTHERS = NODES[0], NODES[1:]


def load_answers(context, task):
    return Answers.of_user(task, ITEMS, VOTES[context.node_config["partition-id"]])


class FaultyGrid(LocalGrid):
    """Passes FIRST's replies through `fault(reply, request, exchange)`, which returns a list."""

    def __init__(self, fault=None, *, joins_after=0, load=load_answers, **options):
        super().__init__(create_client_app(load, **options), len(VOTES))
        self.fault, self.joins_after = fault, joins_after
        self.exchanges = []

    def get_node_ids(self):
        return NODES if len(self.exchanges) >= self.joins_after else OTHERS

    def send_and_receive(self, messages, *, timeout=None):
        self.exchanges.append(messages)
        replies = []
        for request, reply in zip(messages, super().send_and_receive(messages), strict=True):
            faulty = self.fault and request.metadata.dst_node_id == FIRST
            replies += self.fault(reply, request, len(self.exchanges)) if faulty else [reply]
        return replies[::-1]

    def recipients(self):
        return [[message.metadata.dst_node_id for message in sent] for sent in self.exchanges]


def run(grid=None, task=RATINGS, **options):
    return CovariantLicchaviStrategy(task, **options).start(grid or FaultyGrid())


def assert_same(result, expected):
    np.testing.assert_array_equal(result.model.vote.score, expected.model.vote.score)


def changed(reply, request, **fields):
    sent = records.read_reply(reply.content)._replace(**fields)
    return Message(records.write_reply(*sent), reply_to=request)


def gone(request):
    """What a SuperLink sends for a dead node: an error in its own name."""
    reply = Message(Error(5, "Node unavailable"), reply_to=request)
    vars(reply.metadata)["_src_node_id"] = 1
    return reply


@pytest.fixture(scope="module")
def everyone():
    return run()


@pytest.fixture(scope="module")
def without_first():
    return run(voting_rights=dict.fromkeys(OTHERS, 1))


def test_ratings_take_two_exchanges_under_flowers_usual_call(everyone, without_first):
    grid, strategy = FaultyGrid(), CovariantLicchaviStrategy(RATINGS)
    result = strategy.start(
        grid=grid,
        initial_arrays=ArrayRecord(),
        num_rounds=10,
        train_config=ConfigRecord({"note": "hello"}),
        evaluate_fn=lambda number, arrays: MetricRecord({"size": arrays["center"].numpy().size}),
    )
    assert isinstance(strategy, Strategy)
    assert grid.recipients() == [NODES, NODES]
    assert grid.exchanges[0][0].content["config"]["note"] == "hello"
    assert result.voters == NODES
    assert result.evaluate_metrics_serverapp[1]["size"] == 4
    assert result.evaluate_metrics_clientapp[1]["delivered"] == len(NODES)
    assert "Global Arrays" in str(result)
    np.testing.assert_array_equal(result.arrays["center"].numpy(), result.model.center)
    # Everybody answered, so twelve voters and W = 4 keep three quarters of each difference.
    gaps = np.diff(result.model.vote.score)
    np.testing.assert_allclose(gaps, 0.75 * np.diff(VOTES.mean(axis=0)), atol=1e-6)
    assert not np.allclose(everyone.model.vote.score, without_first.model.vote.score)


@pytest.mark.parametrize("task", [RATINGS, BINARY])
def test_flowers_own_loop_gives_the_same_model_and_a_strategy_can_run_again(task):
    strategy = CovariantLicchaviStrategy(task)
    expected = strategy.start(FaultyGrid()).model.center
    result = Strategy.start(strategy, FaultyGrid(), ArrayRecord(), num_rounds=5)
    np.testing.assert_array_equal(result.arrays["center"].numpy(), expected)


def test_refreshing_stops_on_convergence_or_says_that_it_did_not(caplog):
    grid = FaultyGrid()
    model = CovariantLicchaviStrategy(BINARY).start(grid, num_rounds=50).model
    assert model.settled
    assert 2 <= model.rounds == len(grid.exchanges) - 1 < 10
    assert "not settled" not in caplog.text
    result = CovariantLicchaviStrategy(BINARY).start(FaultyGrid(), num_rounds=1)
    assert not result.model.settled
    assert result.undelivered == {}
    assert "not settled" in caplog.text


FAULTS = {
    "NaN": lambda reply, request, _: [
        changed(reply, request, payload=codec.encode_posterior(Gaussian([np.nan], [1])))
    ],
    "too large": lambda reply, request, _: [changed(reply, request, payload=bytes(1001))],
    "nonce": lambda reply, request, _: [changed(reply, request, nonce=b"guess")],
    "in a record": lambda reply, request, _: [Message(RecordDict(), reply_to=request)],
    "Node unavailable": lambda reply, request, _: [gone(request)],
    "deadline": lambda *_: [],
    "error 2: +x{100}": lambda reply, request, _: [
        Message(Error(2, "\x1b\n" + "x" * 10**6), reply_to=request)
    ],
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_reply_is_dropped_and_named(cause, without_first, caplog):
    grid = FaultyGrid(FAULTS[cause])
    result = run(grid, max_reply_bytes=1000)
    assert_same(result, without_first)
    assert list(result.rejected) == [FIRST]
    assert re.search(cause, result.rejected[FIRST])
    assert len(result.rejected[FIRST]) < 250
    assert f"node {FIRST}: " in caplog.text
    assert len(grid.exchanges) <= 3


def test_a_node_has_one_reply_and_nobody_can_give_it_for_them(everyone):
    lie = codec.encode_posterior(Gaussian([-1] * 4, [0.01] * 4))

    def crowd(reply, request, _):
        impostor = changed(reply, request, nonce=bytes(16), payload=lie)
        unasked = changed(reply, Message(RecordDict(), 999, records.TRAIN), payload=lie)
        again = changed(reply, request, payload=lie)
        return [again, reply, reply, impostor, gone(request), unasked]  # They arrive in reverse.

    result = run(FaultyGrid(crowd))
    assert_same(result, everyone)
    assert result.rejected == {}


def test_nonces_are_fresh_and_an_old_reply_cannot_be_replayed():
    seen = []

    def replay(reply, request, _):
        seen.append(reply)
        return [Message(seen[0].content, reply_to=request)]

    grid = FaultyGrid(replay)
    assert "nonce" in run(grid, BINARY).stale[FIRST]
    nonces = [records.read_request(m.content).nonce for sent in grid.exchanges for m in sent]
    assert len(set(nonces)) == len(nonces)


@pytest.mark.parametrize("task", [RATINGS, BINARY])
def test_a_client_that_answers_only_the_first_round_counts(task):
    result = run(FaultyGrid(lambda reply, _, exchange: [reply] * (exchange == 1)), task)
    assert result.voters == NODES
    assert result.rejected == {}
    assert list(result.undelivered) == [FIRST]
    assert list(result.stale) == [FIRST] * task.refreshes
    np.testing.assert_allclose(result.model.vote.score, run(task=task).model.vote.score, atol=1e-6)


def test_a_late_or_restarted_node_joins_a_later_round(everyone):
    late = FaultyGrid(joins_after=1)
    assert_same(run(late), everyone)
    assert late.recipients() == [OTHERS, [FIRST], NODES]
    restarted = FaultyGrid(lambda reply, request, n: [gone(request) if n == 1 else reply])
    result = run(restarted, quorum=len(NODES))
    assert_same(result, everyone)
    assert result.rejected == result.stale == {}
    assert run(FaultyGrid(joins_after=1), BINARY).voters == NODES


def test_a_missed_quorum_publishes_nothing():
    published, grid = [], FaultyGrid(FAULTS["NaN"])
    with pytest.raises(QuorumError, match=f"12 was missed: 11 voted.*node {FIRST}: NaN") as raised:
        run(grid, quorum=12, publish=published.append)
    assert list(raised.value.rejected) == [FIRST]
    assert published == []
    assert len(grid.exchanges) == 1


def test_unverified_nodes_cannot_fill_the_quorum():
    with pytest.raises(QuorumError):
        run(voting_rights={FIRST: 1}, unverified_right=1, quorum=2)


def test_the_wait_for_nodes_has_a_deadline():
    began = time.monotonic()
    with pytest.raises(QuorumError):
        CovariantLicchaviStrategy(RATINGS).start(LocalGrid(ClientApp(), 0), timeout=0.2)
    assert 0.2 <= time.monotonic() - began < 30


def test_the_model_is_published_before_it_is_delivered():
    grid, published = FaultyGrid(), []
    result = run(grid, publish=lambda model: published.append((model, len(grid.exchanges))))
    assert published == [(result.model, 1)]


def test_a_node_without_a_right_is_not_asked_but_gets_the_model():
    thetas = {}
    grid = FaultyGrid(keep=lambda context, _, own: thetas.update({context.node_id: own.theta}))
    run(grid, voting_rights=dict.fromkeys(OTHERS, 1))
    assert grid.recipients() == [OTHERS, NODES]
    np.testing.assert_array_equal(thetas[FIRST] > 0, VOTES[0] > 0)


def test_unverified_nodes_share_their_cap():
    capped = run(voting_rights={FIRST: 1}, unverified_right=1, unverified_cap=5.5)
    assert_same(capped, run(voting_rights={FIRST: 1}, unverified_right=0.5))


def test_a_fraction_of_the_nodes_is_asked_in_each_round(everyone):
    grid = FaultyGrid()
    assert_same(run(grid, fraction_train=0.25, fraction_evaluate=0), everyone)
    assert [len(nodes) for nodes in grid.recipients()] == [3, 3, 3, 3]
    assert Counter(node for nodes in grid.recipients() for node in nodes) == Counter(NODES)


@pytest.mark.parametrize("send", ["summary", "samples"])
def test_a_user_without_answers_abstains_and_gets_the_model(send):
    def load(context, task):
        silent = context.node_id == FIRST
        return Answers.of_user(task, [], []) if silent else load_answers(context, task)

    result = run(FaultyGrid(load=load), BINARY, send=send)
    assert result.voters == OTHERS
    assert result.rejected == result.undelivered == {}


def test_no_answer_reaches_the_servers_log_or_result(caplog):
    def load(context, task):
        values = [7.654321 if context.node_id == FIRST else 0.7654321] * 4
        return Answers.of_user(task, ITEMS, values)

    with caplog.at_level(logging.DEBUG, "flwr"):
        result = run(FaultyGrid(load=load))
    assert "could not load its answers" in result.rejected[FIRST]
    server = [record.getMessage() for record in caplog.records if record.name == "flwr"]
    assert server
    for digits in ("6543", "5308", "\\x"):  # The answers, their standardised value, any payload.
        assert digits not in " ".join([*server, *result.rejected.values()])
    assert "7.65432" in caplog.text  # The node's own log has the cause.


def test_an_existing_app_keeps_its_functions_and_finds_theta_in_its_state():
    app = ClientApp()

    @app.train()
    def train(message, context):
        return Message(RecordDict({"own": context.state["licchavi.personal"]}), reply_to=message)

    grid = LocalGrid(create_client_app(load_answers, app=app), len(VOTES))
    run(grid)
    (reply,) = grid.send_and_receive([Message(RecordDict(), FIRST, "train")])
    np.testing.assert_array_equal(reply.content["own"]["theta"].numpy() > 0, VOTES[0] > 0)


@pytest.mark.parametrize(
    ("kind", "payload", "cause"),
    [
        (records.TRAIN, b"\x08\x09", "version 9"),
        (records.EVALUATE, codec.encode_broadcast(codec.Broadcast(RATINGS)), "without a model"),
    ],
)
def test_a_client_refuses_a_bad_request(kind, payload, cause):
    content = records.write_request(records.broadcast_record(payload), b"nonce", 1)
    (reply,) = FaultyGrid().send_and_receive([Message(content, FIRST, kind)])
    assert cause in reply.error.reason


@pytest.mark.parametrize(
    "options",
    [
        {"send": "answers"},
        {"quorum": 0.5},
        {"max_reply_bytes": 0},
        {"fraction_train": 0},
        {"voting_rights": {"ann": 1}},
        {"voting_rights": {2: np.nan}},
        {"unverified_right": -1},
        {"resilience": Resilience(accounts=1, shift=0.1)},
    ],
)
def test_bad_settings_are_refused_before_any_message(options):
    with pytest.raises(InputError):
        CovariantLicchaviStrategy(Task(ITEMS, (-1, 1), "graded"), **options)


def test_the_client_needs_neither_pandas_nor_scipy():
    code = "import sys, licchavi_client.app; print({'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
