"""`run`: runs a program once, or a notebook with several seeds to evaluate its numbers."""

import dataclasses
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from tf1_mnist import files
from tf1_mnist.data import Era
from tf1_mnist.errors import InputError
from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.notebooks.comparison import ComparedLine, compare_notebooks
from tf1_mnist.runner.notebooks.verdict import (
    MIN_RUNS,
    Consistency,
    EvaluatedNumber,
    evaluate_numbers,
    get_worst_verdict,
)
from tf1_mnist.runner.process import launch
from tf1_mnist.runner.process.request import SEEDS, Request
from tf1_mnist.runner.program.reader import Notebook, PythonVersion, read_notebook, read_program

MAX_RUNS = 1000
_STDERR_DESCRIPTOR = 2


@dataclasses.dataclass(frozen=True)
class RunResult:
    """The result of `run`."""

    exit_status: int
    """The program's own, or 128 plus the signal that ended it."""
    comparison: tuple[ComparedLine, ...] = ()
    stdout: str | None = None
    stderr: str | None = None
    era: Era = Era.LATE
    interrupted: bool = False
    """Whether a signal asked this process to stop."""
    numbers: tuple[EvaluatedNumber, ...] = ()
    verdict: Consistency | None = None
    """None without `repeat`, or if a run did not finish."""


def run(
    path: str | os.PathLike[str],
    args: Sequence[str] = (),
    *,
    python: PythonVersion | None = None,
    loader_era: Era | str | None = None,
    seed: int | None = None,
    module: bool = False,
    all_cells: bool = False,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    compare: bool = False,
    repeat: int | None = None,
    capture: bool = False,
    to_stderr: bool = False,
) -> RunResult:
    """Run an unmodified TensorFlow 1 script or notebook, with the caller's privileges.

    Args:
        path: The script or notebook.
        args: The program's command-line arguments.
        python: The program's Python version, 2 or 3. By default it is detected.
        loader_era: "early" for TensorFlow 0.x to 1.0, or "late" for 1.15. By default, detected.
        seed: Seeds whatever the program leaves unseeded.
        module: Whether `path` is a module name, as for `python -m`.
        all_cells: Whether to also run the cells that the notebook's author never ran.
        output: Where to write the executed notebook.
        overwrite: Whether `output` may replace an existing file.
        compare: Whether to pair the notebook's recorded numbers with those of this run.
        repeat: The number of seeds to run, for a verdict on the recorded numbers.
        capture: Whether to return the program's output instead of printing it.
        to_stderr: Whether to send the program's standard output to standard error.

    Returns:
        The exit status, and any captured output, comparison and verdict.

    Raises:
        InputError: If an option is invalid, or `path` is not a readable program.
    """
    if repeat is not None and repeat not in range(MIN_RUNS, MAX_RUNS + 1):
        raise InputError(f"--repeat is {repeat}. Give {MIN_RUNS} to {MAX_RUNS} runs; 5 is usual.")
    if repeat:
        compare, seed = True, seed or 0
    request = launch.prepare_request(
        path,
        args,
        python=python,
        loader_era=loader_era,
        all_cells=all_cells,
        seed=seed,
        module=module,
    )
    program = read_program(Path(request.path))
    if isinstance(program, str) and (all_cells or output or compare):
        raise InputError(f"{path} is a script. Omit --output, --compare, --repeat and --all-cells.")
    if output:
        _check_output_path(Path(output), Path(path), overwrite=overwrite)
        request = dataclasses.replace(request, output=str(Path(output).resolve()))
    reference = program if compare and not isinstance(program, str) else None
    if repeat and reference and not compare_notebooks(reference, reference):
        raise InputError(f"{path} has no recorded numbers to evaluate. Omit --repeat.")

    stderr = subprocess.PIPE if capture else None
    stdout = stderr or (_STDERR_DESCRIPTOR if to_stderr else None)
    start_ns = time.time_ns()
    result = _run_once(request, reference, stdout=stdout, stderr=stderr)
    if not repeat:
        return result
    request = dataclasses.replace(request, output=None, era_reason="", series_start_ns=start_ns)
    return _run_other_seeds(result, request, reference, run_count=repeat, quiet=capture)


def _check_output_path(output: Path, program: Path, *, overwrite: bool) -> None:
    if output.exists() and output.samefile(program):
        raise InputError(f"--output would overwrite {program}. Give another file name.")
    directory = output.resolve().parent
    is_writable = not output.exists() or (output.is_file() and os.access(output, os.W_OK))
    if not (is_writable and directory.is_dir() and os.access(directory, os.W_OK)):
        raise InputError(f"Cannot write {output}. Give --output a file in a writable directory.")
    files.check_replaceable(output, overwrite=overwrite)


def _run_once(
    request: Request, reference: "Notebook | None", *, stdout: int | None, stderr: int | None
) -> RunResult:
    """Run the program, and compare its output with that recorded in `reference`, if given."""
    comparison: tuple[ComparedLine, ...] = ()
    with tempfile.TemporaryDirectory() as workspace:
        output = Path(request.output or Path(workspace, "executed.ipynb"))
        if reference:
            request = dataclasses.replace(request, output=str(output))
        previous_mtime = output.stat().st_mtime_ns if output.exists() else None
        result = launch.run_process(request, stdout=stdout, stderr=stderr)
        if reference and output.exists() and output.stat().st_mtime_ns != previous_mtime:
            comparison = compare_notebooks(reference, read_notebook(output))
    return RunResult(comparison=comparison, era=request.era, **dataclasses.asdict(result))


def _run_other_seeds(
    first: RunResult, request: Request, reference: "Notebook | None", *, run_count: int, quiet: bool
) -> RunResult:
    """Complete a series of `run_count` runs. Their output is shown only if they fail."""
    results = [first]
    while len(results) < run_count and not (results[-1].exit_status or results[-1].interrupted):
        seed = ((request.seed or 0) + len(results)) % len(SEEDS)
        if not quiet:
            log_warning(f"run {len(results) + 1} of {run_count}, with seed {seed}.")
        reseeded = dataclasses.replace(request, seed=seed)
        result = _run_once(reseeded, reference, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if result.exit_status and not quiet:
            log_warning(f"the run with --seed {seed} failed:\n{result.stderr}")
        results.append(result)
    if results[-1].exit_status or results[-1].interrupted:
        return results[-1]
    numbers = evaluate_numbers([result.comparison for result in results])
    return dataclasses.replace(first, numbers=numbers, verdict=get_worst_verdict(numbers))
