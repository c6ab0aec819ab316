"""Filling in the page. Its wording and layout are in the folder `assets`."""

import base64
import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from licchavi.published import PublishedModel
from licchavi_cli.report.correction import corrections
from licchavi_cli.report.disclosure import (
    FEWEST_FOR_PATTERNS,
    is_shown,
    most_answered,
)
from licchavi_cli.report.highlights import MARGIN, most_agreed, most_divisive
from licchavi_cli.report.listing import MOST_ROWS, listing
from licchavi_cli.report.protection import protection
from licchavi_cli.report.ruler import Ruler
from licchavi_cli.report.structure import structure

if TYPE_CHECKING:
    from licchavi_simulation.evaluation import AttackComparison, TruthComparison

_ASSETS = Path(__file__).with_name("assets")
_HIGHLIGHTS = 4
_MOST_DOTS = 600
_LONGEST_LABEL = 2000


def render(
    model: PublishedModel,
    *,
    texts: Mapping[str, str],
    title: str,
    rejected: Mapping[str, str] | None,
    truth: "TruthComparison | None",
    attack: "AttackComparison | None",
) -> str:
    """The report as one HTML page, which may load nothing and run no script but its own."""
    labels = [_shortened(texts.get(item) or item) for item in model.task.items]
    changed, guard = corrections(model), protection(model)
    script = (_ASSETS / "table.js").read_text(encoding="utf-8")
    template = _environment().get_template("page.html")
    return template.render(
        model=model,
        task=model.task,
        vote=model.vote,
        title=title or "Results of the vote",
        labels=labels,
        ruler=Ruler.of(model),
        shown=int(is_shown(model).sum()),
        agreed=most_agreed(model, _HIGHLIGHTS).tolist(),
        divisive=most_divisive(model, _HIGHLIGHTS).tolist(),
        corrected=changed.clear.tolist(),
        reversed=set(changed.reversed.tolist()),
        most_answered=most_answered(model, _MOST_DOTS).tolist(),
        structure=structure(model),
        protection=guard,
        listing=listing(model, labels, changed, guard.to_move),
        rejected=None if rejected is None else _by_reason(rejected),
        truth=truth,
        attack=attack,
        style=(_ASSETS / "style.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else text[:_LONGEST_LABEL] + "…"


def _by_reason(rejected: Mapping[str, str]) -> list[tuple[str, list[str]]]:
    """Each reason with its clients, the commonest first."""
    groups: dict[str, list[str]] = {}
    for name, reason in rejected.items():
        groups.setdefault(_shortened(reason), []).append(_shortened(str(name)))
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def _count(number: float, singular: str = "", plural: str = "") -> str:
    """A whole number with its noun, as "1 voter" or "1,200 voters"."""
    noun = singular if round(number) == 1 else plural or (singular and singular + "s")
    return f"{number:,.0f} {noun}".rstrip()


def _percent(share: float) -> str:
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters.update(count=_count, percent=_percent)
    environment.globals.update(
        MARGIN=MARGIN,
        FEWEST_FOR_PATTERNS=FEWEST_FOR_PATTERNS,
        MOST_ROWS=MOST_ROWS,
    )
    return environment
