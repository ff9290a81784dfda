"""The handler for reductions along axes."""

import numpy as np

from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import MixedExamplesError, View
from tf1_mnist.migration.ir.layers import FunctionType, LayerType, Options
from tf1_mnist.migration.ir.nodes import Node

_REDUCTION_FUNCTIONS: dict[str, FunctionType] = {
    "Max": "ops.max",
    "Mean": "ops.mean",
    "Min": "ops.min",
    "Prod": "ops.prod",
    "Sum": "ops.sum",
}
# By the op and the number of spatial axes.
_GLOBAL_POOLING_TYPES: dict[tuple[str, int], LayerType] = {
    ("Max", 1): "GlobalMaxPooling1D",
    ("Max", 2): "GlobalMaxPooling2D",
    ("Max", 3): "GlobalMaxPooling3D",
    ("Mean", 1): "GlobalAveragePooling1D",
    ("Mean", 2): "GlobalAveragePooling2D",
    ("Mean", 3): "GlobalAveragePooling3D",
}


@register_handler(*_REDUCTION_FUNCTIONS)
def convert_reduction(context: ConversionContext, node: Node) -> View:
    """Add a global pooling layer for a mean or maximum of all spatial axes, or else a function."""
    view = context.node_views[node.inputs[0]]
    order = context.views.find_source_axis_order(view)
    op_axes = set(np.ravel(node.inputs[1].value) % view.ndim)
    layer_axes = [index for index, axis in enumerate(order) if axis in op_axes]
    if 0 in layer_axes:
        raise MixedExamplesError
    source = context.views.materialize_view(view.transpose(order))
    keepdims = node.attributes["keep_dims"]
    output_axes = [axis for axis in order if keepdims or axis not in op_axes]
    shape = [1 if axis in op_axes else view.shape[axis] for axis in output_axes[1:]]

    options: Options = {"keepdims": keepdims}
    layer_type = _GLOBAL_POOLING_TYPES.get((node.op, len(layer_axes)))
    spatial_axes = list(range(1, len(source.shape)))
    if layer_type is None or layer_axes != spatial_axes:
        layer_type = _REDUCTION_FUNCTIONS[node.op]
        options["axis"] = layer_axes[0] if len(layer_axes) == 1 else tuple(layer_axes)
    layer = context.add_layer(node, layer_type, [source], options=options, shape=shape)
    return context.views.get_view(layer).transpose(np.argsort(output_axes))
