"""The `licchavi` command. Each subcommand imports what it needs when it runs."""

import sys
import warnings
from typing import Annotated

import typer

from licchavi.errors import InputError
from licchavi_cli import deploy
from licchavi_cli.audit import audit
from licchavi_cli.console import warn
from licchavi_cli.fit import fit
from licchavi_cli.options import with_settings
from licchavi_cli.predict import predict
from licchavi_cli.simulate import simulate

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(with_settings(simulate))
app.command()(with_settings(fit))
app.command()(predict)
app.command()(with_settings(audit))
app.add_typer(deploy.app, name="deploy")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("covariant-licchavi"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Collective votes and personal predictions that resist fake accounts and hear the silent.

    To see it work, run: licchavi simulate --out out
    """


def main() -> None:
    """Runs the command, and shows bad input as one message and exit status 1."""
    warnings.showwarning = lambda message, *_, **__: warn(f"Warning: {message}")
    try:
        app(prog_name="licchavi")
    except (InputError, OSError) as error:
        warn(f"Error: {error}")
        sys.exit(1)
