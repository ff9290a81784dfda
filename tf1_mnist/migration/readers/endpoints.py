"""Finds a model's input and output tensors in a graph that also trains and evaluates it."""

import logging
import math
import re
from collections.abc import Callable, Iterable

from tf1_mnist.data.idx import PIXEL_COUNT
from tf1_mnist.errors import InputError
from tf1_mnist.graph_traversal import sort_topologically
from tf1_mnist.migration.ir.saved_graph import (
    FORWARDING_OPS,
    VARIABLE_OPS,
    SavedGraph,
    Shape,
    get_data_inputs,
    get_full_name,
    is_source,
    split_name,
)

_logger = logging.getLogger(__name__)

KERNEL_OP_PREFIXES = (
    *("MatMul", "BatchMatMul", "Conv2D", "DepthwiseConv2d", "Einsum", "BlockLSTM", "LSTMB"),
)
"""The ops that multiply their input by a kernel."""
_LOSS_OPS = {"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"}
_LOGITS_CONSUMER_OPS = {
    *_LOSS_OPS,
    *("Softmax", "LogSoftmax", "ArgMax", "InTopK", "InTopKV2", "TopKV2"),
}
_POSTPROCESSING_OPS = {*FORWARDING_OPS, *_LOGITS_CONSUMER_OPS, "Reshape", "Cast", "Log"}
_TARGET_COMPARISON_OPS = {"Sub", "SquaredDifference", "Mul"}
_REDUCTION_OPS = {"Mean", "Sum", "L2Loss"}
_LOG_GUARD_OPS = {"Log", "Add", "AddV2", "Sub", "Maximum", "Minimum", "ClipByValue"}
_DROPOUT_MASK_OPS = {"Floor", "GreaterEqual", "Less"}
_GRADIENT_SCOPE = re.compile(r"(^|/)gradients(_\d+)?/")  # tf.gradients creates it.
_MAX_LISTED_CANDIDATES = 12


def find_endpoints(
    graph: SavedGraph, input: str | None = None, output: str | None = None
) -> tuple[str, str]:
    """Return the full names of the model's input and output tensors.

    Args:
        graph: The saved graph.
        input: The input tensor, if the user named it.
        output: The output tensor, if the user named it.

    Raises:
        InputError: If a name is unknown, or there is not exactly one candidate for a tensor.
    """
    input = input and resolve_tensor_name(graph, input)
    if output:
        output = resolve_tensor_name(graph, output)
    else:
        outputs = _deduplicate_outputs(graph, _find_outputs(graph, input))
        output = _require_one_candidate(outputs, "output")
    if not input:
        input = _require_one_candidate(_find_inputs(graph, output), "input")
    elif not _depends_on(graph, output, input):
        raise InputError(f"{output} does not depend on {input}. Choose another --input.")
    _logger.debug("The model's input is %s and its output is %s", input, output)
    return input, output


def resolve_tensor_name(graph: SavedGraph, tensor: str) -> str:
    """Return the full name of a tensor that the user named.

    Raises:
        InputError: If the graph has no such tensor.
    """
    name, _, port = tensor.partition(":")
    if name not in graph.nodes or not (port or "0").isdecimal():
        raise InputError(f"The graph has no tensor {tensor}. Give a name such as dense/BiasAdd:0.")
    return get_full_name(tensor)


def find_other_towers(graph: SavedGraph, input: str, output: str) -> list[str]:
    """Return the other outputs that use the same weights, as an evaluation tower does."""
    weights = _find_weights(graph, output)
    return [
        candidate
        for candidate in _find_outputs(graph, input)
        if candidate != output and _find_weights(graph, candidate) == weights
    ]


def _require_one_candidate(candidates: list[str], role: str) -> str:
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise InputError(f"The graph has no evident {role}. Name its tensor with --{role}.")
    listed = ", ".join(candidates[:_MAX_LISTED_CANDIDATES])
    if len(candidates) > _MAX_LISTED_CANDIDATES:
        listed += ", ..."
    raise InputError(f"The {role} could be any of {listed}. Choose one with --{role}.")


