"""Runs one program in isolation under the probe, on the current TensorFlow or on 1.15."""

import contextlib
import dataclasses
import json
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import platformdirs

from tf1_mnist.data import Era
from tf1_mnist.errors import InputError
from tf1_mnist.instrumentation import tf1_environments
from tf1_mnist.instrumentation.isolation.execution import IsolatedResult, run_isolated
from tf1_mnist.instrumentation.isolation.mechanisms import Mechanism
from tf1_mnist.instrumentation.probe import event_log
from tf1_mnist.instrumentation.probe.recorders import create_recorder
from tf1_mnist.instrumentation.trace import Ending, Trace, read_trace
from tf1_mnist.runner.process import launch
from tf1_mnist.runner.program.reader import PythonVersion, read_program

SEED = 2015
_SETTINGS_FILE = "settings.json"


class _MissingLibraryError(Exception):
    """The runner tried to add a library to its cache, which is read-only in isolation."""


@dataclasses.dataclass(frozen=True)
class InstrumentedRun:
    """The settings with which a program is run and traced."""

    program: Path
    step_count: int = 5
    timeout: float = 120
    to_end_cpu_seconds: float = 0
    """Processor time for reaching the last line after the steps. With 0, the run stops there."""
    record_samples: bool = False
    """Whether the trace keeps weights, gradients and batches."""
    build_command_prefix: Callable[[Path], Sequence[str]] = lambda _: ()
    """Takes the directory that must be writable, and returns an outer sandbox's command prefix."""
    cancelled: threading.Event = dataclasses.field(default_factory=threading.Event)
    observer: str = f"{__name__}:start_recorder"
    """`module:function`, called in the program's process before its first line."""
    read_step_count_first: bool = False
    """See `Request`. Implied by `record_samples`, where both sides read the count first."""
    args: Sequence[str] = ()
    python: PythonVersion | None = None
    on_start: Callable[[], object] = lambda: None
    """Work for this process once the program has started, such as a slow import."""
    extra_settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """JSON values that are merged into the probe's settings."""
    mechanisms: Mechanism = Mechanism.ALL
    """The mechanisms of isolation. Only tests disable any."""
    output_directory: Path | None = None
    """An empty directory for the probe's files, which can then be read during and after the run."""

    def run_on_current(
        self, loader_era: Era | None = None, result_directory: Path | None = None
    ) -> Trace:
        """Run the program under the runner, and return its trace.

        Args:
            loader_era: The version of the MNIST loader. By default it is detected.
            result_directory: Receives the trace, the program's output and the observer's files.
        """

        def build_command(copy_path: Path) -> list[str]:
            request = launch.prepare_request(
                copy_path, self.args, python=self.python, loader_era=loader_era, seed=SEED
            )
            return launch.build_command(
                dataclasses.replace(
                    request,
                    observer=self.observer,
                    read_step_count_first=self.record_samples or self.read_step_count_first,
                )
            )

        environment = {**os.environ, "MPLBACKEND": "agg"}
        try:
            return self._run_command(build_command, environment, result_directory, may_fetch=True)
        except _MissingLibraryError:
            fetch_error = _fetch_libraries()
        return self._run_command(
            build_command, environment, result_directory, fetch_error=fetch_error
        )

    def run_on_tf1(
        self,
        python: PythonVersion,
        perturb_weights: bool = False,
        result_directory: Path | None = None,
    ) -> Trace:
        """Run the program on real TensorFlow 1.15, and return its trace.

        Args:
            python: The major version of Python.
            perturb_weights: Whether to move each initial weight by one unit in the last place.
            result_directory: Receives the trace and the program's output.

        Raises:
            InputError: If the environment cannot be built.
        """
        environment_name = "1.15-py2" if python == 2 else "1.15.5"
        interpreter = tf1_environments.build_environment(environment_name).python
        main_path = Path(event_log.__file__).with_name("tf1_main.py")
        settings = {
            "perturb_weights": perturb_weights,
            "seed": SEED,
            "cells": _list_cells(self.program),
        }
        return dataclasses.replace(
            self, extra_settings={**settings, **self.extra_settings}
        )._run_command(
            lambda copy_path: [str(interpreter), str(main_path), str(copy_path), *self.args],
            tf1_environments.get_environment_variables(),
            result_directory,
        )

    def run_rewrite(self, interpreter: str) -> Trace:
        """Run a Keras 3 or PyTorch program in `interpreter`, under the probe for rewrites."""
        main_path = Path(__file__).with_name("rewrite_probe") / "main.py"
        settings = {"seed": SEED, "cells": _list_python_cells(self.program)}
        environment = {
            **os.environ,
            "MPLBACKEND": "agg",
            # The comparison is in float32 on the CPU, and its hooks see only eager calls.
            "CUDA_VISIBLE_DEVICES": "",
            "TORCHDYNAMO_DISABLE": "1",
            "JAX_PLATFORMS": "cpu",
        }
        return dataclasses.replace(self, extra_settings=settings)._run_command(
            lambda copy_path: [interpreter, str(main_path), str(copy_path), *self.args],
            environment,
            None,
        )

    @contextlib.contextmanager
    def _open_output_directory(self) -> Iterator[Path]:
        if self.output_directory:
            # An earlier attempt may have left its events.
            (self.output_directory / event_log.TRACE_FILE).unlink(missing_ok=True)
            yield self.output_directory
            return
        with tempfile.TemporaryDirectory(prefix="tf1-mnist-", ignore_cleanup_errors=True) as name:
            yield Path(name).resolve()

    def _run_command(
        self,
        build_command: Callable[[Path], list[str]],
        environment: Mapping[str, str],
        result_directory: Path | None,
        *,
        may_fetch: bool = False,
        fetch_error: InputError | None = None,
    ) -> Trace:
        cache_directory = platformdirs.user_cache_path("tf1-mnist").resolve() / "libraries"
        with self._open_output_directory() as output_directory:
            stopped_path = output_directory / event_log.STOPPED_FILE
            result = run_isolated(
                self.program,
                build_command,
                output_directory=output_directory,
                environment={
                    **environment,
                    event_log.SETTINGS_VARIABLE: str(self._write_settings(output_directory)),
                    "PYTHONHASHSEED": "0",
                    "PYTHONUNBUFFERED": "1",
                },
                timeout=self.timeout,
                should_stop=lambda: self.cancelled.is_set() or stopped_path.exists(),
                on_start=self.on_start,
                command_prefix=self.build_command_prefix(output_directory),
                protected_directory=cache_directory,
                mechanisms=self.mechanisms,
            )
            if result.denial and Path(result.denial.path or "").is_relative_to(cache_directory):
                if may_fetch:
                    raise _MissingLibraryError
                if fetch_error:
                    result = dataclasses.replace(
                        result, status=2, denial=None, last_line=str(fetch_error)
                    )
            _append_final_events(output_directory, result)
            if result_directory:
                result_directory.mkdir(parents=True, exist_ok=True)
                for path in filter(Path.is_file, output_directory.iterdir()):
                    shutil.copyfile(path, result_directory / path.name)
            trace = read_trace(output_directory)
        if trace.failure and not result.is_copy_complete:
            reason = "large files that the program's code does not name were not copied"
            failure = dataclasses.replace(trace.failure, cause=f"{trace.failure.cause} ({reason})")
            return dataclasses.replace(trace, failure=failure)
        return trace

    def _write_settings(self, output_directory: Path) -> Path:
        settings = {
            "output_directory": str(output_directory),
            "step_count": self.step_count,
            "record_samples": self.record_samples,
            "to_end_cpu_seconds": self.to_end_cpu_seconds,
            **self.extra_settings,
        }
        path = output_directory / _SETTINGS_FILE
        path.write_text(json.dumps(settings))
        return path


