"""The QRGM strategy against Flower's robust strategies, under attacks on model updates.

20 clients train a small network on handwritten digits for 30 rounds. Figures are test accuracies
in percent, averaged over three seeds. Flower's strategies are told the true number of attackers,
and QRGM has its defaults. Runs without attackers go through `LocalGrid`. Under attack, replies go
straight to the strategy, since attackers must see the honest ones and try out their own.
"""

import gc
import logging
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context

import numpy as np
from flwr.app import ArrayRecord, ConfigRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp.strategy import Bulyan, FedAvg, FedMedian, FedTrimmedAvg, Krum, MultiKrum

from benchmarks.digits import CLIENTS, Digits, Weights
from benchmarks.measure import in_fresh_process, print_table
from benchmarks.update_attacks import ATTACKS, DISGUISED, FLIPS_LABELS, Attack
from licchavi.arrays import Floats
from licchavi_server import QRGM
from licchavi_simulation import LocalGrid

ROUNDS = 30
SEEDS = (11, 12, 13)
ATTACKERS = (2, 4, 8)
SPLITS = {"IID": None, "non-IID (Dirichlet 0.5)": 0.5, "very non-IID (Dirichlet 0.1)": 0.1}
ATTACKED_SPLITS = list(SPLITS)[:2]
FLOWERS = ("FedMedian", "FedTrimmedAvg", "Krum", "MultiKrum", "Bulyan")
ROBUST = ("QRGM", "Plain geometric median", *FLOWERS)


def run() -> None:
    """Print the tables."""
    calm, attacked = (np.array(table) for table in in_fresh_process(__name__, "measure").value)
    rows = [[split, *_cells(row)] for split, row in zip(SPLITS, calm, strict=True)]
    print_table("Accuracy without attackers", ["Clients", "FedAvg", *ROBUST], rows)

    cases = [
        [split, f"{count / CLIENTS:.0%}"] for split, count in product(ATTACKED_SPLITS, ATTACKERS)
    ]
    attacked = attacked.reshape(len(cases), len(ROBUST), -1)
    for title, header, table in (
        ("Worst accuracy over the eight attacks", ROBUST, attacked[:, :, :-1].min(axis=2)),
        ("Worst accuracy, with the disguised attack too", ROBUST, attacked.min(axis=2)),
        ("QRGM's accuracy under each attack", (*ATTACKS, DISGUISED), attacked[:, 0]),
    ):
        rows = [[*case, *_cells(row)] for case, row in zip(cases, table, strict=True)]
        print_table(title, ["Clients", "Attackers", *header], rows)


def measure() -> list[object]:
    """Accuracies by split and strategy, and by split, attackers, strategy and attack."""
    tables: list[object] = []
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn"), _prepare_worker) as pool:
        for train, axes in (
            (train_calmly, [list(SPLITS), ("FedAvg", *ROBUST)]),
            (train_attacked, [ATTACKED_SPLITS, ATTACKERS, ROBUST, (*ATTACKS, DISGUISED)]),
        ):
            results = list(pool.map(train, *zip(*product(*axes, SEEDS), strict=True)))
            tables.append(np.reshape(results, [*map(len, axes), -1]).mean(axis=-1).tolist())
    return tables


def train_calmly(split: str, name: str, seed: int) -> float:
    """The accuracy of an ordinary Flower run."""
    task, app = Digits(seed, SPLITS[split]), ClientApp()

    @app.train()
    def train(message: Message, context: Context) -> Message:
        client = int(context.node_config["partition-id"])
        model = _model_in(message.content.array_records["arrays"])
        return _reply(message, task.train(model, np.array([client]))[0], task.sizes[client])

    result = _strategy(name, 0).start(LocalGrid(app, CLIENTS), ArrayRecord([task.initial]), ROUNDS)
    return task.accuracy(_model_in(result.arrays))


def train_attacked(split: str, attackers: int, name: str, attack_name: str, seed: int) -> float:
    """The accuracy under one attack, or NaN if the strategy refuses that many attackers."""
    if name == "Bulyan" and 4 * attackers + 3 > CLIENTS:
        return np.nan
    task, strategy = Digits(seed, SPLITS[split]), _strategy(name, attackers)
    attack = Attack(attack_name, attackers, np.random.default_rng(seed))
    grid, model = LocalGrid(ClientApp(), CLIENTS), task.initial
    for number in range(1, ROUNDS + 1):
        asked = strategy.configure_train(number, ArrayRecord([model]), ConfigRecord(), grid)
        messages = sorted(asked, key=lambda message: message.metadata.dst_node_id)
        aggregate = partial(_step, strategy, number, messages, task, model)
        with np.errstate(all="ignore"):
            flipped = attackers * (attack_name in FLIPS_LABELS)
            updates = task.train(model, np.arange(CLIENTS), flipped).astype(float) - model
            if not np.abs(updates).max() < 1e9:  # Training has diverged.
                break
            model = (model + aggregate(attack(updates, aggregate))).astype(np.float32)
    return task.accuracy(model)


def _step(
    strategy: FedAvg,
    number: int,
    messages: list[Message],
    task: Digits,
    model: Weights,
    updates: Floats,
) -> Floats:
    """How far the strategy moves ``model``, given these updates."""
    replies = list(map(_reply, messages, (model + updates).astype(np.float32), task.sizes))
    arrays, _ = strategy.aggregate_train(number, replies)
    assert arrays is not None
    step: Floats = _model_in(arrays).astype(float) - model
    return step


def _strategy(name: str, attackers: int) -> FedAvg:
    match name:
        case "QRGM":
            return QRGM(fraction_evaluate=0)
        case "Plain geometric median":
            return QRGM(fraction_evaluate=0, resilience=0)
        case "FedTrimmedAvg":
            return FedTrimmedAvg(fraction_evaluate=0, beta=attackers / CLIENTS)
        case "Krum" | "Bulyan":
            kind = Krum if name == "Krum" else Bulyan
            return kind(fraction_evaluate=0, num_malicious_nodes=attackers)
        case "MultiKrum":
            honest = CLIENTS - attackers
            return MultiKrum(
                fraction_evaluate=0, num_malicious_nodes=attackers, num_nodes_to_select=honest
            )
    return {"FedAvg": FedAvg, "FedMedian": FedMedian}[name](fraction_evaluate=0)


def _reply(message: Message, model: Weights, size: int) -> Message:
    metrics = MetricRecord({"num-examples": int(size)})
    return Message(
        RecordDict({"arrays": ArrayRecord([model]), "metrics": metrics}), reply_to=message
    )


def _model_in(arrays: ArrayRecord) -> Weights:
    return arrays["0"].numpy().astype(np.float32)


def _cells(accuracies: Floats) -> list[str]:
    return ["refuses" if np.isnan(value) else f"{value:.1f}" for value in accuracies]


def _prepare_worker() -> None:
    logging.getLogger("flwr").setLevel(logging.ERROR)
    Digits(0, None)
    gc.freeze()  # Bulyan collects garbage for every reply, which is slow with much imported.
