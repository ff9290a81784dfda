"""Parses Python 2 with fissix, the maintained fork of lib2to3, and keeps its line numbers."""

import ast
import difflib
import functools
import logging
import re

from fissix import refactor
from fissix.pgen2.parse import ParseError
from fissix.pgen2.tokenize import TokenError

_logger = logging.getLogger(__name__)

# Syntax and modules only. The other fixers match by name, so they would also change a program's
# own `filter` or `next`.
_FIXERS = (
    "except exec funcattrs imports metaclass methodattrs ne numliterals paren print raise renames "
    "repr standarderror sys_exc tuple_params types unicode urllib"
)


def parse_source(
    source: str, filename: str, *, print_function: bool, in_package: bool
) -> ast.Module:
    """Parse Python 2 into a Python 3 syntax tree.

    Args:
        source: The text of a module or a cell.
        filename: The name for errors and the log.
        print_function: Whether to try `print` as a function before trying it as a statement.
        in_package: Whether implicit relative imports apply.

    Raises:
        SyntaxError: If `source` is not valid Python 2.
    """
    try:
        translated = _apply_fixers(
            source, filename, print_function=print_function, in_package=in_package
        )
    except SyntaxError as first_error:
        # Half-ported notebooks have cells with both forms of `print`.
        try:
            translated = _apply_fixers(
                source, filename, print_function=not print_function, in_package=in_package
            )
        except SyntaxError as second_error:
            raise select_furthest_error(first_error, second_error) from None
    try:
        tree = ast.parse(translated, filename)
    except (TabError, IndentationError):
        # In Python 2 a tab advanced to the next multiple of eight columns.
        expanded = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(8), translated)
        tree = ast.parse(expanded, filename)
    _restore_positions(tree, source, translated)
    if _logger.isEnabledFor(logging.DEBUG):
        _log_changed_lines(source, translated, filename)
    return tree


def select_furthest_error(*errors: SyntaxError) -> SyntaxError:
    """Return the error of the parser that got furthest, which is most likely the real one."""
    return max(errors, key=lambda error: error.lineno or 0)


def _apply_fixers(source: str, filename: str, *, print_function: bool, in_package: bool) -> str:
    tool = _get_refactoring_tool(print_function=print_function, in_package=in_package)
    try:
        return str(tool.refactor_string(source + "\n", filename))
    except ParseError as error:
        line, column = error.context[1]
    except TokenError as error:
        line, column = error.args[1]
    text = "".join(source.split("\n")[line - 1 : line])
    raise SyntaxError("invalid syntax", (filename, line, column + 1, text))


@functools.cache
def _get_refactoring_tool(*, print_function: bool, in_package: bool) -> refactor.RefactoringTool:
    names = _FIXERS.split()
    if in_package:
        names.append("import")  # Implicit relative imports.
    fixer_modules = [f"fissix.fixes.fix_{name}" for name in names]
    return refactor.RefactoringTool(fixer_modules, {"print_function": print_function})


def _log_changed_lines(source: str, translated: str, filename: str) -> None:
    lines = translated.splitlines()
    matcher = difflib.SequenceMatcher(None, source.splitlines(), lines)
    for tag, source_start, _, start, end in matcher.get_opcodes():
        if tag != "equal" and (code := "\n".join(lines[start:end]).strip()):
            _logger.debug("%s:%d: Python 2 syntax becomes `%s`", filename, source_start + 1, code)


def _restore_positions(tree: ast.Module, source: str, translated: str) -> None:
    """Point each node at its line in the user's file, since some fixers add lines."""
    source_lines, translated_lines = source.split("\n"), translated.split("\n")[:-1]
    source_indices = list(range(len(translated_lines)))
    if len(source_lines) != len(translated_lines):
        for _, start, end, first, last in difflib.SequenceMatcher(
            None, translated_lines, source_lines
        ).get_opcodes():
            # Lines are added above the statement that needs them.
            source_indices[start:end] = [
                max(last - end + line, first) for line in range(start, end)
            ]
    source_indices = [min(line, len(source_lines) - 1) for line in source_indices]
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.expr):
            start, end = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            node.lineno, node.end_lineno = source_indices[start] + 1, source_indices[end] + 1
            if (
                translated_lines[start] != source_lines[source_indices[start]]
                or translated_lines[end] != source_lines[source_indices[end]]
            ):
                node.col_offset = node.end_col_offset = -1  # Unknown: tracebacks draw no carets.
