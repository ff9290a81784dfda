"""Handlers for element-wise arithmetic."""

import numpy as np

from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import View
from tf1_mnist.migration.ir.layers import FunctionType, LayerType
from tf1_mnist.migration.ir.nodes import Kernel, Node, UnsupportedError, derive_weight, find_nodes
from tf1_mnist.migration.rewriters.modes import is_guessed_feed

_UNARY_FUNCTIONS: dict[str, FunctionType] = {
    "Abs": "ops.abs",
    "Ceil": "ops.ceil",
    "Cos": "ops.cos",
    "Erf": "ops.erf",
    "Exp": "ops.exp",
    "Floor": "ops.floor",
    "Inv": "ops.reciprocal",
    "Log": "ops.log",
    "Log1p": "ops.log1p",
    "Neg": "ops.negative",
    "Reciprocal": "ops.reciprocal",
    "Round": "ops.round",
    "Rsqrt": "ops.rsqrt",
    "Sign": "ops.sign",
    "Sin": "ops.sin",
    "Sqrt": "ops.sqrt",
    "Square": "ops.square",
    "StopGradient": "ops.stop_gradient",
    "ZerosLike": "ops.zeros_like",
}
_NARY_FUNCTIONS: dict[str, FunctionType] = {
    "AddN": "ops.add",
    "ClipByValue": "ops.clip",
    "Div": "ops.divide",
    "Greater": "ops.greater",
    "GreaterEqual": "ops.greater_equal",
    "Less": "ops.less",
    "LessEqual": "ops.less_equal",
    "Maximum": "ops.maximum",
    "Minimum": "ops.minimum",
    "Pow": "ops.power",
    "Select": "ops.where",
}
# Preferred where all operands are data.
_MERGING_LAYERS: dict[str, LayerType] = {
    "Add": "Add",
    "AddN": "Add",
    "Maximum": "Maximum",
    "Minimum": "Minimum",
    "Mul": "Multiply",
    "Sub": "Subtract",
}
# What turns the second operand into the offset or the factor of an affine function.
_OPERAND_TRANSFORMS: dict[str, Kernel] = {
    "Add": np.positive,
    "Sub": np.negative,
    "Mul": np.positive,
    "Div": np.reciprocal,
}


@register_handler(*_UNARY_FUNCTIONS)
def convert_unary_op(context: ConversionContext, node: Node) -> View:
    """Add the equivalent function."""
    return context.add_elementwise_layer(node, _UNARY_FUNCTIONS[node.op])


@register_handler("Cast")
def convert_cast(context: ConversionContext, node: Node) -> View:
    """Add `ops.cast` for a boolean input. Any other input is already float32 in the new model."""
    (operand,) = node.inputs
    if node.value.dtype.kind != "f":
        reason = f"the target dtype {node.value.dtype} is not a floating-point type"
        raise UnsupportedError(node.op, node.name, reason)
    if operand.value.dtype == bool:
        return context.add_elementwise_layer(node, "ops.cast", ["float32"])
    return context.node_views[operand]


@register_handler(*(_NARY_FUNCTIONS | _MERGING_LAYERS))
def convert_nary_op(context: ConversionContext, node: Node) -> View:
    """Add a merging layer, an affine layer, or a function with scalar arguments."""
    static_operands = [operand for operand in node.inputs if not operand.is_data]
    if not static_operands:
        layer_type = _MERGING_LAYERS.get(node.op) or _NARY_FUNCTIONS[node.op]
        return context.add_elementwise_layer(node, layer_type)
    for operand in static_operands:
        if not operand.is_static:
            reason = f"the random operand {operand.name} is neither dropout nor Gaussian noise"
            raise UnsupportedError(node.op, node.name, reason)
    scalars = {operand: _get_scalar(context, node, operand) for operand in static_operands}
    if node.op in ("Add", "Sub", "Mul") or (node.op == "Div" and node.inputs[0].is_data):
        operand = static_operands[0]
        return _add_affine_layer(context, node, operand, scalars[operand])
    for operand, scalar in scalars.items():
        if scalar is None:
            reason = f"the operand {operand.name} is neither data nor a uniform constant"
            raise UnsupportedError(node.op, node.name, reason)
    arguments = [scalars.get(operand, ...) for operand in node.inputs]
    return context.add_elementwise_layer(node, _NARY_FUNCTIONS[node.op], arguments)


