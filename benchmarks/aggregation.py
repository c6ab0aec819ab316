"""Time and memory of one round's aggregation, from the replies to the next ArrayRecord.

Each strategy runs in a fresh process, on one thread. Memory is the most that it holds at once
beyond the replies, which the caller keeps.
"""

import logging
import time
from copy import copy

import numpy as np
from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp.strategy import FedAvg, FedMedian, MultiKrum

from benchmarks.measure import allocated, duration, in_fresh_process, megabytes, print_table
from licchavi_server import QRGM
from licchavi_simulation import LocalGrid

STRATEGIES = {"QRGM": QRGM, "FedMedian": FedMedian, "MultiKrum": MultiKrum, "FedAvg": FedAvg}
# Clients, parameters, and the arrays that they are split into.
SHAPES = [(100, 10**6, 1), (100, 10**6, 100), (10, 10**7, 20), (1000, 10**5, 4), (20, 10**4, 4)]


def run() -> None:
    """Print the table."""
    rows = []
    for clients, size, arrays in SHAPES:
        results = {
            name: in_fresh_process(__name__, "measure", name, clients, size, arrays).value
            for name in STRATEGIES
        }
        for name, (seconds, memory) in results.items():
            times = duration(seconds), f"{seconds / results['QRGM'][0]:.1f}×"
            extra = megabytes(memory), f"{memory / (4 * clients * size):.2f}×"
            rows.append([f"{clients:,} × {size:,}", arrays, name, *times, *extra])
    header = ["Clients × float32", "Arrays", "Strategy", "Time", "Over ours"]
    print_table("Aggregating one round", [*header, "Extra memory", "Over the replies"], rows)


def measure(name: str, clients: int, size: int, arrays: int) -> tuple[float, int]:
    """The best of three times, and the extra memory. A fifth of the clients are outliers."""
    logging.getLogger("flwr").setLevel(logging.ERROR)
    rng, strategy = np.random.default_rng(0), STRATEGIES[name]()
    model, drift = rng.standard_normal((2, size), np.float32)
    grid, initial = LocalGrid(ClientApp(), clients), ArrayRecord(np.split(model, arrays))
    messages = list(strategy.configure_train(1, initial, ConfigRecord(), grid))
    records = []
    for client in range(clients):
        update = (drift + rng.standard_normal(size, np.float32)) * (0.01 if client % 5 else -0.02)
        records.append(ArrayRecord(np.split(model + update, arrays)))

    def aggregate() -> float:
        # FedMedian empties the records that it is given, so each call gets its own.
        replies = [
            Message(
                RecordDict(
                    {
                        "arrays": ArrayRecord({key: copy(array) for key, array in record.items()}),
                        "metrics": MetricRecord({"num-examples": 1}),
                    }
                ),
                reply_to=message,
            )
            for message, record in zip(messages, records, strict=True)
        ]
        start = time.perf_counter()
        strategy.aggregate_train(1, replies)
        return time.perf_counter() - start

    return min(aggregate() for _ in range(3)), allocated(aggregate)
