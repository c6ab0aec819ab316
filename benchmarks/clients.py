"""The cost of clients: simulated by the thousand, and one message on a device."""

import logging
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from threading import Event

import numpy as np
from flwr.app import Message, RecordDict
from flwr.common.serde import message_to_proto
from flwr.serverapp import Grid

from benchmarks.measure import duration, in_fresh_process, megabytes, print_table, timed
from licchavi import CovariantLicchavi
from licchavi.tables import prepare
from licchavi_proto import codec, records
from licchavi_server import CovariantLicchaviStrategy
from licchavi_simulation import LocalGrid, simulate
from licchavi_simulation.clients import Crowd, simulated_app
from licchavi_simulation.flower_internals import join_run
from licchavi_simulation.populations import synthetic
from licchavi_simulation.ray_engine import ray_session, run_on_ray, share
from licchavi_simulation.run import ENGINES

ITEMS = 100

_ONE_MESSAGE = """
import sys
from pathlib import Path
from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.proto.message_pb2 import Message as Wire
folder = Path(sys.argv[1])
{app}
message = message_from_proto(Wire.FromString((folder / "message").read_bytes()))
reply = app(message, Context(1, 2, dict(), RecordDict(), dict()))
assert not reply.has_error()
message_to_proto(reply).SerializeToString()
"""
_EMPTY = """
app = ClientApp()
for register in (app.train, app.evaluate):
    register("licchavi")(lambda message, context: Message(RecordDict(), reply_to=message))
"""
_DEVICE = """
from licchavi_client.device import Device
app = Device(folder, folder / "answers.csv").client_app()
"""


def run() -> None:
    against_ray()
    many_clients()
    on_a_device()


def against_ray(users: int = 1000) -> None:
    if find_spec("ray") is None:
        print("\nRay is not installed, so it is not compared.")
        return
    local, ray = (in_fresh_process(__name__, "federate", name, users).value for name in ENGINES)
    assert np.allclose(local["scores"], ray["scores"], atol=1e-3)
    print_table(
        f"{users:,} simulated clients, {ITEMS} items: the same ClientApp and strategy",
        ["", "LocalGrid", "Flower's Ray engine", "ratio"],
        [
            [label, duration(local[key]), duration(ray[key]), f"{ray[key] / local[key]:.0f}×"]
            for key, label in (("whole", "Whole run"), ("rounds", "Rounds alone"))
        ],
    )


def federate(engine: str, users: int) -> dict[str, object]:
    logging.getLogger("flwr").setLevel(logging.ERROR)
    made = synthetic(users=users, items=ITEMS)
    prepared = prepare(made.table, scale=made.scale)
    crowd = Crowd(prepared.answers)

    def serve(grid: Grid, stopped: Event) -> dict[str, object]:
        while len(nodes := list(grid.get_node_ids())) < users:
            stopped.wait(0.1)
        # A few messages first, so that the rounds' time leaves out the start of Ray's workers.
        grid.send_and_receive([Message(RecordDict(), n, "query.partition") for n in nodes[:20]])
        start = time.perf_counter()
        result = CovariantLicchaviStrategy(prepared.task).start(grid)
        assert len(result.voters) == users and not result.undelivered
        return {"rounds": time.perf_counter() - start, "scores": result.model.vote.score.tolist()}

    start = time.perf_counter()
    if engine == "local":
        outcome = serve(LocalGrid(simulated_app(lambda _: crowd), users), Event())
    else:
        with ray_session():
            outcome = run_on_ray(simulated_app(share(crowd)), users, serve)
    return outcome | {"whole": time.perf_counter() - start}


def many_clients(sizes: tuple[int, ...] = (1000, 10_000, 100_000)) -> None:
    rows = []
    for users in sizes:
        seconds, peak = in_fresh_process(__name__, "simulate_users", users)
        rows.append([f"{users:,}", duration(seconds), duration(seconds / users), megabytes(peak)])
    header = ["clients", "time", "per client", "peak memory"]
    print_table(f"Simulated clients, {ITEMS} items, about 25 ratings each", header, rows)


def simulate_users(users: int) -> float:
    made = synthetic(users=users, items=ITEMS)
    prepared = prepare(made.table, scale=made.scale)
    seconds, result = timed(lambda: simulate(prepared), budget=0)
    assert len(result.voters) == users and not result.undelivered
    return seconds


def on_a_device(repeats: int = 7) -> None:
    join_run()
    rows = []
    for label, local_model, items, kind, cached in (
        ("Summary of ratings", "ratings", ITEMS, records.TRAIN, True),
        ("The same, from a file that has changed", "ratings", ITEMS, records.TRAIN, False),
        ("Refreshed summary of binary answers", "binary", ITEMS, records.TRAIN, True),
        ("Personal model", "ratings", ITEMS, records.EVALUATE, True),
        ("Personal model, 5,000 items", "ratings", 5000, records.EVALUATE, True),
    ):
        made = synthetic(users=300, items=items, levels=2, pattern="even")
        estimator = CovariantLicchavi(made.scale, local_model=local_model, items=range(items))
        model = estimator.fit(made.table).model_
        shared = model.shared if model.task.refreshes or kind == records.EVALUATE else None
        payload = codec.encode_broadcast(codec.Broadcast(model.task, shared))
        content = records.write_request(records.broadcast_record(payload), bytes(16), 1.0)
        own = made.table[made.table["user"] == made.table["user"].iloc[0]]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            message = message_to_proto(Message(content, 2, kind))
            (folder / "message").write_bytes(message.SerializeToString())
            own[["item", "value"]].to_csv(folder / "answers.csv", index=False)
            times = []
            for _ in range(repeats):
                if not cached:
                    (folder / "answers-cache.json").unlink(missing_ok=True)
                times.append([_one_message(app, folder) for app in (_DEVICE, _EMPTY)])
        ours, empty = np.min(times, axis=0)
        rows.append([label, duration(ours), duration(empty), f"{ours / empty:.2f}×"])
    header = ["message", "device", "empty ClientApp", "ratio"]
    print_table("One message in a new process, imports included", header, rows)


def _one_message(app: str, folder: Path) -> float:
    command = [sys.executable, "-c", _ONE_MESSAGE.format(app=app), str(folder)]
    return timed(lambda: subprocess.run(command, check=True), budget=0)[0]
