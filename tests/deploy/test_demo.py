import signal
import sys

import pandas as pd
import pytest

from licchavi.published import MODEL_FILE

pytestmark = pytest.mark.usefixtures("needs_nginx")


def supernodes(process):
    return sum("flower-supernode" in command for command in process.family().values())


def test_the_demo_gives_the_simulations_scores_and_leaves_nothing_behind(site):
    demo = site.spawn("demo", "--out", "real", "--devices", 3)
    demo.expect("Asking")
    assert supernodes(demo) == 3
    assert demo.finish() == 0, demo.output
    assert not demo.family()
    assert not list((site.root / "tmp").iterdir())
    written = {path.name for path in (site.root / "real").iterdir()}
    assert written == {"answers.csv", "scores.csv", "report.html", MODEL_FILE}
    licchavi = [sys.executable, "-m", "licchavi_cli"]
    site.call("simulate", "real/answers.csv", "--out", "simulated", command=licchavi)
    real, simulated = (
        pd.read_csv(site.root / name / "scores.csv", index_col="item").sort_index()
        for name in ("real", "simulated")
    )
    pd.testing.assert_frame_equal(real.drop(columns="text"), simulated, atol=1e-6)


def test_ctrl_c_leaves_nothing_behind(site):
    demo = site.spawn("demo", "--devices", 3)
    site.wait_for(lambda: supernodes(demo), lambda: demo.output)
    demo.popen.send_signal(signal.SIGINT)
    demo.popen.send_signal(signal.SIGINT)
    assert demo.finish() != 0
    assert "Traceback" not in demo.output
    assert not demo.family()
    assert not list((site.root / "tmp").iterdir())


def test_the_demo_does_not_replace_real_answers(site):
    (site.root / "answers.csv").write_text("user,item,value\nu,a,1\n")
    assert "would replace" in site.call("demo", "--out", ".", status=1)
    assert (site.root / "answers.csv").read_text() == "user,item,value\nu,a,1\n"
