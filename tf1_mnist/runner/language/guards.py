"""Builds the inline test that lets Python's own numbers and text take the native operator.

    total += row[i] * 0.5

becomes, in effect,

    if type(item := row[i]) in PLAIN and (plain or (plain := type(total) in PLAIN)):
        total += item * 0.5
    else:
        total = the same through the helpers
        plain = False

where `plain` lives for one loop, and saves testing a variable until it may have changed its type.
"""

import ast
import contextlib
import dataclasses
import sys
from collections.abc import Iterator

from tf1_mnist.runner.language import syntax
from tf1_mnist.runner.language.settings import RewriteSettings
from tf1_mnist.runner.language.symbol_table import (
    SymbolTable,
    get_bound_names,
    has_dynamic_name_access,
    is_locals_call,
)
from tf1_mnist.runner.language.type_inference import InferredTypes


@dataclasses.dataclass
class LoopState:
    """An outermost loop's variables that may be rebound to any type, and flags for the others."""

    rebound: set[str]
    flags: dict[str, str] = dataclasses.field(default_factory=dict)
    # Each test caches the last plain type that it saw: `is` is faster than `in`.
    type_caches: list[str] = dataclasses.field(default_factory=list)


class OperandGuard:
    """Collects the operands of one expression, so that each is evaluated once and in order."""

    def __init__(self, loop: LoopState | None, *, allow_temporaries: bool) -> None:
        self._allow_temporaries, self._loop = allow_temporaries, loop
        self._temporaries: list[tuple[ast.NamedExpr, bool]] = []
        self._variables: dict[str, ast.expr] = {}

    def add_operand(self, node: ast.expr, *, is_repeatable: bool, is_known: bool) -> ast.expr:
        """Register an operand, and return the expression that replaces it in both branches.

        Args:
            node: The operand.
            is_repeatable: Whether evaluating it twice is safe.
            is_known: Whether it is certain to have a plain type, and so needs no test.
        """
        if not self._allow_temporaries:
            return node
        if not is_repeatable:
            name = syntax.generate_name()
            self._temporaries.append((syntax.bind_name(name, node), is_known))
            return ast.copy_location(syntax.load_name(name), node)
        if isinstance(node, ast.Name) and not is_known:
            self._variables[node.id] = self._build_variable_test(node)
        return node

    def _build_variable_test(self, variable: ast.Name) -> ast.expr:
        if self._loop is None or variable.id in self._loop.rebound:
            return self._build_type_test(variable, variable)
        flag = self._loop.flags.setdefault(variable.id, syntax.generate_name())
        return ast.BoolOp(
            ast.Or(), [syntax.load_name(flag), syntax.bind_name(flag, _build_plain_test(variable))]
        )

    def _build_type_test(self, first_use: ast.expr, later_use: ast.Name) -> ast.expr:
        if self._loop is None:
            return _build_plain_test(first_use)
        self._loop.type_caches.append(cache_name := syntax.generate_name())
        is_cached = ast.Compare(
            _build_class_access(first_use), [ast.Is()], [syntax.load_name(cache_name)]
        )
        update_cache = ast.BoolOp(
            ast.And(),
            [
                _build_plain_test(later_use),
                syntax.bind_name(cache_name, _build_class_access(later_use)),
            ],
        )
        return ast.BoolOp(ast.Or(), [is_cached, update_cache])

    def build_conditional(self, native: ast.expr, adapted: ast.expr) -> ast.expr:
        """Build an expression that is `native` if all operands are plain, and else `adapted`."""
        if not self._allow_temporaries:
            return adapted
        # `and` stops at the first failure, so every operand is evaluated before any can fail.
        evaluations: list[ast.expr] = []
        tests: list[ast.expr] = []
        for temporary, is_known in self._temporaries:
            name = syntax.load_name(temporary.target.id)
            if temporary is self._temporaries[-1][0] and not is_known:
                evaluations.append(self._build_type_test(temporary, name))
            else:
                evaluations.append(ast.Compare(temporary, [ast.Is()], [name]))
                tests += [] if is_known else [self._build_type_test(name, name)]
        tests = [*evaluations, *tests, *self._variables.values()]
        if not tests:
            return native
        if self._temporaries:  # Release them, since they may be large arrays.
            releases = [
                syntax.bind_name(temporary.target.id, ast.Constant(None))
                for temporary, _ in self._temporaries
            ]
            result_and_releases = ast.Tuple([adapted, *releases], ast.Load())
            adapted = ast.Subscript(result_and_releases, ast.Constant(0), ast.Load())
        return ast.IfExp(ast.BoolOp(ast.And(), tests) if tests[1:] else tests[0], native, adapted)


