"""Finds the source lines of the user's program in a call stack."""

import os
import re
import sys

_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_LIBRARY_FILE = re.compile(
    r"<|%s|%s|.*[/\\](site-packages|dist-packages|tf1-mnist[/\\](Cache[/\\])?libraries)[/\\]"
    % tuple(
        re.escape(os.path.join(directory, ""))
        for directory in (_PACKAGE_DIRECTORY, os.path.dirname(os.__file__))
    )
)
_FRAMEWORKS = ("jax", "keras", "tensorflow", "torch")


def is_user_file(file_name):
    """Return whether `file_name` belongs to the program, and not to Python or a library."""
    return not _LIBRARY_FILE.match(file_name)


def get_user_stack():
    """Return `(file_name, line_number)` of the program's frames in this thread, innermost last."""
    stack = []
    frame = sys._getframe(1)
    while frame is not None:
        # A framework may be installed in any directory on the path.
        package_name = frame.f_globals.get("__name__", "").partition(".")[0]
        if package_name not in _FRAMEWORKS and is_user_file(frame.f_code.co_filename):
            stack.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return stack[::-1]


def get_user_location():
    """Return the program's innermost `(file_name, line_number)` in this thread, or None."""
    stack = get_user_stack()
    return stack[-1] if stack else None
