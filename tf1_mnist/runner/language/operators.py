"""Rewrites operators for Python 2's division and ordering, and for NumPy 1's promotion.

Under NumPy 2, `0.0 + loss` stays float32, a sum of uint8 labels wraps at 256, and a float32 array
times `np.sqrt(2)` turns float64. No option reverts that, so `a + b` becomes
`add(*promote_operands(a, b))`. The helper only casts the operands. The program's own frame
computes, so warnings and tracebacks name the program's line. Built-in numbers skip the helper:
see `type_inference` and `guards`.
"""

import ast
import copy
from typing import Any, TypeVar

import numpy as np

from tf1_mnist.runner.language import syntax
from tf1_mnist.runner.language.guards import (
    GuardingTransformer,
    OperandGuard,
    get_assigned_variable,
)
from tf1_mnist.runner.language.promotion import NUMPY_2
from tf1_mnist.runner.language.type_inference import PlainType

_ARITHMETIC: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
}
_ORDERINGS: dict[type, str] = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_COMPARISONS: dict[type, str] = {**_ORDERINGS, ast.Eq: "eq", ast.NotEq: "ne"}
_CONTAINERS = (ast.List, ast.Tuple, ast.ListComp, ast.Dict, ast.Set)
_Operation = TypeVar("_Operation", ast.BinOp, ast.AugAssign)
_Branches = tuple[ast.expr, ast.expr]


