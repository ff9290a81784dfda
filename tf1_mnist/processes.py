"""Kills the processes that a program has started."""

import contextlib
import time
from collections.abc import Callable, Iterable

import psutil

_TIMEOUT_SECONDS = 5
_POLL_SECONDS = 0.01


def kill_descendants(pid: int) -> None:
    """Kill every descendant of the process `pid`, and wait until they have exited."""
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        _kill_until_none_left(lambda: root.children(recursive=True))


def kill_processes_with_variable(name: str, value: str) -> None:
    """Kill every process that started with this environment variable, orphans included."""

    def has_variable(process: psutil.Process) -> bool:
        try:
            return process.environ().get(name) == value
        except (psutil.Error, OSError):
            return False

    _kill_until_none_left(lambda: filter(has_variable, psutil.process_iter()))


def _kill_until_none_left(find_processes: Callable[[], Iterable[psutil.Process]]) -> None:
    """Repeat, since a process can start another between the search and the signal."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        killed_count = 0
        for process in find_processes():
            with contextlib.suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    process.kill()
                    killed_count += 1
        if not killed_count:
            return
        time.sleep(_POLL_SECONDS)
