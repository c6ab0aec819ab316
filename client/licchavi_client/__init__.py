"""The ClientApp, which holds one user's answers. It needs neither pandas nor SciPy."""

from typing import TYPE_CHECKING

import licchavi_proto  # noqa: F401  # Turns Flower's reporting off.
from licchavi.lazy import lazy_names

if TYPE_CHECKING:
    from licchavi_client.app import create_client_app
    from licchavi_client.own_examples import Examples

__all__ = ["Examples", "create_client_app"]
__getattr__ = lazy_names(__name__, {"Examples": "own_examples", "create_client_app": "app"})
