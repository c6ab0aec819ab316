import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def output_of(name):
    done = subprocess.run(
        [sys.executable, EXAMPLES / name], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def figure(label, output):
    return float(re.search(rf"{label} (\S+)", output)[1])


def test_numpy():
    output = output_of("dropin_numpy.py")
    assert figure("FedAvg: distance to the truth", output) > 1
    assert figure("QRGM: distance to the truth", output) < 0.05


def test_the_older_api_over_grpc():
    output = output_of("dropin_legacy.py")
    assert "holds NaN" in output
    assert "far from the majority" in output
    assert figure("Median loss", output) < 0.2


@pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
def test_pytorch_with_batch_norm():
    output = output_of("dropin_pytorch.py")
    assert figure("Accuracy", output) > 0.93
    assert "Batches tracked 80 (torch.int64)" in output
    assert figure("Smallest running variance", output) > 0
