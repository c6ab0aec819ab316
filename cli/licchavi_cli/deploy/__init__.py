"""`licchavi deploy`: a federation of real devices. docs/deploying.md is the manual."""

from licchavi_cli.deploy.commands import app

__all__ = ["app"]
