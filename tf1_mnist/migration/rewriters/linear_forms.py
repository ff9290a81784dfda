"""Decomposes the input of a recurrent gate into linear terms, through concats, splits and sums."""

import operator
from dataclasses import dataclass, field

import numpy as np

from tf1_mnist.migration.ir.nodes import SLICING_OPS, Node, create_constant, derive_weight
from tf1_mnist.migration.rewriters.matching import match_pattern

_MAX_DEPTH = 6


@dataclass
class LinearForm:
    """The sum `bias + x @ kernel + ... + x * vector + ... + other + ...`.

    Attributes:
        bias: The constant term.
        kernels: For each tensor, the matrix by which it is multiplied.
        vectors: For each tensor, the vector by which it is multiplied element-wise: a peephole.
        other_terms: The terms that have neither form.
    """

    bias: Node
    kernels: dict[Node, Node] = field(default_factory=dict)
    vectors: dict[Node, Node] = field(default_factory=dict)
    other_terms: list[Node] = field(default_factory=list)

    def __add__(self, other: "LinearForm") -> "LinearForm":
        return LinearForm(
            bias=derive_weight(np.add, self.bias, other.bias),
            kernels=self.kernels | other.kernels,
            vectors=self.vectors | other.vectors,
            other_terms=self.other_terms + other.other_terms,
        )


def extract_linear_form(node: Node) -> LinearForm:
    """Decompose `node`, a matrix with one row for each example."""
    return _extract_columns(node, np.arange(node.shape[-1]), depth=0)


def _extract_columns(node: Node, columns: np.ndarray, depth: int) -> LinearForm:
    """Decompose `node[:, columns]`."""
    zero_bias = create_constant(np.zeros(len(columns), np.float32))

    def select_columns(weight: Node) -> Node:
        return derive_weight(lambda value: value[..., columns], weight)

    if node.is_static:
        if node.value.size not in (1, *node.shape[-1:]):
            return LinearForm(zero_bias)  # The product of the initial state and its kernel.
        return LinearForm(derive_weight(lambda bias: bias.ravel()[columns % bias.size], node))
    if depth > _MAX_DEPTH or len(node.shape) != 2:
        return LinearForm(zero_bias, other_terms=[node])
    if node.op == "Add":
        left, right = (_extract_columns(operand, columns, depth + 1) for operand in node.inputs)
        return left + right
    if node.op in SLICING_OPS and len((source := node.data_inputs[0]).shape) == 2:
        column_ids = np.broadcast_to(np.arange(source.shape[1], dtype=float), source.shape)
        source_columns = node.compute_on_data(column_ids)[0, columns].astype(int)
        return _extract_columns(source, source_columns, depth + 1)
    if node.op == "MatMul" and node.inputs[1].is_static:
        source, kernel = node.inputs
        if node.attributes.get("transpose_b"):
            kernel = derive_weight(np.transpose, kernel)
        return LinearForm(zero_bias, kernels=_split_kernel(source, select_columns(kernel)))
    for captures in match_pattern(node, ("Mul", "x", "vector")):
        if captures["vector"].is_static and captures["vector"].value.size == node.shape[1]:
            vector = select_columns(derive_weight(np.ravel, captures["vector"]))
            return LinearForm(zero_bias, vectors={captures["x"]: vector})
    return LinearForm(zero_bias, other_terms=[node])


def _split_kernel(source: Node, kernel: Node) -> dict[Node, Node]:
    """Assign the kernel's rows to the inputs of `source`, if that is a Concat."""
    if source.op != "Concat":
        return {source: kernel}
    kernels = {}
    start = 0
    for operand in source.inputs:
        if operand.shape:  # The scalar input is the axis.
            stop = start + operand.shape[1]
            kernels[operand] = derive_weight(operator.itemgetter(slice(start, stop)), kernel)
            start = stop
    return kernels
