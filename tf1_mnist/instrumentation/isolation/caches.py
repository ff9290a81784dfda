"""Builds, outside isolation, the caches that a program's libraries could not write.

Nothing is taken from the program: each cache is rebuilt from the installed files.
"""

import contextlib
import logging
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from tf1_mnist.instrumentation.isolation.hooks import overlay

_logger = logging.getLogger(__name__)
_LIBRARY_DIRECTORY = re.compile(r"(site|dist)-packages|python3\.\d+t?")
_TIMEOUT_SECONDS = 300


def build_missing_caches(interpreter: str, workspace: Path, environment: Mapping[str, str]) -> None:
    """Compile the library modules that had no bytecode, and build Matplotlib's font cache.

    Args:
        interpreter: The Python that ran the program.
        workspace: The workspace of the finished run.
        environment: The program's environment variables, without those of isolation.
    """

    def run_python(*arguments: str, stdin: bytes = b"") -> None:
        _logger.debug("building a cache: %s %s", interpreter, " ".join(arguments))
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                [interpreter, *arguments],
                input=stdin,
                cwd=Path(__file__).parent,  # On `sys.path`, so it must not be the program's.
                env=environment,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )

    if sources := _list_uncompiled_libraries(workspace):
        run_python("-m", "compileall", "-q", "-i", "-", stdin=b"\n".join(map(os.fsencode, sources)))
    if _has_new_font_cache(workspace, environment):
        run_python("-c", "import matplotlib.font_manager")


def _list_uncompiled_libraries(workspace: Path) -> list[Path]:
    listing = workspace / overlay.UNCOMPILED_MODULES_FILE
    lines = listing.read_bytes().splitlines() if listing.exists() else []
    own_directories = Path(__file__).parents[2], platformdirs.user_cache_path("tf1-mnist")
    return [
        path
        for path in sorted({Path(os.fsdecode(line)) for line in lines})
        if os.access(path.parent, os.W_OK)
        and (
            any(map(_LIBRARY_DIRECTORY.fullmatch, path.parts))
            or any(map(path.is_relative_to, own_directories))
        )
    ]


def _has_new_font_cache(workspace: Path, environment: Mapping[str, str]) -> bool:
    home = Path(environment.get("HOME") or os.path.expanduser("~"))
    cache = Path(environment.get("XDG_CACHE_HOME") or home / ".cache")
    directories = [cache / "matplotlib", home / ".matplotlib"]
    directories += [
        Path(environment[name], suffix)
        for name, suffix in (("MPLCONFIGDIR", ""), ("LOCALAPPDATA", "matplotlib"))
        if environment.get(name)
    ]
    mirror = workspace / overlay.MIRROR_DIRECTORY
    return any(
        any((mirror / directory.relative_to(directory.anchor)).glob("font[lL]ist*.json"))
        for directory in map(Path.resolve, directories)
    )
