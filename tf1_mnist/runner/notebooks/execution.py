"""Runs a notebook's cells from top to bottom."""

import contextlib
import dataclasses
import os
import signal
import sys
import warnings
from collections.abc import Mapping, Set
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager

from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.language.module_finder import translate_program_modules
from tf1_mnist.runner.language.source_translator import SourceTranslator, is_python2
from tf1_mnist.runner.notebooks import cell_plan, colab
from tf1_mnist.runner.notebooks.saving import NotebookSaver
from tf1_mnist.runner.notebooks.shell import RecordingStream, Shell, start_shell
from tf1_mnist.runner.program import notebook_record
from tf1_mnist.runner.program.reader import Cell, Notebook, PythonVersion
from tf1_mnist.runner.tracebacks import set_last_exception


@dataclasses.dataclass(frozen=True, kw_only=True)
class NotebookSettings:
    """The options of one notebook run."""

    path: str
    python: PythonVersion | None
    all_cells: bool
    output_path: str | None
    """Where to write the executed notebook."""
    ipython_directory: str
    """A temporary directory for IPython's profile."""


def run_notebook(notebook: Notebook, settings: NotebookSettings) -> int:
    """Run a notebook and return the exit status. The output file is written however it ends."""
    plan = cell_plan.plan_cells(notebook, all_cells=settings.all_cells)
    _warn_about_plan(notebook, plan)
    cells = {number: notebook.cells[number - 1] for number in plan.run}
    translator = SourceTranslator(settings.python or _detect_python(notebook, cells, settings.path))
    shell = start_shell(
        translator, settings.ipython_directory, draw_figures=settings.output_path is not None
    )
    # Jupyter starts a kernel in the notebook's directory.
    directory = Path(settings.path).resolve().parent
    os.chdir(directory)
    sys.path.insert(0, str(directory))
    translate_program_modules(translator)
    source = "\n".join(cell.source for cell in cells.values())
    translator.declare_program(source)
    colab.install_stub(source)
    warnings.filterwarnings("ignore", "To exit: use")

    recorded_errors = {
        number: notebook_record.get_equivalent_error_names(cell) for number, cell in cells.items()
    }
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    saver = NotebookSaver(notebook, Path(settings.output_path)) if settings.output_path else None
    try:
        return _run_cells(shell, cells, recorded_errors, settings.path, saver)
    finally:
        if saver:
            saver.close()


def _run_cells(
    shell: Shell,
    cells: Mapping[int, Cell],
    recorded_errors: Mapping[int, Set[str]],
    path: str,
    saver: NotebookSaver | None,
) -> int:
    """Run the cells, and return the exit status.

    The run continues after a cell with a recorded error, as its author's did. If that cell now
    raises a different error, the run fails once the remaining cells have run.
    """
    unexpected_errors: dict[int, BaseException] = {}
    for execution_count, (number, cell) in enumerate(cells.items(), start=1):
        error = _run_cell(shell, cell, f"{path}, cell {number}", execution_count)
        if isinstance(error, SystemExit):
            if remaining_count := len(cells) - execution_count:
                log_warning(f"cell {number} exits. Code cells left unrun: {remaining_count}.")
            if unexpected_errors and not error.code:
                break
            raise error
        if isinstance(error, KeyboardInterrupt):
            return 128 + signal.SIGINT
        if error is not None:
            if not recorded_errors[number]:
                return 1
            if notebook_record.is_same_error(error, recorded_errors[number]):
                log_warning(f"cell {number} failed for its author too; continuing.")
            else:
                unexpected_errors[number] = error
                log_warning(
                    f"cell {number} raised {type(error).__name__}, which is not the error that "
                    "its author recorded; continuing, but the run has failed."
                )
        if saver:
            saver.save_after_cell()
    if not unexpected_errors:
        return 0
    number, error = next(iter(unexpected_errors.items()))
    set_last_exception(error)
    log_warning(f"cell {number} failed with {type(error).__name__}; see its traceback above.")
    return 1


def _warn_about_plan(notebook: Notebook, plan: cell_plan.CellPlan) -> None:
    for number in plan.skipped:
        first_line = notebook.cells[number - 1].source.strip().splitlines()[0][:50]
        log_warning(
            f"skipping cell {number} ({first_line!r}): its author never ran it. See --all-cells."
        )
    for number in plan.required:
        log_warning(
            f"running cell {number}: it is not marked as run, but the notebook depends on it."
        )


def _detect_python(
    notebook: Notebook, cells: Mapping[int, Cell], path: str
) -> PythonVersion | None:
    """Return 2 if the notebook records no kernel and any of its cells is Python 2."""
    if notebook_record.has_kernel_metadata(notebook):
        return None
    sources = [TransformerManager().transform_cell(cell.source) for cell in cells.values()]
    if not is_python2("\n".join(sources), display_name=f"{path}, concatenated cells"):
        return None
    log_warning("running the notebook as Python 2.")
    return 2


def _run_cell(shell: Shell, cell: Cell, name: str, execution_count: int) -> BaseException | None:
    cell.execution_count = execution_count
    shell.start_cell(name, cell.outputs)
    with (
        contextlib.redirect_stdout(RecordingStream(shell, "stdout", sys.stdout)),
        contextlib.redirect_stderr(RecordingStream(shell, "stderr", sys.stderr)),
    ):
        result = shell.run_cell(cell.source, store_history=True)
    sys.stdout.flush()
    return result.error_before_exec or result.error_in_exec or shell.shown_error
