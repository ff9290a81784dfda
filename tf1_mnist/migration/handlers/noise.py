"""Handlers for dropout and other noise."""

import numpy as np

from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import View
from tf1_mnist.migration.ir.layers import Options
from tf1_mnist.migration.ir.nodes import Node
from tf1_mnist.migration.ir.op_parameters import DropoutParameters, NoiseParameters


@register_handler("Dropout")
def convert_dropout(context: ConversionContext, node: Node) -> View:
    """Add a Dropout, with a `noise_shape` if the mask is broadcast. A rate of 0 adds nothing."""
    parameters = node.get_parameters(DropoutParameters)
    (view,) = context.get_input_views(node)
    if not parameters.rate:
        return view
    if parameters.mask.shape == node.shape:
        return context.add_elementwise_layer(node, "Dropout", [parameters.rate])
    mask_shape = (1,) * (view.ndim - len(parameters.mask.shape)) + parameters.mask.shape
    order = context.views.find_source_axis_order(view)
    batch_size, *example_shape = (mask_shape[axis] for axis in order)
    options: Options = {"noise_shape": (None if batch_size > 1 else 1, *example_shape)}
    source = context.views.materialize_view(view.transpose(order))
    layer = context.add_layer(node, "Dropout", [source], [parameters.rate], options=options)
    return context.views.get_view(layer).transpose(np.argsort(order))


@register_handler("Noise")
def convert_noise(context: ConversionContext, node: Node) -> View:
    """Add an AlphaDropout, a GaussianDropout or a GaussianNoise."""
    parameters = node.get_parameters(NoiseParameters)
    return context.add_elementwise_layer(node, parameters.layer_type, [parameters.amount])
