"""Starts a program in its own process."""

import dataclasses
import logging
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tf1_mnist.data import Era
from tf1_mnist.errors import InputError
from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.process import signals
from tf1_mnist.runner.process.bootstrap import build_python_command
from tf1_mnist.runner.process.request import SEEDS, Request, validate_options
from tf1_mnist.runner.program import notebook_record
from tf1_mnist.runner.program.reader import PythonVersion, find_module, read_program
from tf1_mnist.runner.program.version_detection import TargetVersion, detect_target_version

_logger = logging.getLogger(__name__)

_SIGNAL_STATUS_OFFSET = 128


@dataclasses.dataclass(frozen=True)
class ProcessResult:
    """How a program's process ended, and its output if that was captured."""

    exit_status: int
    """The program's own, or 128 plus the signal that ended it."""
    stdout: str | None
    stderr: str | None
    interrupted: bool
    """Whether a signal asked this process to stop."""


def prepare_request(
    path: str | os.PathLike[str],
    args: Sequence[str] = (),
    *,
    python: PythonVersion | None = None,
    loader_era: Era | str | None = None,
    all_cells: bool = False,
    seed: int | None = None,
    module: bool = False,
) -> Request:
    """Read a program and detect its Python version and era, without running any of it.

    The arguments are those of `tf1_mnist.run`.

    Raises:
        InputError: If an option is invalid, or `path` is not a readable program.
    """
    validate_options(python, loader_era)
    if seed is not None and not (isinstance(seed, int) and seed in SEEDS):
        raise InputError(f"seed is {seed!r}. Give an integer from 0 to {SEEDS[-1]}.")
    module_name, file = find_module(str(path)) if module else (None, Path(path))
    program = read_program(file)
    target = detect_target_version(program, file)
    if loader_era:
        before_1_0 = target.before_1_0 and loader_era == Era.EARLY
        target = TargetVersion(Era(loader_era), before_1_0=before_1_0)
        _logger.debug("%s: %s era, as given by --loader-era", file, target.era.value)
    if python is None and not isinstance(program, str):
        python = notebook_record.get_recorded_python(program)
        _logger.debug("%s: the metadata %s Python 2", file, "names" if python else "does not name")
    return Request(
        path=str(file),
        args=list(args),
        python=python,
        era=target.era,
        all_cells=all_cells,
        before_1_0=target.before_1_0,
        era_reason=target.reason,
        seed=seed,
        module=module_name,
    )


def build_command(request: Request) -> list[str]:
    """Return the command line of the program's process, which exits if its parent does."""
    return [*build_python_command("tf1_mnist.runner.process.child:main"), request.to_json()]


def run_process(
    request: Request, *, stdout: int | None = None, stderr: int | None = None
) -> ProcessResult:
    """Run a program until it exits. `stdout` and `stderr` are as for `subprocess.Popen`."""
    # The iteration order of a set of strings is random too.
    seed_variables = {} if request.seed is None else {"PYTHONHASHSEED": str(request.seed)}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as workspace,
        subprocess.Popen(
            build_command(dataclasses.replace(request, workspace=workspace)),
            stdout=stdout,
            stderr=stderr,
            env={**seed_variables, **os.environ},
            text=True,
            errors="replace",
        ) as child,
        signals.forward_signals(child) as received_signals,
    ):
        stdout_text, stderr_text = child.communicate()
    exit_status = child.returncode
    if exit_status < 0:
        if not received_signals and stderr is None:
            # A shell would have reported this, had it started the program itself.
            log_warning(f"the program was ended by a signal: {signal.strsignal(-exit_status)}.")
        exit_status = _SIGNAL_STATUS_OFFSET - exit_status
    return ProcessResult(exit_status, stdout_text, stderr_text, interrupted=bool(received_signals))
