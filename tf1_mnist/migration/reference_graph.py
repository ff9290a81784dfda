"""Runs the forward pass of a saved graph, as the reference for its translation."""

import contextlib
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import numpy as np

from tf1_mnist.graph_traversal import sort_topologically
from tf1_mnist.migration.graph_copy import Feeds, GraphCopy, fix_random_draws
from tf1_mnist.migration.ir.nodes import UnsupportedError
from tf1_mnist.migration.ir.saved_graph import (
    ASSIGNMENT_OPS,
    INCREMENT_OPS,
    VARIABLE_OPS,
    SavedGraph,
    Values,
    get_data_inputs,
    get_full_name,
    split_name,
)
from tf1_mnist.migration.tracing.op_execution import is_pure
from tf1_mnist.migration.tracing.tracer import RANDOM_OPS
from tf1_mnist.tf_compat.graphs import GraphDef, NodeDef
from tf1_mnist.tf_compat.imports import tf

_logger = logging.getLogger(__name__)

ForwardPass = Callable[[Values, Feeds], np.ndarray]
"""Computes the output from the variables' values and the feeds."""

# Stateful ops whose state does not leave the session.
_SESSION_LOCAL_OP_PREFIXES = (
    *VARIABLE_OPS,
    *RANDOM_OPS,
    *("ReadVariableOp", "Assign", "Ref", "TensorArray", "Assert", "Stack"),
    *("If", "While", "StatefulPartitionedCall"),
)


@contextlib.contextmanager
def open_forward_pass(
    graph: SavedGraph, output: str, fed_tensors: Collection[str], draws: Mapping[str, float]
) -> Iterator[ForwardPass]:
    """Yield a function that runs only the ops that `output` needs.

    Args:
        graph: The saved graph.
        output: The full name of the tensor to compute.
        fed_tensors: The tensors that every call feeds. These may include variables.
        draws: The number that each random op returns, by op name.

    Raises:
        InputError: If the graph cannot run, or `output` needs an op with side effects.
    """
    fed_tensors = [name for name in fed_tensors if graph.get_node(name).op not in VARIABLE_OPS]
    graph_def = _prune_graph(graph, output, fed_tensors)
    fix_random_draws(graph_def, draws)
    variables = {
        node.name: graph.values[node.name] for node in graph_def.node if _is_variable(node)
    }
    error_prefix = "This TensorFlow version cannot run the saved graph"
    with GraphCopy(graph_def, variables, error_prefix) as copy:

        def compute_output(values: Values, feeds: Feeds) -> np.ndarray:
            copy.load_variables({name: feeds.get(f"{name}:0", values[name]) for name in variables})
            inputs = {f"{_get_placeholder_name(name)}:0": feeds[name] for name in fed_tensors}
            return copy.run(output, inputs)

        yield compute_output


def _is_variable(node: NodeDef) -> bool:
    return node.op in VARIABLE_OPS


def _get_placeholder_name(tensor: str) -> str:
    return "{}/fed_{}".format(*split_name(tensor))


def _prune_graph(graph: SavedGraph, output: str, fed_tensors: list[str]) -> GraphDef:
    """Return the subgraph of `output`, with a new placeholder for each fed tensor."""

    def get_input_ops(name: str) -> list[str]:
        inputs = _list_required_inputs(graph, graph.nodes[name])
        return [split_name(tensor)[0] for tensor in inputs if not is_fed(tensor)]

    def is_fed(tensor: str) -> bool:
        return get_full_name(tensor) in fed_tensors

    def redirect_input(tensor: str) -> str:
        if not is_fed(tensor):
            return tensor
        placeholder = _get_placeholder_name(tensor)
        return f"^{placeholder}" if tensor.startswith("^") else placeholder

    pruned_graph_def = tf.GraphDef(versions=graph.graph_def.versions)
    for tensor in fed_tensors:
        placeholder = pruned_graph_def.node.add(
            name=_get_placeholder_name(tensor), op="Placeholder"
        )
        placeholder.attr["dtype"].type = tf.as_dtype(graph.get_dtype(tensor)).as_datatype_enum
        placeholder.attr["shape"].shape.unknown_rank = True
    for name in sort_topologically([split_name(output)[0]], get_input_ops):
        node = graph.nodes[name]
        _check_no_update_is_read(graph, node)
        inputs = list(map(redirect_input, _list_required_inputs(graph, node)))
        if node.op == "Print":
            _logger.debug("Replacing the Print at %s by an Identity", name)
            pruned_graph_def.node.add(
                name=name, op="Identity", input=inputs, attr={"T": node.attr["T"]}
            )
        else:
            pruned_graph_def.node.append(node)
            pruned_graph_def.node[-1].input[:] = inputs
    _check_no_side_effects(graph, pruned_graph_def.node)
    function_names = sort_topologically(
        _list_called_functions(graph, pruned_graph_def.node),
        lambda name: _list_called_functions(graph, graph.functions[name].node_def),
    )
    for name in function_names:
        _check_no_side_effects(graph, graph.functions[name].node_def)
        pruned_graph_def.library.function.append(graph.functions[name])
    return pruned_graph_def


def _list_required_inputs(graph: SavedGraph, node: NodeDef) -> list[str]:
    """Return the data inputs, and the control inputs that put `node` in a loop or branch.

    Other control inputs update moving averages, assert or log.
    """

    def is_control_flow_pivot(other: NodeDef) -> bool:
        if node.op == "Const":
            return is_pure(other.op) and other.op != "NoOp"
        return other.op == "Merge" or (
            other.op == "Identity" and "Switch" in graph.get_node(other.input[0]).op
        )

    data_inputs = get_data_inputs(node)
    pivots = [
        name for name in _list_control_inputs(node) if is_control_flow_pivot(graph.get_node(name))
    ]
    return (data_inputs[:1] if node.op == "Print" else data_inputs) + pivots


def _list_control_inputs(node: NodeDef) -> list[str]:
    return [name for name in node.input if name.startswith("^")]


def _check_no_update_is_read(graph: SavedGraph, node: NodeDef) -> None:
    """Raise if `node` waits for an assignment and then reads the variable, which pruning hides."""
    control_ops = [split_name(name)[0] for name in _list_control_inputs(node)]
    if not control_ops:
        return
    read_variables = {
        split_name(tensor)[0]
        for tensor in map(graph.skip_forwarding_ops, get_data_inputs(node))
        if _is_variable(graph.get_node(tensor))
    }
    if not read_variables:
        return
    preceding_ops = sort_topologically(
        control_ops, lambda name: [split_name(tensor)[0] for tensor in graph.nodes[name].input]
    )
    for name in preceding_ops:
        update = graph.nodes[name]
        if update.op in ASSIGNMENT_OPS | INCREMENT_OPS:
            variable = split_name(graph.skip_forwarding_ops(update.input[0]))[0]
            if variable in read_variables:
                reason = f"each forward pass updates the variable {variable} and then reads it"
                raise UnsupportedError(update.op, name, reason)


def _list_called_functions(graph: SavedGraph, nodes: Iterable[NodeDef]) -> list[str]:
    names = []
    for node in nodes:
        names += [node.op, *(attribute.func.name for attribute in node.attr.values())]
    return [name for name in names if name in graph.functions]


def _check_no_side_effects(graph: SavedGraph, nodes: Iterable[NodeDef]) -> None:
    for node in nodes:
        is_session_local = node.op.startswith(_SESSION_LOCAL_OP_PREFIXES)
        if not (is_pure(node.op) or is_session_local or node.op in graph.functions):
            raise UnsupportedError(node.op, node.name, "it is not plain arithmetic")
