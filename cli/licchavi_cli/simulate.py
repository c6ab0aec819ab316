"""`licchavi simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from licchavi.errors import InputError
from licchavi_cli.console import print_table, progress_display, say
from licchavi_cli.options import Out, Settings, option

if TYPE_CHECKING:
    from licchavi_simulation.evaluation import AttackComparison
    from licchavi_simulation.populations import Population

_SYNTHETIC, _ATTACK = "Without DATA", "Fake accounts"


def simulate(
    data: Annotated[Path | None, typer.Argument(metavar="[DATA]")] = None,
    out: Out = None,
    engine: Annotated[
        str, typer.Option(metavar="local|ray", help="In this process, or on Flower's Ray engine.")
    ] = "local",
    seed: Annotated[int, typer.Option(min=0, help="Of the population and the attack.")] = 0,
    population: Annotated[
        str | None,
        option(
            _SYNTHETIC,
            "NAME",
            "consultation (the default), even, loud-minority, early-leavers, disjoint, stars or "
            "continuous.",
        ),
    ] = None,
    users: Annotated[int | None, option(_SYNTHETIC, "N", "How many users.")] = None,
    item_count: Annotated[int | None, option(_SYNTHETIC, "N", "How many items.")] = None,
    attack: Annotated[
        str | None,
        option(
            _ATTACK,
            "NAME",
            "push, nuke, random, average, bandwagon, segment, fake-minority, covariance-poisoning, "
            "false-confidence, saturation, enormous, camouflage, adaptive, or your FILE.py:NAME.",
        ),
    ] = None,
    attackers: Annotated[
        float | None, option(_ATTACK, "SHARE", "Fake accounts per honest user (0.1).")
    ] = None,
    target: Annotated[
        str | None, option(_ATTACK, "ITEM", "The item to move; else a much answered one.")
    ] = None,
    *,
    settings: Settings,
) -> None:
    """Run one Flower client per user on this machine, and optionally attack the result.

    DATA is a table or an export, as for fit. Without it, the users are made up and the truth known.
    """
    from functools import partial

    from licchavi.files import Dataset
    from licchavi_cli.job import job_for, read_job
    from licchavi_cli.results import check_folder, print_vote, publish
    from licchavi_simulation import evaluation, run
    from licchavi_simulation.attacks import load_attack

    check_folder(out)
    if attack is not None:
        load_attack(attack)
    elif attackers is not None or target is not None:
        raise InputError("--attackers and --target need --attack NAME")
    if data is None:
        made = _population(population or "consultation", seed, users, item_count)
        dataset = Dataset(made.table, made.scale, texts=dict(made.texts), title=made.title)
        job = job_for(dataset, settings)
    elif (population, users, item_count) == (None, None, None):
        made, job = None, read_job(data, settings)
    else:
        raise InputError("--population, --users and --item-count make up data: leave out DATA")

    with progress_display() as progress:
        federation = partial(
            run.simulate, job.data, resilience=job.resilience,
            send=job.send, engine=engine, loss=job.loss, progress=progress,
        )  # fmt: skip
        result = federation()
        model, rejected, attacked = result.model, result.rejected, None
        if attack is not None:
            attacked = evaluation.run_attack(
                job.data, model, attack, 0.1 if attackers is None else attackers,
                target=target, seed=seed, run=lambda forged: federation(forged=forged),
                send=job.send, loss=job.loss, progress=progress,
            )  # fmt: skip
            model, rejected = attacked.model, dict(attacked.rejected)
        truth = None if made is None else evaluation.compare_with_truth(made, result.model)

    print_vote(model, job.texts)
    if truth is not None:
        title = "Distance from the truth, which is the mean opinion of all users"
        title += ", without the fakes" if attacked else ""
        print_table(title, ["method", "RMS error"], truth.errors.items())
    if attacked is not None:
        _print_attack(attacked)
    title = f"Rejected {len(rejected):,} clients"
    print_table(title, ["client", "reason"], list(rejected.items())[:10])
    publish(out, model, job, rejected, truth, attacked)


def _population(name: str, seed: int, users: int | None, items: int | None) -> "Population":
    from licchavi_simulation.populations import POPULATIONS

    if name not in POPULATIONS:
        raise InputError(f"there is no population {name!r}: choose from {', '.join(POPULATIONS)}")
    sizes = {key: size for key, size in (("users", users), ("items", items)) if size is not None}
    return POPULATIONS[name](seed=seed, **sizes)


def _print_attack(attack: "AttackComparison") -> None:
    way = "up" if attack.direction > 0 else "down"
    print_table(
        f"{attack.fakes:,} fake accounts ({attack.attack}) pushed item {attack.target} {way}. "
        "Against the same run without them:",
        ["method", "shift of its score"],
        attack.score_shifts.items(),
    )
    say(f"Honest users' predictions of it moved by {attack.prediction_shift:.3f} on average.")
    say("The scores above include the fakes.")
