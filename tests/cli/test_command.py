"""The command, from files to files."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from licchavi import CovariantLicchavi, PublishedModel
from licchavi_cli.main import main
from licchavi_simulation.attacks import ATTACKS
from licchavi_simulation.populations import POPULATIONS, synthetic

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def licchavi(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.showwarning", None)

    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["licchavi", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.fixture
def table(licchavi):
    answers = synthetic(users=60, items=8, answers=5, scale=(1, 5), levels=5).table
    answers.to_csv("answers.csv", index=False)
    return answers


def scores(folder):
    return pd.read_csv(Path(folder, "scores.csv"), index_col="item")["score"].sort_index()


def test_the_built_in_population_is_nearer_the_truth_than_an_item_mean(licchavi):
    printed = licchavi("simulate", "--out", "out").lower()
    errors = [
        float(line.split()[-1])
        for line in printed.splitlines()
        if line.strip().startswith(("covariant licchavi", "item mean"))
    ]
    assert "most agreed" in printed and "most divisive" in printed
    assert errors[0] < errors[1] / 2
    assert {path.name for path in Path("out").iterdir()} == {
        "scores.csv",
        "model.npz",
        "report.html",
    }


@pytest.mark.parametrize(
    "options",
    [
        (),
        ("--send", "samples"),
        ("--method", "paper"),
        ("--promise", 5, 1),
        ("--loss", f"{EXAMPLES / 'own_loss.py'}:POISSON"),
        ("--item-features", "features.csv", "--user-facts", "facts.csv"),
        ("--voting-rights", "rights.csv", "--unverified-right", 1, "--unverified-cap", 3),
    ],
    ids=lambda options: str(options[0] if options else "defaults"),
)
def test_simulate_equals_fit(licchavi, table, options):
    Path("features.csv").write_text("item,x\n" + "".join(f"{j},{j % 3}\n" for j in range(8)))
    Path("facts.csv").write_text("user,side\n" + "".join(f"{n},{'lr'[n % 2]}\n" for n in range(50)))
    Path("rights.csv").write_text("user,voting_right\n" + "".join(f"{n},2\n" for n in range(40)))
    for command in ("fit", "simulate"):
        licchavi(command, "answers.csv", "--scale", 1, 5, "--out", command, *options)
    assert scores("simulate").to_numpy() == pytest.approx(scores("fit").to_numpy(), abs=1e-6)


def test_fit_and_predict_equal_the_estimator(licchavi, table):
    estimator = CovariantLicchavi().fit(table)
    licchavi("fit", "answers.csv", "--out", "out")
    user = table["user"].value_counts().idxmin()
    table[table["user"] == user].drop(columns="user").to_csv("mine.csv", index=False)
    printed = licchavi("predict", "out", "mine.csv", "--out", "predictions.csv")
    found = pd.read_csv("predictions.csv").assign(user=user)
    assert scores("out").to_numpy() == pytest.approx(estimator.scores_.to_numpy(), abs=1e-4)
    assert found["prediction"].to_numpy() == pytest.approx(estimator.predict(found), abs=1e-3)
    asked = int(printed.split("ask next: ")[1].split()[0])
    assert not found.set_index("item")["answered"][asked]


def test_a_tiny_table_still_shows_its_scores(licchavi):
    Path("a.csv").write_text("user,item,value\n1,parks,5\n1,roads,1\n2,parks,4\n")
    printed = licchavi("fit", "a.csv")
    assert printed.index("too few voters") < printed.index("parks") < printed.index("roads")


def test_comparisons_and_new_items(licchavi):
    Path("duels.csv").write_text("user,winner,loser\n1,c,a\n1,b,a\n2,c,b\n3,c,a\n")
    Path("features.csv").write_text("item,size\na,1\nb,2\nc,3\n")
    Path("new.csv").write_text("item,size\nsmall,0\nlarge,9\n")
    Path("mine.csv").write_text("winner,loser\nb,a\n")
    licchavi("fit", "duels.csv", "--item-features", "features.csv", "--out", "out")
    printed = licchavi("predict", "out", "mine.csv", "--new-items", "new.csv")
    assert printed.index("large") < printed.index("small")
    assert " against " in printed


def test_an_attack_is_shown_beside_the_baselines(licchavi, table):
    printed = licchavi(
        "simulate",
        "answers.csv",
        "--attack",
        "nuke",
        "--attackers",
        0.2,
        "--target",
        3,
        "--out",
        "o",
    )
    assert "12 fake accounts (nuke) pushed item 3 down" in printed
    assert "item mean" in printed.lower()
    assert PublishedModel.load("o").participants == 72


def test_the_audit_keeps_proof_and_attack_apart(licchavi, table):
    licchavi("audit", "answers.csv", "--item", 3, "--shift", 0.3, "--seconds", 3, "--out", "out")
    audited = pd.read_csv("out/audit.csv", index_col="item")
    assert 0 < audited["move_proven"][3] <= audited["move_achieved"][3]
    assert audited["move_achieved"].drop(3).isna().all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("fit", "absent.csv"), "absent.csv"),
        (("fit", "wild.csv"), "wild.csv, row 4: the answer 9999 is far outside"),
        (("fit", "answers.csv", "--out", "answers.csv/out"), "is a file"),
        (("fit", "answers.csv", "--column", "user"), "joined by '='"),
        (("fit", "answers.csv", "--method", "best"), "'best'"),
        (("fit", "answers.csv", "--loss", "absent.py:f"), "cannot load"),
        (("simulate", "--attack", "magic"), "no attack 'magic'"),
        (("simulate", "--attackers", 0.1), "need --attack"),
        (("simulate", "--population", "mars"), "no population 'mars'"),
        (("simulate", "answers.csv", "--users", 5), "leave out DATA"),
        (("simulate", "answers.csv", "--engine", "steam"), "steam"),
        (("predict", ".", "answers.csv"), "there is no model"),
    ],
)
def test_bad_input_is_one_message(licchavi, table, words, message):
    Path("wild.csv").write_text("user,item,value\n1,a,1\n2,a,5\n3,a,9999\n")
    assert message in licchavi(*words, status=1)


def test_users_text_cannot_drive_the_terminal(licchavi):
    name = "\x1b]0;owned\x07[bold]"
    pd.DataFrame({"user": range(30), "item": "a", "value": np.arange(30) % 5}).to_csv(
        "a.csv", index=False
    )
    Path("items.csv").write_text(f"item,text\na,{name}\n")
    printed = licchavi("fit", "a.csv", "--items", "items.csv")
    assert "[bold]" in printed
    assert "\x1b" not in printed and "\x07" not in printed


def test_help_names_every_attack_and_population(licchavi, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    printed = licchavi("simulate", "--help")
    assert all(name in printed for name in (*ATTACKS, *POPULATIONS))


def test_help_loads_neither_flower_nor_pandas():
    code = "import sys, licchavi_cli.main; sys.exit(bool({'flwr', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_every_real_export_fits(licchavi, real_data):
    for folder in (*(real_data / "polis").iterdir(), real_data / "tournesol"):
        licchavi("fit", folder, "--out", folder.name)
        assert np.isfinite(scores(folder.name)).all()


def test_a_real_conversation_simulates_as_it_fits(licchavi, real_data):
    for command in ("fit", "simulate"):
        licchavi(command, real_data / "polis/vtaiwan.uberx", "--out", command)
    assert scores("simulate").to_numpy() == pytest.approx(scores("fit").to_numpy(), abs=1e-8)
