"""Keeping Flower from calling out."""

import os
import sys


def switch_off_reporting() -> None:
    """Turn off Flower's telemetry and update check, unless the environment asks for them.

    Child processes inherit the setting. Flower reads its telemetry switch once, at import, so the
    value that it has already read is replaced too.
    """
    os.environ.setdefault("FLWR_DISABLE_UPDATE_CHECK", "1")
    enabled = os.environ.setdefault("FLWR_TELEMETRY_ENABLED", "0")
    if telemetry := sys.modules.get("flwr.supercore.telemetry"):
        vars(telemetry)["FLWR_TELEMETRY_ENABLED"] = enabled
