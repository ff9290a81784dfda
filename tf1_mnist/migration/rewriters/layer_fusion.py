"""Layer passes for feed-forward layers.

Each pass takes a layer and the number of uses of every layer's result. It returns the layer's
replacement, which may be the layer itself after a change in place, or None if it does not apply.
"""

import string
from collections import Counter
from collections.abc import Hashable
from typing import TypeAlias, cast

import numpy as np

from tf1_mnist.migration.ir.layers import IsTrainable, Layer, LayerType, Weights
from tf1_mnist.migration.ir.nodes import create_constant, derive_weight

UseCounts: TypeAlias = Counter[Layer]

_TYPES_WITH_ACTIVATION: set[LayerType] = {
    "Dense",
    "Conv1D",
    "Conv2D",
    "Conv3D",
    "Conv2DTranspose",
    "DepthwiseConv2D",
    "SeparableConv2D",
}
_TYPES_WITH_BIAS: set[LayerType] = {*_TYPES_WITH_ACTIVATION, "Scale"}
_TYPES_COMMUTING_WITH_BIAS: set[LayerType] = {
    "MaxPooling1D",
    "MaxPooling2D",
    "Cropping2D",
    "Add",
    "Reshape",
    "Flatten",
}
_REARRANGING_TYPES: set[LayerType] = {"Reshape", "Flatten", "Permute", "slice", "ops.flip"}


def merge_duplicate_rearrangement(
    layer: Layer, use_counts: UseCounts, first_occurrences: dict[Hashable, Layer]
) -> Layer | None:
    """Replace a reshape, slice or flip by an equal one in `first_occurrences`, or add it there."""
    if layer.layer_type not in _REARRANGING_TYPES:
        return None
    key = layer.layer_type, tuple(layer.inputs), repr((layer.arguments, layer.options))
    first_occurrence = first_occurrences.setdefault(key, layer)
    return None if first_occurrence is layer else first_occurrence


def fuse_rescaling(layer: Layer, use_counts: UseCounts) -> Layer | None:
    """Merge two consecutive Rescaling layers, and remove one that is the identity."""
    if layer.layer_type != "Rescaling":
        return None
    replacement = None
    (source,) = layer.inputs
    scale, offset = _get_scale_and_offset(layer)
    if source.layer_type == "Rescaling" and use_counts[source] == 1:
        source_scale, source_offset = _get_scale_and_offset(source)
        scale, offset = source_scale * scale, source_offset * scale + offset
        layer.inputs = source.inputs
        layer.arguments = [scale]
        layer.options = {"offset": offset}
        replacement = layer
    if scale == 1 and offset == 0 and use_counts[layer.inputs[0]] == 1:
        return layer.inputs[0]
    return replacement


def _get_scale_and_offset(rescaling: Layer) -> tuple[float, float]:
    return cast(float, rescaling.arguments[0]), cast(float, rescaling.options["offset"])


def fuse_separable_convolution(layer: Layer, use_counts: UseCounts) -> Layer | None:
    """Merge a depthwise convolution and a following 1×1 convolution into a SeparableConv2D."""
    if layer.layer_type != "Conv2D":
        return None
    filters, kernel_size = layer.arguments
    (depthwise,) = layer.inputs
    if kernel_size != 1 or layer.options["strides"] != 1:
        return None
    if depthwise.layer_type != "DepthwiseConv2D" or use_counts[depthwise] > 1:
        return None
    depthwise.layer_type = "SeparableConv2D"
    depthwise.shape = layer.shape
    depthwise.arguments = [filters, *depthwise.arguments]
    depthwise.weights = {**depthwise.weights, "pointwise": layer.weights["kernel"]}
    return depthwise


def fuse_bias(layer: Layer, use_counts: UseCounts) -> Layer | None:
    """Move a per-channel Bias into the preceding layer that has a kernel."""
    if layer.layer_type != "Bias" or layer.weights["bias"].shape != layer.shape[-1:]:
        return None
    owner = layer.inputs[0]
    while use_counts[owner] == 1 and owner.shape[-1:] == layer.shape[-1:]:
        if owner.layer_type in _TYPES_WITH_BIAS and "bias" not in owner.weights:
            owner.weights = owner.weights | layer.weights
            return layer.inputs[0]
        if owner.layer_type not in _TYPES_COMMUTING_WITH_BIAS:
            break
        owner = owner.inputs[0]
    return None


def fuse_activation(layer: Layer, use_counts: UseCounts) -> Layer | None:
    """Turn an Activation into the `activation` option of the preceding layer."""
    if layer.layer_type != "Activation":
        return None
    (source,) = layer.inputs
    if source.layer_type not in _TYPES_WITH_ACTIVATION or "activation" in source.options:
        return None
    if use_counts[source] > 1 or source.is_shared:
        return None
    source.options["activation"] = layer.arguments[0]
    return source


def lower_scale_and_bias(
    layer: Layer, use_counts: UseCounts, is_trainable: IsTrainable
) -> Layer | None:
    """Express a Scale or a frozen Bias as an EinsumDense, so that it needs no custom class.

    A trainable Bias remains, because EinsumDense would add a trainable kernel. It gets its shape
    as an argument.
    """
    if layer.layer_type not in ("Scale", "Bias"):
        return None
    if layer.layer_type == "Bias" and is_trainable(layer.weights["bias"]):
        layer.arguments = [layer.weights["bias"].shape]
        return layer
    weight_rank = max(len(weight.shape) for weight in layer.weights.values())
    weight_shape = layer.shape[-weight_rank:]
    weights: Weights = {"kernel": create_constant(np.float32(1)), **layer.weights}
    layer.weights = {
        role: derive_weight(lambda value: np.broadcast_to(value, weight_shape), weight)
        for role, weight in weights.items()
    }
    axes = string.ascii_lowercase[: len(layer.shape) + 1]
    weight_axes = axes[-len(weight_shape) :]
    layer.layer_type = "EinsumDense"
    layer.arguments = [f"{axes},{weight_axes}->{axes}", layer.shape]
    layer.options = {"bias_axes": weight_axes} if "bias" in weights else {}
    layer.comment = layer.comment or "Scales and shifts each feature by weights of its own."
    return layer


def disable_missing_bias(layer: Layer, use_counts: UseCounts) -> Layer | None:
    """Set `use_bias=False` on a dense or convolutional layer that has received no bias."""
    if layer.layer_type not in _TYPES_WITH_BIAS or "bias" in layer.weights:
        return None
    layer.options["use_bias"] = False
    return layer
