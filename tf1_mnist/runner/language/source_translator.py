"""Translates a program's source into a syntax tree that has its original semantics."""

import ast
import dataclasses
import logging
import re
import warnings
from pathlib import Path

from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.language import (
    keras_imports,
    python2_indicators,
    rewriter,
    rewritten_files,
    unused_imports,
)
from tf1_mnist.runner.language.settings import RewriteSettings
from tf1_mnist.runner.language.symbol_table import SymbolTable
from tf1_mnist.runner.program.reader import PythonVersion

_logger = logging.getLogger(__name__)

_PYTHON2_SHEBANG = re.compile(r"#!.*python2")


@dataclasses.dataclass(frozen=True)
class ParsedSource:
    """A syntax tree in Python 3's grammar, not yet rewritten, and the language of its source."""

    tree: ast.Module
    is_python2: bool


class SourceTranslator:
    """Translates one file, or the cells of one notebook.

    Args:
        python: The Python version. With None, it is detected for each source.
        importer: The translator of the program that imports this file.

    Attributes:
        last_was_python2: Whether the most recently translated source was Python 2.
    """

    def __init__(
        self, python: PythonVersion | None, importer: "SourceTranslator | None" = None
    ) -> None:
        self.python = python
        self.last_was_python2 = False
        # A notebook's imports, including those from `__future__`, also apply to its later cells.
        self._symbols: SymbolTable = SymbolTable(importer._symbols if importer else None)
        # None in a live kernel, whose later cells are unknown.
        self._used_names: set[str] | None = importer._used_names if importer else None

    def declare_program(self, source: str) -> None:
        """Record the names used in all of a notebook's cells, to identify its unused imports."""
        self._used_names = unused_imports.find_used_names(source)

    def translate_script(self, source: str, filename: str) -> ast.Module:
        """Translate the main script, whose Python version then applies to the modules beside it."""
        self._used_names = set()  # `translate` adds the script's own.
        if self.python is None and _has_python2_shebang(source, filename):
            self.python = 2
        is_detected = self.python is None
        if is_detected and _imports_python2_file(source, Path(filename)):
            self.python = 2
        tree = self.translate_source(source, filename)
        if is_detected and self.last_was_python2:
            self.python = 2
            log_warning(f"running {Path(filename).name} as Python 2.")
        return tree

    def translate_source(
        self, source: str, filename: str, *, in_package: bool = False
    ) -> ast.Module:
        """Parse and rewrite a module or a cell. The arguments and errors are those of `parse`."""
        parsed = self.parse_source(source, filename, in_package=in_package)
        settings = self._rewrite_tree(
            parsed, filename, classic_division=parsed.is_python2, allow_temporaries=True
        )
        if self._used_names is not None:
            self._used_names |= unused_imports.find_used_names(source)
            unused_imports.make_imports_optional(parsed.tree, self._used_names, settings)
        return parsed.tree

    def translate_fragment(
        self, source: str, filename: str, *, classic_division: bool
    ) -> ast.Module:
        """Translate source for `eval` or `exec`, which inherits its caller's `classic_division`."""
        parsed = self.parse_source(source, filename)
        self._rewrite_tree(
            parsed, filename, classic_division=classic_division, allow_temporaries=False
        )
        return parsed.tree

    def _rewrite_tree(
        self,
        parsed: ParsedSource,
        filename: str,
        *,
        classic_division: bool,
        allow_temporaries: bool,
    ) -> RewriteSettings:
        """Rewrite `parsed.tree` in place, and return the settings that were used."""
        self.last_was_python2 = parsed.is_python2
        settings = RewriteSettings(
            filename=filename,
            python2=parsed.is_python2,
            classic_division=classic_division and "division" not in self._symbols.futures,
            allow_temporaries=allow_temporaries,
        )
        _logger.debug("%s: rewriting as Python %d", filename, 2 if parsed.is_python2 else 3)
        rewritten_files.register_file(filename, python2=parsed.is_python2)
        keras_imports.redirect_private_imports(parsed.tree, settings)
        rewriter.rewrite_tree(parsed.tree, self._symbols, settings)
        return settings

    def parse_source(self, source: str, filename: str, *, in_package: bool = False) -> ParsedSource:
        """Parse a source in either language, without rewriting it.

        Args:
            source: The text of a module or a cell.
            filename: The name for tracebacks and the log.
            in_package: Whether Python 2's implicit relative imports apply.

        Raises:
            SyntaxError: If `source` is valid in neither language.
        """
        with warnings.catch_warnings(), rewriter.raise_recursion_limit():
            warnings.simplefilter("ignore")  # Old code is full of escapes such as "\d".
            python3_result: ast.Module | SyntaxError
            try:
                python3_result = ast.parse(source, filename)
            except SyntaxError as error:
                if self.python == 3:
                    raise
                _logger.debug("%s:%s: not Python 3: %s", filename, error.lineno, error.msg)
                python3_result = error
            else:
                self._symbols.add_tree(python3_result)
                if not self._should_parse_as_python2(python3_result, filename):
                    return ParsedSource(python3_result, is_python2=False)

            from tf1_mnist.runner.language import python2_parser

            try:
                tree = python2_parser.parse_source(
                    source,
                    filename,
                    print_function="print_function" in self._symbols.futures,
                    in_package=in_package,
                )
            except SyntaxError as error:
                _logger.debug("%s:%s: not Python 2: %s", filename, error.lineno, error.msg)
                if isinstance(python3_result, ast.Module):
                    return ParsedSource(python3_result, is_python2=False)
                raise python2_parser.select_furthest_error(python3_result, error) from None
        self._symbols.add_tree(tree)
        return ParsedSource(tree, is_python2=True)

    def _should_parse_as_python2(self, tree: ast.Module, filename: str) -> bool:
        if self.python is not None:
            return self.python == 2
        indicator = python2_indicators.find_python2_indicator(tree, self._symbols)
        if indicator and _logger.isEnabledFor(logging.DEBUG):
            line = getattr(indicator, "lineno", "?")
            _logger.debug("%s:%s: `%s` indicates Python 2", filename, line, ast.unparse(indicator))
        return indicator is not None


