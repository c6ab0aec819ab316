"""The server side of a federation of real devices. `licchavi deploy` is its command."""