def start_recorder() -> None:
    """Start the probe when the program imports TensorFlow. Runs in the program's process."""
    from tf1_mnist.runner.tensorflow1.importer import register_load_callback

    register_load_callback(create_recorder().start)


def _fetch_libraries() -> InputError | None:
    """Fill the runner's cache. An error matters only if the program needs the missing library."""
    from tf1_mnist.runner.libraries.fetching import fetch_libraries

    try:
        fetch_libraries()
    except InputError as error:
        return error
    return None


def _append_final_events(output_directory: Path, result: IsolatedResult) -> None:
    ending: Ending
    if result.denial or (output_directory / event_log.STOPPED_FILE).exists():
        ending = "stopped"
    elif result.status is None:
        ending = "timed out"
    else:
        ending = "failed" if result.status else "finished"
    end = {
        "ending": ending,
        "status": result.status,
        "last_line": result.last_line,
        "workspace_prefix": result.workspace_prefix,
    }
    with (output_directory / event_log.TRACE_FILE).open("a") as trace:
        trace.write("\n")  # A killed program may have left an incomplete line.
        if result.denial:
            reason = result.denial.reason.replace(result.workspace_prefix, "")
            trace.write(json.dumps({"denial": {"reason": reason}}) + "\n")
        trace.write(json.dumps({"end": end}) + "\n")


def _list_cells(path: Path) -> list[tuple[int, str, list[str]]] | None:
    """Return the number, source and recorded exception types of each cell that `run` runs."""
    from tf1_mnist.runner.notebooks import cell_plan
    from tf1_mnist.runner.program import notebook_record

    notebook = read_program(path)
    if isinstance(notebook, str):
        return None
    cells = []
    for number in cell_plan.plan_cells(notebook, all_cells=False).run:
        cell = notebook.cells[number - 1]
        error_names = sorted(notebook_record.get_equivalent_error_names(cell))
        cells.append((number, cell.source, error_names))
    return cells


def _list_python_cells(path: Path) -> list[tuple[int, str]] | None:
    """Return the number and the plain Python of each code cell, or None for a script."""
    notebook = read_program(path)
    if isinstance(notebook, str):
        return None
    from IPython.core.inputtransformer2 import TransformerManager

    return [
        (number, TransformerManager().transform_cell(cell.source))
        for number, cell in enumerate(notebook.cells, start=1)
        if cell.cell_type == "code"
    ]
