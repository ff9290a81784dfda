"""Runs a Python program on a copy of its files, and confines its writes to one directory."""

import contextlib
import json
import logging
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tf1_mnist.instrumentation.isolation import caches
from tf1_mnist.instrumentation.isolation.hooks import commands, overlay, startup
from tf1_mnist.instrumentation.isolation.mechanisms import Mechanism
from tf1_mnist.instrumentation.workspace import copy_program
from tf1_mnist.processes import kill_descendants, kill_processes_with_variable
from tf1_mnist.runner.process.bootstrap import build_python_command

LOG_FILE = "output.log"
"""The program's standard output and standard error, in the output directory."""

_logger = logging.getLogger(__name__)
_WORKSPACE_VARIABLE = "TF1_MNIST_WORKSPACE"
_POLL_SECONDS = 0.05
_LOG_TAIL_BYTES = 1000


@dataclass(frozen=True)
class Denial:
    """An operation that isolation could neither redirect nor allow."""

    reason: str
    """A clause that completes "stopped ...", such as "before it could run `make`"."""
    path: str | None = None


@dataclass(frozen=True)
class IsolatedResult:
    """The outcome of `run_isolated`."""

    status: int | None
    """The exit status, or None after a timeout, a denial or `should_stop`."""
    denial: Denial | None
    last_line: str
    """The last line of the program's output."""
    workspace_prefix: str
    """The prefix that distinguishes the copy of a file from the original, in messages."""
    is_copy_complete: bool
    """False if files beside the program were omitted because of their size or number."""


def run_isolated(
    program: Path,
    build_command: Callable[[Path], Sequence[str]],
    *,
    output_directory: Path,
    environment: Mapping[str, str],
    timeout: float,
    should_stop: Callable[[], bool] = lambda: False,
    on_start: Callable[[], object] = lambda: None,
    command_prefix: Sequence[str] = (),
    protected_directory: Path | None = None,
    mechanisms: Mechanism = Mechanism.ALL,
) -> IsolatedResult:
    """Run a copy of `program`, so that it changes nothing outside `output_directory`.

    Other paths stay readable, and writes to them go to a workspace that is removed afterwards.
    No process of the program outlives the call. Calls in several threads are independent.

    Args:
        program: A script or a notebook.
        build_command: Takes the path of the copy, and returns the command, which runs in the
            copy's directory. It must start a Python, of any version from 2.7 on, without the
            options -E, -I and -S. That Python does not need this package.
        output_directory: An existing directory of the caller's, which the program can write to
            under its real path. It receives `LOG_FILE`.
        environment: The program's environment variables.
        timeout: The limit on the wall-clock time, in seconds.
        should_stop: Polled while the program runs. The program is killed when it returns true.
        on_start: Called once after the launch, for work that can overlap with the run.
        command_prefix: An outer sandbox, in which `output_directory` must be writable.
        protected_directory: A directory to which a write is denied rather than redirected.
        mechanisms: The mechanisms to use. Only tests disable any.

    Raises:
        ValueError: If the command has an option that disables `sitecustomize`.
    """
    output_directory = output_directory.resolve()
    # The name is short because the path of a Unix socket in it has at most 107 bytes.
    with tempfile.TemporaryDirectory(
        prefix="", dir=output_directory, ignore_cleanup_errors=True
    ) as workspace_name:
        workspace = Path(workspace_name)
        mirror = workspace / overlay.MIRROR_DIRECTORY
        copy = copy_program(program, mirror)
        command = list(build_command(copy.program))
        if not commands.loads_hooks(["python", *command[1:]]):
            raise ValueError(f"The command must not have -E, -I or -S. Received: {command}.")
        job = {
            "command": command,
            "directory": str(copy.program.parent),
            "environment": _prepare_workspace(
                workspace, environment, protected_directory, mechanisms
            ),
            "mechanisms": mechanisms.value,
            "workspace": str(workspace),
        }
        deadline = time.monotonic() + timeout
        denial_path = workspace / overlay.DENIAL_FILE
        status = _run_supervisor(
            command_prefix,
            job,
            workspace,
            on_start,
            lambda: time.monotonic() > deadline or denial_path.exists() or should_stop(),
        )
        _logger.debug("%s: exit status %s", program, status)
        log_tail = _read_log_tail(output_directory / LOG_FILE)
        denial = _read_denial(denial_path)
        if status and not denial:
            denial = _find_kernel_denial(workspace, log_tail)
        caches.build_missing_caches(command[0], workspace, environment)
        return IsolatedResult(
            None if denial else status, denial, log_tail[-1], str(mirror), copy.is_complete
        )


def _prepare_workspace(
    workspace: Path,
    environment: Mapping[str, str],
    protected_directory: Path | None,
    mechanisms: Mechanism,
) -> dict[str, str]:
    """Write the files that the hooks need, and return the program's environment variables."""
    startup_directory = workspace / overlay.STARTUP_DIRECTORY
    temporary_directory = workspace / "tmp"
    startup_directory.mkdir()
    temporary_directory.mkdir()
    if Mechanism.HOOKS in mechanisms:
        shutil.copyfile(startup.__file__, startup_directory / "sitecustomize.py")
    settings = {
        "hooks_directory": str(Path(startup.__file__).parent),
        "protected_directory": protected_directory and str(protected_directory.resolve()),
    }
    (workspace / overlay.SETTINGS_FILE).write_text(json.dumps(settings))
    search_path = filter(None, [str(startup_directory), environment.get("PYTHONPATH")])
    return {
        **environment,
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary_directory)),
        "PYTHONPATH": os.pathsep.join(search_path),
        _WORKSPACE_VARIABLE: str(workspace),
    }


def _run_supervisor(
    command_prefix: Sequence[str],
    job: Mapping[str, object],
    workspace: Path,
    on_start: Callable[[], object],
    should_stop: Callable[[], bool],
) -> int | None:
    """Run `job` under the supervisor, and return its status, or None if it had to be killed."""
    with (workspace.parent / LOG_FILE).open("wb") as log:
        process = subprocess.Popen(
            [*command_prefix, *build_python_command(f"{__package__}.supervisor:main")],
            cwd=workspace.parent,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
        )
    assert process.stdin
    try:
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps(job).encode() + b"\n")
            process.stdin.flush()
        on_start()
        while process.poll() is None and not should_stop():
            time.sleep(_POLL_SECONDS)
        return process.poll()
    finally:
        if process.poll() is None:
            kill_descendants(process.pid)
            process.kill()
        process.communicate()
        # Only Linux keeps orphans in the supervisor's process tree.
        kill_processes_with_variable(_WORKSPACE_VARIABLE, str(workspace))


def _read_log_tail(log_path: Path) -> list[str]:
    with log_path.open("rb") as log:
        log.seek(max(0, log_path.stat().st_size - _LOG_TAIL_BYTES))
        return log.read().decode(errors="replace").strip().splitlines() or [""]


def _read_denial(path: Path) -> Denial | None:
    if not path.exists():
        return None
    try:
        return Denial(**json.loads(path.read_text().partition("\n")[0]))
    except json.JSONDecodeError:  # The process was killed during the write.
        return Denial("before it could change a file outside its workspace")


def _find_kernel_denial(workspace: Path, log_tail: list[str]) -> Denial | None:
    """Find the kernel's error, which reaches this process only as the failed program's output."""
    marker_path = workspace / overlay.KERNEL_MARKER_FILE
    if not marker_path.exists():
        return None
    error_message = marker_path.read_text()
    for line in reversed(log_tail):
        if error_message in line:
            return Denial(f"before it could write outside its workspace ({line.strip()})")
    return None
