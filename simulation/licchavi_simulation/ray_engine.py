"""Flower's Ray engine, started so that it contacts no other machine unless told to."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeVar

from flwr.app import Context
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp

from licchavi.errors import InputError

if TYPE_CHECKING:
    from ray import ObjectRef

_T = TypeVar("_T")


@contextmanager
def offline_ray(address: str) -> Iterator[None]:
    """Set the environment in which to start Ray, or to join the cluster at `address`."""
    # Under `uv run`, Ray would have each worker install the project again.
    switches = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
    switches["RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO"] = "0"  # Ray's next default; it warns otherwise.
    constants = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": False}
    with TemporaryDirectory() as home:
        if address == "local":
            # Ray finds its own address by a route to a public server, unless it stays on loopback.
            switches["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            constants["ENABLE_RAY_CLUSTER"] = False
            # It probes the clouds' metadata addresses, unless this file in its home is empty.
            Path(home, "ray_bootstrap_config.yaml").write_text("{}")
            switches |= {"HOME": home, "USERPROFILE": home}
        if loaded := sys.modules.get("ray._private.ray_constants"):
            vars(loaded).update(constants)  # These were read from the environment at import.
        with _environment(switches):
            yield


@contextmanager
def ray_session(address: str | None = None) -> Iterator[None]:
    """Start Ray on this machine, or join the cluster at `address` or $RAY_ADDRESS."""
    if find_spec("ray") is None:
        raise InputError('The Ray engine needs the "ray" extra: pip install ".[ray]".')
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    home = {name: os.environ[name] for name in ("HOME", "USERPROFILE") if name in os.environ}
    with offline_ray(address):
        import ray

        if ray.is_initialized():
            raise InputError("Ray is already running in this process. Call ray.shutdown() first.")
        workers = {name: value for name, value in os.environ.items() if name.startswith("FLWR_")}
        workers.setdefault("FLWR_LOG_LEVEL", "ERROR")
        if address == "local":
            workers |= home | {"PYTHONPATH": os.pathsep.join(sys.path)}
        try:
            ray.init(
                address,
                include_dashboard=False,
                logging_level=logging.ERROR,
                runtime_env={"env_vars": workers},
            )
        except ConnectionError as error:
            raise InputError(f"No Ray cluster answers at {address}: {error}") from error
        try:
            with _environment(home):
                yield
        finally:
            ray.shutdown()


def share(value: _T) -> Callable[[Context], _T]:
    """Store a value once for all workers. Flower sends the whole ClientApp with each message."""
    import ray

    reference = ray.put(value)
    return lambda _: _fetch(reference)


def run_on_ray(app: ClientApp, num_nodes: int, serve: Callable[[Grid, threading.Event], _T]) -> _T:
    """Run `serve` as the ServerApp of Flower's engine, inside a `ray_session`.

    It runs in a thread, and must end when the event is set: the engine has then failed or been
    interrupted.
    """
    from flwr.simulation import run_simulation

    server, stopped = ServerApp(), threading.Event()
    results: list[_T] = []

    @server.main()
    def main(grid: Grid, context: Context) -> None:
        results.append(serve(grid, stopped))

    try:
        run_simulation(server, app, num_nodes, backend_config={"client_resources": {"num_cpus": 1}})
    finally:
        stopped.set()
    return results[0]


@lru_cache(maxsize=1)
def _fetch(reference: "ObjectRef[_T]") -> _T:
    import ray

    return ray.get(reference)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
