"""The options that `fit`, `simulate` and `audit` share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated

import typer

from licchavi.errors import InputError

_READING, _MODEL, _DEFENCE = "Reading the data", "The model", "Voting rights and resilience"


def option(panel: str, metavar: str, text: str, *names: str) -> object:
    """An option that --help shows under this heading."""
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


Data = Annotated[Path, typer.Argument(metavar="DATA")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write scores.csv, model.npz and report.html here."),
]
Columns = Annotated[
    list[str] | None,
    option(_READING, "ROLE=NAME", "Name a column, such as user=email or value=stars.", "--column"),
]
Loss = Annotated[
    str | None, option(_MODEL, "FILE.py:NAME", "Use a licchavi.OwnLoss. This runs that code.")
]


@dataclass(frozen=True)
class Settings:
    """How to read the data and fit the model. Each field is an option."""

    scale: Annotated[
        tuple[float, float] | None,
        option(_READING, "LOW HIGH", "The lowest and highest answer; else read off the data."),
    ] = None
    columns: Columns = None
    ignore: Annotated[
        list[str] | None, option(_READING, "NAME", "A column of a wide matrix that is no item.")
    ] = None
    layout: Annotated[
        str | None, option(_READING, "long|wide", "One row per answer, or one per user.")
    ] = None
    criterion: Annotated[
        str | None, option(_READING, "NAME", "Which of several criteria to read.")
    ] = None
    sheet: Annotated[str | None, option(_READING, "NAME", "Which sheet of a workbook.")] = None
    items: Annotated[
        Path | None, option(_READING, "FILE", "The catalogue: item, and optionally text.")
    ] = None

    method: Annotated[
        str, option(_MODEL, "refined|paper", "The paper's method is one pass, with a dense Σ.")
    ] = "refined"
    local_model: Annotated[
        str | None,
        option(
            _MODEL,
            "NAME",
            "ratings, binary, comparisons, ties, graded, linear or logistic; else from the data.",
        ),
    ] = None
    item_features: Annotated[
        Path | None, option(_MODEL, "FILE", "Numbers by item, which users' tastes weigh.")
    ] = None
    user_facts: Annotated[
        Path | None, option(_MODEL, "FILE", "Facts by user, such as a region or an age.")
    ] = None
    loss: Loss = None
    send: Annotated[
        str, option(_MODEL, "summary|samples", "What each user sends of their posterior.")
    ] = "summary"

    voting_rights: Annotated[
        Path | None, option(_DEFENCE, "FILE", "A table of user and voting right; else 1 each.")
    ] = None
    unverified_right: Annotated[
        float, option(_DEFENCE, "RIGHT", "The right of a user whom that table leaves out.")
    ] = 0.0
    unverified_cap: Annotated[
        float | None, option(_DEFENCE, "RIGHT", "The most that all such users hold together.")
    ] = None
    resilience: Annotated[
        float | None,
        option(_DEFENCE, "W", "The voting right that each score starts with at the centre (4)."),
    ] = None
    promise: Annotated[
        tuple[float, float] | None,
        option(
            _DEFENCE,
            "ACCOUNTS SHIFT",
            "Guarantee that this many fake accounts move no score by more than SHIFT.",
        ),
    ] = None


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the fields of `Settings` in place of the command's ``settings`` parameter."""

    @wraps(command)
    def expanded(**arguments: object) -> None:
        shared = {field.name: arguments.pop(field.name) for field in fields(Settings)}
        command(settings=Settings(**shared), **arguments)  # type: ignore[arg-type]

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for source in (command, Settings)
        for parameter in inspect.signature(source).parameters.values()
        if parameter.name != "settings"
    ]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


def pairs(assignments: list[str] | None, option: str) -> dict[str, str]:
    """The values of an option that takes KEY=VALUE."""
    parts = [assignment.partition("=") for assignment in assignments or ()]
    for key, equals, _ in parts:
        if not equals:
            raise InputError(f"{option} takes two words joined by '=', not {key!r}")
    return {key: value for key, _, value in parts}
