import pytest

from licchavi.errors import InputError
from licchavi.files import read_answers, read_dataset

EXPECTED = [("2", "007", 1.5), ("2", "time", 4), ("3", "007", 2)]
SAVED = {
    "clean": "user,007,time\n2,1.5,4\n3,2,\n",
    "short rows": "user,007,time\n2,1.5,4\n3,2\n",
    "shuffled": "time;Respondent ID;007\nNA;3;2\n4;2;1,5\n",
    "no corner": ",007,time\n2,1.5,4\n3,2,\n",
    "saved index": ",id,007,time\n0,2,1.5,4\n1,3,2,\n",
    "title": "Survey,,\n\nid,007,time\n2,1.5,4\n3,2,\n",
    "other columns": "id,Age,007,Remarks,time\n2,40,1.5,fine,4\n3,50,2,,\n",
    "form": "Timestamp,007,time\n1/1/2024 10:00,1.5,4\n1/1/2024 11:00,2,\n",
    "repeated user": "id,timestamp,007,time\n2,9,1.5,\n2,8,3,4\n3,9,2,\n4,9,,\n",
    "qualtrics": "Progress,ResponseId,007,time\nProgress,Response ID,Bond?,Time?\n"
    '"{""ImportId"":""progress""}",x,y,z\n100,2,1.5,4\n50,3,2,\n',
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_matrices(write, rows, text):
    assert rows(read_dataset(write(text)).table) == EXPECTED


def test_what_is_left_out_is_said(write):
    (note,) = read_dataset(write(SAVED["other columns"])).notes
    assert "'Age', 'Remarks'" in note


def test_options(write, rows):
    path = write("code,score,income\nu,1,900\n")
    dataset = read_dataset(path, layout="wide", columns={"user": "code"}, ignore=["income"])
    assert rows(dataset.table) == [("u", "score", 1)]
    assert dataset.locate(0) == f"{path}, row 2, column 'score'"


def test_words_and_a_user_column_of_any_name(write, rows):
    table = read_answers(write("tea,Nickname,milk\nAgree,kit,pass\n"))
    assert rows(table) == [("kit", "milk", 0), ("kit", "tea", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,x,y\nu,1,2\nv,3,bad\n", "row 3, column 'y': 'bad'"),
        ("user,x,y\nu,1,2\nv,3,9\n", "row 3, column 'y': '9' is off the scale"),
        ("user,x,y\nu,1,2\nTotal,1,2\n", "row of totals"),
        ("user,x,x\nu,1,2\n", "several columns are named 'x'"),
        ("user,x,,y\nu,1,2,3\n", "column 3 holds values but has no name"),
        ("user,thing,points\n1,1,1\n1,2,1\n1,3,2\n", "no column names the item"),
        ("who,thing,points\n1,1,1\n2,2,1\n", "layout is not clear"),
        ("user,x,y,score\nu,1,2,3\n", "--layout wide"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(text), scale=(1, 5))
