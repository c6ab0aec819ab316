import pytest
from hypothesis import given
from hypothesis import strategies as st

from licchavi.errors import InputError
from licchavi.files import read_dataset

ANSWER = st.tuples(
    st.sampled_from("uv"), st.permutations("xyz"), st.integers(-2, 2), st.integers(0, 3)
)


def save(folder, header, answers):
    path = folder / "data.csv"
    lines = [f"{user},{a},{b},{value},{time}" for user, (a, b, _), value, time in answers]
    path.write_text("\n".join([header, *lines]))
    return read_dataset(path, scale=(-2, 2)).table


@given(st.lists(ANSWER, min_size=1, max_size=25), st.randoms(use_true_random=False))
def test_against_a_naive_version(tmp_path_factory, rows, answers, random):
    folder = tmp_path_factory.mktemp("repeats")

    def facing_one_way(user, a, b, value):
        return (user, min(a, b), max(a, b)), value if a < b else -value

    last, timed = {}, {}
    for user, (a, b, _), value, time in answers:
        key, last[key] = facing_one_way(user, a, b, value)
        timed.setdefault(key, []).append((-time, last[key]))
    table = save(folder, "user,item_a,item_b,value,note", answers)
    assert [facing_one_way(*row) for row in rows(table)] == sorted(last.items())
    table = save(folder, "user,item_a,item_b,value,time", answers)
    latest = sorted((key, min(rivals)[1]) for key, rivals in timed.items())
    assert [facing_one_way(*row) for row in rows(table)] == latest
    random.shuffle(answers)
    assert save(folder, "user,item_a,item_b,value,time", answers).equals(table)


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("1000", "999"),
        ("2024-02-01", "2024-01-31 23:00"),
        ("2024-01-01T10:00:00Z", "2024-01-01T11:00:00+02:00"),
        ("2024/01/01 9:00:00 PM GMT+1", "2024/01/01 9:30:00 PM GMT+2"),
        ("01/02/2024", "31/01/2024"),
        ("2/1/2024 9:05", "1/31/2024 10:05"),
        ("01.02.24", "31.01.24"),
        ("1 Feb 2024", "31 Jan 2024"),
        ("Tue Feb 13 12:58:16 WIB 2018", "Wed Jan 31 12:58:16 WIB 2018"),
        ("03/04/2024", "01/02/2024"),
        ("2024-01-01", ""),
    ],
)
def test_spellings_of_time(write, later, earlier):
    dataset = read_dataset(write(f"user,item,value,date\nu,x,5,{later}\nu,x,1,{earlier}\n"))
    assert list(dataset.table["value"]) == [5]
    assert dataset.notes == ("Left out 1 repeated answer: the latest counts.",)


def test_an_unclear_time_is_refused_only_if_it_matters(write):
    text = "user,item,value,date\nu,x,5,01/02/2024\nu,x,1,02/01/2024\n"
    with pytest.raises(InputError, match="the day or the month"):
        read_dataset(write(text))
    assert list(read_dataset(write(text + "u,y,2,13/01/2024\n")).table["value"]) == [5, 2]
    text = "user,item,value,date\nu,x,5,soon\nu,x,{},2024-01-01\n"
    assert len(read_dataset(write(text.format(5))).table) == 1
    with pytest.raises(InputError, match=r"row 2.*'soon' is not a time"):
        read_dataset(write(text.format(4)))
