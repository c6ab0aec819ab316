"""Loading code that the person at the keyboard names."""

import pkgutil
import runpy

from licchavi.errors import InputError


def load_named(name: str) -> object:
    """The object at ``file.py:name`` or ``package.module:name``. This runs that code."""
    source, _, attribute = name.rpartition(":")
    if not source:
        raise InputError(f"write file.py:name or package.module:name, not {name!r}")
    try:
        if source.endswith(".py"):
            return runpy.run_path(source)[attribute]
        return pkgutil.resolve_name(name)
    except KeyError as error:
        raise InputError(f"cannot load {name}: there is no {error}") from error
    except (AttributeError, ImportError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"cannot load {name}: {error}") from error
