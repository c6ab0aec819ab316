"""The geometric median and both QRGMs, against hdmedians, geom-median and ByzFL.

Everyone runs on one thread and must come within 1e-6 of the median, relative to the median
distance of the points from it. A peer is given the fewest iterations that achieve this, found by
search with the answer known, while `qrgm` has to prove its own error. A *pass* is the time of
one product of the points with a vector.
"""

import sys
import tempfile
import types
from collections.abc import Callable
from functools import partial
from importlib import import_module, util
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.measure import (
    allocated,
    duration,
    in_fresh_process,
    megabytes,
    print_table,
    timed,
)
from benchmarks.peers import among_peers

Points = NDArray[np.floating]
Solver = Callable[[Points, int], Points]

TOLERANCE = 1e-6
CASES = {
    "tall, 10,000 × 100": (10_000, 100, "float64", False),
    "square, 1,000 × 1,000": (1000, 1000, "float64", False),
    "wide, 100 × 10⁶ float32": (100, 1_000_000, "float32", False),
    "51/49 split, 10,000 × 100": (10_000, 100, "float64", True),
}
PEERS = ("hdmedians", "geom-median", "ByzFL on NumPy", "ByzFL on PyTorch")
SAMPLES, SIDE, SAMPLES_THAT_FIT = 100_000, 200, 1000


