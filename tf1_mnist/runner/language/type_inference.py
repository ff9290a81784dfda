"""Infers which expressions are built-in numbers or text, whose operators need no rewriting."""

import ast
import enum
from typing import Any

from tf1_mnist.runner.language.settings import RewriteSettings
from tf1_mnist.runner.language.symbol_table import (
    SCOPES,
    SymbolTable,
    collect_bound_names,
    get_bound_names,
    has_dynamic_name_access,
)


class PlainType(enum.Enum):
    """The inferred type of an expression."""

    INT = enum.auto()
    FLOAT = enum.auto()
    NUMBER = enum.auto()  # INT or FLOAT.
    TEXT = enum.auto()
    UNKNOWN = enum.auto()


InferredTypes = dict[ast.AST, PlainType]
_VariableTypes = dict[str, PlainType]
_NUMBER_TYPES = {PlainType.INT, PlainType.FLOAT, PlainType.NUMBER}
_CONSTANT_TYPES = {
    bool: PlainType.INT,
    int: PlainType.INT,
    float: PlainType.FLOAT,
    str: PlainType.TEXT,
}
_FLOAT_FUNCTIONS = "sqrt exp log log2 log10 log1p pow sin cos tan tanh atan atan2 hypot fabs"
_RETURN_TYPES = {
    **dict.fromkeys(["int", "len", "ord", "bool", "random.randrange"], PlainType.INT),
    **dict.fromkeys(["float", "random.random", "random.gauss", "time.time"], PlainType.FLOAT),
    **dict.fromkeys([f"math.{name}" for name in _FLOAT_FUNCTIONS.split()], PlainType.FLOAT),
    **dict.fromkeys(["math.floor", "math.ceil"], PlainType.NUMBER),
    **dict.fromkeys(["str", "repr", "chr"], PlainType.TEXT),
}
_BLOCK_FIELDS = ("body", "orelse", "handlers", "finalbody", "cases")


def infer_types(tree: ast.Module, symbols: SymbolTable, settings: RewriteSettings) -> InferredTypes:
    """Return the type of each expression for which it is certain, and of `+=` targets before it."""
    inference = _TypeInference(symbols, classic_division=settings.classic_division)
    inference.infer_block(tree.body, {})
    return {
        node: plain_type
        for node, plain_type in inference.types.items()
        if plain_type is not PlainType.UNKNOWN
    }


def _join_types(*types: PlainType) -> PlainType:
    if len(set(types)) == 1:
        return types[0]
    return PlainType.NUMBER if set(types) <= _NUMBER_TYPES else PlainType.UNKNOWN


def _widen_types(variables: _VariableTypes, updates: _VariableTypes) -> None:
    for name, plain_type in updates.items():
        variables[name] = _join_types(variables.get(name, plain_type), plain_type)


def _widen_known_types(known: _VariableTypes, updates: _VariableTypes) -> None:
    _widen_types(known, {name: plain_type for name, plain_type in updates.items() if name in known})