class OperatorRewriter(GuardingTransformer):
    """Routes arithmetic and comparisons through the helpers where their result could differ."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not self._needs_helper(node):
            return self._visit_native_operation(node)
        guard = self.create_guard()
        return ast.copy_location(guard.build_conditional(*self._build_branches(node, guard)), node)

    def _needs_division_helper(self, node: ast.BinOp) -> bool:
        """Return whether only the operands' runtime types can show whether `/` floors."""
        types = {self.types.get(node.left), self.types.get(node.right)}
        is_classic = self.settings.classic_division and isinstance(node.op, ast.Div)
        return is_classic and PlainType.FLOAT not in types and types != {PlainType.INT}

    def _needs_helper(self, node: ast.BinOp) -> bool:
        if self._needs_division_helper(node):
            return True
        operands = node.left, node.right
        return (
            NUMPY_2
            and type(node.op) in _ARITHMETIC
            and not all(operand in self.types for operand in operands)
            and not any(self._is_non_numeric(operand) for operand in operands)
        )

    def _is_non_numeric(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Constant):
            return not isinstance(node.value, int | float)
        return isinstance(node, _CONTAINERS) or self.types.get(node) is PlainType.TEXT

    def _visit_native_operation(self, node: _Operation) -> _Operation:
        """Visit an operation, in place or not, that needs no helper."""
        left, right = (
            (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
        )
        are_integers = self.types.get(left) is self.types.get(right) is PlainType.INT
        if self.settings.classic_division and isinstance(node.op, ast.Div) and are_integers:
            self.settings.log_rewrite(node, "`/` between integers becomes `//`")
            node.op = ast.FloorDiv()
        self.generic_visit(node)
        return node

    def _build_branches(
        self, node: ast.BinOp, guard: OperandGuard, *, in_place: bool = False
    ) -> _Branches:
        """Return the operation with native operators, and the same through the helpers."""
        if self._needs_division_helper(node):
            left, right = self._add_operand(node.left, guard), self._add_operand(node.right, guard)
            helper = "python2.prepare_inplace_division" if in_place else "python2.prepare_division"
            adapted = ast.Call(syntax.call_helper(helper, left, right), [], [])
            self.settings.log_rewrite(node, "`/` floors if both operands are integers")
            return _build_classic_division(left, right), ast.copy_location(adapted, node)
        # Nested operators share a guard, unless that would move a call ahead of an operator:
        # TensorFlow seeds a random op by the number of ops before it.
        has_calls = any(isinstance(child, ast.Call) for child in ast.walk(node.right))
        left_branches = self._build_operand_branches(node.left, guard, shared=not has_calls)
        right_branches = self._build_operand_branches(node.right, guard, shared=True)
        operands = ast.Starred(
            syntax.call_helper("promote_operands", left_branches[1], right_branches[1]), ast.Load()
        )
        name = _ARITHMETIC[type(node.op)]
        adapted = syntax.call_helper(
            f"operator.i{name}" if in_place else f"operator.{name}", operands
        )
        self.settings.log_rewrite(node, f"`{name}` uses NumPy 1's promotion")
        native = ast.BinOp(left_branches[0], node.op, right_branches[0])
        return ast.copy_location(native, node), ast.copy_location(adapted, node)

    def _build_operand_branches(
        self, node: ast.expr, guard: OperandGuard, *, shared: bool
    ) -> _Branches:
        if shared and isinstance(node, ast.BinOp) and self._needs_helper(node):
            return self._build_branches(node, guard)
        operand = self._add_operand(node, guard)
        return operand, operand

    def _add_operand(self, node: ast.expr, guard: OperandGuard) -> ast.expr:
        is_repeatable, is_known = self._is_repeatable(node), node in self.types
        return guard.add_operand(self.visit(node), is_repeatable=is_repeatable, is_known=is_known)

    def _is_repeatable(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return name not in self.volatile
            case ast.BinOp(left, _, right) if node in self.types:
                return self._is_repeatable(left) and self._is_repeatable(right)
            case ast.UnaryOp(_, operand) if node in self.types:
                return self._is_repeatable(operand)
        return isinstance(node, ast.Constant) and node in self.types

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        operands = [node.left, *node.comparators]
        pairs = list(zip(node.ops, operands, operands[1:], strict=False))
        # A chain evaluates its middle operands once, and its later ones only if it gets that far.
        is_rewritable = all(map(self._is_repeatable, operands[2:])) and (
            self.allow_temporaries or not pairs[1:]
        )
        is_supported = all(type(operator) in _COMPARISONS for operator in node.ops)
        if not (
            is_supported
            and is_rewritable
            and any(self._compares_differently(*pair) for pair in pairs)
        ):
            return self.generic_visit(node)
        guard = self.create_guard()
        self.settings.log_rewrite(node, "the comparison's operands are adapted")
        operands = [self._add_operand(operand, guard) for operand in operands]
        comparisons = [
            ast.copy_location(comparison, node)
            for comparison in map(self._build_comparison, node.ops, operands, operands[1:])
        ]
        native = ast.copy_location(ast.Compare(operands[0], node.ops, operands[1:]), node)
        adapted = ast.BoolOp(ast.And(), comparisons) if comparisons[1:] else comparisons[0]
        return ast.copy_location(guard.build_conditional(native, adapted), node)

    def _compares_differently(self, operator: ast.cmpop, *operands: ast.expr) -> bool:
        types = {self.types.get(operand) for operand in operands}
        if self.settings.python2 and type(operator) in _ORDERINGS:
            return None in types
        if self.settings.python2 and types == {None, PlainType.TEXT}:
            return True  # The other may be bytes.
        return NUMPY_2 and None in types and not any(map(self._compares_exactly, operands))

    def _compares_exactly(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Constant) and isinstance(node.value, float):
            return node.value < 2048 and float(np.float16(node.value)) == node.value
        return self.types.get(node) is PlainType.INT or self._is_non_numeric(node)

    def _build_comparison(self, operator: ast.cmpop, left: ast.expr, right: ast.expr) -> ast.expr:
        function = f"operator.{_COMPARISONS[type(operator)]}"
        if not self.settings.python2:
            helper = "promote_operands"
        elif type(operator) in _ORDERINGS:
            helper = "python2.prepare_ordering"
        else:
            helper = "python2.prepare_equality"
        return syntax.call_helper(
            function, ast.Starred(syntax.call_helper(helper, left, right), ast.Load())
        )

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Attribute(ast.Name(syntax.HELPERS), "adapt_to_number"), [value]):
                guard = self.create_guard()
                node.args = [self._add_operand(value, guard)]
                return ast.copy_location(guard.build_conditional(node.args[0], node), value)
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.stmt]:
        target, value = get_assigned_variable(node), node.value
        self.generic_visit(node)
        if target is None:
            return node
        return self._build_assignment(
            node, target.id, is_known=value in self.types, is_guarded=isinstance(value, ast.BinOp)
        )

    def _build_assignment(
        self, node: Any, name: str, *, is_known: bool, is_guarded: bool
    ) -> list[ast.stmt]:
        """Assign in each branch, since only a literal `text = text + piece` takes linear time."""
        flag_resets = []
        if self.loop and name not in self.loop.rebound and not is_known:
            flag = self.loop.flags.setdefault(name, syntax.generate_name())
            flag_resets = [syntax.assign_name(flag, ast.Constant(False))]
        if not (is_guarded and isinstance(node.value, ast.IfExp)):
            return syntax.copy_locations([node, *flag_resets], node)
        native = syntax.copy_locations([ast.Assign(node.targets, node.value.body)], node)
        adapted = syntax.copy_locations(
            [ast.Assign(node.targets, node.value.orelse), *flag_resets], node
        )
        return syntax.copy_locations([ast.If(node.value.test, native, adapted)], node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST | list[ast.stmt]:
        target: Any = node.target
        is_known = target in self.types and node.value in self.types
        temporaries: dict[str, ast.expr] = {}
        statement: ast.stmt
        if not self._needs_helper(ast.BinOp(target, node.op, node.value)):
            statement = self._visit_native_operation(node)
        else:
            # In `a[f()] += 1`, `a` and `f()` are evaluated once.
            for field, part in ast.iter_fields(target):
                if isinstance(part, ast.expr) and not self._is_repeatable(part):
                    temporaries[name := syntax.generate_name()] = self.visit(part)
                    setattr(target, field, syntax.load_name(name))
            loaded_target = copy.copy(target)
            loaded_target.ctx = ast.Load()
            if target in self.types:
                self.types[loaded_target] = self.types[target]
            guard = self.create_guard()
            operation = ast.copy_location(ast.BinOp(loaded_target, node.op, node.value), node)
            value = guard.build_conditional(*self._build_branches(operation, guard, in_place=True))
            statement = ast.copy_location(ast.Assign([target], value), node)
        if isinstance(target, ast.Name):
            return self._build_assignment(
                statement, target.id, is_known=is_known, is_guarded=statement is not node
            )
        assignments = map(syntax.assign_name, temporaries, temporaries.values())
        return syntax.copy_locations(
            [*assignments, statement, *map(syntax.delete_name, temporaries)], node
        )


def _build_classic_division(left: ast.expr, right: ast.expr) -> ast.expr:
    """Build Python 2's `/` for plain numbers, whose sum is a float if either is."""
    is_float = syntax.call_helper(
        "isinstance", ast.BinOp(left, ast.Add(), right), syntax.load_helper("float")
    )
    floor, true = (ast.BinOp(left, operator, right) for operator in (ast.FloorDiv(), ast.Div()))
    return ast.IfExp(is_float, true, floor)
