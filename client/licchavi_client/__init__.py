"""The ClientApp, which holds one user's answers."""

import licchavi_proto  # noqa: F401  Turns Flower's reporting off.
