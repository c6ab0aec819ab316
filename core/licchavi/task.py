"""What every participant of a run is told."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.facts import Fact
from licchavi.likelihoods import GRADED, LOGISTIC, WITH_TIES, Likelihood, Normal

METHODS = ("refined", "paper")
COMPARISON_MODELS = ("comparisons", "ties", "graded")
FEATURE_MODELS = ("linear", "logistic")
LOCAL_MODELS = ("ratings", "binary", *COMPARISON_MODELS, *FEATURE_MODELS, "custom")

MAX_ITEMS = 1_000_000
MAX_FEATURES = 1024
MAX_FACT_COORDINATES = 256
MAX_DENSE_DIMENSION = 4096

_DISCRETE = {
    "binary": LOGISTIC,
    "logistic": LOGISTIC,
    "comparisons": LOGISTIC,
    "ties": WITH_TIES,
    "graded": GRADED,
}


@dataclass(frozen=True, eq=False)
class Task:
    """The items, the scale and the local model. It is configuration: no client has a say in it.

    θ has one coordinate per item, or with ``features`` a constant and one per feature, followed
    by the coordinates of the facts. Its units are such that the scale runs from −1 to 1.

    Attributes:
        items: The catalogue.
        scale: The lowest and highest answer. For comparisons it is symmetric about zero.
        local_model: One of `LOCAL_MODELS`.
        method: One of `METHODS`.
        features: Shape (items, p), for models in which θ weighs an item's features.
        facts: What users may say about themselves.
        paired: Whether an answer compares two items. The comparison models imply it.
        noise: The standard deviation of a rating around the user's opinion, in the answers' units.
    """

    items: tuple[str, ...]
    scale: tuple[float, float]
    local_model: str = "ratings"
    method: str = "refined"
    features: Floats | None = None
    facts: tuple[Fact, ...] = ()
    paired: bool = False
    noise: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "items", tuple(self.items))
        object.__setattr__(self, "scale", checked_scale(self.scale))
        object.__setattr__(self, "paired", self.paired or self.local_model in COMPARISON_MODELS)
        if self.features is not None:
            object.__setattr__(self, "features", np.array(self.features, dtype=float))
        for failed, problem in self._checks():
            if failed:
                raise InputError(problem)

    def _checks(self) -> list[tuple[bool, str]]:
        name, features = self.local_model, self.features
        if features is not None and (features.ndim != 2 or len(features) != len(self.items)):
            return [(True, f"features need one row per item, not the shape {features.shape}")]
        plain = name in ("ratings", "binary")
        return [
            (name not in LOCAL_MODELS, f"the local model {name!r} is not one of {LOCAL_MODELS}"),
            (self.method not in METHODS, f"the method {self.method!r} is not one of {METHODS}"),
            (not 0 < len(self.items) <= MAX_ITEMS, f"a task has 1 to {MAX_ITEMS:,} items"),
            (not all(isinstance(item, str) for item in self.items), "item ids must be text"),
            (len(self.index) < len(self.items), "an item is listed twice"),
            (plain and self.paired, f"the local model {name!r} does not take comparisons"),
            (plain and features is not None, "with features, use 'linear' or 'logistic'"),
            (name in FEATURE_MODELS and features is None, f"{name!r} needs item features"),
            (features is not None and not np.isfinite(features).all(), "a feature is not finite"),
            (
                features is not None and features.shape[1] > MAX_FEATURES,
                f"there are more than {MAX_FEATURES:,} features",
            ),
            (
                self.dimension - self.opinions > MAX_FACT_COORDINATES,
                f"the facts have more than {MAX_FACT_COORDINATES} categories in all",
            ),
            (
                self.paired and self.scale[0] != -self.scale[1],
                "the scale of comparisons must be symmetric about zero, such as -1 1",
            ),
            (self.noise is not None and not 0 < self.noise < np.inf, "noise must be above zero"),
            (
                self.method == "paper" and self.dimension > MAX_DENSE_DIMENSION,
                f"the paper's method holds a dense matrix, and takes at most "
                f"{MAX_DENSE_DIMENSION:,} items; the refined method has no such limit",
            ),
        ]

    @cached_property
    def index(self) -> dict[str, int]:
        """Each item's position."""
        return {item: position for position, item in enumerate(self.items)}

    @property
    def opinions(self) -> int:
        """How many coordinates of θ come before the facts."""
        return len(self.items) if self.features is None else self.features.shape[1] + 1

    @cached_property
    def dimension(self) -> int:
        """The length d of θ."""
        return self.opinions + sum(fact.width for fact in self.facts)

    @property
    def separable(self) -> bool:
        """Whether each answer concerns one coordinate alone, so that summaries are diagonal."""
        return self.local_model in ("ratings", "binary")

    @property
    def refreshes(self) -> bool:
        """Whether summaries are approximations, to be made again at each user's new θₙ."""
        return self.local_model not in ("ratings", "linear")

    @property
    def largest_block(self) -> int:
        """The most coordinates whose covariance is kept in full; past it, only its diagonal is."""
        return 200 if self.features is None else self.dimension

    @cached_property
    def likelihood(self) -> Likelihood:
        """The loss of one answer. For a custom loss, it only serves as the identity link."""
        if self.local_model in _DISCRETE:
            return _DISCRETE[self.local_model]
        if self.noise is not None:
            return Normal(max(self.noise / self.unit, 1e-3) ** 2)
        # The refinement learns each item's own variance, which takes in the noise.
        return Normal(0.01**2 if self.local_model != "linear" and self.method != "paper" else 0.06)

    @property
    def reach(self) -> float:
        """The largest opinion, in units of θ, that the server believes."""
        if self.local_model == "custom":
            return max(10.0, -self.scale[0], self.scale[1])
        return 1.0 if self.local_model == "ratings" else 6.0

    @property
    def unit(self) -> float:
        """One unit of an expected answer, in the answers' units. A custom loss has its own."""
        return 1.0 if self.local_model == "custom" else (self.scale[1] - self.scale[0]) / 2

    @property
    def origin(self) -> float:
        """The answer that zero stands for."""
        return 0.0 if self.local_model == "custom" else (self.scale[0] + self.scale[1]) / 2

    def in_answer_units(self, values: Floats) -> Floats:
        """Expected answers, mapped back to the scale and held within it."""
        if self.local_model == "custom":
            return values
        return np.clip(self.origin + self.unit * values, *self.scale)

    @cached_property
    def design(self) -> Floats:
        """The row x of each item of a feature model, shape (items, opinions)."""
        assert self.features is not None
        return self.design_of(self.features)

    def design_of(self, features: Floats) -> Floats:
        """A constant, then the features standardised over the catalogue, whatever their units."""
        assert self.features is not None
        spread = self.features.std(axis=0) * np.sqrt(self.features.shape[1])
        varies = np.ptp(self.features, axis=0) > 0
        standard = (features - self.features.mean(axis=0)) / np.where(varies, spread, np.inf)
        return np.column_stack([np.ones(len(features)), standard])

    def to_dict(self) -> dict[str, object]:
        """The task as plain values, fit for JSON."""
        features = None if self.features is None else self.features.tolist()
        return {
            "items": list(self.items),
            "scale": list(self.scale),
            "local_model": self.local_model,
            "method": self.method,
            "features": features,
            "facts": [asdict(fact) for fact in self.facts],
            "paired": self.paired,
            "noise": self.noise,
        }

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Task":
        """The inverse of `to_dict`."""
        try:
            facts = tuple(
                Fact(
                    str(fact["name"]),
                    tuple(map(str, fact.get("categories", ()))),
                    checked_scale(fact["scale"]) if fact.get("scale") else None,
                )
                for fact in fields.get("facts", ())
            )
            return cls(**{**fields, "facts": facts})
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"the task is malformed: {error}") from error


def checked_scale(scale: tuple[float, float]) -> tuple[float, float]:
    """The scale as two floats."""
    try:
        low, high = map(float, scale)
    except (TypeError, ValueError):
        raise InputError(f"a scale is two numbers, low then high, not {scale!r}") from None
    if not -1e100 < low < high < 1e100:
        raise InputError(f"a scale is two finite numbers, low then high, not {low:g} and {high:g}")
    return low, high
