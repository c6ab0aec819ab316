"""QRGM under Flower's older API, over gRPC on loopback: `start_server` and `NumPyClient`.

Five clients estimate a mean. One sends NaN and one lies. Run it with
`python examples/dropin_legacy.py`.
"""

import socket
import threading

import numpy as np
from flwr.client import NumPyClient, start_client
from flwr.common import NDArrays, Scalar
from flwr.server import ServerConfig, start_server

from licchavi_server.legacy import QRGM

TRUTH = np.array([1.0, 2.0, 3.0], np.float32)
CLIENTS, ROUNDS = 5, 3


class Client(NumPyClient):
    """An ordinary Flower client, unless its number is 0 or 1."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.data = np.random.default_rng(number).normal(TRUTH, 1, (400, 3)).astype(np.float32)

    def get_parameters(self, config: dict[str, Scalar]) -> NDArrays:
        return [np.zeros(3, np.float32)]

    def fit(
        self, parameters: NDArrays, config: dict[str, Scalar]
    ) -> tuple[NDArrays, int, dict[str, Scalar]]:
        if self.number < 2:
            return [np.full(3, [np.nan, 1e6][self.number], np.float32)], 10**9, {}
        return [self.data.mean(axis=0)], len(self.data), {}

    def evaluate(
        self, parameters: NDArrays, config: dict[str, Scalar]
    ) -> tuple[float, int, dict[str, Scalar]]:
        if self.number < 2:
            return 1e9, 10**9, {}
        return float(np.linalg.norm(parameters[0] - self.data.mean(axis=0))), len(self.data), {}


def run_client(number: int, port: int) -> None:
    """Wait until the server listens, then serve it."""
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                break
        threading.Event().wait(0.05)
    start_client(
        server_address=f"127.0.0.1:{port}", client=Client(number).to_client(), insecure=True
    )


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for number in range(CLIENTS):
        threading.Thread(target=run_client, args=(number, port), daemon=True).start()

    strategy = QRGM(min_fit_clients=CLIENTS, min_available_clients=CLIENTS)
    history = start_server(
        server_address=f"127.0.0.1:{port}", config=ServerConfig(ROUNDS), strategy=strategy
    )
    for reason in sorted(strategy.reports[ROUNDS].rejected.values()):
        print(f"Left out a client: {reason}")
    print(f"Median loss {history.losses_distributed[-1][1]:.3f}")


if __name__ == "__main__":
    main()
