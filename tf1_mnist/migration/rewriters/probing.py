"""Samples the function that a group of element-wise ops computes."""

import contextlib

import numpy as np

from tf1_mnist.graph_traversal import sort_topologically
from tf1_mnist.migration.ir.nodes import Node, Overrides, evaluate_node

_ELEMENTWISE_OPS = {
    *("Add", "Sub", "Mul", "Div", "Neg", "Abs", "Maximum", "Minimum", "ClipByValue", "Pow"),
    *("Exp", "Expm1", "Log", "Log1p", "Sqrt", "Square", "Erf", "Reciprocal", "Inv", "Floor"),
    *("Select", "Greater", "GreaterEqual", "Less", "LessEqual", "Cast", "Activation"),
}
_MAX_OP_COUNT = 12


def find_elementwise_sources(output: Node) -> list[Node]:
    """Return each data node of which `output` is an element-wise function, the nearest first."""
    sources: list[Node] = []
    frontier = {output: None}  # An ordered set.
    for _ in range(_MAX_OP_COUNT):
        expandable = [
            node for node in frontier if node.op in _ELEMENTWISE_OPS and node.shape == output.shape
        ]
        if not expandable:
            break
        # No other frontier node depends on the deepest, so parallel paths meet at their source.
        deepest = max(expandable, key=lambda node: node.depth)
        del frontier[deepest]
        frontier |= dict.fromkeys(deepest.data_inputs)
        if len(frontier) == 1 and next(iter(frontier)).shape == output.shape:
            sources += frontier
    return sources


def collect_subgraph(output: Node, source: Node) -> list[Node]:
    """Return the nodes that compute `output` from `source`, without `source` itself.

    Uniform constants are included, but not the nodes from which they are computed.
    """

    def get_inputs(node: Node) -> list[Node]:
        return [] if node is source or node.fill_value is not None else node.inputs

    return [node for node in sort_topologically([output], get_inputs) if node is not source]


def sample_function(
    output: Node, source: Node, points: np.ndarray, overrides: Overrides
) -> np.ndarray:
    """Evaluate `output` as an element-wise function of `source`.

    Args:
        output: The function's result.
        source: The function's argument.
        points: The values to substitute for `source`.
        overrides: Values for other nodes of the subgraph.

    Returns:
        One result for each point. All are NaN if the subgraph depends on the shape of `source`.
    """
    resized_constants = {
        node: np.full(points.shape, node.fill_value, node.value.dtype)
        for node in collect_subgraph(output, source)
        if node.shape and node.fill_value is not None
    }
    with contextlib.suppress(ValueError), np.errstate(all="ignore"):
        samples = evaluate_node(output, {**resized_constants, **overrides, source: points})
        if samples.shape == points.shape:
            return samples
    return np.full(points.shape, np.nan)
