"""Records what the names in a file refer to, as far as its source shows."""

import ast
from collections.abc import Iterator

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_DYNAMIC_NAME_FUNCTIONS = {"exec", "execfile", "globals", "get_ipython"}


class SymbolTable:
    """The names of one file, or of a notebook's cells so far, whatever their scope."""

    def __init__(self, importer: "SymbolTable | None" = None) -> None:
        self.imported: dict[str, str] = {}
        self.assigned: set[str] = set()
        # These can change in the middle of an expression.
        self.volatile: set[str] = set()
        # Variables and attributes that are read, also in the files that import this one.
        self.used: set[str] = set() if importer is None else importer.used

    def add_tree(self, tree: ast.AST) -> None:
        """Record the names that `tree` imports, assigns and reads."""
        for node in ast.walk(tree):
            match node:
                case ast.Import(aliases):
                    for alias in aliases:
                        package = alias.name.partition(".")[0]
                        qualified_name = alias.name if alias.asname else package
                        self.imported[alias.asname or package] = qualified_name
                case ast.ImportFrom(module, aliases):
                    for alias in aliases:
                        self.imported[alias.asname or alias.name] = f"{module}.{alias.name}"
                case ast.Global(names) | ast.Nonlocal(names):
                    self.volatile.update(names)
                case ast.NamedExpr(ast.Name(name)):
                    self.volatile.add(name)
                case ast.arg(name):
                    self.assigned.add(name)
                case ast.Name(name, ast.Load()) | ast.Attribute(attr=name) | ast.alias(name):
                    self.used.add(name)
                case _:
                    self.assigned.update(get_bound_names(node))

    def is_defined(self, name: str) -> bool:
        """Return whether the file assigns or imports `name` in any scope."""
        return name in self.assigned or name in self.imported

    def resolve_name(self, node: ast.expr) -> str:
        """Return `numpy.add` for `np.add`, `len` for the built-in, and otherwise a leading dot."""
        match node:
            case ast.Attribute(owner, name):
                return f"{self.resolve_name(owner)}.{name}"
            case ast.Name(name):
                return self.imported.get(name) or (f".{name}" if name in self.assigned else name)
        return "."

    @property
    def futures(self) -> set[str]:
        """The features imported from `__future__`."""
        return {
            name
            for name, qualified_name in self.imported.items()
            if qualified_name.startswith("__future__.")
        }


def get_bound_names(node: ast.AST) -> Iterator[str]:
    """Yield the name, if any, that `node` itself binds or deletes."""
    if isinstance(node, ast.Name):
        if not isinstance(node.ctx, ast.Load):
            yield node.id
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif name := getattr(node, "name", None) or getattr(node, "rest", None):
        yield name  # A definition, an `except ... as`, or a pattern.


def collect_bound_names(tree: ast.AST) -> set[str]:
    """Return all names that are bound or deleted within `tree`."""
    return {name for node in ast.walk(tree) for name in get_bound_names(node)}


def is_locals_call(node: ast.AST) -> bool:
    """Return whether `node` is `locals()`, `vars()` or `dir()`."""
    match node:
        case ast.Call(ast.Name("locals" | "vars" | "dir"), []):
            return True
    return False


def has_dynamic_name_access(tree: ast.AST) -> bool:
    """Return whether `tree` can read or bind variables without naming them."""
    return any(
        (isinstance(node, ast.Name) and node.id in _DYNAMIC_NAME_FUNCTIONS)
        or is_locals_call(node)
        or (isinstance(node, ast.alias) and node.name == "*")
        for node in ast.walk(tree)
    )