def run() -> None:
    """Print both tables."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            in_fresh_process(__name__, "prepare", case, folder)
            ours = in_fresh_process(__name__, "measure_ours", folder).value
            theirs = among_peers(__name__, "measure_peers", folder).value
            one_pass, best = ours.pop("pass"), ours["qrgm, W = 0"][0]
            for name, (seconds, error, memory) in (ours | theirs).items():
                times = duration(seconds), f"{seconds / one_pass:,.0f}", f"{seconds / best:.1f}×"
                extra = "not traced" if memory is None else megabytes(memory)
                rows.append([case, name, *times, f"{error:.0e}", extra])
        header = ["Points", "Solver", "Time", "Passes", "Over ours", "Error", "Extra memory"]
        print_table("Geometric median", header, rows)

        seconds, peak = in_fresh_process(__name__, "measure_matrix")
        in_fresh_process(__name__, "prepare", "flattened", folder)
        theirs = among_peers(__name__, "measure_peers", folder).value
    rows = [["matrix_qrgm", duration(seconds), "1.0×", megabytes(peak)]]
    flattened = f"over {megabytes(SAMPLES * SIDE**2 * 8)}"
    for name, (small, _, _) in theirs.items():
        large = small * SAMPLES / SAMPLES_THAT_FIT
        rows.append(
            [f"{name}, extrapolated", duration(large), f"{large / seconds:.0f}×", flattened]
        )
    title = (
        f"Median of {SAMPLES:,} outer products, d = {SIDE} (peers: {SAMPLES_THAT_FIT:,} of them)"
    )
    print_table(title, ["Solver", "Time", "Over ours", "Peak memory of the process"], rows)


def prepare(case: str, folder: str) -> None:
    """Save a case's points, and their median by Weiszfeld's iteration in float64."""
    rng = np.random.default_rng(0)
    if case == "flattened":
        z = _deviations(SAMPLES_THAT_FIT)
        points = (z[:, :, None] * z[:, None, :]).reshape(len(z), -1)
    else:
        count, dimension, dtype, split = CASES[case]
        points = rng.standard_normal((count, dimension), dtype=np.dtype(dtype))
        if split:
            points *= 0.01
            points[: count * 49 // 100] += 1
        else:
            points[: count // 5] += 10
        rng.shuffle(points)
    np.save(Path(folder, "points.npy"), points)
    np.save(Path(folder, "median.npy"), _weiszfeld(points.astype(float), 0.0))
    np.save(Path(folder, "qrgm.npy"), _weiszfeld(points.astype(float), 1.0))


def measure_ours(folder: str) -> dict[str, object]:
    """The time, error and memory of `qrgm`, and the time of a pass."""
    from licchavi.median import qrgm

    points = np.load(Path(folder, "points.npy"))
    results: dict[str, object] = {"pass": timed(lambda: points @ points[0], budget=0.2)[0]}
    for resilience, truth in ((0, "median.npy"), (1, "qrgm.npy")):

        def solve(resilience: float = resilience) -> Points:
            return qrgm(points, resilience=resilience, tol=TOLERANCE).value

        seconds, value = timed(solve, budget=1.5, most=100)
        error = _error_meter(points, np.load(Path(folder, truth)))(value)
        results[f"qrgm, W = {resilience}"] = seconds, error, allocated(solve)
    return results


def measure_peers(folder: str) -> dict[str, tuple[float, float, int | None]]:
    """The time, error and memory of each peer."""
    points = np.load(Path(folder, "points.npy"))
    error_of = _error_meter(points, np.load(Path(folder, "median.npy")))
    results, guess = {}, None
    for name in ("ByzFL on PyTorch", "ByzFL on NumPy", "hdmedians", "geom-median"):
        solve = _peer(name)
        guess, seconds, error = _fewest_iterations(solve, points, error_of, guess)
        traced = "PyTorch" not in name
        results[name] = seconds, error, allocated(partial(solve, points, 2)) if traced else None
    return {name: results[name] for name in PEERS}


def measure_matrix() -> float:
    """The time of the geometric median of outer products."""
    from licchavi.median import matrix_qrgm

    z = _deviations(SAMPLES)
    return timed(lambda: matrix_qrgm(z, resilience=0, tol=TOLERANCE), budget=3)[0]


def _deviations(count: int) -> Points:
    """Correlated samples, of which a fifth are outliers."""
    rng = np.random.default_rng(0)
    z = rng.standard_normal((count, SIDE))
    z += 0.3 * rng.standard_normal((count, 5)) @ rng.standard_normal((5, SIDE))
    z[::5] += 3
    return z


def _weiszfeld(points: Points, resilience: float) -> Points:
    squares, x = np.vecdot(points, points), np.zeros(points.shape[1])
    while True:
        distances = np.sqrt(squares - 2 * (points @ x) + x @ x)
        x, previous = (1 / distances) @ points / (resilience + (1 / distances).sum()), x
        if np.linalg.norm(x - previous) < 1e-11 * np.median(distances):
            return np.asarray(x)


def _error_meter(points: Points, truth: Points) -> Callable[[Points], float]:
    scale = np.median([np.linalg.norm(point - truth) for point in points])
    return lambda value: float(np.linalg.norm(value - truth) / scale)


def _fewest_iterations(
    solve: Solver, points: Points, error_of: Callable[[Points], float], guess: int | None
) -> tuple[int, float, float]:
    """The fewest iterations that meet the tolerance, to within 10%, their time and their error.

    A peer that cannot meet it, as in float32, is timed where its error stops falling.
    """
    trials: dict[int, tuple[float, float]] = {0: (0.0, np.inf)}

    def error_after(iterations: int) -> float:
        if iterations not in trials:
            seconds, value = timed(lambda: solve(points, iterations), budget=0.3)
            trials[iterations] = seconds, error_of(value)
        return trials[iterations][1]

    high, goal = guess or 8, TOLERANCE
    while error_after(high) > goal:
        if error_after(high) < min(1e-3, 1.5 * error_after(high + 1 + high // 4)):
            goal = 1.5 * error_after(high)
        else:
            high += 1 + high // 4
    while (fewer := high - 1 - high // 12) and error_after(fewer) <= goal:
        high = fewer
    return high, *trials[high]


def _peer(name: str) -> Solver:
    if name == "hdmedians":
        geomedian = import_module("hdmedians").geomedian
        return lambda points, n: np.asarray(geomedian(points, axis=0, eps=0, maxiters=n))
    if name == "geom-median":
        compute = import_module("geom_median.numpy").compute_geometric_median
        return lambda points, n: compute(points, eps=1e-12, maxiter=n, ftol=0).median
    if "byzfl" not in sys.modules:  # Its __init__ imports a whole training framework.
        spec = util.find_spec("byzfl")
        assert spec and spec.submodule_search_locations
        sys.modules["byzfl"] = types.ModuleType("byzfl")
        sys.modules["byzfl"].__path__ = spec.submodule_search_locations
    median, torch = import_module("byzfl.aggregators").GeometricMedian, import_module("torch")
    wrap = torch.from_numpy if "PyTorch" in name else np.asarray
    return lambda points, n: np.asarray(median(nu=1e-12, T=n)(wrap(points)))
