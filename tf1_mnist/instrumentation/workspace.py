"""Copies a program, with the files that it may read through relative paths, into a workspace.

Nothing is linked, since a program would write through the link. To stay fast beside large
directories, the copy takes what the code names, and only a limited amount of everything else.
"""

import collections
import contextlib
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from tf1_mnist.instrumentation import sources

_MAX_PARENT_LEVELS = 4
_MAX_SEARCH_ROUNDS = 4
_STRING_OR_MAGIC = re.compile(r"""'([^'\n]*)'|"([^"\n]*)"|^\s*[%!]+\w+ (.*)""", re.MULTILINE)
_PARENT_REFERENCE = re.compile(
    r"""(?<!\.)\.\.(?=[/\\'"]|$)|pardir|__file__|getcwd|\.parent""", re.MULTILINE
)


@dataclass
class _Quota:
    """How much may still be copied."""

    byte_count: int
    entry_count: int


@dataclass(frozen=True)
class ProgramCopy:
    """The result of `copy_program`."""

    program: Path
    is_complete: bool
    """False if files beside the program were omitted because of their size or number."""


def copy_program(program: Path, destination: Path) -> ProgramCopy:
    """Copy `program`, its modules and its data.

    Args:
        program: A script or a notebook.
        destination: The directory that represents the file system's root. Each file keeps its
            whole path below it, so that `../data` stays inside.
    """
    program = Path(os.path.abspath(program))
    copier = _Copier(destination)
    copier.copy_file(program, copier.referenced_quota)
    for _ in range(_MAX_SEARCH_ROUNDS):  # Each round may add modules that name further files.
        previous_count = len(copier.copied_files)
        for directory in [*program.parents[: _MAX_PARENT_LEVELS + 1], *copier.package_directories]:
            for entry in _list_entries(directory):
                if entry not in program.parents:
                    copier.copy_if_referenced(entry, is_above=directory in program.parent.parents)
                elif entry.name in copier.module_names:
                    copier.copy_tree(entry, copier.unreferenced_quota)
        if len(copier.copied_files) == previous_count:
            break
    copier.copy_tree(program.parent, copier.unreferenced_quota)
    return ProgramCopy(copier.get_copy_path(program), copier.is_complete)


class _Copier:
    def __init__(self, destination: Path) -> None:
        self._destination = destination
        self.referenced_quota = _Quota(byte_count=4 * 10**9, entry_count=200_000)
        self.unreferenced_quota = _Quota(byte_count=100 * 10**6, entry_count=3000)
        self.module_names = {"__init__"}
        self.package_directories: list[Path] = []
        self.copied_files: set[Path] = set()
        self.is_complete = True
        self._referenced_names: set[str] = set()
        self._references_parent = False
        self._scanned_files: set[Path] = set()

    def get_copy_path(self, path: Path) -> Path:
        return self._destination / path.relative_to(path.anchor)

    def copy_if_referenced(self, entry: Path, *, is_above: bool) -> None:
        is_referenced = {entry.name, entry.name.partition(".")[0]} & self._referenced_names
        is_package = entry.name in self.module_names and entry.is_dir()
        if entry.suffix == ".py" and entry.stem in self.module_names:
            self.copy_file(entry, self.referenced_quota)
        elif is_referenced and (self._references_parent or not is_above):
            self.copy_tree(entry, self.referenced_quota)
        elif is_package and entry not in self.package_directories:
            self.package_directories.append(entry)
            self.copy_tree(entry, self.unreferenced_quota)

    def copy_tree(self, root: Path, quota: _Quota) -> None:
        """Copy breadth first, so that the quota goes to the nearest files."""
        pending, visited = collections.deque([root]), set()
        while pending and quota.entry_count > 0:
            path = pending.popleft()
            if not os.path.isdir(path):
                self.copy_file(path, quota)
                continue
            real_path = path.resolve()
            if real_path not in visited and not real_path.is_relative_to(self._destination):
                visited.add(real_path)
                quota.entry_count -= 1
                self.get_copy_path(path).mkdir(parents=True, exist_ok=True)
                pending += _list_entries(path)
        self.is_complete &= not pending

    def copy_file(self, path: Path, quota: _Quota) -> None:
        if not os.path.isfile(path):
            return
        if quota is self.referenced_quota and path not in self._scanned_files:
            self._scanned_files.add(path)
            # The first file is the program, whatever its suffix.
            if path.suffix in (".py", ".ipynb") or not self.copied_files:
                self._record_references(sources.read_code(path))
        if path in self.copied_files:
            return
        quota.entry_count -= 1
        status = path.stat()
        if status.st_size > quota.byte_count:
            self.is_complete = False
            return
        quota.byte_count -= status.st_size
        self.copied_files.add(path)
        copy_path = self.get_copy_path(path)
        copy_path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(PermissionError):
            shutil.copyfile(path, copy_path)
            copy_path.chmod(status.st_mode & 0o777 | 0o600)  # A script stays executable.

    def _record_references(self, code: str) -> None:
        self.module_names.update(part for name in sources.find_imports(code) for part in name)
        self._references_parent |= bool(_PARENT_REFERENCE.search(code))
        for text in map("".join, _STRING_OR_MAGIC.findall(code)):
            # "/tmp/data" does not refer to a `tmp` or a `data` near the program.
            if not text.startswith(("/tmp", "/home", "/Users", "~")) and "://" not in text:
                for part in re.split(r"[/\\]", text):
                    self._referenced_names.update(filter(None, (part, part.partition(".")[0])))


def _list_entries(directory: Path) -> list[Path]:
    """List `directory` without tool directories. The file system's root counts as empty."""
    entries = []
    with contextlib.suppress(OSError):
        for entry in sorted(directory.iterdir()) if directory != directory.parent else ():
            with contextlib.suppress(OSError):
                if not (entry.is_dir() and sources.is_tool_directory(entry)):
                    entries.append(entry)
    return entries
