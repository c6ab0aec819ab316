"""Filling in the page."""

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING

from licchavi.published import PublishedModel
from licchavi_cli.report.highlights import most_agreed

if TYPE_CHECKING:
    from licchavi_simulation.evaluation import AttackComparison, TruthComparison


def render(
    model: PublishedModel,
    *,
    texts: Mapping[str, str],
    title: str,
    rejected: Mapping[str, str] | None,
    truth: "TruthComparison | None",
    attack: "AttackComparison | None",
) -> str:
    """The report, as HTML."""
    items = [model.task.items[j] for j in most_agreed(model, 100)]
    rows = "".join(f"<li>{escape(texts.get(item, item))}</li>" for item in items)
    return f'<!doctype html><meta charset="utf-8"><h1>{escape(title)}</h1><ol>{rows}</ol>'