def is_python2(source: str, filename: str | None = None, *, display_name: str = "<source>") -> bool:
    """Return whether a script or a cell would be read as Python 2, without side effects.

    Args:
        source: The text of the script or cell.
        filename: The script's file. If given, the modules that it imports count too.
        display_name: The name in the log, if there is no `filename`.
    """
    name = filename or display_name
    try:
        if (
            _has_python2_shebang(source, name)
            or SourceTranslator(None).parse_source(source, name).is_python2
        ):
            return True
    except SyntaxError:
        return False
    return filename is not None and _imports_python2_file(source, Path(filename))


def _has_python2_shebang(source: str, filename: str) -> bool:
    if not _PYTHON2_SHEBANG.match(source):
        return False
    _logger.debug("%s:1: the shebang names Python 2", filename)
    return True


def _imports_python2_file(source: str, path: Path) -> bool:
    """Return whether a source is valid in both languages, but imports a file that is not."""
    try:
        tree = SourceTranslator(3).parse_source(source, str(path)).tree
    except SyntaxError:
        return False
    symbols = SymbolTable()
    symbols.add_tree(tree)
    for name in {name.partition(".")[0] for name in python2_indicators.get_top_level_imports(tree)}:
        file = path.parent / f"{name}.py"
        if file.is_file() and _requires_python2(file):
            _logger.debug("%s: imports %s, which requires Python 2", path, file)
            return not python2_indicators.has_python3_indicator(tree, symbols)
    return False


def _requires_python2(file: Path) -> bool:
    source = file.read_text("utf-8-sig", "replace")
    try:
        tree = SourceTranslator(3).parse_source(source, str(file)).tree
    except SyntaxError:
        return is_python2(source, display_name=str(file))
    return python2_indicators.imports_python2_module(tree)
