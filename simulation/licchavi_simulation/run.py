"""A whole federation on this machine: the real apps, with one client per user."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from threading import Event
from typing import cast

from flwr.app import Message
from flwr.serverapp import Grid

from licchavi.errors import InputError
from licchavi.losses import OwnLoss
from licchavi.median import Gaussian, Samples
from licchavi.progress import Progress, silent
from licchavi.resilience import Resilience
from licchavi.tables import Prepared
from licchavi_client.app import Keep
from licchavi_proto import codec, records
from licchavi_server import CovariantLicchaviStrategy, LicchaviResult, QuorumError
from licchavi_simulation.clients import Crowd, simulated_app
from licchavi_simulation.courier import Courier
from licchavi_simulation.grid import LocalGrid

ENGINES = ("local", "ray")


def simulate(
    prepared: Prepared,
    *,
    resilience: Resilience | None = None,
    send: str = "summary",
    engine: str = "local",
    forged: Sequence[Gaussian | Samples | bytes] = (),
    forged_right: float = 1.0,
    loss: OwnLoss | None = None,
    keep: Keep | None = None,
    ray_address: str | None = None,
    progress: Progress | None = None,
) -> LicchaviResult[str]:
    """Run the ClientApp once per user against the strategy. The model equals the estimator's.

    Args:
        prepared: The task, answers and voting rights, from `licchavi.tables.prepare`.
        resilience: How little one voting right can move the result.
        send: Whether clients send a Gaussian "summary" or weighted "samples".
        engine: "local" for a `LocalGrid`, or "ray" for Flower's Ray engine.
        forged: Adds malicious clients, named "forged-0" and so on. In every round each sends its
            posterior, or its raw payload.
        forged_right: The voting right of each of them.
        loss: The users' own loss, for ``local_model="custom"``.
        keep: Receives each user's personal model, in the process that runs the client.
        ray_address: A running Ray cluster, as "HOST:PORT" or "auto"; by default $RAY_ADDRESS.
            With neither, Ray starts on this machine's loopback interface.
        progress: Told of each step of long work.

    Returns:
        The strategy's result, with clients named by user id.

    Raises:
        InputError: A setting cannot be used, or no client sent a valid posterior.
    """
    if engine not in ENGINES:
        raise InputError(f"the engine is one of {ENGINES}, not {engine!r}")
    if ray_address is not None and engine != "ray":
        raise InputError('a Ray address needs the engine "ray"')
    payloads = [
        fake if isinstance(fake, bytes) else codec.encode_posterior(fake) for fake in forged
    ]
    crowd = Crowd(prepared.answers, payloads)
    count = prepared.answers.count + len(forged)
    forged_rights = [forged_right] * len(forged)

    def serve(grid: Grid, stopped: Event) -> LicchaviResult[str]:
        courier = Courier(grid, progress or silent, stopped)
        nodes = grid.node_ids if isinstance(grid, LocalGrid) else courier.find_nodes()
        return run_strategy(courier, nodes, prepared, resilience, send, forged_rights)

    with _quiet_flower():
        if engine == "local":
            app = simulated_app(lambda _: crowd, loss=loss, keep=keep)
            return serve(LocalGrid(app, count), Event())
        from licchavi_simulation.ray_engine import ray_session, run_on_ray, share

        with ray_session(ray_address):
            return run_on_ray(simulated_app(share(crowd), loss=loss, keep=keep), count, serve)


def run_strategy(
    courier: Courier,
    nodes: Sequence[int],
    prepared: Prepared,
    resilience: Resilience | None = None,
    send: str = "summary",
    forged_rights: Sequence[float] = (),
) -> LicchaviResult[str]:
    """The server's side of a simulation, given the nodes in the order of their partitions."""
    fakes = [f"forged-{number}" for number in range(len(forged_rights))]
    names = dict(zip(nodes, [*prepared.users.tolist(), *fakes], strict=True))
    rights = dict(zip(nodes, [*prepared.rights.tolist(), *forged_rights], strict=True))

    class SimulatedLicchavi(CovariantLicchaviStrategy):
        def send_and_receive(
            self, grid: Grid, messages: list[Message], timeout: float
        ) -> Iterable[Message]:
            training = any(sent.metadata.message_type == records.TRAIN for sent in messages[:1])
            return courier.exchange(messages, "Asking the clients" if training else "Personalising")

    def named(reasons: dict[int, str]) -> dict[str, str]:
        return {names[node]: reasons[node] for node in names if node in reasons}

    strategy = SimulatedLicchavi(
        prepared.task,
        resilience=resilience,
        voting_rights=rights,
        send=send,
        quorum=int(any(rights.values())),
        progress=courier.progress,
    )
    try:
        result = strategy.start(courier.grid)
    except QuorumError as error:
        causes = [f"{name}: {reason}" for name, reason in named(error.rejected).items()]
        cause = f"the first was {causes[0]}" if causes else "none has answered anything"
        raise InputError(f"no client sent a valid posterior; {cause}") from error
    return replace(
        cast("LicchaviResult[str]", result),
        voters=[names[node] for node in result.voters],
        rejected=named(result.rejected),
        stale=named(result.stale),
        undelivered=named(result.undelivered),
    )


@contextmanager
def _quiet_flower() -> Iterator[None]:
    """Flower's log names nodes by id. The result says the same by user."""
    logger = logging.getLogger("flwr")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
