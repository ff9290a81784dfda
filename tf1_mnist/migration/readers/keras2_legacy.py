"""Makes tf-keras build what Keras 2.0 to 2.3 and TensorFlow 1's tf.keras built from a file.

The graph that tf-keras builds is the reference for the conversion, so a difference here would go
undetected. Only layers that the tests compare with real TensorFlow 1 are accepted.
"""

import copy
import logging

from tf1_mnist.errors import InputError
from tf1_mnist.migration.readers.keras2_header import USE_SAVER_HINT, Keras2Header
from tf1_mnist.tf_compat.graphs import GraphDef, KerasLayer, KerasModel, list_nested_layers

_logger = logging.getLogger(__name__)

_SPATIAL_LAYERS = (
    *("Conv", "MaxPooling", "AveragePooling", "GlobalMaxPooling", "GlobalAveragePooling"),
    *("UpSampling", "ZeroPadding", "Cropping", "SpatialDropout"),
)
VERIFIED_LAYERS = {
    *(f"{name}{rank}D" for name in _SPATIAL_LAYERS for rank in (1, 2, 3)),
    *("Functional", "Sequential", "InputLayer", "TensorFlowOpLayer", "TimeDistributed"),
    *("Dense", "Conv2DTranspose", "Conv3DTranspose", "DepthwiseConv2D"),
    *("SeparableConv1D", "SeparableConv2D", "LocallyConnected1D", "LocallyConnected2D"),
    *("Activation", "LeakyReLU", "PReLU", "ELU", "ThresholdedReLU", "ReLU", "Softmax"),
    *("Flatten", "Reshape", "Permute", "RepeatVector", "ActivityRegularization"),
    *("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate", "Dot"),
    *("Dropout", "GaussianNoise", "GaussianDropout", "AlphaDropout"),
    *("BatchNormalization", "LayerNormalization"),
    *("RNN", "LSTM", "GRU", "SimpleRNN", "Bidirectional"),
    *("LSTMCell", "GRUCell", "SimpleRNNCell", "StackedRNNCells"),
}


def lacks_interpolation(header: Keras2Header) -> bool:
    """Return whether the file has an `UpSampling2D` from TensorFlow 1.13 or 1.14.

    These versions accept `interpolation="bilinear"`, but do not save the option.
    """
    configs = header.list_configs("UpSampling2D")
    return header.version == "2.2.4-tf" and any("interpolation" not in item for item in configs)


def complete_config(header: Keras2Header, interpolation: str | None) -> Keras2Header:
    """Return a copy of `header` with the options that old versions did not save.

    Args:
        header: The file's header.
        interpolation: The user's value for `UpSampling2D` layers that lack one.

    Raises:
        InputError: If `interpolation` is needed and is not "nearest" or "bilinear".
    """
    header = copy.deepcopy(header)
    if lacks_interpolation(header):
        if interpolation not in ("nearest", "bilinear"):
            raise InputError(
                f"{header.path} is from TensorFlow 1.13 or 1.14, which does not save the "
                "interpolation of UpSampling2D. Give --interpolation nearest, which was the "
                f"default, or --interpolation bilinear. Received: {interpolation!r}."
            )
        for config in header.list_configs("UpSampling2D"):
            config.setdefault("interpolation", interpolation)
    for config in header.list_configs("GRU", "GRUCell"):
        config.setdefault("reset_after", False)
    for config in header.list_configs("Flatten"):
        config["data_format"] = config.get("data_format") or "channels_last"
    return header


def restore_layer_behavior(header: Keras2Header, model: KerasModel) -> None:
    """Change the layers of a loaded model so that its next call builds the old graph.

    Raises:
        InputError: If the old behavior of a layer is unknown or cannot be restored.
    """
    batch_norm_configs = header.list_configs("BatchNormalization", "BatchNormalizationV1")
    # Of tf.keras' initializers, only TensorFlow 1's store a dtype.
    has_v1_batch_norm = header.is_standalone or any(
        "dtype" in config["gamma_initializer"]["config"] for config in batch_norm_configs
    )
    for layer in list_nested_layers(model):
        class_name = type(layer).__name__
        if class_name not in VERIFIED_LAYERS:
            raise _create_error(header, layer, "has not been compared with that version")
        if class_name == "Dot" and _get_input_rank(layer) > 3:
            raise _create_error(header, layer, "computed another product of 4D tensors")
        if class_name == "Softmax" and header.is_standalone and _get_input_rank(layer) == 2:
            layer.axis = -1  # The option was ignored for matrices.
        if class_name == "BatchNormalization" and has_v1_batch_norm and not layer.trainable:
            # When frozen, it still used batch statistics in training, but kept its averages.
            _logger.debug("Restoring the training mode of the frozen %s", layer.name)
            layer.trainable = True
            layer.momentum = 1.0


def restore_resize_behavior(header: Keras2Header, graph_def: GraphDef) -> None:
    """Set `half_pixel_centers` in the ops of bilinear `UpSampling2D` layers as the old Keras did.

    Standalone Keras never sampled at pixel centers. tf.keras has since TensorFlow 1.15, which is
    also the first version that saves `interpolation`.
    """
    if not (header.is_standalone or lacks_interpolation(header)):
        return
    function_nodes = (node for function in graph_def.library.function for node in function.node_def)
    for node in [*graph_def.node, *function_nodes]:
        if node.op == "ResizeBilinear":
            _logger.debug("Setting half_pixel_centers=False at %s", node.name)
            node.attr["half_pixel_centers"].b = False


def list_training_differences(header: Keras2Header) -> list[str]:
    """Return a note for each layer that predicts as before but would train differently."""
    return [
        f"In training, {config['name']} also applied recurrent_dropout to the state that it "
        "carried over (implementation=2). The converted layer does not."
        for config in header.list_configs("GRU", "GRUCell")
        if config.get("implementation") == 2 and config.get("recurrent_dropout")
    ]


def _get_input_rank(layer: KerasLayer) -> int:
    shapes = layer.get_input_shape_at(0)
    return max(map(len, shapes)) if isinstance(shapes, list) else len(shapes)


def _create_error(header: Keras2Header, layer: KerasLayer, reason: str) -> InputError:
    return InputError(
        f"{header.path} is from Keras {header.version}, and its {type(layer).__name__} layer "
        f"{layer.name} {reason}. {USE_SAVER_HINT}"
    )
