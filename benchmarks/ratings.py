"""Accuracy and speed of fitting ratings, against LensKit's default BiasedMF, on one thread."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import duration, in_fresh_process, megabytes, print_table, timed
from benchmarks.peers import among_peers

SPLITS = {
    "polis-brexit": (-1, 1),
    "polis-vtaiwan": (-1, 1),
    "polis-bowling-green": (-1, 1),
    "bfi": (1, 6),
}
STARS = {"scale": (1, 5), "levels": 5, "factors": 8, "correlation": 0.5, "popularity": 1.0}
SYNTHETIC = {
    "stars, 3,000 users × 3,000 items": {"users": 3000, "items": 3000, "answers": 50, **STARS},
    "continuous, 1,000 × 100": {"users": 1000, "items": 100, "scale": (0, 100), "levels": None},
    "ten answers each, 5,000 × 200": {"users": 5000, "items": 200, "answers": 10, **STARS},
    "200 users × 60 items": {"users": 200, "items": 60, **STARS},
    "30 traits, 2,000 × 300": {"users": 2000, "items": 300, "answers": 80, **STARS, "factors": 30},
}
LARGE = [(10_000, 1_000), (100_000, 10_000)]
PEER = "benchmarks.lenskit_peer"


def fit_and_predict(train_path, test_path, scale):
    """The best time for both, once everything is imported, the test RMSE and an item mean's."""
    from licchavi import CovariantLicchavi

    train, test = pd.read_csv(train_path), pd.read_csv(test_path)
    CovariantLicchavi(scale).fit(train.head(1000))
    seconds, predicted = timed(lambda: CovariantLicchavi(scale).fit(train).predict(test), budget=3)
    means = test["item"].map(train.groupby("item")["value"].mean()).fillna(train["value"].mean())
    return seconds, *(float(np.sqrt(np.mean((p - test["value"]) ** 2))) for p in (predicted, means))


def fit_command(train_path, out):
    """The time of `licchavi fit`, from its imports to its last file."""
    start = time.perf_counter()
    from licchavi_cli.main import app

    app(["fit", train_path, "--out", out], standalone_mode=False)
    return time.perf_counter() - start


def _written(folder, **settings):
    from licchavi_simulation.populations import synthetic

    population = synthetic(seed=1, **settings)
    population.table.to_csv(folder / "train.csv", index=False)
    population.held_out.to_csv(folder / "test.csv", index=False)
    return population.scale


def _library_row(name, folder, scale):
    arguments = str(folder / "train.csv"), str(folder / "test.csv"), scale
    (ours, error, plain), memory = in_fresh_process(__name__, "fit_and_predict", *arguments)
    (theirs, their_error), their_memory = among_peers(PEER, "fit_and_predict", *arguments)
    errors = (f"{value:.3f}" for value in (error, their_error, plain))
    times = duration(ours), duration(theirs), f"{theirs / ours:.1f}×"
    return name, *errors, *times, megabytes(memory), megabytes(their_memory)


def _command_row(name, folder):
    train = str(folder / "train.csv")
    with tempfile.TemporaryDirectory() as out:
        ours, memory = in_fresh_process(__name__, "fit_command", train, out)
    theirs, their_memory = among_peers(PEER, "fit_file", train)
    times = duration(ours), duration(theirs), f"{theirs / ours:.1f}×"
    return name, *times, megabytes(memory), megabytes(their_memory)


def run() -> None:
    library, command = [], []
    if data := os.environ.get("LICCHAVI_DATA"):
        for name, scale in SPLITS.items():
            library.append(_library_row(name, Path(data, "splits", name), scale))
            command.append(_command_row(name, Path(data, "splits", name)))
    else:
        print("LICCHAVI_DATA is not set, so the real data are skipped.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, settings in SYNTHETIC.items():
            library.append(_library_row(name, folder, _written(folder, **settings)))
        for users, items in LARGE:
            name = f"{25 * users:,} stars, {users:,} × {items:,}"
            scale = _written(folder, users=users, items=items, answers=25, **STARS)
            library.append(_library_row(name, folder, scale))
            command.append(_command_row(name, folder))
    timing = ["Ours", "LensKit", "Speed-up", "Our memory", "LensKit's"]
    errors = ["Our RMSE", "LensKit's", "Item mean's"]
    print_table("Fit and predict, in the library", ["Data", *errors, *timing], library)
    print_table("`licchavi fit`, with start-up and files", ["Data", *timing], command)
