"""The scale on which the report writes and draws scores."""

import math
from dataclasses import dataclass

from licchavi.published import PublishedModel
from licchavi_cli.report.disclosure import is_shown


@dataclass(frozen=True)
class Ruler:
    """A range of scores, in the answers' units."""

    low: float
    high: float

    @classmethod
    def of(cls, model: PublishedModel) -> "Ruler":
        """The answers' scale. A custom loss has none, so its scores and tallies set the range."""
        if model.task.local_model != "custom":
            return cls(*model.task.scale)
        shown = is_shown(model)
        reach = max(
            abs(part[shown]).max(initial=0) for part in (model.vote.score, model.vote.tally)
        )
        end = float(f"{1.1 * reach:.2g}") or 1.0
        return cls(-end, end)

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def decimals(self) -> int:
        """Enough to tell apart about a hundredth of the range."""
        return max(0, math.ceil(2 - math.log10(self.span)))

    def amount(self, value: float, extra: int = 0) -> str:
        """A distance on the scale, with ``extra`` more decimals than usual."""
        return f"{value:z,.{self.decimals + extra}f}".replace("-", "−")

    def score(self, value: float) -> str:
        """A place on the scale. It always has a sign if the scale has negative scores."""
        plus = self.low < 0 < round(value, self.decimals)
        return "+" * bool(plus) + self.amount(value)

    def mark(self, value: float) -> str:
        """An end or the middle of the scale."""
        return "+" * (self.low < 0 < value) + f"{value:z,g}".replace("-", "−")

    def place(self, value: float) -> str:
        """How far along the range a score lies, as a CSS percentage."""
        return f"{min(max((value - self.low) / self.span, 0), 1):.1%}"
