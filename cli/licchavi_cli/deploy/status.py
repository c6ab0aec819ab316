"""What a federation is doing."""

from filelock import FileLock, Timeout

from licchavi_cli.console import print_table, say
from licchavi_cli.deploy.server import proxy_is_up, superlink_is_up
from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.link import Link
from licchavi_server.deployment.roster import Roster
from licchavi_server.deployment.settings import Settings


def show_status(federation: Federation) -> None:
    settings = Settings.read(federation.settings)
    devices = Roster.read(federation.roster).devices
    is_up = superlink_is_up(federation, settings)
    online = Link(federation, settings.superlink_port).online() if is_up else {}
    published = federation.published
    say(f"Address:    {settings.address}")
    say(f"SuperLink:  {'running' if is_up else 'stopped'}")
    say(f"Proxy:      {'running' if proxy_is_up(federation, settings) else 'not seen here'}")
    say(f"Last run:   {_last_run(federation)}")
    say(f"Published:  {published.resolve() if published.exists() else 'nothing yet'}")
    connected = sum(device.key in online for device in devices)
    say(f"Devices:    {connected} online of {len(devices)} enrolled")
    rows = [
        (d.name, d.voting_right, d.key[:16], "online" if d.key in online else "offline")
        for d in devices
    ]
    print_table("Enrolled devices", ("name", "voting right", "key", "state"), rows)


def _last_run(federation: Federation) -> str:
    try:
        with FileLock(federation.lock("run"), blocking=False):
            recorded = federation.last_run
            return recorded.read_text(encoding="utf-8").strip() if recorded.exists() else "none"
    except Timeout:
        return "in progress"
