"""Builds the syntax nodes that the rewriters insert into a program."""

import ast
import itertools
from collections.abc import Iterable

HELPERS = "__tf1__"
PLAIN_TYPES = "__tf1_plain__"
_name_counter = itertools.count()


def generate_name() -> str:
    """Return a unique name for a temporary variable."""
    return f"__tf1_{next(_name_counter)}__"


def load_name(name: str) -> ast.Name:
    """Build `name`."""
    return ast.Name(name, ast.Load())


def assign_name(name: str, value: ast.expr) -> ast.Assign:
    """Build `name = value`."""
    return ast.Assign([ast.Name(name, ast.Store())], value)


def bind_name(name: str, value: ast.expr) -> ast.NamedExpr:
    """Build `name := value`."""
    return ast.NamedExpr(ast.Name(name, ast.Store()), value)


def delete_name(name: str) -> ast.Delete:
    """Build `del name`."""
    return ast.Delete([ast.Name(name, ast.Del())])


def load_helper(helper_name: str) -> ast.expr:
    """Build `__tf1__.helper_name`. The names, which may be dotted, are listed in `helpers`."""
    node: ast.expr = load_name(HELPERS)
    for name in helper_name.split("."):
        node = ast.Attribute(node, name, ast.Load())
    return node


def call_helper(helper_name: str, *args: ast.expr | str, **kwargs: bool) -> ast.Call:
    """Build a call of a helper. Arguments that are not nodes become constants."""
    nodes = [ast.Constant(value) if isinstance(value, str) else value for value in args]
    keywords = [ast.keyword(name, ast.Constant(value)) for name, value in kwargs.items()]
    return ast.Call(load_helper(helper_name), nodes, keywords)


def copy_locations(statements: Iterable[ast.stmt], original: ast.AST) -> list[ast.stmt]:
    """Give each statement the source location of `original`, and return them."""
    return [ast.copy_location(statement, original) for statement in statements]
