"""Forwards signals to the program, and never leaves it running as an orphan."""

import _thread
import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

import psutil

_FORWARDED_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
_DUPLICATE_INTERRUPT_SECONDS = 0.2
_POLL_INTERVAL_SECONDS = 0.5
_TERMINATION_TIMEOUT_SECONDS = 3


@contextlib.contextmanager
def forward_signals(child: "subprocess.Popen[str]") -> Iterator[list[int]]:
    """Forward termination signals to `child`, and yield a list of the signals received."""
    received_signals: list[int] = []

    def forward_signal(number: int, _: object) -> None:
        received_signals.append(number)
        if number != signal.SIGINT:
            _signal_process_tree(child.pid, number)
        elif not _is_foreground_job():
            child.send_signal(number)

    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in signal.Signals:
            # An ignored signal stays ignored, as under nohup.
            if number.name in _FORWARDED_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:
                previous_handlers[number] = signal.signal(number, forward_signal)
    try:
        yield received_signals
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _is_foreground_job() -> bool:
    """Return whether the terminal itself sends Ctrl-C to this process's children."""
    if sys.platform == "win32":
        return True
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def _signal_process_tree(pid: int, number: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        # The root comes last, because it may be this process.
        for process in (*root.children(recursive=True), root):
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)


def exit_with_parent() -> None:
    """Terminate this process and its descendants once its parent is gone, as after `kill -9`."""
    parent_pid = os.getppid()

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_POLL_INTERVAL_SECONDS)
        _signal_process_tree(os.getpid(), signal.SIGTERM)
        time.sleep(_TERMINATION_TIMEOUT_SECONDS)
        _signal_process_tree(os.getpid(), signal.SIGKILL)

    if sys.platform != "win32":
        # Programs join every thread that `threading.enumerate` lists.
        _thread.start_new_thread(watch_parent, ())


def merge_repeated_interrupts() -> None:
    """Raise one `KeyboardInterrupt` for a signal that arrives both directly and forwarded."""
    last_time = -math.inf

    def handle_interrupt(*_: object) -> None:
        nonlocal last_time
        previous_time, last_time = last_time, time.monotonic()
        if last_time - previous_time > _DUPLICATE_INTERRUPT_SECONDS:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, handle_interrupt)