def _list_upstream_tensors(graph: SavedGraph, tensor: str) -> list[str]:
    names = (name for node in graph.list_ancestors([tensor]) for name in get_data_inputs(node))
    return list(dict.fromkeys(map(get_full_name, names)))


def _depends_on(graph: SavedGraph, tensor: str, upstream_tensor: str) -> bool:
    return upstream_tensor in _list_upstream_tensors(graph, tensor)


def _find_inputs(graph: SavedGraph, output: str) -> list[str]:
    shapes = {
        name: graph.get_shape(name)
        for name in _list_upstream_tensors(graph, output)
        if is_source(graph.get_node(name)) and graph.get_dtype(name).kind in "fiu"
    }
    if images := [name for name, shape in shapes.items() if shape and _is_image_shape(shape)]:
        return images
    unshaped = [name for name, shape in shapes.items() if shape is None]
    batches = [name for name, shape in shapes.items() if shape and len(shape) > 1]
    return [name for name in unshaped if not _is_dropout_rate(graph, name)] + batches


def _is_image_shape(shape: Shape) -> bool:
    """Return whether `shape` holds one MNIST image, with or without a leading batch axis."""
    sizes = [size or 1 for size in shape]
    return PIXEL_COUNT in (math.prod(sizes), math.prod(sizes[1:]))


def _is_dropout_rate(graph: SavedGraph, source: str) -> bool:
    """Return whether a source reaches a dropout mask without passing through a kernel."""

    def get_consumers(name: str) -> list[str]:
        op = graph.nodes[name].op
        if op in _DROPOUT_MASK_OPS or op == "Shape" or op.startswith(KERNEL_OP_PREFIXES):
            return []
        return [node.name for node in graph.consumers[name]]

    reached = sort_topologically([split_name(source)[0]], get_consumers)
    return any(graph.nodes[name].op in _DROPOUT_MASK_OPS for name in reached)


def _find_outputs(graph: SavedGraph, input: str | None) -> list[str]:
    """Return the candidates from the first strategy that finds any."""
    if not graph.ends_at_logits:
        return graph.outputs
    sources = [name for name, node in graph.nodes.items() if is_source(node)]
    data_dependent = _find_descendants(graph, sources)
    kernel_ops = [
        name for name in data_dependent if graph.nodes[name].op.startswith(KERNEL_OP_PREFIXES)
    ]
    forward_ops = {
        name for name in _find_descendants(graph, kernel_ops) if not _GRADIENT_SCOPE.search(name)
    }
    nodes = [node for name, node in graph.nodes.items() if name in forward_ops]
    strategies: list[Callable[[], list[str]]] = [
        lambda: graph.outputs,
        lambda: [node.input[0] for node in nodes if node.op in _LOGITS_CONSUMER_OPS],
        lambda: _find_loss_predictions(graph, forward_ops),
        lambda: [node.name for node in nodes if not graph.consumers[node.name]],
    ]
    for strategy in strategies:
        tensors = [tensor for tensor in strategy() if split_name(tensor)[0] in forward_ops]
        outputs = list(dict.fromkeys(_find_logits(graph, tensor) for tensor in tensors))
        if input:
            outputs = [output for output in outputs if _depends_on(graph, output, input)]
        if outputs:
            return outputs
    return []


def _find_descendants(graph: SavedGraph, names: Iterable[str]) -> set[str]:
    """Return `names` and the ops that depend on their values, not only on their shapes."""

    def get_consumers(name: str) -> list[str]:
        return [
            node.name
            for node in graph.consumers[name]
            if f"^{name}" not in node.input and node.op not in ("Shape", "ShapeN", "Size")
        ]

    return set(sort_topologically(names, get_consumers))


