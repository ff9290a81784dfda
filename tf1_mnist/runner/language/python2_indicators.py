"""Detects Python 2 in a source that parses as either version, by code that only works there."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from tf1_mnist.runner.language.symbol_table import SymbolTable, get_bound_names

_PYTHON2_MODULES = {
    *("cPickle", "cStringIO", "StringIO", "urllib2", "urlparse", "httplib", "ConfigParser"),
    *("Queue", "Tkinter", "tkFileDialog", "tkMessageBox", "__builtin__", "copy_reg"),
}
_PYTHON2_BUILTINS = {
    "xrange",
    "raw_input",
    "unicode",
    "unichr",
    "basestring",
    "execfile",
    "reduce",
    "long",
}
_PYTHON2_ATTRIBUTES = {
    *("urllib.urlretrieve", "urllib.urlopen", "sys.maxint", "sys.setdefaultencoding"),
    *("itertools.izip", "itertools.imap"),
}
_PYTHON2_METHODS = {"has_key", "iterkeys", "itervalues", "iteritems"}
_PYTHON3_MODULES = re.compile(r"(urllib\.(request|parse)|queue|tkinter|configparser|pathlib)\b")
_PYTHON3_SYNTAX = (
    ast.JoinedStr,
    ast.Nonlocal,
    ast.AnnAssign,
    ast.MatMult,
    ast.YieldFrom,
    ast.Await,
)
_VERSION_TEST = re.compile(r"\b(version|version_info|python_version|PY[23]|[Pp][Yy]thon_?[23])\b")
# A star import from anywhere else may bring an `xrange` of its own.
_KNOWN_STAR_IMPORTS = re.compile(r"(numpy|pylab|math|scipy|matplotlib|tensorflow|keras|random)\b")
_FLOAT_SLICE_OWNERS = {"mgrid", "ogrid", "r_", "c_", "loc"}


def has_python3_indicator(tree: ast.Module, symbols: SymbolTable) -> bool:
    """Return whether `tree` unconditionally uses syntax or a module that only Python 3 has."""
    return any(_is_python3_indicator(node, symbols) for node in _walk_unconditional(tree))


def find_python2_indicator(tree: ast.Module, symbols: SymbolTable) -> ast.AST | None:
    """Return the first node that only works on Python 2, unless `tree` also requires Python 3."""
    nodes = list(_walk_unconditional(tree))
    star_imports = [
        name for node in nodes for name in _get_imported_names(node) if name.endswith("*")
    ]
    has_unknown_names = not all(map(_KNOWN_STAR_IMPORTS.match, star_imports))
    quotients = _find_quotient_variables(nodes)
    true_division = "division" in symbols.futures

    def is_indicator(node: ast.AST) -> bool:
        if _uses_python2_name(node, symbols, has_unknown_names=has_unknown_names):
            return True
        return not true_division and any(
            _is_quotient(operand, quotients) for operand in _get_integer_operands(node)
        )

    indicators = list(filter(is_indicator, nodes))
    if not indicators or has_python3_indicator(tree, symbols):
        return None
    # A function that nothing calls may be dead code, which must not change the others' division.
    unused_functions = [node for node in nodes if _is_unused(node, symbols)]
    dead_nodes = {node for function in unused_functions for node in ast.walk(function)}
    if any(isinstance(getattr(node, "op", None), ast.Div) for node in set(nodes) - dead_nodes):
        indicators = [node for node in indicators if node not in dead_nodes]
    return indicators[0] if indicators else None


def imports_python2_module(tree: ast.Module) -> bool:
    """Return whether importing this file would fail on Python 3 for lack of a standard module."""
    return any(name.partition(".")[0] in _PYTHON2_MODULES for name in get_top_level_imports(tree))


def get_top_level_imports(tree: ast.Module) -> list[str]:
    """Return the qualified names that are imported outside any block."""
    return [name for statement in tree.body for name in _get_imported_names(statement)]


def _is_unused(node: ast.AST, symbols: SymbolTable) -> bool:
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return False
    # `tf.app.run()` calls `main`.
    return node.name not in symbols.used and not re.fullmatch(r"main|__\w+__", node.name)


def _walk_unconditional(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes outside the branches in which a program supports both versions."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If | ast.IfExp) and _VERSION_TEST.search(ast.dump(child.test)):
            continue
        if isinstance(child, ast.Try) and any(map(_catches_missing_name, child.handlers)):
            continue
        yield child
        yield from _walk_unconditional(child)


def _catches_missing_name(handler: ast.ExceptHandler) -> bool:
    caught_types = ast.dump(handler.type) if handler.type else "'Exception'"
    return bool(
        re.search(r"'(Exception|(Import|Name|Attribute|ModuleNotFound)Error)'", caught_types)
    )


def _get_imported_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _is_python3_indicator(node: ast.AST, symbols: SymbolTable) -> bool:
    match node:
        case ast.Call(ast.Name("print"), keywords=[_, *_]):
            return "print_function" not in symbols.futures
        case ast.Call(ast.Name("super"), []):
            return True
    return isinstance(node, _PYTHON3_SYNTAX) or any(
        map(_PYTHON3_MODULES.match, _get_imported_names(node))
    )


def _uses_python2_name(node: ast.AST, symbols: SymbolTable, *, has_unknown_names: bool) -> bool:
    match node:
        case ast.Name(name) if name in _PYTHON2_BUILTINS:
            return not has_unknown_names and not symbols.is_defined(name)
        case ast.Call(ast.Attribute(_, name), arguments) if name in _PYTHON2_METHODS:
            is_available = symbols.is_defined(name) or "pandas" in symbols.imported.values()
            # `six.iteritems(mapping)` takes an argument.
            return not is_available and (name == "has_key" or not arguments)
        case ast.BinOp(ast.Call(ast.Name("range")), ast.Add() | ast.Mult(), ast.List()):
            return True
        case ast.Attribute():
            return symbols.resolve_name(node) in _PYTHON2_ATTRIBUTES
    return any(
        name.partition(".")[0] in _PYTHON2_MODULES or name in _PYTHON2_ATTRIBUTES
        for name in _get_imported_names(node)
    )


def _get_integer_operands(node: ast.AST) -> list[ast.expr | None]:
    """Return the children of `node` for which Python 3 rejects a float."""
    match node:
        case ast.Call(ast.Name("range" | "xrange"), arguments):
            return list(arguments)
        case ast.Subscript(owner, ast.Slice(lower, upper)):
            owner_name = getattr(owner, "attr", getattr(owner, "id", ""))
            return [] if owner_name in _FLOAT_SLICE_OWNERS else [lower, upper]
    return []


def _find_quotient_variables(nodes: list[ast.AST]) -> set[str]:
    """Return the variables whose only assignment is a quotient."""
    bindings = Counter(name for node in nodes for name in get_bound_names(node))
    bindings.update(node.arg for node in nodes if isinstance(node, ast.arg))
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Assign) and _is_quotient(node.value, set()):
            names.update(target.id for target in node.targets if isinstance(target, ast.Name))
    return {name for name in names if bindings[name] == 1}


def _is_quotient(node: ast.expr | None, quotients: set[str]) -> bool:
    """Return whether `node` has a `/` that Python 2 floors, given integer operands."""
    if not isinstance(node, ast.BinOp):
        return isinstance(node, ast.Name) and node.id in quotients
    if any(isinstance(getattr(child, "value", None), float) for child in ast.walk(node)):
        return False
    operands = node.left, node.right
    return isinstance(node.op, ast.Div) or any(
        _is_quotient(operand, quotients) for operand in operands
    )
