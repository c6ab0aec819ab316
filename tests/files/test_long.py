import re

import pytest

from licchavi.errors import InputError
from licchavi.files import read_answers, read_dataset

CLEAN = "user,item,value\n007,café au lait,1.5\n7,NA,-2\n007,NA,3\n"
EXPECTED = [("7", "NA", -2.0), ("007", "NA", 3.0), ("007", "café au lait", 1.5)]
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("1.5", '"1,5"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "other names": CLEAN.replace("user,item,value", "User ID ,MOVIE,Rating"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "rows of spaces": CLEAN.replace("\n", "\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",NA", ', "NA"'),
    "title": "Ratings, by user\n\n" + CLEAN,
    "padded title": "Ratings,,\n,,\n" + CLEAN,
    "export details": "User,admin\nYear,2024\n" + CLEAN,
    "title with commas": "Tea, coffee, and more, 2024\n" + CLEAN.replace(",", ";"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "accents and spaces": CLEAN.replace("é ", "e\u0301\u00a0"),
    "shuffled": "value,note,item,user\n3,x,NA,007\n1.5,,café au lait,007\n-2,y,NA,7\n",
    "blank values": CLEAN + "8,tea,\n8,NA,N/A\n007,NA,\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(write, rows, text):
    table = read_dataset(write(text)).table
    assert rows(table) == EXPECTED
    assert list(map(str, table.dtypes)) == ["category", "category", "float64"]
    assert list(table["user"].cat.categories) == ["7", "007"]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("8,tea,good", "row 6, column 'value': 'good' is not a plain number"),
        ("8,tea,yes", "cannot be mixed"),
        ("8,tea,99", "row 6, column 'value': '99' is off the scale, -5 to 5"),
        ("8,tea,inf", "row 6, column 'value': 'inf' is not a finite"),
        ("8,tea,1e999", "is not a finite"),
        ("8,tea,1,5", "row 6: more cells than the 3 of the header"),
        ("8,,1", "row 6, column 'item': a blank cell"),
        ("8;tea;1", "row 6, column 'item': a blank cell"),
        ('8,tea,"1\n9,tea,2', "row 6: a quote opens and never closes"),
        ("8," + "x" * 1001 + ",1", "row 6, column 'item': 1,001 characters in an id"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_row_is_named(write, last, message):
    with pytest.raises(InputError, match=r"data\.csv, row 6") as error:
        read_dataset(write(f"{CLEAN}\n{last}\n"), scale=(-5, 5))
    assert message in str(error.value)


def test_a_long_row_far_from_the_header_is_named(write):
    with pytest.raises(InputError, match="row 103: more cells"):
        read_dataset(write("Title\nuser,item,value\n" + "1,a,1\n" * 100 + "1,b,1,5\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("user,item,value\n", "no answers"),
        ("user,item,value\n1,a,\n", "no answers"),
        (CLEAN.encode("latin-1"), "line 2: the text is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("1,31,2.5,1260\n2,32,3,1261\n", "put a header above"),
        ("user,value\n1,2\n", "no item column"),
        ("user,item,rating,score\n1,a,2,3\n", "--column value=NAME"),
        ('user,item,value\n1,a,"1,234"\n', "thousands separator"),
        ("user;item;value\n1;a;1,5\n1;b;1.234\n", "thousands separator"),
        ("user,item,value\n1,a,agree\n1,b,agree\n1,c,true\n", "row 4, column 'value': 'true'"),
    ],
)
def test_a_bad_file_is_explained(write, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_dataset(write(content))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": (5, 1)}, "the lower first"),
        ({"layout": "tall"}, "'long' or 'wide'"),
        ({"columns": {"person": "user"}}, "not a column's role"),
        ({"columns": {"user": "who"}}, "no column is named 'who'"),
        ({"columns": {"user": "item", "item": "item"}}, "two roles"),
        ({"sheet": "One"}, "only to xlsx"),
        ({"criterion": "taste"}, "no criterion column"),
    ],
)
def test_a_bad_option_is_explained(write, options, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(CLEAN), **options)


def test_columns_by_option_even_if_the_data_looks_like_a_header(write, rows):
    path = write("who,what,view\nmember,movie,yes\nb,book,no\n")
    dataset = read_dataset(path, columns={"user": "Who", "item": "what", "value": "view"})
    assert rows(dataset.table) == [("b", "book", 0), ("member", "movie", 1)]


def test_a_wild_value_sets_no_scale_and_can_be_located(write):
    path = write('Title\nuser,item,value\nb,"two\nlines",3\n\na,x,999\n')
    dataset = read_dataset(path)
    assert dataset.scale is None
    assert dataset.locate(dataset.table["value"].argmax()) == f"{path}, row 5"


@pytest.mark.parametrize(
    ("words", "given", "values", "scale"),
    [
        ("Agree,DISAGREE,pass", None, [1, -1, 0], (-1, 1)),
        ("yes,no", None, [1, 0], (0, 1)),
        ("yes,no,abstain", None, [1, -1, 0], (-1, 1)),
        ("TRUE,FALSE", (-1, 1), [1, -1], (-1, 1)),
        ("Strongly agree,disagree", None, [2, -1], (-2, 2)),
        ("agree,neutral", (1, 5), [4, 3], (1, 5)),
    ],
)
def test_words(write, words, given, values, scale):
    lines = [f"u,{at},{word}" for at, word in enumerate(words.split(","))]
    dataset = read_dataset(write("\n".join(["user,item,vote", *lines])), scale=given)
    assert (list(dataset.table["value"]), dataset.scale) == (values, scale)


def test_own_answers(write, rows):
    assert rows(read_answers(write("Item;Rating\n007;1,5\n007;2,5\n"))) == [("007", 2.5)]
    assert rows(read_answers(write(CLEAN))) == EXPECTED
    pairs = read_answers(write("item_a,item_b,value\nx,y,1\ny,z,0\n"))
    assert rows(pairs) == [("x", "y", 1), ("y", "z", 0)]
    with pytest.raises(InputError, match="totals"):
        read_answers(write("item,value\na,1\nTotal,1\n"))


@pytest.mark.parametrize("header", ["item,value", "user,item_a,item_b,value"])
def test_a_person_may_have_answered_nothing(write, header):
    table = read_answers(write(header + "\n"))
    assert table.empty
    assert list(table.columns) == header.split(",")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("user,item_a,item_b,value\nu,x,y,-2\nu,x,z,0\n", [-2, 0]),
        ("user,winner,loser\nu,y,x\nu,z,x\n", [1, 1]),
        ("user,winner,loser,score\nu,y,x,3\nu,z,x,1\n", [3, 1]),
        ("user,left,right,winner\nu,x,y,x\nu,x,z,Tie\n", [-1, 0]),
        ("user,left,right,preference\nu,x,y,Right\nu,x,z,left\n", [1, -1]),
        ("judge,model_a,model_b,winner\nu,x,y,model_b\nu,x,z,tie (bothbad)\n", [1, 0]),
        ("user,item1,item2,choice,score\nu,x,y,A,2\nu,x,z,B,3\n", [-2, 3]),
    ],
)
def test_comparison_layouts(write, rows, text, values):
    assert rows(read_dataset(write(text)).table) == [
        ("u", "x", "y", values[0]),
        ("u", "x", "z", values[1]),
    ]


def test_a_winner_called_a_is_an_item_before_it_is_a_side(write, rows):
    table = read_dataset(write("user,item_a,item_b,winner\nu,b,a,a\n")).table
    assert rows(table) == [("u", "b", "a", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,item_a,item_b,value\nu,x,x,1\n", "row 2.*compared with itself"),
        ("user,item_a,item_b,value\nu,x,y,1\nu,x,z,0\n", "may be labels"),
        ("user,item_a,item_b,winner\nu,x,y,z\n", "row 2.*neither"),
        ("user,winner,loser,value\nu,x,y,-1\n", "contradicts"),
        ("user,item,criterion,value\nu,x,taste,1\nu,x,price,2\n", "--criterion"),
    ],
)
def test_unclear_comparisons_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(text))
