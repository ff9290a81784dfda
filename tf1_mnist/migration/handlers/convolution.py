"""Handlers for ops with a sliding window: convolutions and pooling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf1_mnist.migration.handlers.arguments import collapse_margins, collapse_sizes
from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import View
from tf1_mnist.migration.ir.layers import Layer, LayerType, Options, Weights
from tf1_mnist.migration.ir.nodes import Node, UnsupportedError, derive_weight

# By the number of spatial axes.
_CONVOLUTION_TYPES: dict[int, LayerType] = {1: "Conv1D", 2: "Conv2D", 3: "Conv3D"}
_MAX_POOLING_TYPES: dict[int, LayerType] = {1: "MaxPooling1D", 2: "MaxPooling2D", 3: "MaxPooling3D"}
_AVERAGE_POOLING_TYPES: dict[int, LayerType] = {
    1: "AveragePooling1D",
    2: "AveragePooling2D",
    3: "AveragePooling3D",
}


class _WindowedInput(NamedTuple):
    layer: Layer
    spatial_axes: list[int]
    """The axes of the op along which the layer's window slides."""
    options: Options
    """The layer's `strides` and `padding`."""


@register_handler("Conv2D", "Conv3D", "DepthwiseConv2dNative")
def convert_convolution(context: ConversionContext, node: Node) -> View:
    """Add a Conv1D, Conv2D, Conv3D or DepthwiseConv2D."""
    *window, channels, filters = node.inputs[1].shape
    source, axes, options = _prepare_input(context, node, window, node.attributes["strides"])
    kernel_size = [window[axis - 1] for axis in axes]
    kernel_shape = (*kernel_size, channels, filters)
    kernel = derive_weight(lambda value: value.reshape(kernel_shape), node.inputs[1])
    options["dilation_rate"] = collapse_sizes([node.attributes["dilations"][axis] for axis in axes])
    layer_type: LayerType
    weights: Weights
    if node.op == "DepthwiseConv2dNative":
        layer_type, weights = "DepthwiseConv2D", {"depthwise": kernel}
        arguments = [collapse_sizes(kernel_size)]
        options["depth_multiplier"] = filters
    else:
        layer_type, weights = _CONVOLUTION_TYPES[len(axes)], {"kernel": kernel}
        arguments = [filters, collapse_sizes(kernel_size)]
    shape = [node.shape[axis] for axis in (*axes, -1)]
    layer = context.add_layer(
        node, layer_type, [source], arguments, options=options, weights=weights, shape=shape
    )
    return context.views.get_view(layer).reshape(node.shape)


@register_handler("Conv2DBackpropInput")
def convert_transposed_convolution(context: ConversionContext, node: Node) -> View:
    """Add a Conv2DTranspose, and crop or pad it to the output size that the op was given."""
    kernel = node.inputs[1]
    *kernel_size, filters, _ = kernel.shape
    source, _, options = _prepare_input(context, node, kernel_size, node.attributes["strides"])
    input_size, output_size = np.array(source.shape[:2]), np.array(node.shape[1:3])
    strides = np.array(node.attributes["strides"][1:3])
    has_same_padding = options["padding"] == "same"
    if has_same_padding and (output_size == input_size * strides).all():
        layer_size = output_size
    else:  # Keras derives the output size, so compute the full output and adjust it.
        options["padding"] = "valid"
        layer_size = (input_size - 1) * strides + np.maximum(kernel_size, strides)
    layer = context.add_layer(
        node,
        "Conv2DTranspose",
        [source],
        [filters, collapse_sizes(kernel_size)],
        options=options,
        weights={"kernel": kernel},
        shape=(*layer_size.tolist(), filters),
    )
    if (layer_size != output_size).any():
        total_padding = np.maximum((input_size - 1) * strides + kernel_size - output_size, 0)
        before = total_padding // 2 if has_same_padding else np.zeros_like(total_padding)
        after = layer_size - output_size - before
        layer = _crop_or_pad(context, node, layer, excess=np.stack([before, after], axis=1))
    return context.views.get_view(layer)


@register_handler("MaxPool", "MaxPoolV2", "MaxPool3D", "AvgPool", "AvgPool3D")
def convert_pooling(context: ConversionContext, node: Node) -> View:
    """Add a max or average pooling layer."""
    if node.op == "MaxPoolV2":
        window, strides = (operand.value.tolist() for operand in node.inputs[1:])
    else:
        window, strides = node.attributes["ksize"], node.attributes["strides"]
    if window[0] != 1 or window[-1] != 1:
        reason = f"ksize={window} pools across examples or channels"
        raise UnsupportedError(node.op, node.name, reason)
    source, axes, options = _prepare_input(context, node, window[1:], strides)
    window_sizes = [window[axis] for axis in axes]
    pool_size = collapse_sizes(window_sizes)
    if options["strides"] == pool_size:
        del options["strides"]
        if not np.remainder(source.shape[: len(axes)], window_sizes).any():
            del options["padding"]  # The windows tile the input exactly.
    layer_types = _MAX_POOLING_TYPES if node.op.startswith("Max") else _AVERAGE_POOLING_TYPES
    shape = [node.shape[axis] for axis in (*axes, -1)]
    layer = context.add_layer(
        node, layer_types[len(axes)], [source], [pool_size], options=options, shape=shape
    )
    return context.views.get_view(layer).reshape(node.shape)


def _prepare_input(
    context: ConversionContext, node: Node, window: Sequence[int], strides: Sequence[int]
) -> _WindowedInput:
    """Materialize the op's input, without the axis of size 1 that TensorFlow adds for 1D ops."""
    if node.attributes["padding"] == "EXPLICIT":
        raise UnsupportedError(node.op, node.name, 'padding="EXPLICIT" has no Keras equivalent')
    if strides[0] != 1 or strides[-1] != 1:
        raise UnsupportedError(node.op, node.name, f"strides={strides} skips examples or channels")
    operand = node.data_inputs[0]
    view = context.node_views[operand]
    axes = list(range(1, len(operand.shape) - 1))
    if operand.op == "ExpandDims" and node.op in ("Conv2D", "MaxPool", "AvgPool"):
        unit_axes = [axis for axis in axes if operand.shape[axis] == window[axis - 1] == 1]
        if unit_axes:
            axes.remove(unit_axes[0])
            view = view.squeeze(unit_axes[0])
    options: Options = {
        "strides": collapse_sizes([strides[axis] for axis in axes]),
        "padding": node.attributes["padding"].lower(),
    }
    return _WindowedInput(context.views.materialize_view(view), axes, options)


def _crop_or_pad(context: ConversionContext, node: Node, layer: Layer, excess: np.ndarray) -> Layer:
    """Remove `excess` pixels before and after each spatial axis. Negative counts add zeros."""
    adjustments: dict[LayerType, np.ndarray] = {
        "Cropping2D": np.maximum(excess, 0),
        "ZeroPadding2D": np.minimum(excess, 0),
    }
    for layer_type, removed in adjustments.items():
        if removed.any():
            size = layer.shape[:2] - removed.sum(axis=1)
            shape = (*size.tolist(), layer.shape[-1])
            margins = collapse_margins(np.abs(removed))
            layer = context.add_layer(node, layer_type, [layer], [margins], shape=shape)
    return layer