class _TypeInference:
    def __init__(self, symbols: SymbolTable, *, classic_division: bool) -> None:
        self.types: InferredTypes = {}
        self._assigned: dict[ast.AST, _VariableTypes] = {}
        self._symbols = symbols
        self._classic_division = classic_division

    def infer_block(self, statements: list[Any], known: _VariableTypes) -> _VariableTypes:
        """Return every type that the block assigns, since it may be left at any point."""
        assigned: _VariableTypes = {}
        for statement in statements:
            if hasattr(statement, "cases" if isinstance(statement, ast.Match) else "body"):
                bindings = self._infer_compound_statement(statement, known)
            else:
                bindings = self._infer_simple_statement(statement, known)
                known.update(bindings)
            _widen_types(assigned, bindings)
        return assigned

    def _infer_simple_statement(self, statement: ast.stmt, known: _VariableTypes) -> _VariableTypes:
        if has_dynamic_name_access(statement):
            return dict.fromkeys([*known, *collect_bound_names(statement)], PlainType.UNKNOWN)
        self._infer_expression(statement, known)
        bindings = dict.fromkeys(collect_bound_names(statement), PlainType.UNKNOWN)
        match statement:
            case ast.Assign(targets, value):
                for target in targets:
                    bindings |= self._infer_assignment(target, value)
            case ast.AugAssign(ast.Name(name) as target, operator, value):
                bindings[name] = self._get_operation_type(operator, target, value)
        return bindings

    def _infer_assignment(self, target: ast.expr, value: ast.expr) -> _VariableTypes:
        match target, value:
            case ast.Name(name), _:
                return {name: self.types[value]}
            case ast.Tuple(names), ast.Tuple(values) if len(names) == len(values):
                pairs = map(self._infer_assignment, names, values)
                return {name: plain_type for pair in pairs for name, plain_type in pair.items()}
        return {}

    def _infer_compound_statement(self, statement: Any, known: _VariableTypes) -> _VariableTypes:
        """Widen `known` to a fixed point, which holds whenever one of the blocks is entered."""
        if isinstance(statement, SCOPES):
            self.infer_block(statement.body, {})  # type: ignore[arg-type]
            bindings = dict.fromkeys(get_bound_names(statement), PlainType.UNKNOWN)
            known.update(bindings)
            return bindings
        blocks = [getattr(statement, field) for field in _BLOCK_FIELDS if hasattr(statement, field)]
        block_statements = {child for block in blocks for child in block}
        header = [
            child for child in ast.iter_child_nodes(statement) if child not in block_statements
        ]
        # Starting from an earlier visit's result keeps nested loops from taking exponential time.
        _widen_known_types(known, self._assigned.get(statement, {}))
        while True:
            targets = dict.fromkeys(get_bound_names(statement), PlainType.UNKNOWN)
            for part in header:
                self._infer_expression(part, known)
                targets |= dict.fromkeys(collect_bound_names(part), PlainType.UNKNOWN)
            if isinstance(statement, ast.For):
                targets |= self._infer_loop_variables(statement)
            assigned = dict(targets)
            for block in blocks:
                entry_types = known | targets if block is blocks[0] else dict(known)
                _widen_types(assigned, self.infer_block(block, entry_types))
            previous = dict(known)
            _widen_known_types(known, assigned)
            if known == previous:
                self._assigned[statement] = assigned
                return assigned

    def _infer_loop_variables(self, loop: ast.For | ast.comprehension) -> _VariableTypes:
        function_name = (
            self._symbols.resolve_name(loop.iter.func) if isinstance(loop.iter, ast.Call) else ""
        )
        match function_name.removeprefix("six.moves."), loop.target:
            case ("range" | "xrange", ast.Name(name)) | (
                "enumerate",
                ast.Tuple([ast.Name(name), _]),
            ):
                return {name: PlainType.INT}
        return {}

    def _infer_expression(self, node: ast.AST, known: _VariableTypes) -> None:
        if isinstance(node, ast.Lambda | ast.GeneratorExp):
            known = {}  # These run later.
        for loop in getattr(node, "generators", ()):
            known = known | dict.fromkeys(collect_bound_names(loop.target), PlainType.UNKNOWN)
            self._infer_expression(loop.iter, known)
            known = known | self._infer_loop_variables(loop)
            for condition in loop.ifs:
                self._infer_expression(condition, known)
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.comprehension):
                self._infer_expression(child, known)
        if isinstance(node, ast.expr):
            self.types[node] = self._get_expression_type(node, known)

    def _get_expression_type(self, node: ast.expr, known: _VariableTypes) -> PlainType:
        match node:
            case ast.Name(name) if name not in self._symbols.volatile:
                return known.get(name, PlainType.UNKNOWN)
            case ast.Constant(value):
                return _CONSTANT_TYPES.get(type(value), PlainType.UNKNOWN)
            case ast.JoinedStr():
                return PlainType.TEXT
            case ast.BinOp(left, operator, right):
                return self._get_operation_type(operator, left, right)
            case ast.UnaryOp(operator, operand):
                return PlainType.INT if isinstance(operator, ast.Not) else self.types[operand]
            case ast.IfExp(_, first, second):
                return _join_types(self.types[first], self.types[second])
            case ast.Call(ast.Attribute(text, "format" | "join")) if (
                self.types[text] is PlainType.TEXT
            ):
                return PlainType.TEXT
            case ast.Call(function, arguments, keywords):
                name = self._symbols.resolve_name(function)
                if name in ("abs", "min", "max") and arguments and not keywords:
                    return _join_types(*(self.types[argument] for argument in arguments))
                return _RETURN_TYPES.get(name, PlainType.UNKNOWN)
        return PlainType.UNKNOWN

    def _get_operation_type(
        self, operator: ast.operator, left: ast.expr, right: ast.expr
    ) -> PlainType:
        types = {self.types[left], self.types[right]}
        if isinstance(operator, ast.Mod) and self.types[left] is PlainType.TEXT:
            return PlainType.TEXT
        if isinstance(operator, ast.Add | ast.Mult) and PlainType.TEXT in types:
            return PlainType.TEXT
        if not types <= _NUMBER_TYPES:
            return PlainType.UNKNOWN
        if PlainType.FLOAT in types or (
            isinstance(operator, ast.Div) and not self._classic_division
        ):
            return PlainType.FLOAT
        if isinstance(operator, ast.Pow) and not isinstance(right, ast.Constant):
            return PlainType.NUMBER  # The exponent may be negative.
        return _join_types(*types)
