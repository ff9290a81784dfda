"""Layer passes for recurrent layers and their sequences. They follow `layer_fusion`'s protocol."""

from tf1_mnist.migration.ir.layers import (
    RECURRENT_LAYER_TYPES,
    Layer,
    LayerType,
    create_flip,
    is_flip,
)
from tf1_mnist.migration.rewriters.layer_fusion import UseCounts

_TIME_AXIS = 1
_LAST_STEP = -1
_TIME_DISTRIBUTED_TYPES: set[LayerType] = {
    "Dense",
    "Bias",
    "Scale",
    "Activation",
    "LeakyReLU",
    "Dropout",
    "Rescaling",
    "Concatenate",
    "Add",
    "Multiply",
}


def hoist_time_step_slice(layer: Layer, use_counts: UseCounts) -> Layer | None:
    """Select a sequence's only used time step as early as possible, ideally in its RNN."""
    if layer.layer_type == "memory" and not use_counts[layer.inputs[0]]:
        layer.inputs[0].options["return_sequences"] = False
        return layer
    if layer.layer_type != "slice" or list(layer.arguments[1:]) != [slice(None)]:
        return None
    (source,) = layer.inputs
    index = layer.arguments[0]
    if not isinstance(index, int) or use_counts[source] > 1:
        return None

    def select_step(sequence: Layer, index: int) -> Layer:
        step = _create_time_step_slice(sequence, index)
        return hoist_time_step_slice(step, use_counts) or step

    if source.layer_type in RECURRENT_LAYER_TYPES and index == _LAST_STEP and not source.is_shared:
        source.options["return_sequences"] = False
        source.shape = layer.shape
        return source
    if is_flip(source, _TIME_AXIS):
        return select_step(source.inputs[0], -1 - index)
    if index == _LAST_STEP and _find_bidirectional_pair(source, use_counts):
        return None  # The last step holds the backward layer's first output, not its last.
    if _is_time_distributed(source):
        source.inputs = [select_step(sequence, index) for sequence in source.inputs]
        source.shape = layer.shape
        return source
    return None


def extend_backward_layer(layer: Layer, use_counts: UseCounts) -> Layer | None:
    """Give the whole sequence to a backward layer of which only the last time step is used.

    At that step the backward layer has read one input, so the trace shows a sequence of length 1.
    """
    if layer.layer_type != "Concatenate" or len(layer.inputs) != 2:
        return None
    forward, backward = layer.inputs
    if not _are_same_recurrent_type(forward, backward):
        return None
    if use_counts[forward] != 1 or use_counts[backward] != 1:
        return None
    (sequence,) = forward.inputs
    (step,) = backward.inputs
    while step.layer_type == "Reshape" and step.shape[0] == 1:
        step = step.inputs[0]
    if step.layer_type != "slice" or step.inputs != [sequence] or step.arguments[0] != _LAST_STEP:
        return None
    backward.inputs = [sequence]
    backward.options["go_backwards"] = True
    step_count = sequence.shape[0]
    for direction in forward, backward:
        direction.options["return_sequences"] = True
        direction.shape = (step_count, *direction.shape)
    sequences = [forward, create_flip(backward, _TIME_AXIS)]
    concatenation = Layer("Concatenate", sequences, (step_count, *layer.shape))
    return _create_time_step_slice(concatenation, _LAST_STEP)


def fuse_bidirectional(layer: Layer, use_counts: UseCounts) -> Layer | None:
    """Replace the concatenation of a forward and a backward layer by a Bidirectional."""
    pair = _find_bidirectional_pair(layer, use_counts)
    if pair is None:
        return None
    forward, backward = pair
    if forward.shape != backward.shape:
        return None  # Before 3.16, Keras assumes that the output has twice the forward width.
    return Layer(
        "Bidirectional",
        forward.inputs,
        layer.shape,
        op_name=forward.op_name,
        always_training=forward.always_training or backward.always_training,
        sublayers=[forward, backward],
    )


def _create_time_step_slice(sequence: Layer, index: int) -> Layer:
    return Layer("slice", [sequence], sequence.shape[1:], arguments=[index, slice(None)])


def _is_time_distributed(layer: Layer) -> bool:
    """Return whether `layer` applies the same function to each time step independently."""
    if layer.layer_type not in _TIME_DISTRIBUTED_TYPES:
        return False
    if "axis" in layer.options or "noise_shape" in layer.options:
        return False
    if any(source.shape[0] != layer.shape[0] for source in layer.inputs):
        return False
    has_vector_weights = all(len(weight.shape) == 1 for weight in layer.weights.values())
    return layer.layer_type == "Dense" or has_vector_weights


def _are_same_recurrent_type(first: Layer, second: Layer) -> bool:
    return first.layer_type in RECURRENT_LAYER_TYPES and first.layer_type == second.layer_type


def _find_bidirectional_pair(layer: Layer, use_counts: UseCounts) -> tuple[Layer, Layer] | None:
    """Return the forward and the backward layer whose features `layer` concatenates, if any."""
    if layer.layer_type != "Concatenate" or len(layer.inputs) != 2 or "axis" in layer.options:
        return None
    forward, backward = layer.inputs
    if backward.layer_type == "ops.flip" and use_counts[backward] == 1:
        backward = backward.inputs[0]
    elif len(layer.shape) > 1:
        return None
    if not _are_same_recurrent_type(forward, backward) or forward.inputs != backward.inputs:
        return None
    if forward.options["go_backwards"] or not backward.options["go_backwards"]:
        return None
    if any(use_counts[direction] != 1 or direction.is_shared for direction in (forward, backward)):
        return None
    return forward, backward
