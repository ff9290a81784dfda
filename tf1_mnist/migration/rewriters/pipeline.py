"""The order of all passes: those on nodes before the handlers, and those on layers after."""

import logging
from collections import Counter
from collections.abc import Callable
from functools import partial

from tf1_mnist.migration.ir.layers import IsTrainable, Layer, collect_layers
from tf1_mnist.migration.ir.nodes import Node, collect_nodes
from tf1_mnist.migration.rewriters import (
    activation,
    dropout,
    layer_fusion,
    normalization,
    recurrence,
    sequence_fusion,
    simplification,
    weight_sharing,
)
from tf1_mnist.migration.rewriters.layer_fusion import UseCounts
from tf1_mnist.migration.rewriters.modes import ModeSolver

NodePass = Callable[[Node], Node | None]
"""Returns the replacement for a node, or None if the pass does not apply."""
LayerPass = Callable[[Layer, UseCounts], Layer | None]
"""Returns the replacement for a layer, or None if the pass does not apply."""

_logger = logging.getLogger(__name__)


def rewrite_graph(output: Node, modes: ModeSolver) -> Node:
    """Replace groups of traced ops by the single ops that handlers convert.

    Args:
        output: The model's output. Its ancestors are modified in place.
        modes: Receives the training and inference values of the feeds that the passes find.

    Returns:
        The new output.

    Raises:
        UnsupportedError: If a recurrent cell has no equivalent layer.
    """
    output = _apply_node_passes(
        output,
        simplification.rewrite_slice_of_concat,
        simplification.rewrite_dilated_convolution,
        simplification.rewrite_identity_arithmetic,
        simplification.rewrite_zero_matmul,
    )
    output = _apply_node_passes(
        output,
        partial(dropout.rewrite_dropout, modes=modes),
        partial(dropout.rewrite_conditional_dropout, modes=modes),
        normalization.rewrite_fused_batch_norm,
        partial(normalization.rewrite_conditional_batch_norm, modes=modes),
        partial(normalization.rewrite_unfused_normalization, modes=modes),
        normalization.rewrite_scale_and_offset,
        activation.rewrite_activation,
    )
    recurrence.rewrite_recurrent_layers(output)
    return _apply_node_passes(output, recurrence.rewrite_lstm_projection)


def fuse_layers(output: Layer, is_trainable: IsTrainable) -> Layer:
    """Merge the handlers' elementary layers into the layers that a programmer would write.

    Args:
        output: The model's last layer. Its ancestors are modified in place.
        is_trainable: Returns whether the original program trains a weight.

    Returns:
        The new last layer.
    """
    output = _apply_layer_passes(
        output,
        partial(layer_fusion.merge_duplicate_rearrangement, first_occurrences={}),
        layer_fusion.fuse_rescaling,
        layer_fusion.fuse_separable_convolution,
        layer_fusion.fuse_bias,
    )
    weight_sharing.share_weights(output)
    return _apply_layer_passes(
        output,
        sequence_fusion.hoist_time_step_slice,
        layer_fusion.fuse_activation,
        sequence_fusion.extend_backward_layer,
        sequence_fusion.fuse_bidirectional,
        partial(layer_fusion.lower_scale_and_bias, is_trainable=is_trainable),
        layer_fusion.disable_missing_bias,
    )


def _apply_node_passes(output: Node, *node_passes: NodePass) -> Node:
    """Replace each data node, in topological order, with the first pass that applies to it."""
    replacements: dict[Node, Node] = {}
    for node in collect_nodes(output):
        node.inputs = [replacements.get(operand, operand) for operand in node.inputs]
        if node.inputs:  # A pass may have replaced an input by a constant.
            node.dependencies = node.get_input_dependencies()
        if not node.is_data:
            continue
        for node_pass in node_passes:
            if replacement := node_pass(node):
                _log_replacement(node_pass, node.op, node.name, replacement.op)
                replacements[node] = replacement
                break
    return replacements.get(output, output)


def _apply_layer_passes(output: Layer, *layer_passes: LayerPass) -> Layer:
    """Apply each pass to the whole model before the next."""
    for layer_pass in layer_passes:
        output = _apply_layer_pass(output, layer_pass)
    return output


def _apply_layer_pass(output: Layer, layer_pass: LayerPass) -> Layer:
    layers = collect_layers(output)
    use_counts: UseCounts = Counter()
    for layer in layers:
        if layer.layer_type != "memory":  # A memory reads its LSTM's state, not its output.
            use_counts.update(layer.inputs)
    replacements: dict[Layer, Layer] = {}
    for layer in layers:
        layer.inputs = [replacements.get(operand, operand) for operand in layer.inputs]
        old_type = layer.layer_type
        if replacement := layer_pass(layer, use_counts):
            op_name = layer.op_name or replacement.op_name
            _log_replacement(layer_pass, old_type, op_name, replacement.layer_type)
            replacements[layer] = replacement
            use_counts[replacement] = use_counts[layer]
    return replacements.get(output, output)


def _log_replacement(
    rewrite_pass: NodePass | LayerPass, old_type: str, op_name: str, new_type: str
) -> None:
    function = rewrite_pass.func if isinstance(rewrite_pass, partial) else rewrite_pass
    _logger.debug("%s: %s at %r -> %s", function.__name__, old_type, op_name, new_type)
