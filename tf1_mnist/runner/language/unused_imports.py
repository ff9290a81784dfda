"""Lets a program continue without a removed name that it imports and never uses."""

import ast
import contextlib
import copy
import re
from collections.abc import Iterator, Set

from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.language import syntax
from tf1_mnist.runner.language.settings import RewriteSettings
from tf1_mnist.runner.language.symbol_table import collect_bound_names

# Any other module may be imported for its side effects.
_LIBRARIES = {
    *("keras", "matplotlib", "mpl_toolkits", "numpy", "pandas", "PIL", "scipy", "sklearn"),
    *("tensorflow", "tf_keras"),
}
_IMPORT_OR_COMMENT = re.compile(
    r"^[ \t]*(?:from +\S+ +)?import\b *(?:\([^()]*\)|(?:\\\n|[^;\n])*)|#.*", re.MULTILINE
)


def find_used_names(source: str) -> set[str]:
    """Return the words outside imports and comments. Strings count, since they may hold code."""
    return set(re.findall(r"\w+", _IMPORT_OR_COMMENT.sub("", source)))


def make_imports_optional(
    tree: ast.Module, used_names: Set[str], settings: RewriteSettings
) -> None:
    """Let the top-level library imports that bind none of `used_names` fail with a warning.

    Imports inside blocks stay unchanged, because the program may be testing for a name.
    """
    body: list[ast.stmt] = []
    for statement in tree.body:
        body += _split_import(statement, used_names, settings)
    tree.body = body


def _split_import(
    statement: ast.stmt, used_names: Set[str], settings: RewriteSettings
) -> Iterator[ast.stmt]:
    if not isinstance(statement, ast.Import | ast.ImportFrom) or vars(statement).get("level"):
        yield statement
        return
    for alias in statement.names:
        single_import = copy.copy(statement)
        single_import.names = [alias]
        qualified_name = ".".join(filter(None, [getattr(statement, "module", None), alias.name]))
        if (
            qualified_name.partition(".")[0] not in _LIBRARIES
            or alias.name == "*"
            or collect_bound_names(alias) & used_names
        ):
            yield single_import
        else:
            settings.log_rewrite(
                statement, f"the unused import of {qualified_name} is made optional"
            )
            guard = ast.With(
                [ast.withitem(syntax.call_helper("ignore_import_error", qualified_name))],
                [single_import],
            )
            yield ast.fix_missing_locations(ast.copy_location(guard, statement))


@contextlib.contextmanager
def ignore_import_error(name: str) -> Iterator[None]:
    """Turn an `ImportError` into a warning that `name` is missing."""
    try:
        yield
    except ImportError:
        log_warning(f"continuing without {name}, which is imported but never used.")
