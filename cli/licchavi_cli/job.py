"""From a path and the shared options to everything that a run needs."""

from dataclasses import dataclass, replace
from pathlib import Path

from licchavi import files
from licchavi.errors import InputError, RowError
from licchavi.federation import run_rounds
from licchavi.losses import OwnLoss, load_loss
from licchavi.progress import Progress
from licchavi.published import PublishedModel
from licchavi.resilience import Resilience
from licchavi.tables import Prepared, prepare
from licchavi_cli.console import say
from licchavi_cli.options import Settings, pairs


@dataclass(frozen=True, eq=False)
class Job:
    """Checked data and settings."""

    data: Prepared
    resilience: Resilience
    loss: OwnLoss | None
    send: str
    texts: dict[str, str]
    title: str

    def fit(self, progress: Progress) -> PublishedModel:
        """The model, without messages."""
        task, answers, rights = self.data.task, self.data.answers, self.data.rights
        return run_rounds(
            task, answers, rights, self.resilience,
            send=self.send, loss=self.loss, progress=progress,
        )  # fmt: skip


def read_job(path: Path, settings: Settings) -> Job:
    """The job for the data at ``path``."""
    dataset = files.read_dataset(
        path,
        scale=settings.scale,
        columns=pairs(settings.columns, "--column"),
        layout=settings.layout,
        criterion=settings.criterion,
        sheet=settings.sheet,
        ignore=settings.ignore or (),
    )
    return job_for(dataset, settings)


def job_for(dataset: files.Dataset, settings: Settings) -> Job:
    """The job for a data set. Says what it holds, and what was left out."""
    if settings.items:
        catalogue = files.read_items(settings.items)
        texts = dataset.texts | {item: text for item, text in catalogue.items() if text}
        dataset = replace(dataset, items=list(catalogue), texts=texts)
    if settings.voting_rights:
        dataset = replace(dataset, voting_rights=files.read_voting_rights(settings.voting_rights))
    features, facts = settings.item_features, settings.user_facts
    loss = load_loss(settings.loss) if settings.loss else None
    try:
        data = prepare(
            dataset.table,
            scale=settings.scale or dataset.scale,
            voting_rights=dataset.voting_rights,
            unverified_right=settings.unverified_right,
            unverified_cap=settings.unverified_cap,
            local_model=settings.local_model or ("custom" if loss else None),
            method=settings.method,
            items=dataset.items,
            item_features=files.read_item_features(features) if features else None,
            user_facts=files.read_user_facts(facts) if facts else None,
        )
    except RowError as error:
        raise InputError(f"{dataset.locate(error.position)}: {error.cause}") from error
    accounts, shift = settings.promise or (None, None)
    resilience = Resilience(accounts=accounts, shift=shift)
    if settings.resilience is not None:
        resilience = replace(resilience, vote=settings.resilience)
    resilience.check(data.task, scale_is_stated=bool(settings.scale or dataset.scale))
    _describe(dataset, data)
    return Job(data, resilience, loss, settings.send, dataset.texts, dataset.title)


def _describe(dataset: files.Dataset, data: Prepared) -> None:
    task, kept = data.task, len(data.answers.values)
    say(
        f"{dataset.title}: {kept:,} answers by {len(data.users):,} users about "
        f"{len(task.items):,} items ({task.local_model}, {task.scale[0]:g} to {task.scale[1]:g})."
    )
    for note in dataset.notes:
        say(note)
    if left_out := len(dataset.table) - kept:
        say(f"Left out {left_out:,} answers about items that are not in the catalogue.")
    if unheard := int((data.rights == 0).sum()):
        say(f"{unheard:,} users have no voting right, so their answers move nothing.")
