"""The server's side of one run: Covariant Licchavi over the enrolled devices."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import httpx

from licchavi.errors import InputError
from licchavi.published import PublishedModel
from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.grid import EnrolledGrid
from licchavi_server.deployment.link import Link
from licchavi_server.deployment.question import read_question
from licchavi_server.deployment.roster import Enrolment, Roster
from licchavi_server.deployment.settings import Settings
from licchavi_server.result import QuorumError
from licchavi_server.strategy import CovariantLicchaviStrategy

_PROGRESS_SECONDS = 5


@dataclass(frozen=True)
class Outcome:
    """A result that is fit to publish. `rejected` gives the reason by device name."""

    model: PublishedModel
    title: str
    texts: dict[str, str]
    rejected: dict[str, str]
    counted: int
    enrolled: int


def coordinate(federation: Federation, settings: Settings, say: Callable[[str], None]) -> Outcome:
    """Collect and aggregate the posteriors, which stay in memory.

    The final model is not sent here: devices fetch it once it is published.

    Raises:
        InputError: The server is not there, the quorum was missed, or the roster changed.
    """
    question = read_question(settings, federation.root)
    voters = [device for device in Roster.read(federation.roster).devices if device.voting_right]
    if not voters:
        raise InputError("No device with a voting right is enrolled.")
    needed = settings.quorum * sum(device.voting_right for device in voters) * (1 - 1e-9)
    logging.getLogger("flwr").setLevel(logging.ERROR)  # Its lines name nodes by number.
    try:
        with Link(federation, settings.superlink_port).open_run() as link:
            grid = EnrolledGrid(link, voters, _progress(say))
            strategy = CovariantLicchaviStrategy(
                question.task,
                resilience=question.resilience,
                voting_rights={node: device.voting_right for node, device in grid.devices.items()},
                send=settings.send,
                quorum=_fewest(voters, needed),
                max_reply_bytes=settings.max_reply_bytes,
                fraction_evaluate=0,
            )
            say(f"Asking the devices ({len(voters):,}), for up to {settings.deadline:g} s a round.")
            result = strategy.start(grid, timeout=settings.deadline)
    except httpx.HTTPError as error:
        raise InputError(
            f"The server is not running, or has stopped ({error}). "
            "Start it with `licchavi deploy start`."
        ) from None
    except QuorumError as error:
        raise _missed(settings.quorum, _by_name(error.rejected, grid.devices)) from None
    rejected = _by_name(result.rejected, grid.devices)
    counted = [grid.devices[node] for node in result.voters]
    if sum(device.voting_right for device in counted) < needed:
        raise _missed(settings.quorum, rejected)
    if changed := set(counted) - set(Roster.read(federation.roster).devices):
        names = _some(sorted(device.name for device in changed))
        raise InputError(f"Revoked, or given another voting right, during the run: {names}.")
    say(f"Counted {len(counted):,} of {len(voters):,} devices. {_explain(rejected)}".strip())
    if not (result.model.converged and result.model.settled):
        say("The model had not converged by the last round.")
    return Outcome(
        result.model, settings.title, question.texts, rejected, len(counted), len(voters)
    )


def _fewest(voters: Sequence[Enrolment], needed: float) -> int:
    """The fewest devices that could hold the voting right `needed`, and at least one."""
    rights = sorted((device.voting_right for device in voters), reverse=True)
    return 1 + sum(total < needed for total in accumulate(rights))


def _missed(quorum: float, rejected: Mapping[str, str]) -> InputError:
    causes = _explain(rejected) or "Too many devices have no answers to these items."
    return InputError(f"The quorum, {quorum:.0%} of the voting rights, was missed. {causes}")


def _by_name(reasons: Mapping[int, str], devices: Mapping[int, Enrolment]) -> dict[str, str]:
    return {devices[node].name: reason for node, reason in reasons.items()}


def _explain(rejected: Mapping[str, str]) -> str:
    reasons = _some(f"{name} ({reason})" for name, reason in rejected.items())
    return f"Left out: {reasons}." if rejected else ""


def _some(texts: Iterable[str], most: int = 5) -> str:
    listed = list(texts)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def _progress(say: Callable[[str], None]) -> Callable[[int, list[str]], None]:
    """Say whom a round is waiting for, when that changes, but not too often."""
    said, last_time = "", -float("inf")

    def on_wait(number: int, names: list[str]) -> None:
        nonlocal said, last_time
        text = f"Round {number}: waiting for {_some(names)}."
        if names and text != said and time.monotonic() - last_time >= _PROGRESS_SECONDS:
            said, last_time = text, time.monotonic()
            say(text)

    return on_wait
