"""The output folder of a run: the scores, the model and the report."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from licchavi.atomic import write_atomically
from licchavi.errors import InputError
from licchavi.files import write_csv
from licchavi.frames import SCORES_FILE, score_table
from licchavi.published import MODEL_FILE, PublishedModel
from licchavi_cli.report.page import render

if TYPE_CHECKING:
    from licchavi_simulation.evaluation import AttackComparison, TruthComparison

REPORT_FILE = "report.html"


def write_outputs(
    folder: str | Path,
    model: PublishedModel,
    *,
    texts: Mapping[str, str] | None = None,
    title: str = "",
    rejected: Mapping[str, str] | None = None,
    truth: "TruthComparison | None" = None,
    attack: "AttackComparison | None" = None,
) -> None:
    """Writes the three files. None is replaced until all are on disk, and then each in one step.

    Args:
        folder: Made if need be. Its other files are left alone.
        model: The result.
        texts: The statement or title of each item that has one.
        title: The report's heading.
        rejected: From a client's name to why its reply was refused. None if there were no clients.
        truth: For a simulation, each method's error.
        attack: For a simulation, what the attack did to each method.
    """
    folder, texts = Path(folder), texts or {}
    targets = [folder / name for name in (MODEL_FILE, SCORES_FILE, REPORT_FILE)]
    for target in targets:
        if target.is_dir():
            raise InputError(f"cannot write {target}: a folder has that name")
    page = render(model, texts=texts, title=title, rejected=rejected, truth=truth, attack=attack)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as name:
        draft = Path(name)
        model.save(draft)
        write_csv(score_table(model, texts), draft / SCORES_FILE)
        write_atomically(draft / REPORT_FILE, page.encode(errors="replace"))
        for target in targets:
            if target.exists():
                shutil.copymode(target, draft / target.name)
            (draft / target.name).replace(target)
