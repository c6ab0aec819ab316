"""A whole federation on loopback, run with the commands that operators and participants use."""

import shlex
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from licchavi.errors import InputError
from licchavi.files import write_csv
from licchavi_cli.deploy import publishing, server
from licchavi_cli.deploy.invitation import Invitation
from licchavi_cli.deploy.membership import Membership
from licchavi_cli.deploy.processes import Child, free_ports, running, wait_until
from licchavi_cli.deploy.proxy import find_nginx
from licchavi_server.deployment import roster
from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.link import Link
from licchavi_server.deployment.settings import Settings

_ITEMS = {
    "buses": "Run night buses at weekends",
    "bypass": "Build a bypass around the centre",
    "cycling": "Add protected cycle lanes",
    "library": "Open the library on Sundays",
    "parking": "Make parking in the centre free",
    "trees": "Plant trees along the high street",
}
_LEANINGS = np.array([1.0, -1.0, 1.0, 0.2, -1.0, 0.5])


def run_demo(out: Path, devices: int, say: Callable[[str], None]) -> None:
    """Leave the result and answers.csv in `out`, and nothing else anywhere."""
    find_nginx()
    answers = _made_up_answers(devices)
    answers_file = out / "answers.csv"
    _keep_answers(answers, answers_file)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="licchavi-demo-")))
        federation = _create(scratch)
        settings = Settings.read(federation.settings)
        log = stack.enter_context((scratch / "log").open("ab"))
        children: dict[str, Child] = {}

        def launch(name: str, *arguments: str | Path) -> None:
            command = [sys.executable, "-P", "-m", "licchavi_cli", "deploy", *arguments]
            children[name] = stack.enter_context(running(command, log=log))

        try:
            say(f"Starting a SuperLink behind nginx at https://{settings.address}")
            launch("server", "start", "--dir", federation.root)
            wait_until(lambda: server.proxy_is_up(federation, settings), children)
            say(f"Enrolling and starting {devices} devices, each with its own key and SuperNode")
            for user, own in answers.groupby("user"):
                folder = scratch / str(user)
                _enrol(federation, folder, own)
                invitation, file = federation.invitation, folder / "answers.csv"
                launch(str(user), "join", invitation, file, "--dir", folder)
            link = Link(federation, settings.superlink_port)
            wait_until(lambda: len(link.online()) == devices, children)
            outcome = publishing.run_and_publish(federation, settings, say)
        except InputError as error:
            output = (scratch / "log").read_text(errors="replace")[-4000:]
            raise InputError(f"{error}\nThe server and the devices said:\n{output}") from None
        finally:
            for child in children.values():
                child.terminate()
        publishing.write(out, outcome)
    say(f"Wrote {out / 'report.html'}. For the same scores without a network:")
    say(f"  licchavi simulate {shlex.quote(str(answers_file))} --scale 1 5")


def _made_up_answers(devices: int) -> pd.DataFrame:
    """Star ratings by people who lean one way or the other. Each skips one item."""
    random = np.random.default_rng(0)
    stars = 3.3 + np.outer(np.linspace(-1, 2, devices), _LEANINGS)
    stars = np.clip(np.rint(stars + random.normal(0, 0.5, stars.shape)), 1, 5).astype(int)
    rows = [
        (f"device-{user + 1}", item, stars[user, at])
        for user in range(devices)
        for at, item in enumerate(_ITEMS)
        if at != (user + 2) % len(_ITEMS)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "value"])


def _keep_answers(answers: pd.DataFrame, path: Path) -> None:
    """Write the answers, unless that would replace somebody's real ones."""
    if path.exists() and not path.read_bytes().startswith(b"user,item,value\r\ndevice-1,buses,"):
        raise InputError(f"The demo would replace {path}. Choose another --out.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_csv(answers, path)


def _create(scratch: Path) -> Federation:
    items = scratch / "items.csv"
    write_csv(pd.DataFrame(_ITEMS.items(), columns=["item", "text"]), items)
    public, private = free_ports(2)
    settings = Settings(
        title="A made-up town's transport plan",
        address=f"127.0.0.1:{public}",
        superlink_port=private,
        items=str(items),
        scale=(1, 5),
        quorum=1,
    )
    return server.create(scratch / "federation", settings)


def _enrol(federation: Federation, folder: Path, answers: pd.DataFrame) -> None:
    folder.mkdir()
    write_csv(answers[["item", "value"]], folder / "answers.csv")
    key = Membership(folder, Invitation.read(federation.invitation)).fingerprint
    roster.enrol(federation, roster.Enrolment(name=folder.name, key=key, voting_right=1))
