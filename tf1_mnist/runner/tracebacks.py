"""Formats a program's exceptions without the runner's own frames."""

import ast
import os
import re
import sys
import traceback
from pathlib import Path

from tf1_mnist.errors import InputError
from tf1_mnist.runner.errors import UnsupportedError
from tf1_mnist.runner.hints import get_hint

_PACKAGE = re.escape(f"{Path(__file__).parents[1]}{os.sep}")
_RUNNER_FILE = (
    rf"{_PACKAGE}|{re.escape(ast.__file__)}|<frozen importlib|.*[/\\]IPython[/\\]"
    rf'|<string>(?=.*\n(?:    .*\n)* +File "{_PACKAGE}runner.process)'
)
# Frames are removed from the text, as TensorFlow's errors quote the stack that built their op.
_RUNNER_FRAME = re.compile(rf'^( +)File "(?:{_RUNNER_FILE}).*\n(?:\1  .*\n)*', re.MULTILINE)
_NO_FRAMES = re.compile(r"^Traceback \(most recent call last\):\n(?!  File .*, in )", re.MULTILINE)
_LOCATION = re.compile(r'^  File "(.*)", (line \d+)', re.MULTILINE)


def set_last_exception(error: BaseException) -> None:
    """Store `error` in `sys.last_value` and its companions, as Python does when one is uncaught."""
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__


def report_exception(error: BaseException, *, python2: bool) -> str:
    """Print and store an exception that ended the program or a cell.

    Args:
        error: The exception.
        python2: Whether the program runs as Python 2.

    Returns:
        The printed text: the traceback and any hint, or one line for an unsupported feature.
    """
    set_last_exception(error)
    text = _format_exception(error, python2=python2)
    sys.stdout.flush()
    print(text, end="", file=sys.__stderr__)
    return text


def _format_exception(error: BaseException, *, python2: bool) -> str:
    text = _NO_FRAMES.sub("", _RUNNER_FRAME.sub("", "".join(traceback.format_exception(error))))
    if isinstance(error, UnsupportedError | InputError) and (locations := _LOCATION.findall(text)):
        filename, line = locations[-1]
        return f"{filename}, {line}: {error}\n"
    hint = get_hint(error, python2=python2)
    return f"{text}tf1-mnist: {hint}\n" if hint else text
