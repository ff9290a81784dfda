"""Formats values and calls as Python source, in Black's style."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

LINE_WIDTH = 88
INDENT = "    "
_MAX_DECIMAL_LENGTH = 8  # A longer number is written as a reciprocal where that is exact.
_MAX_DIVISOR = 1e5


@dataclass(frozen=True)
class Code:
    """Source text that is inserted verbatim. It must never come from the user's graph."""

    text: str


@dataclass
class Call:
    """A call expression. Its arguments are values that `format_literal` accepts."""

    function: str
    arguments: Sequence[object] = ()
    options: Mapping[str, object] = field(default_factory=dict)
    """The keyword arguments."""


def format_literal(value: object) -> str:
    """Return one line of source for `value`. Strings are escaped; floats keep float32 precision."""
    match value:
        case Code():
            return value.text
        case Call():
            return f"{value.function}({_format_arguments(value)})"
        case str():
            return '"' + value.encode("unicode_escape").decode().replace('"', '\\"') + '"'
        case float():
            return _format_float(value)
        case slice():
            bounds = ["" if bound is None else str(bound) for bound in (value.start, value.stop)]
            return ":".join([*bounds, str(value.step)] if value.step else bounds)
        case tuple() if len(value) == 1:
            return f"({format_literal(value[0])},)"
        case tuple():
            return f"({format_items(value)})"
        case list():
            return f"[{format_items(value)}]"
        case np.generic():
            return format_literal(value.item())
    return repr(value)


def format_items(values: Sequence[object]) -> str:
    """Return the source of `values`, separated by commas."""
    return ", ".join(map(format_literal, values))


def format_lines(prefix: str, value: object, suffix: str = "", indent: str = INDENT) -> list[str]:
    """Format a statement, wrapping a call or a list that does not fit in `LINE_WIDTH`.

    Args:
        prefix: The source before the value, such as "x = ".
        value: The value to format.
        suffix: The source after the value.
        indent: The indentation of the first line.

    Returns:
        The lines, without line endings.
    """
    single_line = f"{indent}{prefix}{format_literal(value)}{suffix}"
    if len(single_line) <= LINE_WIDTH or not isinstance(value, Call | list):
        return [single_line]
    inner_indent = indent + INDENT
    if isinstance(value, list):
        items = textwrap.wrap(
            format_items(value),
            LINE_WIDTH,
            initial_indent=inner_indent,
            subsequent_indent=inner_indent,
        )
        return [f"{indent}{prefix}[", *items, f"{indent}]{suffix}"]
    body = [inner_indent + _format_arguments(value)]
    if len(body[0]) > LINE_WIDTH:
        body = []
        for keyword, argument in _list_arguments(value):
            body += format_lines(keyword, argument, ",", inner_indent)
    return [f"{indent}{prefix}{value.function}(", *body, f"{indent}){suffix}"]


def _format_float(value: float) -> str:
    """Return the shortest source that gives the same float32."""
    if not math.isfinite(value):
        return f'float("{value}")'
    decimal = repr(float(str(np.float32(value)))).replace("e-0", "e-")
    if len(decimal) > _MAX_DECIMAL_LENGTH:
        divisor = round(1 / value, 1)
        if 1 < abs(divisor) < _MAX_DIVISOR and np.float32(1 / divisor) == np.float32(value):
            return f"1 / {divisor:g}"
    return decimal


def _list_arguments(call: Call) -> list[tuple[str, object]]:
    """Return each argument with its prefix, which is "name=" for a keyword argument."""
    positional = [("", argument) for argument in call.arguments]
    return positional + [(f"{name}=", argument) for name, argument in call.options.items()]


def _format_arguments(call: Call) -> str:
    return ", ".join(prefix + format_literal(value) for prefix, value in _list_arguments(call))
