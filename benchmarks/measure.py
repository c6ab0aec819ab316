"""Timing, peak memory, fresh processes and Markdown tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parent.parent
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
OFFLINE = {"FLWR_TELEMETRY_ENABLED": "0", "FLWR_DISABLE_UPDATE_CHECK": "1"}

T = TypeVar("T")


class Outcome(NamedTuple):
    """What a function returned in a fresh process, and that process's peak resident bytes."""

    value: Any  # Whatever JSON can hold.
    peak_bytes: int


def timed(work: Callable[[], T], *, budget: float = 1.0, most: int = 30) -> tuple[float, T]:
    """The best wall time in seconds, and the last result. Repeats for about ``budget`` seconds."""
    times: list[float] = []
    while True:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if sum(times) >= budget or len(times) >= most:
            return min(times), result


def allocated(work: Callable[[], object]) -> int:
    """The most bytes that ``work`` holds at once through Python and NumPy, beyond its input."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def in_fresh_process(
    module: str, function: str, *arguments: object, python: str | Path = sys.executable
) -> Outcome:
    """Call ``module.function(*arguments)`` in a new interpreter, on one thread.

    The arguments and the result travel as JSON.
    """
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "call.json")
        exchange.write_text(json.dumps([module, function, arguments]))
        command = [str(python), "-m", __name__, str(exchange)]
        environment = os.environ | ONE_THREAD | OFFLINE
        subprocess.run(command, check=True, cwd=ROOT, env=environment, stdout=sys.stderr)
        return Outcome(*json.loads(exchange.read_text()))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table under a heading."""
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def duration(seconds: float) -> str:
    """A time to three digits, in ms or s."""
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{float(f'{seconds:.3g}'):g} s"


def megabytes(size: float) -> str:
    """A number of bytes, in MB."""
    return f"{size / 1e6:,.0f} MB" if size >= 1e7 else f"{size / 1e6:.1f} MB"


def _peak_bytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # Linux's getrusage would count the parent's peak too.
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _serve(exchange: Path) -> None:
    module, function, arguments = json.loads(exchange.read_text())
    value = getattr(import_module(module), function)(*arguments)
    exchange.write_text(json.dumps([value, _peak_bytes()]))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
