"""The process between `run_isolated` and the program.

It applies the kernel layer, starts the program, and kills the program's descendants when the
program or `run_isolated`'s process ends.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from tf1_mnist.instrumentation.isolation import kernel
from tf1_mnist.instrumentation.isolation.hooks.overlay import KERNEL_MARKER_FILE
from tf1_mnist.instrumentation.isolation.mechanisms import Mechanism
from tf1_mnist.processes import kill_descendants

_SIGNAL_STATUS_OFFSET = 128
_parent_exited = threading.Event()


def main() -> int:
    """Run the job on the first line of standard input, and return its exit status."""
    job = json.loads(sys.stdin.buffer.readline())
    workspace = Path(job["workspace"])
    if error_number := kernel.restrict_writes(workspace.parent, Mechanism(job["mechanisms"])):
        (workspace / KERNEL_MARKER_FILE).write_text(os.strerror(error_number))
    kernel.become_subreaper()
    process = subprocess.Popen(
        job["command"], cwd=job["directory"], env=job["environment"], stdin=subprocess.DEVNULL
    )
    watchdog = threading.Thread(target=_clean_up_after_parent, args=[workspace], daemon=True)
    watchdog.start()
    try:
        status = process.wait()
    finally:
        kill_descendants(os.getpid())
    if _parent_exited.is_set():
        watchdog.join()
    return status if status >= 0 else _SIGNAL_STATUS_OFFSET - status


def _clean_up_after_parent(workspace: Path) -> None:
    """Wait for the end of standard input, which means that the parent was killed."""
    os.read(sys.stdin.fileno(), 1)
    _parent_exited.set()
    kill_descendants(os.getpid())
    shutil.rmtree(workspace, ignore_errors=True)
