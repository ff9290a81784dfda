"""Matches nodes against expression patterns."""

from typing import TypeAlias

from tf1_mnist.migration.ir.nodes import Node

Pattern: TypeAlias = str | float | tuple["Pattern", ...]
"""A name captures any node, a number matches a uniform constant, and `(op, *inputs)` an op."""
Captures: TypeAlias = dict[str, Node]

_COMMUTATIVE_OPS = ("Add", "Mul")


def match_pattern(node: Node, *patterns: Pattern) -> list[Captures]:
    """Return the captures for each way in which `node` matches one of `patterns`, in order.

    A name that occurs twice in a pattern must capture the same node. The operands of Add and Mul
    match in either order.
    """
    return [captures for pattern in patterns for captures in _extend_match(node, pattern, {})]


def _extend_match(node: Node, pattern: Pattern, captures: Captures) -> list[Captures]:
    if isinstance(pattern, str):
        return [captures | {pattern: node}] if captures.get(pattern, node) is node else []
    if not isinstance(pattern, tuple):
        return [captures] if node.fill_value == pattern else []
    op, *input_patterns = pattern
    if node.op != op or len(node.inputs) != len(input_patterns):
        return []
    input_orders = [node.inputs]
    if op in _COMMUTATIVE_OPS:
        input_orders.append(node.inputs[::-1])
    matches = []
    for inputs in input_orders:
        partial_matches = [captures]
        for operand, input_pattern in zip(inputs, input_patterns, strict=True):
            partial_matches = [
                extended
                for partial_match in partial_matches
                for extended in _extend_match(operand, input_pattern, partial_match)
            ]
        matches += partial_matches
    return matches
