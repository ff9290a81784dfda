"""Handlers for a recurrent layer and for the tensors that are taken from it."""

import numpy as np

from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import View
from tf1_mnist.migration.ir.layers import Layer, create_flip, is_flip
from tf1_mnist.migration.ir.nodes import Node
from tf1_mnist.migration.ir.op_parameters import RecurrenceParameters, TimeStepParameters

_TIME_AXIS = 1


@register_handler("Recurrence")
def convert_recurrence(context: ConversionContext, node: Node) -> View:
    """Add an LSTM, GRU or SimpleRNN, and return the outputs of all steps in execution order."""
    parameters = node.get_parameters(RecurrenceParameters)
    sequence = np.stack([context.node_views[operand] for operand in node.inputs], _TIME_AXIS)
    (source,), restore_layout = context.views.materialize_by_example([sequence], trailing_rank=2)
    # Several sequences in one example, as under TimeDistributed, are merged into the batch axis.
    outer_shape, sequence_shape = source.shape[:-2], source.shape[-2:]
    if outer_shape:
        source = Layer("ops.reshape", [source], sequence_shape, arguments=[(-1, *sequence_shape)])
    go_backwards = is_flip(source, _TIME_AXIS)
    step_count, units = len(node.inputs), node.shape[1]
    output_size = parameters.weights["recurrent"].shape[0]  # Differs from `units` if projected.
    layer = context.add_layer(
        node,
        parameters.layer_type,
        source.inputs if go_backwards else [source],
        [units],
        options={
            **parameters.options,
            "use_bias": "bias" in parameters.weights,
            "return_sequences": step_count > 1,
            "go_backwards": go_backwards,
        },
        weights=parameters.weights,
        shape=(step_count, output_size) if step_count > 1 else (output_size,),
    )
    context.recurrent_layers[node] = layer
    if outer_shape:
        shape = (*outer_shape, step_count, output_size)
        return restore_layout(Layer("ops.reshape", [layer], shape, arguments=[(-1, *shape)]))
    if go_backwards:  # In the flipped layer, the time steps align with a forward layer's.
        return context.views.get_view(create_flip(layer, _TIME_AXIS))[:, ::-1]
    return context.views.get_view(layer).reshape(-1, step_count, output_size)


@register_handler("TimeStep")
def convert_time_step(context: ConversionContext, node: Node) -> View:
    """Select one step from the outputs of a recurrent layer."""
    return context.node_views[node.inputs[0]][:, node.get_parameters(TimeStepParameters).index]


@register_handler("Memory")
def convert_memory(context: ConversionContext, node: Node) -> View:
    """Add the layer that represents the last cell state of an LSTM."""
    lstm = context.recurrent_layers[node.inputs[0]]
    return context.views.get_view(context.add_layer(node, "memory", [lstm], shape=node.shape[1:]))
