"""Synthetic populations, in which what everybody thinks is known, the silent included.

User n's opinion of item j is μⱼ + Lⱼ·uₙ + eₙⱼ, with Gaussian traits uₙ, rounded to the scale. The
first trait also decides how much a user answers, and about what.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from licchavi.arrays import Floats, Indices
from licchavi.errors import InputError
from licchavi.incidence import row_dots
from licchavi.ragged import Ragged
from licchavi_simulation.statements import STATEMENTS, TITLE

PATTERNS = ("opinion", "even", "loud-minority", "early-leavers", "disjoint")
MAX_ANSWERS = 50_000_000

# Up to this many users × items, every answer is drawn, so the truth is their exact mean.
_DENSE_CELLS = 4_000_000
# The standard deviation of opinions on an item, where the scale runs from −1 to 1.
_SPREAD = 0.45
_POLL_SPREAD = 0.9
_LOUD_SHARE = 0.2
_TWO_SPEEDS = ("loud-minority", "early-leavers")


@dataclass(frozen=True, eq=False)
class Population:
    """Answers, and the truth behind them.

    Attributes:
        table: The answers given: ``user, item, value``.
        held_out: Further answers of the same users, for testing predictions.
        truth: By item, the mean answer that all users would give.
        texts: By item id as text. Empty unless the items are the built-in statements.
    """

    table: pd.DataFrame
    held_out: pd.DataFrame
    scale: tuple[float, float]
    truth: "pd.Series[float]"
    texts: Mapping[str, str]
    title: str


def synthetic(
    users: int = 800,
    items: int = len(STATEMENTS),
    seed: int = 0,
    *,
    answers: float | None = None,
    pattern: str = "opinion",
    bias: float = 0.8,
    scale: tuple[float, float] = (-1.0, 1.0),
    levels: int | None = 3,
    factors: int = 3,
    correlation: float = 0.65,
    popularity: float = 0.0,
    held_out: float = 0.25,
) -> Population:
    """Draws a population. Time and memory follow the number of answers.

    Args:
        answers: The mean number of answers per user, up to the number of items. By default a third
            of the items, or 22% with a loud minority or early leavers, and at most 25.
        pattern: Who answers what. ``"opinion"``: activity is log-normal, and rises with the first
            trait. ``"even"``: everybody gives as many answers. ``"loud-minority"``: a fifth of the
            users, who lean one way, give ten times as many as the others. ``"early-leavers"``:
            the same, but the others all answer the same first items. ``"disjoint"``: two camps,
            each of which answers its own half of the items.
        bias: The correlation between the first trait and what decides the pattern.
        levels: How many evenly spaced answers the scale has; None for continuous ratings.
        factors: The number of traits. With three, and no more items than there are built-in
            statements, the items are those statements.
        correlation: The share of an item's variance that the traits explain, on average.
        popularity: Item j is chosen in proportion to 1 / (j + 10) ** popularity.
        held_out: How many answers to hold out, relative to those given.

    Example:
        >>> stars = synthetic(500, 2000, scale=(1, 5), levels=5, factors=8, popularity=1.0)
        >>> sorted(stars.table["value"].unique().tolist())
        [1.0, 2.0, 3.0, 4.0, 5.0]
    """
    if answers is None:
        answers = min(max(items * (0.22 if pattern in _TWO_SPEEDS else 1 / 3), 1.0), 25.0)
    answers = min(answers, items)
    for holds, problem in (
        (pattern in PATTERNS, f"the pattern {pattern!r} is not one of {PATTERNS}"),
        (users >= 1 and items >= 2, "a population needs at least one user and two items"),
        (answers >= 1, f"users give at least one answer each, not {answers:g}"),
        (users * answers <= MAX_ANSWERS, f"a population has at most {MAX_ANSWERS:,} answers"),
        (items <= MAX_ANSWERS / 10, f"a population has at most {MAX_ANSWERS // 10:,} items"),
        (levels is None or levels >= 2, "a scale has at least two levels"),
        (scale[0] < scale[1], "a scale is two numbers, low then high"),
        (factors >= 1 and 0 < correlation < 1, "there must be a factor, explaining part of each"),
        (-1 <= bias <= 1, "the bias is a correlation, from -1 to 1"),
        (popularity >= 0 and 0 <= held_out <= 1, "popularity or the held-out share is off range"),
        (seed >= 0, "the seed must not be negative"),
    ):
        if not holds:
            raise InputError(problem)

    rng = np.random.default_rng(seed)
    worded = factors == 3 and items <= len(STATEMENTS)
    opinions = _Opinions.draw(rng, users, items, factors, correlation, levels, worded)
    drive = bias * opinions.traits[:, 0] + np.sqrt(1 - bias**2) * rng.standard_normal(users)
    given = _activity(pattern, drive, answers, items)
    most = items // 2 if pattern == "disjoint" else items
    given = np.minimum(given, most)
    drawn = Ragged.of_sizes(np.minimum(given + np.ceil(held_out * given).astype(np.intp), most))
    owners = drawn.owners
    place = np.arange(len(owners)) - drawn.offsets[owners]

    chosen = _choose(rng, drawn, (np.arange(most) + 10.0) ** -popularity)
    if pattern == "disjoint":
        chosen += most * (drive[owners] > 0)
    if pattern == "early-leavers":
        # What a leaver holds out is spread evenly over the items that they never saw.
        unseen = np.maximum(items - given, 1)[owners]
        later = given[owners] + (place + rng.integers(items, size=users)[owners]) % unseen
        in_order = np.where(place < given[owners], place, later)
        chosen = np.where(_is_loud(drive)[owners], chosen, in_order)

    values, truth = opinions.answers_and_truth(rng, owners, chosen)
    low, high = float(scale[0]), float(scale[1])
    steps = 1 if levels is None else levels - 1
    values, truth = (low + (high - low) * part / steps for part in (values, truth))
    rows = pd.DataFrame({"user": owners, "item": chosen, "value": np.clip(values, low, high)})
    kept = place < given[owners]
    return Population(
        rows[kept].reset_index(drop=True),
        rows[~kept].reset_index(drop=True),
        (low, high),
        pd.Series(truth, name="truth").rename_axis("item"),
        {str(j): STATEMENTS[j].text for j in range(items)} if worded else {},
        TITLE if worded else f"A synthetic population of {users:,} users and {items:,} items",
    )


POPULATIONS: dict[str, Callable[..., Population]] = {
    "consultation": synthetic,
    "even": partial(synthetic, pattern="even"),
    "loud-minority": partial(synthetic, pattern="loud-minority"),
    "early-leavers": partial(
        synthetic, users=2000, items=100, pattern="early-leavers",
        scale=(1, 5), levels=5, correlation=0.75,
    ),
    "disjoint": partial(synthetic, pattern="disjoint"),
    "stars": partial(
        synthetic, users=3000, items=2000, answers=40, bias=0.0,
        scale=(1, 5), levels=5, factors=8, correlation=0.5, popularity=1.0,
    ),
    "continuous": partial(
        synthetic, users=1000, items=100, bias=0.0, scale=(0, 100), levels=None, factors=5
    ),
}  # fmt: skip
"""Named populations. Each takes the keyword arguments of `synthetic`."""


@dataclass(frozen=True, eq=False)
class _Opinions:
    """The factor model, on a scale from −1 to 1. ``own`` is the standard deviation of e."""

    traits: Floats
    appeal: Floats
    loadings: Floats
    own: Floats
    levels: int | None

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        users: int,
        items: int,
        factors: int,
        correlation: float,
        levels: int | None,
        worded: bool,
    ) -> "_Opinions":
        if worded:
            numbers = np.array([statement[1:] for statement in STATEMENTS[:items]])
            appeal, loadings = numbers[:, 0], numbers[:, 1:]
        else:
            appeal = 0.3 + 0.55 * rng.standard_normal(items)
            loadings = rng.standard_normal((items, factors)) / np.sqrt(np.arange(1, factors + 1))
            loadings[:, 1:2] += 0.6  # Some users rate everything higher.
        spread = _POLL_SPREAD if levels is not None and levels <= 3 else _SPREAD
        loadings = loadings * np.sqrt(correlation / (loadings**2).sum(axis=1).mean())
        own = np.sqrt(1 - correlation) * np.exp(0.15 * rng.standard_normal(items))
        traits = rng.standard_normal((users, factors))
        return cls(traits, spread * appeal, spread * loadings, spread * own, levels)

    def answers_and_truth(
        self, rng: np.random.Generator, owners: Indices, chosen: Indices
    ) -> tuple[Floats, Floats]:
        """These answers, and everybody's mean answer by item, in steps from the scale's bottom."""
        shape = len(self.traits), len(self.appeal)
        if shape[0] * shape[1] <= _DENSE_CELLS:
            noise = self.own * rng.standard_normal(shape)
            everything = self._rounded(self.appeal + self.traits @ self.loadings.T + noise)
            return everything[owners, chosen], everything.mean(axis=0)
        shared = row_dots(self.traits, owners, self.loadings, chosen)
        noise = self.own[chosen] * rng.standard_normal(len(chosen))
        return self._rounded(self.appeal[chosen] + shared + noise), self._expected()

    def _rounded(self, opinions: Floats) -> Floats:
        fractions = np.clip((opinions + 1) / 2, 0, 1)
        return fractions if self.levels is None else np.round(fractions * (self.levels - 1))

    def _expected(self) -> Floats:
        """The mean answer under a Gaussian with the mean and covariance of these users' traits."""
        from scipy.special import ndtr

        mean = self.appeal + self.loadings @ self.traits.mean(axis=0)
        covariance = np.atleast_2d(np.cov(self.traits.T, bias=True))
        spread = np.sqrt(((self.loadings @ covariance) * self.loadings).sum(axis=1) + self.own**2)
        steps = 64 if self.levels is None else self.levels - 1
        thresholds = (2 * np.arange(steps) + 1) / steps - 1
        passed = sum((ndtr((mean - cut) / spread) for cut in thresholds), np.zeros(len(mean)))
        return np.asarray(passed / (steps if self.levels is None else 1))


