"""Converts the functions of a graph's library, such as loop bodies, to plain graphs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tf1_mnist.migration.ir.saved_graph import NodeDef, get_full_name
from tf1_mnist.migration.tracing.op_execution import require_op_def
from tf1_mnist.tf_compat.imports import tf

FunctionDef = Any
"""A `tensorflow.FunctionDef` message."""


class FunctionGraph(NamedTuple):
    """The body of a function, with tensors named `op:index` as in a GraphDef."""

    nodes: dict[str, NodeDef]
    output_names: list[str]


def flatten_function(function: FunctionDef, library: Mapping[str, FunctionDef]) -> FunctionGraph:
    """Copy a function's body, replacing tensor names of the form `op:output_name:index`.

    Args:
        function: The function to convert.
        library: The functions that `function` may call, by name.

    Returns:
        The function's nodes and outputs.
    """
    nodes = {
        node.name: tf.NodeDef.FromString(node.SerializeToString()) for node in function.node_def
    }

    def flatten_name(tensor_name: str) -> str:
        if tensor_name.count(":") < 2:
            return tensor_name
        op_name, output_name, index = tensor_name.split(":")
        offset = _count_preceding_outputs(nodes[op_name], output_name, library)
        return f"{op_name}:{offset + int(index)}"

    for node in nodes.values():
        node.input[:] = [flatten_name(tensor_name) for tensor_name in node.input]
    output_names = [function.ret[output.name] for output in function.signature.output_arg]
    return FunctionGraph(nodes, [get_full_name(flatten_name(name)) for name in output_names])


def _count_preceding_outputs(
    node: NodeDef, output_name: str, library: Mapping[str, FunctionDef]
) -> int:
    """Count the tensors before `output_name`. Each named output may be a list of tensors."""
    is_call = node.op in library
    op_def = library[node.op].signature if is_call else require_op_def(node.op, node.name)
    count = 0
    for output in op_def.output_arg:
        if output.name == output_name:
            break
        if output.type_list_attr:
            count += len(node.attr[output.type_list_attr].list.type)
        elif output.number_attr:
            count += node.attr[output.number_attr].i
        else:
            count += 1
    return count
