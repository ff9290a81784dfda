"""Distinguishes libraries, which are not rewritten, from a program's own modules."""

import functools
import importlib.machinery
import os
import sys
from pathlib import Path

_STANDARD_LIBRARY = Path(os.__file__).parent
_SITE_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


def is_library(spec: importlib.machinery.ModuleSpec) -> bool:
    """Return whether a module or package is a library's. A namespace package can contain both."""
    origin = Path(spec.origin or "")
    depth = spec.name.count(".") + (spec.submodule_search_locations is not None)
    if depth >= len(origin.parents):
        return False
    root = origin.parents[depth]
    # A tutorial that a package installed may be run in place, deep inside `site-packages`.
    script = getattr(sys.modules["__main__"], "__file__", None) or os.devnull
    is_beside_script = root == Path(script).resolve().parent and root.name not in {
        *_SITE_DIRECTORY_NAMES,
        _STANDARD_LIBRARY.name,
    }
    if not is_beside_script and (
        origin.is_relative_to(_STANDARD_LIBRARY) or _SITE_DIRECTORY_NAMES & set(origin.parts)
    ):
        return True
    return origin.relative_to(root).as_posix() in _read_installed_files(
        root, root.stat().st_mtime_ns
    )


@functools.cache
def _read_installed_files(directory: Path, _mtime_ns: int) -> frozenset[str]:
    """Return the files that an installer wrote, also with `pip install --target`."""
    records = (record.read_text("utf-8") for record in directory.glob("*.dist-info/RECORD"))
    return frozenset(line.partition(",")[0] for text in records for line in text.splitlines())