def _build_class_access(value: ast.expr) -> ast.expr:
    # The interpreter reads `__class__` faster than it calls `type`.
    return ast.Attribute(value, "__class__", ast.Load())


def _build_plain_test(value: ast.expr) -> ast.expr:
    return ast.Compare(
        _build_class_access(value), [ast.In()], [syntax.load_name(syntax.PLAIN_TYPES)]
    )


def get_assigned_variable(node: ast.AST) -> ast.Name | None:
    """Return the target of an assignment to a single variable, or None for any other node."""
    match node:
        case ast.AugAssign(ast.Name() as target) | ast.Assign([ast.Name() as target]):
            return target
    return None


class GuardingTransformer(ast.NodeTransformer):
    """Tracks where `:=` is allowed and invisible, and which loop is being rewritten."""

    def __init__(
        self, symbols: SymbolTable, types: InferredTypes, settings: RewriteSettings
    ) -> None:
        self._symbols, self.types = symbols, types
        self.volatile = symbols.volatile
        self.settings = settings
        self.allow_temporaries = settings.allow_temporaries
        self.loop: LoopState | None = None
        self._in_function = False

    def create_guard(self) -> OperandGuard:
        """Return a guard for one expression at the current position."""
        return OperandGuard(self.loop, allow_temporaries=self.allow_temporaries)

    @contextlib.contextmanager
    def _enter_context(
        self, *, allow_temporaries: bool, loop: LoopState | None = None
    ) -> Iterator[None]:
        saved_state = self.allow_temporaries, self.loop, self.volatile, self._in_function
        self.allow_temporaries, self.loop = allow_temporaries, loop
        yield
        self.allow_temporaries, self.loop, self.volatile, self._in_function = saved_state

    def _visit_definition(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> ast.AST:
        body, node.body = node.body, []
        with self._enter_context(allow_temporaries=False):
            self.generic_visit(node)
        # In a class, or where `locals()` is read, the temporaries would be visible.
        inner = ast.Module(body, [])
        exposes_locals = isinstance(node, ast.ClassDef) or any(map(is_locals_call, ast.walk(inner)))
        with self._enter_context(allow_temporaries=not exposes_locals):
            self._in_function = True
            if self._symbols.volatile:
                local_symbols = SymbolTable()
                local_symbols.add_tree(inner)
                self.volatile = local_symbols.volatile | (
                    self._symbols.volatile - local_symbols.assigned
                )
            node.body = self.visit(inner).body
        return node

    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef = _visit_definition

    def _visit_inner_scope(self, node: ast.AST) -> ast.AST:
        with self._enter_context(allow_temporaries=self.allow_temporaries):
            return self.generic_visit(node)

    visit_Lambda = visit_GeneratorExp = _visit_inner_scope
    visit_ListComp = visit_SetComp = visit_DictComp = _visit_inner_scope

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        with self._enter_context(allow_temporaries=False):
            node.target, node.iter = self.visit(node.target), self.visit(node.iter)
        node.ifs = [self.visit(condition) for condition in node.ifs]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node  # A pattern such as `1 + 2j` must stay a literal.

    def _visit_loop(self, node: ast.For | ast.While) -> ast.AST | list[ast.stmt]:
        nodes = [] if self.loop or not self.allow_temporaries else list(ast.walk(node))
        can_suspend = any(
            isinstance(child, ast.Yield | ast.YieldFrom | ast.Await) for child in nodes
        )
        if not nodes or can_suspend or has_dynamic_name_access(node):
            return self.generic_visit(node)
        tracked_targets = set(map(get_assigned_variable, nodes))
        loop = LoopState(rebound=set())
        for child in nodes:
            if child not in tracked_targets:
                loop.rebound.update(get_bound_names(child))
        with self._enter_context(allow_temporaries=True, loop=loop):
            self.generic_visit(node)
        if not self._in_function and sys.version_info >= (3, 11):
            node.orelse += _build_global_declaration(node)
        initializers = [
            syntax.assign_name(name, ast.Constant(False))
            for name in (*loop.flags.values(), *loop.type_caches)
        ]
        return [*syntax.copy_locations(initializers, node), node]

    visit_For = visit_While = _visit_loop


def _build_global_declaration(loop: ast.stmt) -> list[ast.stmt]:
    """Build dead code that offsets the tests' cost: declared globals are read through a cache.

    The declaration is inside a function, since elsewhere it must precede every use of the names.
    """
    names = {node.id for node in ast.walk(loop) if isinstance(node, ast.Name)} - {"__debug__"}
    if syntax.PLAIN_TYPES not in names:
        return []
    declaration = f"if False:\n def {syntax.generate_name()}(): global {', '.join(sorted(names))}"
    statement = ast.parse(declaration).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, loop)
    return [statement]
