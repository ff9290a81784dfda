"""Adapts files, pickles and CSV to programs in which text and bytes were one type."""

import io
import os
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv")


class _TextOrBytesWriter(io.BufferedWriter):
    def write(self, data: Any) -> int:
        return super().write(data.encode() if isinstance(data, str) else data)


def accept_text_writes(open_: Function) -> Function:
    """Wrap `open` so that a file opened with "wb" also accepts text."""

    def call_adapted(*args: Any, **kwargs: Any) -> Any:
        file = open_(*args, **kwargs)
        return _TextOrBytesWriter(file.detach()) if type(file) is io.BufferedWriter else file

    return call_adapted


def open_python2_file(name: Any, mode: str = "r", buffering: int = -1, **options: Any) -> Any:
    """Implement Python 2's `open`, whose "b" had no effect on Unix and is thus unreliable."""
    mode = mode.replace("U", "") or "r"
    if options or "+" in mode:
        return open(name, mode, **options)
    raw = io.FileIO(name, mode.replace("t", ""))
    if raw.writable():
        return _TextOrBytesWriter(raw)
    file = io.BufferedReader(raw)
    is_text = "b" not in mode or os.fsdecode(name).endswith(_TEXT_SUFFIXES)
    if is_text and b"\0" not in file.peek():
        return io.TextIOWrapper(file, "utf-8", "surrogateescape")
    return file


def accept_python2_pickles(load: Function) -> Function:
    """Wrap `pickle.load` to default to Latin-1, which preserves both ASCII and array bytes."""

    def call_adapted(source: Any, **options: Any) -> Any:
        source = source.encode("latin-1") if isinstance(source, str) else source
        return load(getattr(source, "buffer", source), **{"encoding": "latin-1"} | options)

    return call_adapted


def accept_text_file(dump: Function) -> Function:
    """Wrap `pickle.dump` to accept a file in text mode."""

    def call_adapted(obj: Any, file: Any, *args: Any, **options: Any) -> None:
        if isinstance(file, io.TextIOWrapper):
            file.flush()
            file = file.buffer
        dump(obj, file, *args, **options)

    return call_adapted


def accept_byte_lines(reader: Function) -> Function:
    """Wrap a CSV reader to accept a file in binary mode."""

    def call_adapted(f: Any, *args: Any, **options: Any) -> Any:
        lines = (line.decode() if isinstance(line, bytes) else line for line in f)
        return reader(lines, *args, **options)

    return call_adapted
