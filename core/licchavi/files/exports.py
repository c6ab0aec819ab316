"""What the exports of Polis, Tournesol and MovieLens keep beside their answers."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from licchavi.files.answers import count
from licchavi.files.dataset import Dataset
from licchavi.files.ids import read_ids, sort_ids
from licchavi.files.limits import check_limit
from licchavi.files.numbers import read_numbers
from licchavi.files.opening import beside, open_table
from licchavi.files.side_tables import read_items, texts_in, voting_rights_in
from licchavi.files.table import Table
from licchavi.files.values import Scale

POLIS_FILE = re.compile(r"(.*?)(participants?-)?votes\.csv", re.IGNORECASE)


@dataclass(frozen=True)
class Export:
    """What a format fixes, and the step that adds the content of its other files."""

    table: Table
    scale: Scale | None = None
    layout: str | None = None
    criterion: str | None = None
    complete: Callable[[Dataset, Path], Dataset] = lambda dataset, path: dataset


def recognise(table: Table) -> Export:
    """The format of a table, told by its columns."""
    if table.has("voterid", "commentid", "vote"):
        return Export(table, (-1.0, 1.0), "long", complete=_add_polis)
    if table.has("participant", "groupid", "nvotes"):
        return Export(table, (-1.0, 1.0), "wide", complete=_add_polis)
    if table.has("publicusername", "videoa", "videob", "score"):
        table = _on_one_scale(table)
        return Export(table, (-10.0, 10.0), "long", "largely_recommended", _add_tournesol)
    if table.has("userid", "movieid", "rating"):
        return Export(table, complete=_add_movielens)
    return Export(table)


def _add_polis(dataset: Dataset, path: Path) -> Dataset:
    prefix = found[1] if (found := POLIS_FILE.fullmatch(path.name)) else ""
    if summary := beside(path, f"{prefix}summary.csv"):
        rows = csv.reader(_lines(summary, "utf-8-sig")[:1])
        topic = next((row[1] for row in rows if len(row) > 1 and row[0].lower() == "topic"), "")
        dataset = replace(dataset, title=topic.strip() or dataset.title)
    if not (comments := beside(path, f"{prefix}comments.csv")):
        return dataset
    table = open_table(comments)
    texts = texts_in(table)
    removed = set()
    if table.has("moderated"):
        (ids,) = read_ids(table.cells(table.require("item")))
        removed = set(ids[read_numbers(table.cells(table.named("moderated"))) == -1])
    if removed:
        kept = np.flatnonzero(~dataset.table["item"].isin(removed))
        note = (
            f"Left out {count(len(removed), 'statement')} that moderators removed, "
            f"with {count(len(dataset.table) - len(kept), 'vote')}."
        )
        dataset = replace(dataset.select(kept), notes=(*dataset.notes, note))
    return _with_catalogue(dataset, {item: texts[item] for item in texts.keys() - removed})


def _on_one_scale(table: Table) -> Table:
    """Some Tournesol exports give each comparison its own maximum, in `score_max`."""
    if not table.has("scoremax"):
        return table
    score, limit = table.named("score"), table.cells(table.named("scoremax"))
    maxima = np.nan_to_num(read_numbers(limit), nan=10.0)
    if (maxima <= 0).any():
        limit.refuse((maxima <= 0).argmax(), "is not positive.")
    columns = list(table.columns)
    columns[score] = pa.chunked_array([read_numbers(table.cells(score)) * 10 / maxima])
    return replace(table, columns=columns)


def _add_tournesol(dataset: Dataset, path: Path) -> Dataset:
    if not (users := beside(path, "users.csv")):
        return dataset
    # Tournesol leaves the trust score blank until it has computed one.
    return replace(dataset, voting_rights=voting_rights_in(open_table(users), blank=0.0))


def _add_movielens(dataset: Dataset, path: Path) -> Dataset:
    name = path.name.lower()
    if name == "u.data" and (movies := beside(path, "u.item")):
        titles = _titles(movies, "|", "latin-1")
    elif name == "ratings.dat" and (movies := beside(path, "movies.dat")):
        titles = _titles(movies, "::", "utf-8-sig")
    elif movies := beside(path, "movies.csv"):
        titles = read_items(movies)
    else:
        return dataset
    # Other data borrows this layout, so the stars are assumed only where the values are stars.
    values = dataset.table["value"]
    if dataset.scale is None and values.isin(np.arange(1, 11) / 2).all() and values.max() == 5:
        dataset = replace(dataset, scale=(0.5 if (values % 1).any() else 1.0, 5.0))
    return _with_catalogue(dataset, titles)


def _titles(path: Path, separator: str, encoding: str) -> dict[str, str]:
    rows = (line.split(separator) for line in _lines(path, encoding))
    return {row[0].strip(): row[1].strip() for row in rows if len(row) > 1}


def _lines(path: Path, encoding: str) -> list[str]:
    """Lines that hold only labels, where a garbled letter is no reason to refuse the answers."""
    check_limit(path, "bytes", path.stat().st_size)
    return path.read_text(encoding, errors="replace").split("\n")


def _with_catalogue(dataset: Dataset, texts: dict[str, str]) -> Dataset:
    items = sort_ids([*texts, *dataset.table["item"].cat.categories])
    return replace(dataset, items=items, texts={i: texts[i] for i in items if texts.get(i)})
