"""Cells as the ids of users and items."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from licchavi.files.limits import LIMITS, check_limit
from licchavi.files.table import Cells

_TOTALS = ["total", "totals", "grand total", "sum", "average"]


def read_ids(*columns: Cells) -> list[pd.Categorical]:
    """Each column's ids, over one sorted set of categories. A blank id is refused.

    Ids stay as typed, except for differences that nobody can see (padding, no-break spaces, the
    way an accent is encoded) and the apostrophe that keeps a spreadsheet from running a cell.
    """
    codes, spellings = zip(*map(_distinct_ids, columns), strict=True)
    encoded = pc.dictionary_encode(pa.concat_arrays(spellings))
    order = _order(encoded.dictionary)
    rank = np.argsort(order).astype(np.int32)[encoded.indices.to_numpy()]
    dtype = pd.CategoricalDtype(pd.Index(encoded.dictionary.take(order).to_pandas()))
    starts = np.cumsum([0, *map(len, spellings)])
    return [
        pd.Categorical.from_codes(rank[start:][own], dtype=dtype, validate=False)
        for start, own in zip(starts, codes, strict=False)
    ]


def sort_ids(ids: Iterable[str]) -> list[str]:
    """Distinct ids in the order of `read_ids`."""
    names = pa.array(set(ids), pa.string())
    return list(names.take(_order(names)).to_pylist())


def refuse_totals(cells: Cells) -> None:
    """Where each row is one user or item, a row of totals would pass for one more."""
    totals = pc.is_in(pc.utf8_lower(cells.text()), pa.array(_TOTALS)).to_numpy()
    if totals.any():
        cells.refuse(totals.argmax(), "looks like a row of totals. Remove or rename it.")


def _distinct_ids(cells: Cells) -> tuple[np.ndarray, pa.Array]:
    codes, names = cells.distinct()
    lengths = pc.utf8_length(names).to_numpy()
    if (lengths == 0).any():
        cells.refuse((lengths == 0)[codes].argmax(), "stands where an id belongs.")
    if lengths.max(initial=0) > LIMITS["characters in an id"]:
        at = lengths[codes].argmax()
        check_limit(cells.locate(at), "characters in an id", lengths.max())
    unusual = pc.or_(pc.invert(pc.string_is_ascii(names)), pc.starts_with(names, "'"))
    tidied = pa.array(map(tidy, names.filter(unusual).to_pylist()), pa.string())
    return codes, pc.replace_with_mask(names, unusual, tidied)


def tidy(name: str) -> str:
    """Text without the differences that nobody can see, or an apostrophe before a formula."""
    name = unicodedata.normalize("NFC", name).replace("\u00a0", " ")
    return re.sub(r"^'(?='*[=+\-@])", "", name)


def _order(names: pa.Array) -> pa.Array:
    """Whole numbers first, so that 2 comes before 10, then the rest by code point."""
    size = pc.if_else(pc.ascii_is_decimal(names), pc.binary_length(names), 2**30)
    keys = pa.table({"size": size, "name": names})
    return pc.sort_indices(keys, [("size", "ascending"), ("name", "ascending")]).cast(pa.int64())
