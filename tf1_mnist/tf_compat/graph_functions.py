"""Access to a graph's function library and to op definitions, which have no public API."""

from typing import Any

from tf1_mnist.tf_compat.imports import Graph
from tf1_mnist.tf_compat.ops import get_op_def


def get_function_nodes(graph: Graph) -> list[Any]:
    """Return the `NodeDef`s in the bodies of the loops and branches of `graph`."""
    definitions = (function.cached_definition for function in graph._functions.values())
    return [node for definition in definitions for node in definition.node_def]


def copy_functions(source: Graph, destination: Graph) -> None:
    """Add every function in the library of `source` to that of `destination`."""
    for function in source._functions.values():
        destination._add_function_recursive(function)


def is_stateful_op(op_type: str) -> bool:
    """Return whether TensorFlow registers `op_type` as stateful. Unknown types count as such."""
    definition = get_op_def(op_type)
    return definition is None or definition.is_stateful
