"""Showing and saving the result of `fit` and `simulate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from licchavi.errors import InputError
from licchavi.published import MODEL_FILE, PublishedModel
from licchavi_cli.console import print_table, say
from licchavi_cli.job import Job
from licchavi_cli.report.highlights import MARGIN, most_agreed, most_divisive

if TYPE_CHECKING:
    from licchavi_simulation.evaluation import AttackComparison, TruthComparison

_SHOWN = 5


def check_folder(out: Path | None) -> None:
    """Refuses, before any long work, a folder that cannot be made."""
    if out is not None:
        nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"--out needs a folder, but {nearest} is a file")


def print_vote(model: PublishedModel, texts: Mapping[str, str]) -> None:
    """Prints the most agreed and the most divisive items."""
    vote, items = model.vote, model.task.items
    header = ["item", "score", "±95%", "tally", "spread", "voters", "text" if texts else ""]
    tables = {
        "Most agreed": most_agreed(model, _SHOWN),
        "Most divisive": most_divisive(model, _SHOWN),
    }
    if not len(tables["Most agreed"]):
        tables = {
            "Highest scores, from too few voters to rely on": (-vote.score).argsort()[:_SHOWN]
        }
    for title, chosen in tables.items():
        figures = (vote.score, MARGIN * vote.uncertainty, vote.tally, vote.disagreement)
        rows = (
            [items[j], *(f[j] for f in figures), round(vote.voters[j]), texts.get(items[j], "")]
            for j in chosen
        )
        print_table(title, header, rows)
    if not model.settled:
        say()
        say(f"The summaries were still changing after {model.rounds} rounds.")


def publish(
    out: Path | None,
    model: PublishedModel,
    job: Job,
    rejected: Mapping[str, str] | None = None,
    truth: "TruthComparison | None" = None,
    attack: "AttackComparison | None" = None,
) -> None:
    """Writes the output folder, if one was asked for."""
    say()
    if out is None:
        say("Nothing was saved. Add --out DIR for every score, the model and a report.")
        return
    from licchavi_cli.outputs import write_outputs

    write_outputs(
        out, model, texts=job.texts, title=job.title, rejected=rejected, truth=truth, attack=attack
    )
    say(f"Wrote scores.csv, {MODEL_FILE} and report.html in {out}")
