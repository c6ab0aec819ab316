import pytest

from licchavi.errors import InputError
from licchavi.files import read_item_features, read_items, read_user_facts, read_voting_rights


@pytest.mark.parametrize(
    "text",
    [
        "user,voting_right\n007,1.5\n7,0\n",
        "Rights\n\nShares;ID\n1,5;007\n0;7\n",
        "Year,2024\nuser,weight\n007,1.5\n7,0\n",
        "name,Trust score,voter\nx,1.5,007\ny,0,7\n",
    ],
)
def test_voting_rights(write, text):
    assert read_voting_rights(write(text)).to_dict() == {"007": 1.5, "7": 0}


def test_features(write):
    path = write("size,title,item,organic,shop\n2.5,1984,007,yes,North\n-1,Tea,b,no,South\n")
    assert read_item_features(path).to_dict("index") == {
        "007": {"organic": 1, "size": 2.5},
        "b": {"organic": 0, "size": -1},
    }


def test_facts(write):
    path = write(
        "user,region,age,zip,household\n"
        "a,North,31,01234,1\nb,north,,75001,2\nc,North,NA,,4+\nd,NA,2.5,75001,1\ne,,3,75001,2\n"
    )
    facts = read_user_facts(path)
    assert list(facts["age"].dropna()) == [31, 2.5, 3]
    assert facts["region"].value_counts().to_dict() == {"North": 3, "NA": 1}
    assert list(facts["zip"].cat.categories) == ["01234", "75001"]
    assert facts.loc["c", "household"] == "4+"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("item,text\nz,Parks\n007,\n", {"z": "Parks", "007": ""}),
        ("id,statement\nz,Parks\n", {"z": "Parks"}),
        (",text\nz,Parks\n", {"z": "Parks"}),
        ("item\nz\n\ntitle\n", {"z": "", "title": ""}),
        ("Statement\nMore parks\n", {"More parks": ""}),
    ],
)
def test_catalogues(write, text, expected):
    assert list(read_items(write(text)).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_voting_rights, "user,weight\na,-1\n", "row 2.*not a voting right"),
        (read_voting_rights, "user,weight\na,\n", "row 2.*not a voting right"),
        (read_voting_rights, "user,weight\na,1\nb,1\na,2\n", "row 4.*already in row 2"),
        (read_voting_rights, "user,weight\n", "no rows"),
        (read_item_features, "item,size\na,1\nb,\n", "row 3.*Every item needs one"),
        (read_item_features, "item,size\na,1\nb,big\n", "row 3.*'big'"),
        (read_item_features, "item,size,mass\na,1,2 kg\n", "row 2.*'2 kg'"),
        (read_item_features, "item,title\na,Tea\n", "no column of numbers"),
        (read_user_facts, "user,age\na,1\nb,2\nc,3O\n", "row 4.*'3O'"),
        (read_items, "colour,size\nred,1\n", "no item column"),
    ],
)
def test_refusals(write, reader, text, message):
    with pytest.raises(InputError, match=message):
        reader(write(text))
