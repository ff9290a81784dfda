"""Handlers for activation functions."""

from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import View
from tf1_mnist.migration.ir.layers import ActivationLayer, Options, Weights
from tf1_mnist.migration.ir.nodes import Node, derive_weight
from tf1_mnist.migration.ir.op_parameters import ActivationParameters


@register_handler("Activation")
def convert_activation(context: ConversionContext, node: Node) -> View:
    """Add an Activation, or the dedicated layer of a function that has no name."""
    activation = node.get_parameters(ActivationParameters).to_argument()
    if isinstance(activation, ActivationLayer):
        return context.add_elementwise_layer(node, activation.layer_type, activation.arguments)
    return context.add_elementwise_layer(node, "Activation", [activation])


@register_handler("Softmax", "LogSoftmax")
def convert_softmax(context: ConversionContext, node: Node) -> View:
    """Add an Activation along the last axis."""
    inputs, restore_layout = context.views.materialize_along_axis(context.get_input_views(node), -1)
    name = "softmax" if node.op == "Softmax" else "log_softmax"
    return restore_layout(context.add_layer(node, "Activation", inputs, [name]))


@register_handler("PReLU")
def convert_prelu(context: ConversionContext, node: Node) -> View:
    """Add a PReLU that shares its slopes along the axes over which the graph broadcasts them."""
    operand, slopes = node.inputs
    source = context.materialize_node(operand)
    rank = len(source.shape)
    slope_shape = ((1,) * rank + slopes.shape)[-rank:]
    shared_axes = [axis + 1 for axis in range(rank) if source.shape[axis] != slope_shape[axis]]
    options: Options = {"shared_axes": shared_axes or None}
    weights: Weights = {"alpha": derive_weight(lambda value: value.reshape(slope_shape), slopes)}
    layer = context.add_layer(node, "PReLU", [source], options=options, weights=weights)
    return context.views.get_view(layer)
