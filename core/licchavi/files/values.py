"""Cells as answers on a scale: numbers, or words such as agree and disagree."""

import math
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.files.numbers import BLANKS, parse_numbers, refuse_text
from licchavi.files.table import Cells

Scale: TypeAlias = tuple[float, float]

_MIDDLE = dict.fromkeys(["pass", "neutral", "unsure", "abstain", "neither agree nor disagree"], 0)
_AGREEMENT = {"disagree": -1, "agree": 1, **_MIDDLE}
_FIVE_POINTS = {
    **_AGREEMENT,
    "strongly disagree": -2,
    "somewhat disagree": -1,
    "somewhat agree": 1,
    "strongly agree": 2,
}
# The first set that holds all of a file's words gives their values.
_VOCABULARIES = [
    {"no": 0, "yes": 1, "false": 0, "true": 1, "n": 0, "y": 1},
    {"no": -1, "yes": 1, "maybe": 0, **_MIDDLE},
    _AGREEMENT,
    {"against": -1, "for": 1, **_MIDDLE},
    {"dislike": -1, "like": 1, **_MIDDLE},
    _FIVE_POINTS,
]
_WORDS = sorted({word for vocabulary in _VOCABULARIES for word in vocabulary})
# A number with a currency, unit or label around it, or a spreadsheet's error.
_LIKE_NUMBER = r"^[-−+(.\p{Sc}\pZ]*\pN[\pN.,\pZ]*(e[-+]?\d+)?\PN*$|^#\pL.*[!?]$|^#n/a$"


def check_scale(scale: Scale | None) -> Scale | None:
    """The scale as two floats, if it is one."""
    if scale is None:
        return None
    if len(scale) != 2 or not -math.inf < scale[0] < scale[1] < math.inf:
        raise InputError(f"A scale is two finite numbers, the lower first, not {scale}.")
    return float(scale[0]), float(scale[1])


def read_values(
    cells: Cells, scale: Scale | None, *, words: bool = True
) -> tuple[Floats, Scale | None]:
    """Each cell's answer, NaN if blank, and the scale: the one given, or that of the words."""
    values, is_text = parse_numbers(cells)
    if is_text.any():
        first = int(is_text.argmax())
        if not words:
            refuse_text(cells, first)
        if not np.isnan(values).all():
            is_word = pc.utf8_lower(cells.text())[first].as_py() in _WORDS
            refuse_text(cells, first, " Words cannot be mixed with numbers." * is_word)
        values = values.copy()
        values[is_text], scale = _read_words(cells.take(np.flatnonzero(is_text)), scale)
    elif scale is not None:
        off = (values < scale[0]) | (values > scale[1])
        if off.any():
            cells.refuse(off.argmax(), f"is off the scale, {scale[0]:g} to {scale[1]:g}.")
    return values, scale


def _read_words(cells: Cells, scale: Scale | None) -> tuple[Floats, Scale]:
    codes, spellings = cells.distinct()
    spellings = pc.utf8_lower(spellings)
    # On a scale of five points, "agree" is the fourth even if nobody agreed strongly.
    five = scale is not None and scale[1] - scale[0] == 4
    vocabularies = [_FIVE_POINTS, *_VOCABULARIES] if five else _VOCABULARIES
    known = [np.asarray(pc.is_in(spellings, pa.array(list(words)))) for words in vocabularies]
    counts = np.bincount(codes)
    best = int(np.argmax([counts[found].sum() for found in known]))
    if not known[best].all():
        cells.refuse(
            (~known[best])[codes].argmax(),
            "is not a number, nor one of a set of words such as agree/disagree/pass or yes/no "
            "that the whole file uses.",
        )
    vocabulary = vocabularies[best]
    own = float(min(vocabulary.values())), float(max(vocabulary.values()))
    values = np.interp([vocabulary[word] for word in spellings.to_pylist()], own, scale or own)
    return values[codes], scale or own


def is_free_text(cells: Cells) -> bool:
    """Whether a column has text and no answer at all. Text among answers is an error instead."""
    if pa.types.is_temporal(cells.values.type):
        return True
    if not pa.types.is_string(cells.values.type):
        return False
    spellings = pc.unique(cells.values).drop_null()
    if len(spellings) and spellings[0].as_py().lstrip("-").isdigit():
        return False
    text = pc.utf8_lower(pc.utf8_trim_whitespace(spellings))
    text = text.filter(pc.invert(pc.is_in(text, pa.array(BLANKS))))
    like_number = pc.match_substring_regex(text, _LIKE_NUMBER)
    is_answer = pc.or_(like_number, pc.is_in(text, pa.array(_WORDS)))
    return len(text) > 0 and not pc.any(is_answer).as_py()
