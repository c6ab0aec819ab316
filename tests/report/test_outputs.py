"""The output folder."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from licchavi import CovariantLicchavi
from licchavi.errors import InputError
from licchavi.frames import vote_frame
from licchavi.published import PublishedModel
from licchavi_cli import outputs
from licchavi_cli.outputs import write_outputs
from licchavi_cli.report import listing


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_folder_holds_scores_model_and_report(tmp_path, town):
    population, model = town
    folder = tmp_path / "new" / "out"
    write_outputs(folder, model, texts=population.texts)
    assert set(contents(folder)) == {"scores.csv", "model.npz", "report.html"}
    scores = pd.read_csv(folder / "scores.csv", dtype={"item": str})
    expected = vote_frame(model)
    assert list(scores) == ["item", *expected, "text"]
    assert scores.columns[1] == "score"
    assert scores["score"].is_monotonic_decreasing
    np.testing.assert_allclose(scores[list(expected)], expected.loc[scores["item"]])
    assert scores["text"].tolist() == [population.texts[item] for item in scores["item"]]
    np.testing.assert_array_equal(PublishedModel.load(folder).vote.score, model.vote.score)


def test_a_spreadsheet_gets_no_formula_and_no_lone_answer(tmp_path):
    table = pd.DataFrame({"user": [*range(9), 0], "item": ["=1+1"] * 9 + ["lone"], "value": 4})
    model = CovariantLicchavi(scale=(1, 5)).fit(table).model_
    write_outputs(tmp_path, model, texts={"lone": "@SUM(A1)"})
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="item")
    assert scores.loc["'=1+1", "tally"] == pytest.approx(4)
    assert scores.loc["lone", "text"] == "'@SUM(A1)"
    assert np.isnan(scores.loc["lone", "tally"])


@pytest.mark.parametrize("step", ["render", "write_csv", "write_atomically"])
def test_a_failure_leaves_the_last_results_whole(tmp_path, town, monkeypatch, step):
    for name in ("scores.csv", "model.npz", "report.html"):
        (tmp_path / name).write_text("old")
    before = contents(tmp_path)

    def fail(*args, **kwargs):
        raise OSError("disk full")

    monkeypatch.setattr(outputs, step, fail)
    with pytest.raises(OSError, match="disk full"):
        write_outputs(tmp_path, town[1])
    assert contents(tmp_path) == before


def test_a_folder_in_the_way_is_named(tmp_path, town):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(InputError, match=r"report\.html"):
        write_outputs(tmp_path, town[1])
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_private_file_stays_private(tmp_path, town):
    (tmp_path / "scores.csv").touch(mode=0o600)
    write_outputs(tmp_path, town[1])
    assert (tmp_path / "scores.csv").stat().st_mode & 0o777 == 0o600


def test_a_huge_catalogue_lists_its_most_answered_items(tmp_path, town, monkeypatch):
    monkeypatch.setattr(listing, "MOST_ROWS", 5)
    write_outputs(tmp_path, town[1])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    data = json.loads(re.search(r'id="listing">(.*?)</script>', page)[1])
    assert sorted(data["voters"]) == sorted(town[1].vote.voters)[-5:]
