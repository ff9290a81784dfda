"""File handling that more than one command needs."""

import contextlib
import glob
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tf1_mnist.errors import InputError


def check_replaceable(
    path: Path, *, overwrite: bool, is_own_output: Callable[[Path], bool] | None = None
) -> None:
    """Check that an output file may be written to `path`.

    Args:
        path: The output file, which need not exist.
        overwrite: Whether the user passed `--overwrite`.
        is_own_output: Recognizes a file that this package wrote. If given, no other file is
            replaced, even with `overwrite`. Omit it only if the user named `path` itself.

    Raises:
        InputError: If `path` is a directory, or a file that must not be replaced.
    """
    if not os.path.lexists(path):
        return
    if path.is_dir():
        raise InputError(f"{path} is a directory. Choose another name.")
    if is_own_output and not (path.is_file() and is_own_output(path)):
        raise InputError(
            f"{path} exists, and tf1-mnist did not write it. Move it, or choose another name."
        )
    if not overwrite:
        raise InputError(f"{path} exists. Add --overwrite, or choose another name.")


def contains_marker(path: Path, marker: bytes, *, max_bytes: int = -1) -> bool:
    """Return whether `marker` is in the first `max_bytes` of a file (by default, anywhere)."""
    with path.open("rb") as file:
        return marker in file.read(max_bytes)


@contextlib.contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` only if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix=".tmp-", dir=path.parent) as directory:
        temporary_path = Path(directory, path.name)
        yield temporary_path
        temporary_path.replace(path)


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write several files, none of which is renamed into place until all are complete.

    Args:
        contents: The bytes for each path. Missing parent directories are created.

    Raises:
        InputError: If a file cannot be written.
    """
    try:
        with contextlib.ExitStack() as stack:
            for path, content in contents.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(write_atomically(path)).write_bytes(content)
    except OSError as error:
        raise InputError.from_write_error(path.parent, error) from None


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def write_json(path: Path, fields: dict[str, Any]) -> None:
    """Write `fields` to `path` atomically, as one line of JSON."""
    write_text(path, json.dumps(fields) + "\n")


@contextlib.contextmanager
def open_checkpoint_prefix(prefix: str | Path) -> Iterator[str]:
    """Yield `prefix`, or that of a temporary copy if TensorFlow would parse it as a glob."""
    pattern = glob.escape(str(prefix))
    if pattern == str(prefix) and "\\" not in Path(prefix).as_posix():
        yield pattern
        return
    with tempfile.TemporaryDirectory() as directory:
        copy = str(Path(directory, "model"))
        # The oldest format is one file, at the prefix itself.
        for suffix in ("", ".index", ".data-*"):
            for path in filter(os.path.isfile, glob.glob(pattern + suffix)):
                shutil.copyfile(path, copy + path.removeprefix(str(prefix)))
        yield copy
