"""Child processes that never outlive the command that started them."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from licchavi.errors import InputError

Child = subprocess.Popen[bytes]

_GRACE_SECONDS = 10
_PR_SET_PDEATHSIG = 1


@contextmanager
def running(
    command: Sequence[str | Path],
    *,
    log: IO[bytes] | None = None,
    environment: Mapping[str, str] | None = None,
) -> Iterator[Child]:
    """Run `command` in its own process group while the block lasts.

    On Linux the child is also told to stop if this process is killed outright.
    """
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    child = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        env={**os.environ, **(environment or {})},
        start_new_session=True,
        preexec_fn=(lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))) if prctl else None,
    )
    try:
        yield child
    finally:
        try:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE_SECONDS)
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
            child.wait()


def wait_until(ready: Callable[[], bool], children: Mapping[str, Child]) -> None:
    """Wait for `ready`, unless one of the named `children` stops first."""
    while not ready():
        for name, child in children.items():
            if child.poll() is not None:
                raise InputError(f"The {name} stopped, with exit status {child.returncode}.")
        time.sleep(0.25)


def interrupt_on_signals() -> None:
    """Treat a request to stop like Ctrl-C, once: a second one must not cut the clean-up short."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)

    def interrupt(number: int, frame: object) -> None:
        for each in numbers:
            signal.signal(each, lambda number, frame: None)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)


@contextmanager
def alone(lock: Path, otherwise: str) -> Iterator[None]:
    """Hold `lock`, or refuse with the message `otherwise`. A crash releases it."""
    try:
        held = FileLock(lock).acquire(timeout=0.5)
    except Timeout:
        raise InputError(otherwise) from None
    with held:
        yield


def free_ports(count: int) -> list[int]:
    """Distinct loopback ports that nothing listens on at this moment."""
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports
