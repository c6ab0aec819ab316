"""Clients' metrics, of which a minority can set neither the names nor the values."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from licchavi.median.frame import lower_median, median_index

Metrics: TypeAlias = Mapping[str, object]
_Field: TypeAlias = tuple[str, int | str]  # A name, and a list's length or another kind of value.


def median_metrics(
    reports: Sequence[Metrics], rights: Sequence[float]
) -> dict[str, float | list[float]]:
    """The weighted median of each number, or list of numbers, that a majority reports."""
    medians: dict[str, float | list[float]] = {}
    for (name, kind), senders in _common_fields(reports, rights).items():
        if kind == "text":
            continue
        weights = np.array([rights[sender] for sender in senders], float)
        table = np.array([reports[sender][name] for sender in senders], float)
        values = [
            lower_median(column, weights) / 2 + float(column[median_index(column, weights)]) / 2
            for column in table.reshape(len(senders), -1).T
        ]
        medians[name] = values[0] if kind == "number" else values
    return medians


def conforming(reports: Sequence[Metrics], rights: Sequence[float]) -> tuple[list[int], set[str]]:
    """The reports that have every metric that a majority has, and the names of those metrics."""
    fields = _common_fields(reports, rights)
    complete = set(range(len(reports))).intersection(*fields.values())
    return sorted(complete), {name for name, _ in fields}


def _common_fields(reports: Sequence[Metrics], rights: Sequence[float]) -> dict[_Field, list[int]]:
    senders: dict[_Field, list[int]] = defaultdict(list)
    for index, report in enumerate(reports):
        for name, value in report.items():
            if isinstance(value, str | bytes):
                senders[name, "text"].append(index)
            elif np.isfinite(np.asarray(value, float)).all():
                senders[name, len(value) if isinstance(value, list) else "number"].append(index)
    half = sum(rights) / 2
    return {f: who for f, who in senders.items() if sum(rights[index] for index in who) > half}