def _is_loud(drive: Floats) -> "np.typing.NDArray[np.bool_]":
    return np.asarray(drive > np.quantile(drive, 1 - _LOUD_SHARE))


def _activity(pattern: str, drive: Floats, answers: float, items: int) -> Indices:
    """Each user's number of answers."""
    if pattern == "opinion":
        shares = np.exp(drive)
    elif pattern in _TWO_SPEEDS:
        shares = np.where(_is_loud(drive), 10.0, 1.0)
    else:
        shares = np.ones(len(drive))
    counts = shares * answers / shares.mean()
    for _ in range(20):  # What the most active cannot give goes to the others.
        counts = np.clip(counts * answers / counts.mean(), 1, items)
    return np.asarray(np.round(counts), dtype=np.intp)


def _choose(rng: np.random.Generator, drawn: Ragged, odds: Floats) -> Indices:
    """Distinct items for each user, end to end, drawn one after the other with these odds."""
    items, chosen = len(odds), np.empty(len(drawn.owners), dtype=np.intp)
    # Users who need few items draw with replacement, and those still short of them sort them all.
    tries = Ragged.of_sizes(np.where(8 * drawn.sizes < items, 2 * drawn.sizes + 4, 0))
    picks = rng.choice(items, size=len(tries.owners), p=odds / odds.sum())
    first = ~pd.Index(tries.owners * items + picks).duplicated()
    picks, found = (
        picks[first],
        Ragged.of_sizes(np.bincount(tries.owners[first], None, drawn.count)),
    )
    place = np.arange(len(picks)) - found.offsets[found.owners]
    wanted = place < drawn.sizes[found.owners]
    chosen[(drawn.offsets[found.owners] + place)[wanted]] = picks[wanted]

    short, step = np.flatnonzero(found.sizes < drawn.sizes), max(1, _DENSE_CELLS // items)
    for start in range(0, len(short), step):
        batch = short[start : start + step]
        order = np.argsort(rng.standard_exponential((len(batch), items)) / odds, axis=1)
        rows, places = np.nonzero(np.arange(items) < drawn.sizes[batch, None])
        chosen[drawn.offsets[batch[rows]] + places] = order[rows, places]
    return chosen
