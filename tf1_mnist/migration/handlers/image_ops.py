"""Handlers for padding and resizing."""

import numpy as np

from tf1_mnist.migration.handlers.arguments import collapse_margins, collapse_sizes
from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import View
from tf1_mnist.migration.ir.layers import Argument, LayerType, Options
from tf1_mnist.migration.ir.nodes import Node


@register_handler("Pad", "PadV2", "MirrorPad")
def convert_pad(context: ConversionContext, node: Node) -> View:
    """Add a ZeroPadding layer for zeros around the spatial axes, and otherwise `ops.pad`."""
    view = context.node_views[node.inputs[0]]
    order = context.views.find_source_axis_order(view)
    source = context.views.materialize_view(view.transpose(order))
    margins = node.inputs[1].value[order]
    options: Options = {}
    if node.op == "MirrorPad":
        options["mode"] = node.attributes["mode"].lower()
    elif node.op == "PadV2" and node.inputs[2].fill_value:
        options["constant_values"] = node.inputs[2].fill_value
    is_spatial_zero_padding = not options and not margins[[0, -1]].any()
    layer_type: LayerType
    padding: Argument
    if is_spatial_zero_padding and view.ndim == 4:
        layer_type, padding = "ZeroPadding2D", collapse_margins(margins[1:3])
    elif is_spatial_zero_padding and view.ndim == 3:
        layer_type, padding = "ZeroPadding1D", collapse_sizes(margins[1])
    else:
        layer_type, padding = "ops.pad", margins.tolist()
    shape = [node.shape[axis] for axis in order[1:]]
    layer = context.add_layer(node, layer_type, [source], [padding], options=options, shape=shape)
    return context.views.get_view(layer).transpose(np.argsort(order))


@register_handler("ResizeNearestNeighbor", "ResizeBilinear")
def convert_resize(context: ConversionContext, node: Node) -> View:
    """Add an UpSampling2D or a Resizing where one is exact, and otherwise a CornerResizing."""
    source = context.materialize_node(node.data_inputs[0])
    shape = node.shape[1:]
    factors, remainders = np.divmod(shape[:2], source.shape[:2])
    interpolation = "nearest" if node.op == "ResizeNearestNeighbor" else "bilinear"
    align_corners = node.attributes["align_corners"]
    if interpolation == "nearest" and not remainders.any() and not align_corners:
        size = collapse_sizes(factors)
        layer = context.add_layer(node, "UpSampling2D", [source], [size], shape=shape)
        return context.views.get_view(layer)
    layer_type: LayerType = "Resizing"
    options: Options = {"interpolation": interpolation}
    if not node.attributes["half_pixel_centers"]:
        layer_type = "CornerResizing"
        options["align_corners"] = align_corners
    layer = context.add_layer(node, layer_type, [source], shape[:2], options=options, shape=shape)
    return context.views.get_view(layer)
