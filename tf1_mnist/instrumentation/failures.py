"""Turns an exception or an exit status of a program into a one-line cause with its location."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

_MAX_MESSAGE_LENGTH = 300
_STACK_FRAME = re.compile(r'^( +)File ".*\n(\1 +.*\n)*', re.MULTILINE)
_HEADING = re.compile(
    r"Graph execution error|Detected at|Node: |in \w+ code:|Exception encountered|\d root error"
)
_CELL_SUFFIX = re.compile(r", cell (\d+)$")
_OWN_ERROR_TYPE = re.compile(r"Unsupported\w*Error|InputError")


class ErrorEvent(TypedDict):
    """An exception, as the probe records it."""

    type: str
    message: str
    location: tuple[str, int] | None
    cell: int | None


@dataclass(frozen=True)
class Failure:
    """Why and where a program failed.

    Attributes:
        cause: One line.
        file: The name of the source file. For a line of a notebook, it ends with the cell.
        line: The line number in `file`.
        cell: The number of the notebook cell that was running.
    """

    cause: str
    file: str | None = None
    line: int | None = None
    cell: int | None = None

    def __str__(self) -> str:
        parts = [self.file, f"line {self.line}"] if self.file else []
        if self.cell is not None and not _CELL_SUFFIX.search(self.file or ""):
            parts.insert(0, f"cell {self.cell}")
        return f"{', '.join(parts)}: {self.cause}" if parts else self.cause


def create_failure(error: ErrorEvent, remark: str = "") -> Failure:
    """Return the `Failure` for a recorded exception, with `remark` in parentheses after it."""
    cause = _find_message_line(error["message"])[:_MAX_MESSAGE_LENGTH]
    if not _OWN_ERROR_TYPE.fullmatch(error["type"]):
        cause = f"{error['type']}: {cause}".removesuffix(": ")
    if remark:
        cause += f" ({remark})"
    if not error["location"]:
        return Failure(cause, cell=error["cell"])
    path, line = error["location"]
    # A cell with a syntax error never starts.
    match = _CELL_SUFFIX.search(path) if error["type"] == "SyntaxError" else None
    return Failure(cause, Path(path).name, line, int(match[1]) if match else error["cell"])


def format_location(location: tuple[str, int] | None) -> str | None:
    """Return a recorded location as "name.py, line 7", or None if there is none."""
    return f"{Path(location[0]).name}, line {location[1]}" if location else None


def _find_message_line(message: str) -> str:
    """Skip the headings and the stack with which TensorFlow and Keras open some messages."""
    lines = (line.strip() for line in _STACK_FRAME.sub("", message).splitlines())
    return next((line for line in lines if line and not _HEADING.match(line)), "")
