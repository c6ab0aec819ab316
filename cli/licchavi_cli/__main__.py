"""Runs the command as ``python -m licchavi_cli``."""

from licchavi_cli.main import main

main()
