"""Handlers for ops that only move elements."""

import contextlib

from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import MixedExamplesError, View
from tf1_mnist.migration.ir.nodes import SLICING_OPS, Node, UnsupportedError


@register_handler(
    *SLICING_OPS,
    *("Reshape", "Squeeze", "ExpandDims", "Transpose", "Pack", "Tile", "Gather", "GatherV2"),
    *("GatherNd", "Reverse", "ReverseV2", "ReverseSequence", "DepthToSpace", "SpaceToDepth"),
)
def convert_data_movement(context: ConversionContext, node: Node) -> View:
    """Execute the op on the views of its inputs."""
    for operand in node.inputs:
        if operand.is_data and operand.value.dtype != node.value.dtype:
            reason = f"the indices {operand.name} depend on the input"
            raise UnsupportedError(node.op, node.name, reason)
    for operand in node.inputs:
        if not operand.is_data and operand.value.dtype.kind == "f":
            reason = (
                f"the op combines data with a constant of shape {operand.shape}, "
                "as an unrecognized recurrent cell does with its initial state"
            )
            raise UnsupportedError(node.op, node.name, reason)
    input_views = context.get_input_views(node)
    view = node.compute_on_data(*input_views)
    if node.op in ("Reshape", "Squeeze") and view.ndim == 3 and view.size == input_views[0].size:
        # A materialized sequence lets later layers process all time steps in one call.
        with contextlib.suppress(MixedExamplesError):
            return context.views.get_view(context.views.materialize_view(view))
    return view


@register_handler("Concat")
def convert_concat(context: ConversionContext, node: Node) -> View:
    """Add a Concatenate for the features of different layers. Other concats only move elements."""
    concatenated = convert_data_movement(context, node)
    rank = len(node.shape)
    axis = int(next(operand.value for operand in node.inputs if not operand.shape)) % rank
    views = [context.node_views[operand] for operand in node.inputs if operand.shape]
    sources = {context.views.get_source_layer(view) for view in views}
    if len(sources) == 1 or rank < 2 or axis != context.views.find_feature_axis(views[0]) % rank:
        return concatenated
    inputs, restore_layout = context.views.materialize_along_axis(views, axis)
    shape = (*inputs[0].shape[:-1], node.shape[axis])
    return restore_layout(context.add_layer(node, "Concatenate", inputs, shape=shape))
