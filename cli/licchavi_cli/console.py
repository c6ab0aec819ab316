"""Printing. Users' text is never read as markup or as terminal control codes."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from licchavi.progress import Progress

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
_LONGEST_CELL = 200
_SECONDS_BETWEEN_LINES = 5.0


def plain(text: str) -> str:
    """Text on one line, with no control characters."""
    return _CONTROLS.sub(" ", text)


def say(text: str = "") -> None:
    print(plain(text))


def warn(text: str) -> None:
    print("\n".join(map(plain, text.splitlines())), file=sys.stderr)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints aligned columns: numbers to the right, and text to the left."""
    from rich.cells import cell_len

    body = [list(row) for row in rows]
    if not body:
        return
    lines = [list(header), *([_cell(value) for value in row] for row in body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    say()
    say(title)
    for line in lines:
        cells = []
        for cell, width, sample in zip(line, widths, body[0], strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if isinstance(sample, str) else padding + cell)
        say("  " + "  ".join(cells).rstrip())


def _cell(value: object) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 100 else f"{value:,.0f}"
    text = f"{value:,}" if isinstance(value, int) else plain(str(value))
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A progress bar on a terminal; elsewhere, a line on standard error every few seconds."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(stage: str, done: int, total: int | None) -> None:
            nonlocal last
            if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                warn(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""))

        yield log
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        current, task = "Working", bar.add_task("Working", total=None)

        def show(stage: str, done: int, total: int | None) -> None:
            nonlocal current, task
            if stage != current:
                bar.remove_task(task)
                current, task = stage, bar.add_task(plain(stage), total=total)
            bar.update(task, completed=done, total=total)

        yield show
