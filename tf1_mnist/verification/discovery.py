"""Finds the programs in a directory, and leaves out their helper modules."""

import collections
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tf1_mnist.errors import InputError
from tf1_mnist.graph_traversal import sort_topologically
from tf1_mnist.instrumentation import sources
from tf1_mnist.runner.program.reader import read_program

_ModuleName = tuple[str, ...]

MAX_FILES = 5000
_FRAMEWORKS = {
    *(("tensorflow",), ("keras",), ("tflearn",), ("tensorlayer",), ("sonnet",)),
    ("tf1_mnist", "tutorials", "v1"),  # What an exported script imports.
}
_MAIN_GUARD = re.compile(r"""__name__\s*==\s*['"]__main__|['"]__main__['"]\s*==""")
_MAX_SEARCHED_BYTES = 10**7


def find_programs(paths: Iterable[Path]) -> list[Path]:
    """Return the programs among `paths` and below them, each once.

    Args:
        paths: Directories to search, and files, which always count as programs.

    Raises:
        InputError: If a file is unreadable, a directory is too large, or no program is found.
    """
    programs: dict[Path, Path] = {}
    for path in paths:
        if not path.is_dir():
            read_program(path)
        for program in _search_directory(path) if path.is_dir() else [path]:
            programs.setdefault(program.resolve(), program)
    if not programs:
        raise InputError("No script or notebook there imports TensorFlow. Give a file by its name.")
    return list(programs.values())


def _search_directory(directory: Path) -> list[Path]:
    code = {file: sources.read_code(file) for file in _list_source_files(directory)}
    imports = {file: sources.find_imports(text) for file, text in code.items()}
    importers = _find_importers(code, imports)
    direct_users = [
        file
        for file in code
        if imports[file] & _FRAMEWORKS or (not code[file] and _is_damaged_program(file))
    ]
    tensorflow_users = set(sort_topologically(direct_users, importers.__getitem__))
    return [
        file
        for file in code
        if file in tensorflow_users
        and file.name not in ("__init__.py", "setup.py", "conftest.py")
        and (not importers[file] or _MAIN_GUARD.search(code[file]))
    ]


def _find_importers(
    code: Mapping[Path, str], imports: Mapping[Path, set[_ModuleName]]
) -> dict[Path, set[Path]]:
    """Return, for each file, the files that import it."""
    modules_by_name = collections.defaultdict(list)
    for file in code:
        if file.suffix == ".py":
            parts = _get_module_path(file).parts
            for start in range(len(parts)):
                modules_by_name[parts[start:]].append(file)

    importers: dict[Path, set[Path]] = {file: set() for file in code}
    for file, names in imports.items():
        for name in names:
            candidates = [module for module in modules_by_name[name] if module != file]
            modules = _find_nearest_modules(candidates, name, file)
            if not modules and "sys.path" in code[file]:
                modules = candidates
            for module in modules:
                importers[module].add(file)
    return importers


def _is_damaged_program(unreadable_file: Path) -> bool:
    """Such a file is kept, so that its fault is reported."""
    try:
        with unreadable_file.open("rb") as file:
            return b"import tensorflow" in file.read(_MAX_SEARCHED_BYTES).replace(b"\0", b"")
    except OSError:
        return True


def _list_source_files(directory: Path) -> list[Path]:
    files: list[Path] = []
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = [
            name for name in subdirectories if not sources.is_tool_directory(Path(parent, name))
        ]
        files += (
            Path(parent, name)
            for name in names
            if name.lower().endswith((".py", ".ipynb")) and not name.startswith(".")
        )
        if len(files) > MAX_FILES:
            raise InputError(f"{directory} holds over {MAX_FILES} source files. Give a part of it.")
    return sorted(files)


def _get_module_path(file: Path) -> Path:
    file = Path(os.path.abspath(file))
    return file.parent if file.name == "__init__.py" else file.with_suffix("")


def _find_nearest_modules(candidates: list[Path], name: _ModuleName, importer: Path) -> list[Path]:
    """Return the module called `name` in the importer's directory, or else in one above."""
    if not candidates:
        return []
    for directory in Path(os.path.abspath(importer)).parents:
        expected_path = directory.joinpath(*name)
        modules = [module for module in candidates if _get_module_path(module) == expected_path]
        if modules:
            return modules
    return []
