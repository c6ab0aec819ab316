"""Ray and `flwr run` start servers, so they run in namespaces of their own.

The network there has only a loopback interface, and every process ends with the first one.
"""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from licchavi import CovariantLicchavi
from licchavi.published import PublishedModel
from licchavi_simulation.populations import synthetic
from licchavi_simulation.ray_engine import offline_ray

ISOLATED = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"]


@pytest.fixture
def run_isolated(tmp_path):
    if find_spec("ray") is None or shutil.which("unshare") is None:
        pytest.skip("needs Ray and unshare")
    if subprocess.run([*ISOLATED, "ip link set lo up"], capture_output=True).returncode:
        pytest.skip("cannot make a network namespace")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "FLWR_HOME": str(tmp_path / "flwr"),
        "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION": "1",
    }
    environment.pop("RAY_ADDRESS", None)

    def run(*command):
        script = 'ip link set lo up && "$@"'
        done = subprocess.run(
            [*ISOLATED, script, "sh", *map(str, command)],
            env=environment,
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


ON_RAY = """
import os, sys
from licchavi.median import Gaussian
from licchavi.tables import prepare
from licchavi_simulation import simulate
from licchavi_simulation.populations import synthetic

table = synthetic(users=20, items=6, answers=4).table
rights = {user: n % 3 for n, user in enumerate(table.user.unique())}
prepared = prepare(table, scale=(-1, 1), voting_rights=rights)
home = os.environ.get("HOME")
for engine in ("local", "ray"):
    result = simulate(prepared, engine=engine, forged=[Gaussian([1], [0.1], [2]), b"junk"])
    result.model.save(os.path.join(sys.argv[1], engine))
    print(result.voters, result.rejected, result.undelivered)
assert os.environ.get("HOME") == home
"""


def test_ray_gives_the_local_result(run_isolated, tmp_path):
    for engine in ("local", "ray"):
        (tmp_path / engine).mkdir()
    local, ray = run_isolated(sys.executable, "-c", ON_RAY, tmp_path).splitlines()
    assert local == ray
    assert "'forged-0'] {'forged-1': " in ray
    local, ray = (PublishedModel.load(tmp_path / engine) for engine in ("local", "ray"))
    np.testing.assert_allclose(ray.vote.score, local.vote.score, atol=1e-12)


def test_flwr_run_gives_the_estimators_result(run_isolated, tmp_path):
    table = synthetic(users=8, items=5, answers=4).table
    table.to_csv(tmp_path / "answers.csv", index=False)
    config = f"data='{tmp_path / 'answers.csv'}' scale='-1 1' out='{tmp_path / 'out'}'"
    options = ["--run-config", config, "--federation-config", "num-supernodes=8"]
    output = run_isolated("flwr", "run", ".", "--stream", *options)
    assert "8 participants" in output
    scores = pd.read_csv(tmp_path / "out" / "scores.csv", index_col="item")["score"]
    expected = CovariantLicchavi(scale=(-1, 1)).fit(table).scores_
    np.testing.assert_allclose(scores.sort_index(), expected, atol=1e-5)


def test_rays_switches_are_set_and_then_restored():
    before = dict(os.environ)
    with offline_ray("local"):
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
        assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
        assert (Path.home() / "ray_bootstrap_config.yaml").read_text() == "{}"
    assert dict(os.environ) == before
