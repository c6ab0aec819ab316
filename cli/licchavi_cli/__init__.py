"""The `licchavi` command and the report."""