def _find_loss_predictions(graph: SavedGraph, forward_ops: set[str]) -> list[str]:
    """Return what a hand-written loss compares with the labels, or with the input images."""
    batch_sources = [
        name
        for name, node in graph.nodes.items()
        if is_source(node) and graph.get_shape(name) != () and not _is_dropout_rate(graph, name)
    ]
    targets = _find_descendants(graph, batch_sources) - forward_ops

    def is_target(tensor: str) -> bool:
        return split_name(tensor)[0] in targets

    predictions = []
    for name, node in graph.nodes.items():
        if node.op not in _TARGET_COMPARISON_OPS or name not in forward_ops:
            continue
        prediction, target = sorted(get_data_inputs(node), key=is_target)
        if not is_target(target):
            continue
        descendants = _find_descendants(graph, [name]) & forward_ops
        downstream_ops = {graph.nodes[descendant].op for descendant in descendants}
        if downstream_ops & _REDUCTION_OPS and "MatMul" not in downstream_ops:
            prediction = _skip_guarded_log(graph, prediction, forward_ops)
            predictions.append(_find_reconstruction(graph, prediction, target))
    return predictions


def _find_reconstruction(graph: SavedGraph, tensor: str, target: str) -> str:
    """Return the sigmoid of an autoencoder's logits if the graph has one, or else `tensor`."""
    consumers = graph.consumers[split_name(tensor)[0]]
    sigmoids = [node.name for node in consumers if node.op == "Sigmoid"]
    shape = graph.get_shape(target)
    return sigmoids[0] if sigmoids and shape and _is_image_shape(shape) else tensor


def _skip_guarded_log(graph: SavedGraph, tensor: str, forward_ops: set[str]) -> str:
    """Return `p` for `log(1 - p + epsilon)` and the like."""
    if graph.get_node(tensor).op != "Log":
        return tensor
    while (node := graph.get_node(tensor)).op in _LOG_GUARD_OPS:
        inputs = get_data_inputs(node)
        varying_inputs = [name for name in inputs if split_name(name)[0] in forward_ops]
        other_ancestors = graph.list_ancestors(set(inputs) - set(varying_inputs))
        if len(varying_inputs) != 1 or any(other.op in VARIABLE_OPS for other in other_ancestors):
            break
        tensor = varying_inputs[0]
    return tensor


def _find_logits(graph: SavedGraph, tensor: str) -> str:
    """Skip a softmax, and the reshapes that old TensorFlow versions put around one."""
    logits = tensor
    while (node := graph.get_node(tensor)).op in _POSTPROCESSING_OPS:
        is_flattening = node.op == "Reshape" and graph.get_node(node.input[1]).op != "Const"
        is_transparent = is_flattening or node.op in FORWARDING_OPS
        if node.op in _LOGITS_CONSUMER_OPS or (tensor == logits and is_transparent):
            logits = node.input[0]
        tensor = node.input[0]
    return get_full_name(logits)


def _find_weights(graph: SavedGraph, output: str) -> frozenset[str]:
    return frozenset(node.name for node in graph.list_ancestors([output])) & graph.trainable


def _deduplicate_outputs(graph: SavedGraph, outputs: list[str]) -> list[str]:
    """Keep one output for each set of weights, unless another output's set contains that set."""

    def find_logits_of(ops: set[str]) -> set[str]:
        return {_find_logits(graph, n.input[0]) for n in graph.nodes.values() if n.op in ops}

    trained, evaluated = find_logits_of(_LOSS_OPS), find_logits_of({"ArgMax"})

    def rank_output(output: str) -> tuple[bool, bool, bool, int]:
        is_fed = any(
            graph.get_node(name).op == "Placeholder" for name in _find_inputs(graph, output)
        )
        op_count = len(graph.list_ancestors([output]))
        return not is_fed, output not in trained, output not in evaluated, op_count

    output_by_weights: dict[frozenset[str], str] = {}
    for output in sorted(outputs, key=rank_output):
        output_by_weights.setdefault(_find_weights(graph, output), output)
    return [
        output
        for weights, output in output_by_weights.items()
        if not any(weights < other_weights for other_weights in output_by_weights)
    ]
