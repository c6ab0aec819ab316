import pandas as pd
import pytest

from licchavi.files import read_dataset


@pytest.mark.parametrize("prefix", ["", "2024-abc-"])
def test_polis(tmp_path, write, rows, prefix):
    write(
        "timestamp,comment-id,voter-id,vote\n9,0,5,-1\n8,0,5,1\n7,1,6,1\n7,10,5,0\n7,0,7,\n",
        f"{prefix}votes.csv",
    )
    write(
        "participant,group-id,n-comments,n-votes,n-agree,n-disagree,0,1,2,10\n"
        "5,,0,2,0,1,-1,,,0\n6,1,0,1,1,0,,1,,\n",
        f"{prefix}participants-votes.csv",
    )
    write(
        "comment-id,author-id,moderated,comment-body\n"
        '10,5,0,"More,\nparks"\n2,5,1,公園\n1,5,-1,Spam\n0,5,1,Less noise\n',
        f"{prefix}comments.csv",
    )
    write('topic,"Our town, tomorrow"\nviews,3\n', f"{prefix}summary.csv")
    for path in [tmp_path, *tmp_path.glob("*votes.csv")]:
        dataset = read_dataset(path)
        assert rows(dataset.table) == [("5", "0", -1), ("5", "10", 0)]
        assert list(dataset.table["user"].cat.categories) == ["5"]
        assert dataset.items == ["0", "2", "10"]
        assert dataset.texts == {"0": "Less noise", "2": "公園", "10": "More,\nparks"}
        assert (dataset.scale, dataset.title) == ((-1, 1), "Our town, tomorrow")
    assert read_dataset(tmp_path).locate(1).endswith("votes.csv, row 5")


def test_tournesol(tmp_path, write, rows):
    write(
        "public_username,video_a,video_b,criteria,score,score_max,week_date\n"
        "u,-x,y,largely_recommended,-4,10,2021-01-11\nu,-x,y,importance,1,2,2021-01-11\n",
        "comparisons.csv",
    )
    write("public_username,trust_score\nu,0.5\nv,\n", "users.csv")
    dataset = read_dataset(tmp_path)
    assert rows(dataset.table) == [("u", "-x", "y", -4)]
    assert (dataset.scale, dataset.voting_rights.to_dict()) == ((-10, 10), {"u": 0.5, "v": 0})
    assert rows(read_dataset(tmp_path, criterion="Importance").table) == [("u", "-x", "y", 5)]


@pytest.mark.parametrize(
    "files",
    [
        {
            "ratings.csv": "userId,movieId,rating,timestamp\n1,2,5.0,9\n",
            "movies.csv": "movieId,title,genres\n2,Été (1990),Drama\n3,Other,Drama\n",
            "tags.csv": "userId,movieId,tag\n1,2,slow\n",
        },
        {"ratings.dat": "1::2::5::9\n", "movies.dat": "2::Été (1990)::Drama\n3::Other::Drama\n"},
        {"u.data": "1\t2\t5\t9\n", "u.item": "2|Été (1990)|0\n3|Other|0\n".encode("latin-1")},
    ],
)
def test_movielens(tmp_path, write, rows, files):
    for name, content in files.items():
        write(content, name)
    dataset = read_dataset(tmp_path)
    assert (rows(dataset.table), dataset.scale) == ([("1", "2", 5)], (1, 5))
    assert dataset.texts == {"2": "Été (1990)", "3": "Other"}


@pytest.mark.parametrize(
    ("name", "votes", "statements"),
    [
        ("brexit-consensus", 5303, 50),
        ("vtaiwan.uberx", 49348, 119),
        ("american-assembly.bowling-green", 225040, 607),
    ],
)
def test_real_polis_exports(real_data, name, votes, statements):
    folder = real_data / "polis" / name
    dataset = read_dataset(folder)
    assert (len(dataset.table), len(dataset.texts)) == (votes, statements)
    matrix = pd.read_csv(folder / "participants-votes.csv")[dataset.items]
    assert (matrix.count().sum(), matrix.sum().sum()) == (votes, dataset.table["value"].sum())
    assert read_dataset(folder / "participants-votes.csv").table.equals(dataset.table)


def test_real_tournesol_export(real_data):
    dataset = read_dataset(real_data / "tournesol")
    assert (len(dataset.table), len(dataset.voting_rights)) == (21244, 5)


def test_real_tables_read_as_pandas_reads_them(real_data, rows):
    paths = [*real_data.glob("splits/*/*.csv"), *real_data.glob("activity-bias/*.csv")]
    assert paths
    for path in paths:
        expected = pd.read_csv(path, dtype=str, na_filter=False).astype({"value": float})
        assert set(rows(read_dataset(path).table)) == set(rows(expected))
