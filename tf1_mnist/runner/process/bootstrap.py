"""Builds command lines that call one of this package's functions in a new interpreter."""

import sys
from pathlib import Path

PACKAGE_ROOT = str(Path(__file__).parents[3])


def build_python_command(entry_point: str) -> list[str]:
    """Return a command line that calls a function.

    Args:
        entry_point: `module:function`. The function receives the arguments that are appended to
            the command line, and returns the exit status.
    """
    module, name = entry_point.split(":")
    # `-c` puts the working directory on the path, where a user's `random.py` would shadow Python's.
    code = (
        f"import sys; sys.path[:] = [*filter(None, sys.path), {PACKAGE_ROOT!r}]; "
        f"from {module} import {name}; sys.path.pop(); "
        f"sys.exit({name}(*sys.argv[1:]))"
    )
    return [sys.executable, "-c", code]
