"""`licchavi audit`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from licchavi_cli.console import print_table, progress_display, say
from licchavi_cli.options import Data, Settings


def audit(
    data: Data,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write audit.csv, with every item, here.")
    ] = None,
    shift: Annotated[
        float | None,
        typer.Option(help="The move to audit, in the answers' units; else a 20th of the scale."),
    ] = None,
    item: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Attack only these items.")
    ] = None,
    seconds: Annotated[
        float, typer.Option(min=0, help="How long to search: 0 for the bounds alone, or inf.")
    ] = 45,
    top: Annotated[int, typer.Option(min=0, help="How many items to print.")] = 20,
    *,
    settings: Settings,
) -> None:
    """Say how many fake accounts it takes to move each score, or to change the winner.

    DATA is a table or an export, as for fit.
    """
    from licchavi.files import write_csv
    from licchavi_cli.job import read_job
    from licchavi_cli.results import check_folder
    from licchavi_simulation import audit as auditing

    check_folder(out)
    job = read_job(data, settings)
    with progress_display() as progress:
        found = auditing.audit(
            job.data, job.fit(progress),
            shift=shift, items=item, seconds=None if math.isinf(seconds) else seconds,
            send=job.send, loss=job.loss, progress=progress,
        )  # fmt: skip

    shown = (found.table.loc[item] if item else found.table).head(top)
    goals = {
        "move": f"move a score by {found.shift:g}",
        "first": "make an item come first, or unseat the first",
    }
    for kind, goal in goals.items():
        columns = ["score", "voters", f"{kind}_proven", f"{kind}_achieved", f"{kind}_attack"]
        print_table(
            f"Fake voting right needed to {goal} ({len(shown):,} of {len(found.table):,} items)",
            ["item", "score", "voters", "proven", "achieved", "attack"],
            (
                [name, score, round(voters), proven, _whole(achieved), attack]
                for name, score, voters, proven, achieved, attack in shown[columns].itertuples()
            ),
        )
    say()
    condition = "whatever the attack" if found.unconditional else "with ρ and Σ^CL held fixed"
    say(f"proven: less than this cannot do it, {condition}.")
    say(f"achieved: this many fake accounts did it, in one of {found.fits:,} complete refits.")
    if out is None:
        say("Add --out DIR for every item.")
    else:
        out.mkdir(parents=True, exist_ok=True)
        write_csv(found.table, out / "audit.csv")
        say(f"Wrote {out / 'audit.csv'}")


def _whole(count: float) -> int | None:
    return int(count) if math.isfinite(count) else None
