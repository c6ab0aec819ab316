import csv
import os

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from licchavi.atomic import write_atomically
from licchavi.files import read_answers, write_csv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    items = ["=1+1", "-abc", "@x", "\t=1", "-1", "公園\r=1"]
    frame = pd.DataFrame({"=score": -0.5}, index=pd.CategoricalIndex(items, name="item"))
    write_csv(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        header, *body = csv.reader(file)
    assert header == ["item", "'=score"]
    assert [row[0] for row in body] == ["'=1+1", "'-abc", "'@x", "'\t=1", "-1", "公園\r=1"]
    assert {row[1] for row in body} == {"-0.5"}
    assert list(frame.index) == items


@given(
    st.dictionaries(
        st.text("=+-@'\",;\n 07a園", min_size=1).filter(lambda name: name == name.strip()),
        st.floats(allow_nan=False, allow_infinity=False),
    )
)
def test_what_is_written_reads_back(tmp_path_factory, rows, answers):
    path = tmp_path_factory.mktemp("writing") / "out.csv"
    write_csv(pd.DataFrame({"item": list(answers), "value": list(answers.values())}), path)
    assert dict(rows(read_answers(path))) == answers


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model"
    write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model"):
        write_atomically(path, b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "key"
    write_atomically(path, b"public")
    for private in (True, False):
        write_atomically(path, b"secret", private=private)
        assert path.stat().st_mode & 0o777 == 0o600
