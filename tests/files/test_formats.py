import random
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest

from licchavi.errors import InputError
from licchavi.files import read_dataset
from licchavi.files.limits import LIMITS

FRAME = pd.DataFrame(
    {
        "user": ["007", "7", "007", "7"],
        "item": [10, 10, 10, 2],
        "value": [1.5, 2, 3, None],
        "time": pd.to_datetime(["2024-02-01", "2024-01-01", "2024-01-01", "2024-01-01"]),
    }
)
EXPECTED = [("7", "10", 2), ("007", "10", 1.5)]


def save(frame, path):
    writers = {".csv": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}
    writers[path.suffix](path, index=frame.index.name is not None)
    return path


@pytest.fixture(params=["csv", "xlsx", "parquet"])
def path(request, tmp_path):
    return tmp_path / f"data.{request.param}"


def test_every_format_gives_the_same_table(path, rows):
    assert rows(read_dataset(save(FRAME, path)).table) == EXPECTED
    wide = pd.DataFrame({"x": [1, 2], "y": [None, 0.5]}, index=pd.Index(["u", "v"], name="user"))
    expected = [("u", "x", 1), ("v", "x", 2), ("v", "y", 0.5)]
    assert rows(read_dataset(save(wide, path)).table) == expected


def test_parquet_types(tmp_path, rows):
    frame = FRAME.astype({"user": "category", "item": float, "value": "Float32"})
    frame["tags"] = [["a"], [], ["b"], []]
    assert rows(read_dataset(save(frame, tmp_path / "data.parquet")).table) == EXPECTED
    with pytest.raises(InputError, match="no column is named"):
        read_dataset(tmp_path / "data.parquet", columns={"item": "tags"})


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(row)
    book.save(path)
    return path


def test_sheets(tmp_path, rows):
    table = [[], [None, "Title"], [None, "user", "item", "value"], [None, 1, "x", 2]]
    path = workbook(tmp_path / "a.xlsx", About=[["Read me"]], Votes=table)
    assert read_dataset(path).locate(0).endswith("row 4")
    workbook(path, Old=table, New=[*table, [None, 1, "y", "#DIV/0!"]])
    with pytest.raises(InputError, match=r"'Old', 'New'.*--sheet"):
        read_dataset(path)
    assert rows(read_dataset(path, sheet="old").table) == [("1", "x", 2)]
    with pytest.raises(InputError, match="row 5, column 'value': '#DIV/0!'"):
        read_dataset(path, sheet="New")


def test_one_far_cell_does_not_take_the_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "user", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="cells in a workbook"):
        read_dataset(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        *[("a.csv", limit) for limit in ("bytes", "rows", "columns", "cells")],
        *[("a.parquet", limit) for limit in ("rows", "columns", "cells", "bytes once unpacked")],
        ("a.xlsx", "bytes of unpacked workbook"),
    ],
)
def test_limits(tmp_path, monkeypatch, name, limit):
    monkeypatch.setitem(LIMITS, limit, 3)
    with pytest.raises(InputError, match=f"{limit}, but the limit is 3"):
        read_dataset(save(FRAME, tmp_path / name))


def test_repeated_text_in_parquet_counts_in_full(tmp_path, monkeypatch):
    frame = pd.DataFrame({"user": range(1000), "item": "x" * 1000, "value": 1})
    monkeypatch.setitem(LIMITS, "bytes once unpacked", 500_000)
    with pytest.raises(InputError, match="once unpacked"):
        read_dataset(save(frame, tmp_path / "a.parquet"))


def test_a_damaged_file_is_read_or_explained(path):
    whole = save(FRAME, path).read_bytes()
    generator = random.Random(0)
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[generator.randrange(len(whole))] = generator.choice(b'\0\n\r",;1x\xff')
        path.write_bytes(damaged)
        with suppress(InputError):
            assert read_dataset(path).table["value"].notna().all()


def test_paths(tmp_path, write, rows):
    with pytest.raises(InputError, match="No such file"):
        read_dataset(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no CSV"):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match="Use CSV"):
        read_dataset(write("{}", "a.json"))
    save(FRAME, tmp_path / "one.csv")
    assert rows(read_dataset(tmp_path).table) == EXPECTED
    save(FRAME, tmp_path / "two.csv")
    with pytest.raises(InputError, match=r"'one\.csv', 'two\.csv'"):
        read_dataset(tmp_path)
