"""Rewrites Python 2 code that is also valid Python 3, but has different semantics there."""

import ast
from collections import Counter
from collections.abc import Iterator

from tf1_mnist.runner.language import python2_runtime, syntax
from tf1_mnist.runner.language.settings import RewriteSettings
from tf1_mnist.runner.language.symbol_table import SCOPES, SymbolTable, collect_bound_names

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_ITERATING_FUNCTIONS = {"enumerate", "iter", "list", "map", "max", "min", "sorted", "tuple", "zip"}


def _wrap_iterable(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Starred):
        return node
    return ast.copy_location(syntax.call_helper("python2.sort_integer_keys", node), node)


class Python2Rewriter(ast.NodeTransformer):
    """Routes changed built-ins, methods and iteration through `python2_runtime`."""

    def __init__(self, symbols: SymbolTable, settings: RewriteSettings) -> None:
        self._symbols, self._settings = symbols, settings
        self._only_iterated: set[ast.AST] = set()

    def visit_Module(self, node: ast.Module) -> ast.AST:
        self.generic_visit(node)
        start = 0 if ast.get_docstring(node) is None else 1
        for index, statement in enumerate(node.body):
            if getattr(statement, "module", "") == "__future__":
                start = index + 1
        if node.body[start:]:
            prepare = ast.Expr(syntax.call_helper("python2.prepare_process"))
            node.body.insert(start, ast.copy_location(prepare, node.body[start]))
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        if collect_bound_names(node) & {"__cmp__", "__eq__", *python2_runtime.SPECIAL_METHODS}:
            self._settings.log_rewrite(node, "Python 2's special methods take effect")
            node.decorator_list.append(syntax.load_helper("python2.add_special_methods"))
        return node

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        match node.iter:
            case ast.Call(ast.Name("range") as function):
                self._only_iterated.add(function)
            case _:
                self._settings.log_rewrite(node.iter, "iteration follows Python 2's key order")
                node.iter = _wrap_iterable(node.iter)
        return self.generic_visit(node)

    visit_comprehension = visit_For

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_candidate = isinstance(node.ctx, ast.Load) and node not in self._only_iterated
        return (
            self._wrap_function(node)
            if is_candidate and node.id not in self._symbols.assigned
            else node
        )

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        return self._wrap_function(node) if isinstance(node.ctx, ast.Load) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = node.func
        if isinstance(function, ast.Name) and function.id in _ITERATING_FUNCTIONS:
            is_comparison = function.id in ("min", "max") and node.args[1:]
            node.args = (
                node.args if is_comparison else [_wrap_iterable(argument) for argument in node.args]
            )
        if isinstance(function, ast.Attribute) and function.attr in python2_runtime.METHOD_NAMES:
            self._settings.log_rewrite(node, f"`.{function.attr}` is adapted to Python 2")
            node.func = syntax.call_helper("python2.get_method", function.value, function.attr)
            return self.generic_visit(node)
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and function not in self._only_iterated:
            # `visit_Name` skips a name that is a variable elsewhere in the file.
            node.func = self._wrap_function(function)
        return node

    def _wrap_function(self, node: ast.expr) -> ast.expr:
        owner, _, name = self._symbols.resolve_name(node).rpartition(".")
        if name in python2_runtime.FUNCTION_NAMES and owner in (
            "",
            "json",
            "math",
            "numpy",
            "np",
            "pylab",
        ):
            self._settings.log_rewrite(node, f"`{name}` is adapted to Python 2")
            return ast.copy_location(syntax.call_helper("python2.adapt_function", node), node)
        return node


def restore_scopes(tree: ast.Module, symbols: SymbolTable, settings: RewriteSettings) -> None:
    """Restore Python 2's scoping. This changes bindings, so it must precede type inference."""
    for node in ast.walk(tree):
        match node:
            case ast.Module() | ast.FunctionDef():
                _leak_loop_variables(node, symbols, settings)
            case ast.Call(ast.Name("execfile"), [path, *_]) if not symbols.is_defined("execfile"):
                settings.log_rewrite(node, "`execfile` becomes `exec`")
                node.func, node.args[0] = syntax.load_name("exec"), syntax.call_helper("Path", path)


def _leak_loop_variables(scope: ast.AST, symbols: SymbolTable, settings: RewriteSettings) -> None:
    """Make list comprehensions assign their variables in the enclosing scope."""
    comprehensions = list(_find_list_comprehensions(scope))
    if not comprehensions:
        return
    reads = _count_reads(scope)
    for comprehension in comprehensions:
        reads -= _count_reads(comprehension, only=_get_target_names(comprehension))
    for comprehension in comprehensions:
        # Most are never read outside, and stay fast.
        leaked = {
            name: syntax.generate_name() for name in _get_target_names(comprehension) if reads[name]
        }
        symbols.volatile.update(leaked)
        for loop in comprehension.generators:
            for target in ast.walk(loop.target):
                if isinstance(target, ast.Name) and target.id in leaked:
                    name, target.id = target.id, leaked[target.id]
                    settings.log_rewrite(target, f"`{name}` is assigned in the enclosing scope")
                    copy = syntax.bind_name(name, syntax.load_name(target.id))
                    loop.ifs.insert(0, ast.Compare(copy, [ast.Is()], [syntax.load_name(target.id)]))


def _find_list_comprehensions(node: ast.AST) -> Iterator[ast.ListComp]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ListComp):
            yield child
        elif not isinstance(child, SCOPES + _COMPREHENSIONS):
            yield from _find_list_comprehensions(child)


def _get_target_names(comprehension: ast.ListComp) -> set[str]:
    return {name for loop in comprehension.generators for name in collect_bound_names(loop.target)}


def _count_reads(tree: ast.AST, only: set[str] | None = None) -> Counter[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    read = (name.id for name in names if isinstance(name.ctx, ast.Load))
    return Counter(name for name in read if only is None or name in only)
