"""Runs benchmarks by name, or all of them, and prints Markdown."""

import argparse
import os
import pkgutil
from importlib import import_module
from pathlib import Path

from benchmarks.measure import OFFLINE, ONE_THREAD

os.environ.update(ONE_THREAD | OFFLINE)

folder = Path(__file__).parent
names = [
    module.name
    for module in pkgutil.iter_modules([str(folder)])
    if not module.ispkg and "\ndef run() -> None:" in (folder / f"{module.name}.py").read_text()
]
parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("chosen", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}")
chosen = parser.parse_args().chosen or names
if unknown := set(chosen) - set(names):
    parser.error(f"there is no benchmark {min(unknown)!r}; choose from {', '.join(names)}")
for name in chosen:
    import_module(f"benchmarks.{name}").run()
