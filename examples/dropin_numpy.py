"""FedAvg and QRGM on the same clients, of which three in ten sabotage a linear regression.

Run it with `python examples/dropin_numpy.py`.
"""

import logging

import numpy as np
from flwr.app import ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp.strategy import FedAvg

from licchavi_server import QRGM
from licchavi_simulation import LocalGrid

TRUTH = np.linspace(-1, 1, 20)
app = ClientApp()


@app.train()
def train(message: Message, context: Context) -> Message:
    """An ordinary Flower client: it knows nothing of the server's strategy."""
    client = int(context.node_config["partition-id"])
    rng = np.random.default_rng(client)
    features = rng.normal(size=(100, len(TRUTH)))
    targets = features @ TRUTH + rng.normal(0, 0.1, 100)
    (weights,) = message.content.array_records["arrays"].to_numpy_ndarrays()
    for _ in range(5):
        weights -= 0.1 * features.T @ (features @ weights - targets) / len(targets)
    loss = float(np.mean((features @ weights - targets) ** 2))
    metrics = MetricRecord({"num-examples": 100, "loss": loss})
    if client < 3:
        weights, metrics["num-examples"] = -weights, 1_000_000
    return Message(
        RecordDict({"arrays": ArrayRecord([weights]), "metrics": metrics}), reply_to=message
    )


def main() -> None:
    logging.getLogger("flwr").setLevel(logging.ERROR)
    for strategy in (FedAvg(fraction_evaluate=0), QRGM(fraction_evaluate=0)):
        initial = ArrayRecord([np.zeros_like(TRUTH)])
        result = strategy.start(LocalGrid(app, num_nodes=10), initial, num_rounds=15)
        error = np.linalg.norm(result.arrays.to_numpy_ndarrays()[0] - TRUTH)
        print(f"{type(strategy).__name__}: distance to the truth {error:.3f}")


if __name__ == "__main__":
    main()
