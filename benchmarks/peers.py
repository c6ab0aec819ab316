"""The libraries that we compare with, kept in an environment of their own.

``.venv-peers`` is created on first use, with pip. It needs a C compiler for hdmedians. The
benchmark modules can be imported there, but this project's packages cannot.
"""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import ROOT, Outcome, in_fresh_process

HOME = ROOT / ".venv-peers"

_INSTALLS = [
    ["torch==2.13.0", "numpy>=2,<3", "scipy", "cython", "setuptools", "wheel"],
    ["lenskit==2025.8.*", "geom-median==0.1.0"],
    # Its published C source predates NumPy 2, so Cython has to generate it again.
    ["--no-build-isolation", "--no-cache-dir", "--no-deps", "hdmedians==0.14.2"],
    # Its aggregators need none of its many dependencies.
    ["--no-deps", "byzfl==0.0.11"],
]


def peers_python() -> Path:
    """The interpreter that has the peers, after installing them if need be."""
    python, stamp = HOME / "bin" / "python", HOME / "installed.json"
    if not stamp.exists() or json.loads(stamp.read_text()) != _INSTALLS:
        print(f"Installing the peers in {HOME}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", HOME], check=True)
        for arguments in _INSTALLS:
            command = [str(python), "-m", "pip", "install", "--quiet", *arguments]
            subprocess.run(command, check=True, stdout=sys.stderr)
        stamp.write_text(json.dumps(_INSTALLS))
    return python


def among_peers(module: str, function: str, *arguments: object) -> Outcome:
    """Call ``module.function(*arguments)`` as `in_fresh_process` does, where the peers are."""
    return in_fresh_process(module, function, *arguments, python=peers_python())
