"""A run beside the baselines: how close it came to the truth, and how far an attack moved it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from licchavi.arrays import Floats
from licchavi.bounds import proven_shift
from licchavi.errors import InputError
from licchavi.losses import OwnLoss
from licchavi.median import Distribution, Gaussian, Samples
from licchavi.progress import Progress, silent
from licchavi.published import PublishedModel
from licchavi.resilience import Resilience
from licchavi.tables import Prepared, as_text, prepare
from licchavi.task import Task
from licchavi_proto.codec import decode_posterior, encode_posterior
from licchavi_simulation.attacks import DIRECTIONS, Attack, Honest, Scene, load_attack
from licchavi_simulation.baselines import BASELINES, affordable
from licchavi_simulation.opinions import Opinions
from licchavi_simulation.populations import Population

OURS = "Covariant Licchavi"
TALLY = "Plain tally"
MAX_SHARE = 10.0


@dataclass(frozen=True)
class TruthComparison:
    """``errors``: the RMS error of the scores by method, ours first, in the answers' units."""

    errors: dict[str, float]


@dataclass(frozen=True, eq=False)
class AttackComparison:
    """An attacked run beside the same run without the fakes. Shifts are in the answers' units.

    Attributes:
        fakes: The number of fake accounts, each with a voting right of 1.
        target: The id of the attacked item.
        direction: 1 if the fakes wanted it higher, −1 if lower.
        score_shifts: The target's score after the attack minus before, by method, ours first.
            The baselines need ratings or yes-or-no answers; otherwise the plain tally stands in.
        prediction_shift: The same for the mean of honest users' predictions about the target.
        proven_bound: `licchavi.bounds.proven_shift` for the target and these fakes.
        model: The attacked model.
        rejected: The reason for each client that the server dropped.
    """

    attack: str
    fakes: int
    target: str
    direction: int
    score_shifts: dict[str, float]
    prediction_shift: float
    proven_bound: float
    model: PublishedModel
    rejected: Mapping[str, str]


class Simulated(Protocol):
    """What a run with messages returns."""

    @property
    def model(self) -> PublishedModel: ...

    @property
    def rejected(self) -> Mapping[str, str] | Mapping[int, str]: ...


def compare_with_truth(population: Population, model: PublishedModel) -> TruthComparison:
    """The errors of the model's scores and of the baselines', over the model's items."""
    items = model.task.items
    truth = population.truth.set_axis(as_text(population.truth.index)).reindex(items).to_numpy()
    if np.isnan(truth).any():
        raise InputError("the model has items that this population does not have")
    data = prepare(population.table, scale=population.scale, items=items)
    opinions = Opinions.of(data)
    scores = {OURS: model.vote.score} | baseline_scores(data.task, opinions, affordable(opinions))
    return TruthComparison({
        name: float(np.sqrt(np.mean((score - truth) ** 2))) for name, score in scores.items()
    })  # fmt: skip


def baseline_scores(task: Task, opinions: Opinions, names: Sequence[str]) -> dict[str, Floats]:
    """The scores of these baselines, in the answers' units."""
    return {name: task.in_answer_units(BASELINES[name](opinions)) for name in names}


