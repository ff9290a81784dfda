"""Finds the modules that a program imports, by pattern, since its source may be Python 2."""

from pathlib import Path

from tf1_mnist.errors import InputError
from tf1_mnist.runner.program.reachable_code import find_imported_modules
from tf1_mnist.runner.program.reader import read_program


def read_code(path: Path) -> str:
    """Return a script's source or a notebook's code cells, or "" if `path` is neither."""
    try:
        program = read_program(path)
    except InputError:
        return ""
    if isinstance(program, str):
        return program
    return "\n".join(cell.source for cell in program.cells if cell.cell_type == "code")


def find_imports(code: str) -> set[tuple[str, ...]]:
    """Return every dotted name that may be a module that `code` imports, split at the dots."""
    names = (tuple(filter(None, name.split("."))) for name in find_imported_modules(code))
    return {parts[:length] for parts in names for length in range(1, len(parts) + 1)}


def is_tool_directory(directory: Path) -> bool:
    """Return whether `directory` holds version control data, a cache or an environment."""
    return (
        directory.name.startswith(".")
        or directory.name in ("__pycache__", "__MACOSX", "node_modules", "site-packages")
        or any((directory / marker).exists() for marker in ("pyvenv.cfg", "conda-meta"))
    )
