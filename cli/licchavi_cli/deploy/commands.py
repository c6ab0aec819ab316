"""The commands and their options. Each imports what it needs, so that `--help` is instant."""

import os
import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from licchavi.errors import InputError
from licchavi_cli.console import plain
from licchavi_cli.options import pairs

app = typer.Typer(no_args_is_help=True)

FederationDir = Annotated[
    Path, Option("--dir", envvar="LICCHAVI_FEDERATION", help="The federation's folder.")
]
DeviceDir = Annotated[Path, Option("--dir", envvar="LICCHAVI_DEVICE", help="The device's folder.")]
Name = Annotated[str, Argument(help="Your name for the device.")]
_FEDERATION = Path("federation")
_DEVICE = Path("device")
_OPERATOR = "For the operator"
_STALE_SECONDS = 120


class Part(StrEnum):
    superlink = "superlink"
    proxy = "proxy"


class Service(StrEnum):
    superlink = "superlink"
    proxy = "proxy"
    device = "device"


@app.callback()
def _prepare() -> None:
    """Run a federation of real devices, with TLS, enrolled keys and a proxy."""
    # Flower's HTTP clients would send even loopback traffic to a web proxy.
    bypass = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if bypass != "*":
        os.environ["no_proxy"] = f"{bypass},127.0.0.1,localhost".lstrip(",")


@app.command(rich_help_panel=_OPERATOR)
def init(
    items: Annotated[
        Path, Argument(help="A table of the items, with their texts if they have any.")
    ],
    scale: Annotated[
        tuple[float, float], Option(metavar="LOW HIGH", help="The lowest and highest answers.")
    ],
    address: Annotated[
        str, Option(metavar="HOST:PORT", help="Where devices will reach this machine.")
    ] = "localhost:8443",
    title: Annotated[str, Option(help="The report's title.")] = "",
    local_model: Annotated[str, Option(help="How answers are modelled.")] = "ratings",
    method: Annotated[str, Option(help="refined or paper.")] = "refined",
    item_features: Annotated[
        Path | None, Option(help="A table of numbers by item, for linear and logistic models.")
    ] = None,
    fact: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B,C|NAME=LOW..HIGH", help="A fact that users may give. Repeatable."),
    ] = None,
    resilience: Annotated[
        float | None, Option(metavar="W", help="The voting right that holds each score back.")
    ] = None,
    promise: Annotated[
        tuple[float, float] | None,
        Option(metavar="ACCOUNTS SHIFT", help="This many fakes move no score by more than SHIFT."),
    ] = None,
    superlink_port: Annotated[int, Option(help="A port for use within this machine.")] = 8444,
    folder: FederationDir = _FEDERATION,
) -> None:
    """Create a federation: its settings, certificates and invitation."""
    from licchavi_cli.deploy.server import create
    from licchavi_server.deployment.settings import Settings

    facts = {
        name: {"scale": text.split("..")}
        if ".." in text and "," not in text
        else {"categories": [category.strip() for category in text.split(",")]}
        for name, text in pairs(fact, "--fact").items()
    }
    defence = {} if resilience is None else {"vote": resilience}
    if promise is not None:
        defence["accounts"], defence["shift"] = promise
    fields = {
        "title": title,
        "address": address,
        "superlink_port": superlink_port,
        "items": str(items),
        "item_features": item_features and str(item_features),
        "scale": scale,
        "local_model": local_model,
        "method": method,
        "facts": facts,
        "resilience": defence,
    }
    federation = create(folder, Settings.check(fields, "The options"))
    _say(f"Created {folder}. Its settings are in {folder / federation.settings.name}.")
    _say(f"Next, run `licchavi deploy start` and hand out {folder / federation.invitation.name}.")


@app.command(rich_help_panel=_OPERATOR)
def start(
    folder: FederationDir = _FEDERATION,
    listen: Annotated[
        str | None, Option(metavar="HOST", help="The one interface on which the proxy listens.")
    ] = None,
    only: Annotated[Part | None, Option(help="Run one part, as in a container.")] = None,
    superlink_host: Annotated[
        str, Option(metavar="HOST", help="With --only: where the SuperLink listens or is found.")
    ] = "127.0.0.1",
) -> None:
    """Run the server, until Ctrl-C."""
    from licchavi_cli.deploy.processes import interrupt_on_signals
    from licchavi_cli.deploy.server import serve
    from licchavi_server.deployment.folder import Federation

    interrupt_on_signals()
    with suppress(KeyboardInterrupt):
        serve(
            Federation.open(folder), _say, only=only, listen=listen, superlink_host=superlink_host
        )