def run_attack(
    prepared: Prepared,
    honest_model: PublishedModel,
    attack_name: str | Attack,
    share: float,
    *,
    target: str | None = None,
    direction: int | None = None,
    resilience: Resilience | None = None,
    seed: int = 0,
    run: Callable[[Sequence[Distribution]], PublishedModel | Simulated] | None = None,
    send: str = "summary",
    loss: OwnLoss | None = None,
    progress: Progress | None = None,
) -> AttackComparison:
    """Runs one attack, and measures what it moved.

    Args:
        attack_name: As `load_attack` takes it, or the attack itself.
        share: The number of fakes, relative to the number of honest users. There is at least one.
        target: An item's id. By default, among the more answered half of the items, the one with
            the highest score, or with the lowest if the fakes push upward.
        direction: 1 or −1. By default, toward the farther end of the scale.
        resilience: That of ``honest_model``, which is the default.
        run: Runs the federation with these forged posteriors. By default, without messages.
        send: As in the honest run.
        loss: As in the honest run.
    """
    if not 0 < share <= MAX_SHARE:
        raise InputError(
            f"the share of attackers must be above 0 and at most {MAX_SHARE:g}, not {share:g}: "
            "0.1 means one fake account for every ten users"
        )
    if resilience not in (None, honest_model.resilience):
        raise InputError("the attacked run must have the honest run's resilience")
    if isinstance(attack_name, str):
        name, attack = attack_name, load_attack(attack_name)
    else:
        name, attack = getattr(attack_name, "__name__", "custom"), attack_name
    honest = Honest(prepared, honest_model, send, loss)
    item, direction = _aim(honest, name, target, direction)
    fakes = max(1, round(share * prepared.answers.count))
    scene = Scene(honest, item, direction, fakes, np.random.default_rng(seed))
    forged = _checked(attack(_reporting(scene, progress or silent)), name, fakes)

    accepted, rejected = _screened(prepared.task, forged)
    outcome = honest.refit(accepted) if run is None else run(forged)
    model = outcome if isinstance(outcome, PublishedModel) else outcome.model
    if not isinstance(outcome, PublishedModel):
        rejected = {str(client): reason for client, reason in outcome.rejected.items()}
    moved = honest.predictions(model, item) - honest.predictions(honest_model, item)
    return AttackComparison(
        name,
        fakes,
        prepared.task.items[item],
        direction,
        _score_shifts(honest, model, accepted, item),
        float(moved.mean()),
        float(proven_shift(honest_model, fakes)[item]),
        model,
        rejected,
    )


def _aim(honest: Honest, name: str, target: str | None, direction: int | None) -> tuple[int, int]:
    if direction not in (None, 1, -1):
        raise InputError(f"the direction of an attack is 1 or -1, not {direction}")
    if name in DIRECTIONS and direction == -DIRECTIONS[name]:
        raise InputError(f"the attack {name!r} moves an item the other way")
    direction = DIRECTIONS.get(name, direction)
    if target is None:
        known = honest.popular[: (len(honest.popular) + 1) // 2]
        item = int(known[np.argmin((direction or -1) * honest.model.vote.score[known])])
    else:
        item = honest.position(target)
    return item, direction or honest.farther_end(item)


def _reporting(scene: Scene, progress: Progress) -> Scene:
    """The same scene, in which each trial of an attack that searches is reported."""
    trials = 0

    def objective(model: PublishedModel) -> float:
        nonlocal trials
        trials += 1
        progress("Searching for the strongest attack", trials, None)
        return scene.shift(model)

    return replace(scene, objective=objective)


def _checked(forged: Sequence[Distribution], name: str, fakes: int) -> Sequence[Distribution]:
    is_list = isinstance(forged, Sequence) and len(forged) == fakes
    if not is_list or not all(isinstance(one, Gaussian | Samples) for one in forged):
        raise InputError(f"the attack {name} must return a list of {fakes} Gaussian or Samples")
    return forged


def _screened(
    task: Task, forged: Sequence[Distribution]
) -> tuple[list[Distribution], dict[str, str]]:
    """The posteriors that a server would accept, and why it would drop each of the others."""
    accepted, rejected = [], {}
    for number, posterior in enumerate(forged):
        try:
            accepted.append(decode_posterior(encode_posterior(posterior), task))
        except InputError as error:
            rejected[f"forged-{number}"] = str(error)
    return [posterior for posterior in accepted if posterior is not None], rejected


def _score_shifts(
    honest: Honest, model: PublishedModel, forged: Sequence[Distribution], item: int
) -> dict[str, float]:
    task = model.task
    before, after = {OURS: honest.model.vote.score}, {OURS: model.vote.score}
    if task.separable:
        attacked = honest.opinions.joined_by(task, forged)
        before |= baseline_scores(task, honest.opinions, affordable(attacked))
        after |= baseline_scores(task, attacked, affordable(attacked))
    elif honest.model.vote.voters[item] > 0:
        before[TALLY], after[TALLY] = honest.model.vote.tally, model.vote.tally
    return {name: float(after[name][item] - before[name][item]) for name in before}
