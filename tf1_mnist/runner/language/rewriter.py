"""Runs the rewriting passes, which restore the semantics of NumPy 1 and Python 2."""

import ast
import contextlib
import sys
from collections.abc import Iterator

from tf1_mnist.runner.language import python2_rewrites, type_inference
from tf1_mnist.runner.language.calls import CallRewriter, ItemAssignmentRewriter
from tf1_mnist.runner.language.operators import OperatorRewriter
from tf1_mnist.runner.language.promotion import NUMPY_2
from tf1_mnist.runner.language.settings import RewriteSettings
from tf1_mnist.runner.language.symbol_table import SymbolTable

_MIN_RECURSION_LIMIT = 8000


@contextlib.contextmanager
def raise_recursion_limit() -> Iterator[None]:
    """Allow deep recursion, because visiting a long `a + b + ...` takes several frames per term."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _MIN_RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


@raise_recursion_limit()
def rewrite_tree(tree: ast.Module, symbols: SymbolTable, settings: RewriteSettings) -> None:
    """Rewrite `tree` in place. `symbols` must already contain its names."""
    numba_bodies = {} if settings.classic_division else _detach_numba_bodies(tree, symbols)
    if settings.python2:
        python2_rewrites.restore_scopes(tree, symbols, settings)
    types = type_inference.infer_types(tree, symbols, settings)
    CallRewriter(symbols, types, settings).visit(tree)
    if settings.python2:
        python2_rewrites.Python2Rewriter(symbols, settings).visit(tree)
    OperatorRewriter(symbols, types, settings).visit(tree)
    if NUMPY_2:
        ItemAssignmentRewriter(settings).visit(tree)
    for function, body in numba_bodies.items():
        settings.log_rewrite(function, f"`{function.name}` is left unchanged for Numba")
        function.body = body
    ast.fix_missing_locations(tree)


def _detach_numba_bodies(
    tree: ast.Module, symbols: SymbolTable
) -> dict[ast.FunctionDef, list[ast.stmt]]:
    """Remove and return the bodies that Numba compiles, since it has its own promotion rules."""
    functions = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    bodies = {}
    for node in ast.walk(tree) if functions else ():
        match node:
            case ast.FunctionDef(decorator_list=decorators):
                function = node
            case ast.Call(decorator, [ast.Name(name)]) if name in functions:
                function, decorators = functions[name], [decorator]
            case _:
                continue
        callees = [getattr(decorator, "func", decorator) for decorator in decorators]
        uses_numba = any(symbols.resolve_name(callee).startswith("numba.") for callee in callees)
        if uses_numba and function not in bodies:
            bodies[function], function.body = function.body, []
    return bodies
