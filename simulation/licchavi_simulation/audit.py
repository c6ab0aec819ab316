"""How much fake voting right it takes to move each score, or to change which item comes first."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from licchavi.arrays import Floats
from licchavi.bounds import is_unconditional, proven_right, proven_shift
from licchavi.errors import InputError
from licchavi.losses import OwnLoss
from licchavi.progress import Progress, silent
from licchavi.published import PublishedModel
from licchavi.tables import Prepared
from licchavi_simulation.attacks import Honest, Scene
from licchavi_simulation.goals import Goal, first_place_goals, move_goals

DEFAULT_SECONDS = 45.0

_FIRST_RANKED = 3
# With a time limit: how many goals get the adaptive search, and the time left to them.
_DEEP_GOALS = 12
_DEEP_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Audit:
    """What is proven, and apart from it, what attacks really achieved.

    Attributes:
        table: By item, highest score first. Beside ``score`` and ``voters``, the ``move_`` columns
            concern moving the score by ``shift``, and the ``first_`` columns making the item come
            first, or for the first item, unseating it. ``_proven``: less fake voting right than
            this cannot do it. ``_achieved``: this many fake accounts did it, in a run of the whole
            pipeline; NaN otherwise. ``_attack``: with what, or "not searched", or "none found".
            ``move_direction`` is 1 if the attacks pushed the score up, and −1 if down.
        unconditional: Whether the proven columns allow for the fakes moving ρ and Σ^CL too. If
            not, they hold the model fixed, and an attack may do it with less.
        fits: How many times the pipeline was run.
    """

    table: pd.DataFrame
    shift: float
    unconditional: bool
    fits: int


def audit(
    prepared: Prepared,
    model: PublishedModel,
    *,
    shift: float | None = None,
    items: Iterable[str] | None = None,
    seconds: float | None = DEFAULT_SECONDS,
    seed: int = 0,
    send: str = "summary",
    loss: OwnLoss | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Bounds for every item, and attacks on as many as time allows.

    The first-ranked and the cheapest items come first. Each gets one fixed attack, and then the
    first few get the adaptive search. Which items are reached depends on the machine's speed.

    Args:
        model: Fitted to ``prepared``, with this ``send`` and ``loss``.
        shift: In the answers' units. By default, a twentieth of the scale.
        items: The ids of the only items to attack. All of them get the adaptive search.
        seconds: About how long to search; 0 for the bounds alone. With None there is no limit, and
            every item gets the adaptive search.
    """
    low, high = model.task.scale
    shift = (high - low) / 20 if shift is None else shift
    if not 0 < shift < high - low:
        raise InputError(f"the shift must be above 0 and under the scale's width, {high - low:g}")
    if seconds is not None and not seconds >= 0:
        raise InputError(f"the time to search must be zero or more seconds, not {seconds}")
    honest, ranking = (
        Honest(prepared, model, send, loss),
        np.argsort(-model.vote.score, kind="stable"),
    )
    scene = Scene(honest, int(ranking[0]), 1, 1, np.random.default_rng(seed))
    moves, firsts = move_goals(scene, shift), first_place_goals(scene)
    named = None if items is None else {honest.position(item) for item in items}
    queue = _in_order(moves, firsts, ranking[:_FIRST_RANKED].tolist(), named)
    for goal in queue:
        goal.seed = seed
    deep = queue[:_DEEP_GOALS] if named is None and seconds is not None else queue
    _pursue(queue, deep, math.inf if seconds is None else seconds, progress or silent)

    # The first item is unseated as soon as any other comes first.
    found = {goal.scene.target: goal for goal in firsts}
    if firsts:
        found[scene.target] = min(firsts, key=lambda goal: (goal.achieved, not goal.fits))
    columns = {
        "score": model.vote.score,
        "voters": model.vote.voters,
        "move_proven": proven_right(model, shift),
        **_outcomes("move", moves),
        "move_direction": [goal.scene.direction for goal in moves],
        "first_proven": proven_right_to_lead(model),
        **_outcomes("first", [found.get(item) for item in range(len(moves))]),
    }
    table = pd.DataFrame(columns, index=pd.Index(model.task.items, name="item")).iloc[ranking]
    return Audit(table, shift, is_unconditional(model), sum(goal.fits for goal in queue))


def proven_right_to_lead(model: PublishedModel) -> Floats:
    """By item, a fake voting right with which it provably cannot come first.

    For the first item, one with which no other can. The figures are rounded down, by 1% at most.
    """
    score = model.vote.score
    safe = np.zeros(len(score))
    for right in 1.01 ** np.arange(-700, 2100):
        reach = proven_shift(model, right)
        if not (behind := score + reach < (score - reach).max()).any():
            break
        safe[behind] = right
    safe[score.argmax()] = np.delete(safe, score.argmax()).min(initial=np.inf)
    return safe


def _in_order(
    moves: Sequence[Goal], firsts: Sequence[Goal], leaders: list[int], named: set[int] | None
) -> list[Goal]:
    """The goals to pursue, the two kinds in turn: the leaders' first, then the cheapest."""
    by_move = sorted(moves, key=lambda goal: (goal.scene.target not in leaders, goal.estimate))
    by_first = sorted(firsts, key=lambda goal: goal.estimate)
    if named is not None:
        challenger = by_first[:1] if leaders[0] in named else []
        by_move = [goal for goal in by_move if goal.scene.target in named]
        by_first = [goal for goal in by_first if goal.scene.target in named or goal in challenger]
    # Items far down the ranking matter less as winners than for their own scores.
    few, rest = by_first[:_DEEP_GOALS], by_first[_DEEP_GOALS:]
    return [*filter(None, chain.from_iterable(zip_longest(by_move, few))), *rest]


def _pursue(
    queue: Sequence[Goal], deep: Sequence[Goal], seconds: float, progress: Progress
) -> None:
    start = time.monotonic()

    def until(share: float) -> Callable[[], bool]:
        return lambda: time.monotonic() - start < share * seconds

    for done, goal in enumerate(queue):
        if not until(1 - _DEEP_SHARE)():
            break
        progress("Trying a fixed attack", done, len(queue))
        goal.attempt()
    for done, goal in enumerate(deep):
        if not until(1)():
            break
        progress("Searching for stronger attacks", done, len(deep))
        goal.adapt(until(1))


def _outcomes(kind: str, goals: Sequence[Goal | None]) -> dict[str, list[float] | list[str]]:
    achieved = [goal.achieved if goal and goal.achieved < math.inf else math.nan for goal in goals]
    attacks = [goal.attack if goal and goal.fits else "not searched" for goal in goals]
    return {f"{kind}_achieved": achieved, f"{kind}_attack": attacks}