@register_handler("SquaredDifference")
def convert_squared_difference(context: ConversionContext, node: Node) -> View:
    """Convert the op as a Sub followed by a Square."""
    difference = node.create_replacement("Sub", node.inputs)
    context.node_views[difference] = convert_nary_op(context, difference)
    return convert_unary_op(context, node.create_replacement("Square", [difference]))


def _get_scalar(context: ConversionContext, node: Node, operand: Node) -> float | None:
    """Return the value of a uniform constant or of a fed scalar, or None for a weight."""
    feeds = find_nodes(operand, "Feed")
    for feed in feeds:
        if is_guessed_feed(feed):
            reason = f"the graph does not store {feed.name}, so give it with --feed"
            raise UnsupportedError(node.op, node.name, reason)
    if feeds and not operand.shape and not find_nodes(operand, "Variable"):
        return float(operand.value)
    return operand.fill_value


def _add_affine_layer(
    context: ConversionContext, node: Node, operand: Node, scalar: float | None
) -> View:
    """Add a Rescaling if `operand` is `scalar`, and otherwise a Bias or a Scale."""
    (data,) = node.data_inputs
    is_subtrahend = node.op == "Sub" and data is node.inputs[1]
    if data.shape != node.shape:
        view = np.broadcast_to(context.node_views[data], node.shape)
        data = node.create_replacement("BroadcastTo", [data])
        context.node_views[data] = view
    if is_subtrahend:  # operand - data == -data + operand
        data = node.create_replacement("Neg", [data])
        context.node_views[data] = _add_rescaling(context, data, scale=-1.0)
    node = node.create_replacement("Add" if is_subtrahend else node.op, [data, operand])
    transform = _OPERAND_TRANSFORMS[node.op]
    is_offset = node.op in ("Add", "Sub")
    if scalar is None:
        weight = derive_weight(transform, operand)
        return _add_weighted_layer(context, node, weight, is_offset=is_offset)
    if is_offset:
        return _add_rescaling(context, node, offset=float(transform(scalar)))
    return _add_rescaling(context, node, scale=float(transform(scalar)))


def _add_rescaling(
    context: ConversionContext, node: Node, *, scale: float = 1.0, offset: float = 0.0
) -> View:
    return context.add_elementwise_layer(node, "Rescaling", [scale], options={"offset": offset})


def _add_weighted_layer(
    context: ConversionContext, node: Node, weight: Node, *, is_offset: bool
) -> View:
    """Add a Bias or a Scale with one value of `weight` for each feature."""
    (view,) = context.get_input_views(node)
    shape = (1,) * (view.ndim - len(weight.shape)) + weight.shape
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(axes) > 1 and shape[0] > 1 and not np.ptp(weight.value, axis=0).any():
        weight = derive_weight(lambda value: value[0], weight)  # It is tiled over the batch.
        axes = axes[1:]
    if len(axes) > 1:
        rank = view.ndim - 1
        inputs, restore_layout = context.views.materialize_by_example([view], trailing_rank=rank)
        weight = derive_weight(lambda value: value.reshape(shape[1:]), weight)
    else:
        feature_axis = axes[0] if axes else -1
        inputs, restore_layout = context.views.materialize_along_axis([view], feature_axis)
        weight = derive_weight(np.ravel, weight)
    if is_offset:
        return restore_layout(context.add_layer(node, "Bias", inputs, weights={"bias": weight}))
    return restore_layout(context.add_layer(node, "Scale", inputs, weights={"kernel": weight}))
