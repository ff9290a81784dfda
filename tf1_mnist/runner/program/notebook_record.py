"""Reads what a saved notebook records about its last run."""

import re
from collections.abc import Container, Set

from tf1_mnist.runner.program.reader import Cell, Notebook, PythonVersion

# The names that one failure has in different versions of Python and TensorFlow.
_EQUIVALENT_ERROR_NAMES = (
    {"IOError", "OSError", "WindowsError", "EnvironmentError"},
    {"ImportError", "ModuleNotFoundError"},
    {"SyntaxError", "IndentationError", "TabError"},
    {"ArgumentError", "DuplicateFlagError"},  # `tf.flags` used argparse until TensorFlow 1.4.
)


def get_kernel_version(notebook: Notebook) -> tuple[int, ...]:
    """Return the kernel's Python version, or an empty tuple if none is recorded."""
    version = str(notebook.metadata.get("language_info", {}).get("version", ""))
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))


def has_kernel_metadata(notebook: Notebook) -> bool:
    """Return whether the notebook records its kernel's version or name."""
    return bool(get_kernel_version(notebook) or notebook.metadata.get("kernelspec"))


def was_format_3(notebook: Notebook) -> bool:
    """Return whether the notebook was converted from format 3 or older."""
    return notebook.metadata.get("orig_nbformat", 4) < 4


def get_recorded_python(notebook: Notebook) -> PythonVersion | None:
    """Return 2 if the notebook last ran on Python 2, and otherwise None.

    The kernel itself reported `language_info`, so that takes precedence over the kernel's name.
    """
    if version := get_kernel_version(notebook):
        return 2 if version[0] == 2 else None
    if kernel := str(notebook.metadata.get("kernelspec", {}).get("name", "")):
        return 2 if re.search(r"py(thon)?2", kernel) else None
    return 2 if was_format_3(notebook) else None


def was_run(cell: Cell) -> bool:
    """Return whether a cell has an execution count or an output."""
    return bool(cell.get("execution_count") or cell.get("outputs"))


def get_recorded_error_names(cell: Cell) -> set[str]:
    """Return the names of the exception types in a cell's outputs, except `KeyboardInterrupt`."""
    errors = [output for output in cell.get("outputs", ()) if output.output_type == "error"]
    return {str(error.get("ename")) for error in errors} - {"KeyboardInterrupt"}


def has_recorded_error(cell: Cell) -> bool:
    """Return whether a cell failed when its author ran it. An interrupt is not a failure."""
    return bool(get_recorded_error_names(cell))


def get_equivalent_error_names(cell: Cell) -> set[str]:
    """Return the names of a cell's recorded exception types, and their names in other versions."""
    names = get_recorded_error_names(cell)
    return names.union(*(group for group in _EQUIVALENT_ERROR_NAMES if group & names))


def is_same_error(error: BaseException, error_names: Set[str]) -> bool:
    """Return whether `error` is an instance of a type in `error_names`.

    Subclasses count, because newer versions raise more specific types: `JSONDecodeError` for
    `ValueError`, or `OperatorNotAllowedInGraphError` for `TypeError`. Those of `Exception` do not.
    """
    bases = [base for base in type(error).__mro__ if base not in (Exception, BaseException)]
    return any(error_type.__name__ in error_names for error_type in [type(error), *bases])


def get_successful_cells(notebook: Notebook) -> list[Cell]:
    """Return the code cells that ran without an error, or all if the notebook was cleared."""
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [
        cell for cell in code_cells if was_run(cell) and not has_recorded_error(cell)
    ] or code_cells


def get_output_text(cell: Cell, streams: Container[str] = ("stdout",)) -> str:
    """Return what a cell wrote to `streams`, and the plain text of what it displayed."""
    pieces = []
    for output in cell.get("outputs", ()):
        if output.get("name") in streams:
            # Jupyter splits a stream wherever it flushed, also in the middle of a line.
            pieces += ["".join(output.get("text", ""))]
        elif "text/plain" in output.get("data", ()):
            pieces += ["\n", "".join(output["data"]["text/plain"]), "\n"]
    return "".join(pieces)