@app.command(rich_help_panel=_OPERATOR)
def enrol(
    name: Name,
    key: Annotated[str, Argument(help="The key that `join` printed, or the path of key.pub.")],
    voting_right: Annotated[
        float, Option(help="Its weight. With 0, it only gets predictions.")
    ] = 1.0,
    folder: FederationDir = _FEDERATION,
) -> None:
    """Admit a device, or change its voting right."""
    from licchavi_server.deployment import roster
    from licchavi_server.deployment.folder import Federation

    fields = {"name": name, "key": roster.parse_key(key), "voting_right": voting_right}
    roster.enrol(Federation.open(folder), roster.Enrolment.check(fields, "The device"))
    _say(f"Enrolled {name} with voting right {voting_right:g}.")


app.command("enroll", hidden=True)(enrol)


@app.command(rich_help_panel=_OPERATOR)
def revoke(name: Name, folder: FederationDir = _FEDERATION) -> None:
    """Shut a device out, at once."""
    from licchavi_server.deployment import roster
    from licchavi_server.deployment.folder import Federation

    roster.revoke(Federation.open(folder), name)
    _say(f"Revoked {name}. Run again to publish a result without it.")


@app.command(rich_help_panel=_OPERATOR)
def status(folder: FederationDir = _FEDERATION) -> None:
    """Show the server, the devices and the last run."""
    from licchavi_cli.deploy.status import show_status
    from licchavi_server.deployment.folder import Federation

    show_status(Federation.open(folder))


@app.command(rich_help_panel=_OPERATOR)
def run(
    folder: FederationDir = _FEDERATION,
    deadline: Annotated[
        float | None, Option(metavar="SECONDS", help="The longest wait for devices in a round.")
    ] = None,
    quorum: Annotated[
        float | None, Option(metavar="SHARE", help="The share of voting rights that must reply.")
    ] = None,
) -> None:
    """Run the algorithm with the devices, and publish the result."""
    from licchavi_cli.deploy.processes import interrupt_on_signals
    from licchavi_cli.deploy.publishing import run_and_publish
    from licchavi_server.deployment.folder import Federation
    from licchavi_server.deployment.settings import Settings

    federation = Federation.open(folder)
    options = {"deadline": deadline, "quorum": quorum}
    given = {name: value for name, value in options.items() if value is not None}
    settings = Settings.check(dict(Settings.read(federation.settings)) | given, "The options")
    interrupt_on_signals()
    run_and_publish(federation, settings, _say)
    _say(f"Published {folder / federation.published.name / 'report.html'}")


@app.command(rich_help_panel="For a participant")
def join(
    invitation: Annotated[
        Path | None, Argument(help="The operator's invitation.json. Needed the first time.")
    ] = None,
    answers: Annotated[
        Path | None,
        Argument(help="Your answers: a table of item and value. Needed the first time."),
    ] = None,
    fact: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A fact to share; NAME= withdraws it. Repeatable."),
    ] = None,
    loss: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="Your own loss, for a custom local model.")
    ] = None,
    folder: DeviceDir = _DEVICE,
) -> None:
    """Take part from this device, until Ctrl-C. The server can work out your answers."""
    from licchavi_cli.deploy.joining import join_federation
    from licchavi_cli.deploy.processes import interrupt_on_signals

    interrupt_on_signals()
    with suppress(KeyboardInterrupt):
        join_federation(folder, invitation, answers, pairs(fact, "--fact"), loss, _say)


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the result goes.")] = Path("out"),
    devices: Annotated[int, Option(min=3, max=32, help="How many devices to start.")] = 4,
) -> None:
    """Run a whole federation on loopback, with made-up answers."""
    from licchavi_cli.deploy.demo import run_demo
    from licchavi_cli.deploy.processes import interrupt_on_signals

    interrupt_on_signals()
    run_demo(out, devices, _say)


@app.command()
def health(
    service: Service,
    folder: Annotated[Path, Option("--dir", help="The federation's or the device's folder.")],
) -> None:
    """Exit with 0 if a service on this machine works, for health checks."""
    if service == Service.device:
        alive = folder / "alive"
        works = alive.exists() and time.time() - alive.stat().st_mtime < _STALE_SECONDS
    else:
        from licchavi_cli.deploy.server import proxy_is_up, superlink_is_up
        from licchavi_server.deployment.folder import Federation
        from licchavi_server.deployment.settings import Settings

        federation = Federation.open(folder)
        is_up = proxy_is_up if service == Service.proxy else superlink_is_up
        works = is_up(federation, Settings.read(federation.settings))
    if not works:
        raise InputError(f"The {service} is not working.")


def _say(text: str) -> None:
    """Print at once, since the output of a long-lived command usually goes to a log."""
    print(plain(text), flush=True)
