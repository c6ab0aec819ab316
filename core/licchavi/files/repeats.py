"""The one rule for repeated answers: the latest counts."""

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.files.answers import Answers
from licchavi.files.times import read_times


def latest_answers(answers: Answers) -> Indices:
    """The positions of the answers that count, sorted by user and item. Blanks never count.

    The latest is the one with the greatest time, or the last in a file without times. Among
    answers at the same time the lowest counts, so that the order of rows changes nothing. A
    reversed pair is the same comparison.
    """
    keys, reverse = _keys(answers)
    given = np.flatnonzero(~np.isnan(answers.values))
    order: Indices = given[np.argsort(keys[given])]
    keys = keys[order]
    same = keys[1:] == keys[:-1]
    if not same.any():
        return order
    repeated = np.append(same, False) | np.append(False, same)
    rivals = order[repeated]
    first = ~np.append(False, same)
    groups = np.cumsum(first[repeated]) - 1
    if answers.times is None:
        winners = np.maximum.reduceat(rivals, np.flatnonzero(first[repeated]))
    else:
        winners = _latest_by_time(answers, rivals, groups, reverse[rivals])
    order[first & repeated] = winners
    return np.compress(first, order)


def _keys(answers: Answers) -> tuple[Indices, np.ndarray]:
    """One number for each user and item or pair, and whether the pair is written in reverse."""
    ids = answers.ids
    if "item" in ids:
        keys, size = ids["item"].codes.astype(np.int64), len(ids["item"].categories)
        reverse = np.zeros(len(keys), dtype=bool)
    else:
        a, b, items = ids["item_a"].codes, ids["item_b"].codes, len(ids["item_a"].categories)
        keys, size = np.minimum(a, b).astype(np.int64) * items + np.maximum(a, b), items**2
        reverse = a > b
    if "user" in ids:
        if size * len(ids["user"].categories) >= 2**63:
            keys, size = np.unique(keys, return_inverse=True)[1], len(keys)
        keys += ids["user"].codes.astype(np.int64) * size
    return keys, reverse


def _latest_by_time(
    answers: Answers, rivals: Indices, groups: Indices, reverse: np.ndarray
) -> Indices:
    assert answers.times is not None
    values = np.where(reverse, -answers.values[rivals], answers.values[rivals])
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    rows = rivals if answers.rows is None else answers.rows[rivals]
    # Times are read only where they decide something.
    differ = (np.maximum.reduceat(values, starts) > np.minimum.reduceat(values, starts))[groups]

    def choose(reading: Floats) -> Indices:
        times = np.zeros(len(rivals))
        times[differ] = reading
        best = np.ones(len(rivals), dtype=bool)
        for key in (-times, values, reverse):
            key = np.where(best, key, np.inf)
            best &= key == np.minimum.reduceat(key, starts)[groups]
        return np.maximum.reduceat(np.where(best, np.arange(len(rivals)), 0), starts)

    chosen, *others = map(choose, read_times(answers.times, rows[differ]))
    for other in others:
        unsure = values[chosen] != values[other]
        if unsure.any():
            answers.times.refuse(
                rows[chosen[unsure.argmax()]],
                "may put the day or the month first, which changes the latest of two answers. "
                "Write dates as 2024-01-31.",
            )
    return rivals[chosen]
