"""Creating a federation, and running its SuperLink and proxy."""

import secrets
import shutil
import ssl
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import httpx

from licchavi.atomic import write_atomically
from licchavi.errors import InputError
from licchavi_cli.deploy import proxy
from licchavi_cli.deploy.invitation import Invitation
from licchavi_cli.deploy.processes import Child, alone, running, wait_until
from licchavi_server.deployment.address import Address
from licchavi_server.deployment.certificates import create_authority, issue_identity
from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.roster import Roster
from licchavi_server.deployment.routes import OPERATOR_HEADER
from licchavi_server.deployment.settings import Settings


def create(root: Path, settings: Settings) -> Federation:
    """Make a federation in `root`, with its own copies of the files that `settings` names."""
    from licchavi_server.deployment.question import read_question

    federation = Federation(root.resolve())
    if federation.settings.exists():
        raise InputError(f"{root} already holds a federation. Edit its federation.toml instead.")
    for path in (
        federation.roster,
        federation.authority,
        federation.invitation,
        federation.private,
    ):
        if path.exists():
            raise InputError(f"{path} already exists. Move it, or choose another --dir.")
    read_question(settings, Path.cwd())
    federation.root.mkdir(parents=True, exist_ok=True)
    copies = {}
    for field, source in (("items", settings.items), ("item_features", settings.item_features)):
        if source is not None:
            copy = federation.root / (field + Path(source).suffix)
            if not copy.exists():
                shutil.copyfile(source, copy)
            elif not copy.samefile(source):
                raise InputError(f"{copy} already exists. Move it, or choose another --dir.")
            copies[field] = copy.name
    federation.private.mkdir(mode=0o700)
    create_authority(federation)
    write_atomically(federation.secret, secrets.token_hex(32).encode(), private=True)
    _invite(federation, settings)
    Roster().write(federation.roster, private=True)
    settings.model_copy(update=copies).write(federation.settings)
    return federation


def serve(
    federation: Federation,
    say: Callable[[str], None],
    *,
    only: str | None = None,
    listen: str | None = None,
    superlink_host: str = "127.0.0.1",
) -> None:
    """Run the SuperLink and the proxy, or `only` one, until interrupted or until either stops."""
    settings = Settings.read(federation.settings)
    Roster.read(federation.roster)
    if only != "proxy" and superlink_host not in ("127.0.0.1", "0.0.0.0"):
        raise InputError("The SuperLink listens on 127.0.0.1, or in a container on 0.0.0.0.")
    if only != "superlink":
        proxy.find_nginx()
    parts: dict[str, Child] = {}
    with ExitStack() as stack:
        if only != "proxy":
            stack.enter_context(alone(federation.lock("server"), "The server is already running."))
            _invite(federation, settings)
            module = "licchavi_server.deployment.superlink"
            command = [sys.executable, "-P", "-m", module, str(federation.root), superlink_host]
            parts["SuperLink"] = stack.enter_context(running(command))
            wait_until(lambda: superlink_is_up(federation, settings), parts)
        if only != "superlink":
            text = proxy.configuration(settings, listen, superlink_host)
            parts["proxy"] = stack.enter_context(proxy.running_proxy(federation, text))
            wait_until(lambda: proxy_is_up(federation, settings, listen), parts)
        say(f"The {only or 'server'} is running. Devices connect to {settings.address}.")
        wait_until(lambda: False, parts)


def superlink_is_up(federation: Federation, settings: Settings) -> bool:
    secret = {OPERATOR_HEADER: federation.secret.read_text()}
    return _is_up(federation, Address("127.0.0.1", settings.superlink_port), secret)


def proxy_is_up(federation: Federation, settings: Settings, listen: str | None = None) -> bool:
    host = proxy.listening_hosts(settings, listen)[0]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return _is_up(federation, Address(host, Address.parse(settings.address).port), {})


def _is_up(federation: Federation, address: Address, headers: dict[str, str]) -> bool:
    trust = ssl.create_default_context(cafile=federation.authority)
    try:
        with httpx.Client(verify=trust, trust_env=False, headers=headers, timeout=10) as client:
            name = {"sni_hostname": "localhost"}
            return client.get(f"https://{address}/health", extensions=name).is_success
    except httpx.HTTPError:
        return False


def _invite(federation: Federation, settings: Settings) -> None:
    """Bring the server's certificate and the invitation in line with the configured address."""
    issue_identity(federation, Address.parse(settings.address).host)
    invitation = Invitation(address=settings.address, authority=federation.authority.read_text())
    invitation.write(federation.invitation)
