"""Evaluates TensorArray and TensorList ops while tracing, so that the trace contains neither."""

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from tf1_mnist.migration.ir.nodes import Node, UnsupportedError, create_constant
from tf1_mnist.migration.ir.saved_graph import NodeDef
from tf1_mnist.migration.tracing.op_execution import execute_op

TensorArray: TypeAlias = dict[int, Node]
"""The elements that have been written, by index."""


def evaluate_tensor_array_op(
    node_def: NodeDef, output_index: int, inputs: Sequence[Node | TensorArray]
) -> Node | TensorArray:
    """Compute one output of a TensorArray or TensorList op.

    A TensorArray's handle is represented by its size, and its flow tensor by its elements.

    Args:
        node_def: The op.
        output_index: The output to compute.
        inputs: The traced values of the op's inputs.

    Returns:
        The traced value of the output.

    Raises:
        UnsupportedError: If the op is not implemented, or reads an element that was not written.
    """

    def unstack_tensor(tensor: Node) -> list[Node]:
        return execute_op("Unpack", [tensor], node_def.name, num=tensor.shape[0])

    def get_element(index: int) -> Node:
        if index not in elements:
            reason = f"element {index} is read before it is written"
            raise UnsupportedError(node_def.op, node_def.name, reason)
        return elements[index]

    def stack_elements(indices: Sequence[int]) -> Node:
        items = [get_element(index) for index in indices]
        return execute_op("Pack", items, node_def.name, N=len(items))[0]

    elements = next((value for value in inputs if isinstance(value, dict)), {})
    match re.sub(r"V\d$", "", node_def.op), inputs:
        case "TensorArray", [size]:
            return {} if output_index else size
        case "TensorListReserve", _:
            return {}
        case "TensorArraySize", [Node() as size, _]:
            return create_constant(np.int32(max(int(size.value), len(elements))))
        case "TensorArrayWrite" | "TensorListSetItem", [_, Node() as index, Node() as item, *_]:
            return elements | {int(index.value): item}
        case "TensorArrayRead" | "TensorListGetItem", [_, Node() as index, _]:
            return get_element(int(index.value))
        case "TensorArrayScatter", [_, Node() as indices, Node() as tensor, _]:
            return elements | dict(zip(indices.value.tolist(), unstack_tensor(tensor), strict=True))
        case "TensorListFromTensor", [Node() as tensor, _]:
            return dict(enumerate(unstack_tensor(tensor)))
        case "TensorArrayGather", [_, Node() as indices, _]:
            return stack_elements(indices.value.tolist())
        case "TensorListStack", _:
            return stack_elements(sorted(elements))
    raise UnsupportedError(node_def.op, node_def.name)
