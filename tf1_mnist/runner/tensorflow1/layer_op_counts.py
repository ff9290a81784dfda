"""The number of ops that TensorFlow 1.15 built for a layer, a cell or an iterator."""

from typing import Any

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.tensorflow1.op_counts import offset_op_count, override_op_count
from tf1_mnist.runner.tensorflow1.type_aliases import Cell, Layer, TensorLike


def _count_dilation_constants(layer: Layer, *_: object, **__: object) -> int:
    """Count the constant for the dilation rate, which now only a dilated convolution builds."""
    return 1 if set(layer.dilation_rate) == {1} else 0


def _count_final_state_ops(
    cell: Cell,
    inputs: TensorLike,
    initial_state: object = None,
    dtype: object = None,
    sequence_length: TensorLike = None,
) -> int:
    """Count the extra ops with which contrib's fused cell gathered the final states."""
    return 0 if sequence_length is None else 6


def _count_flatten_ops(layer: Layer, inputs: tf.Tensor) -> int:
    """Count a reshape and its argument, and six more ops to read an unknown batch size."""
    return 8 if tf.dimension_value(inputs.shape[0]) is None else 2


def _count_output_size_ops(layer: Layer, inputs: tf.Tensor) -> int:
    """Count the ops with which a transposed convolution computed its static height and width."""
    sizes = inputs.shape.as_list()[1:3] if inputs.shape.rank else []
    ops_per_size = 7 if layer.padding == "valid" else 5
    return ops_per_size * sum(size is not None for size in sizes)


def _count_batch_norm_constants(layer: Layer, *args: Any, **kwargs: Any) -> int:
    training = tf.get_static_value(kwargs.get("training", args[-1]))
    if training is None:
        return 0
    return 2 if training else 1


PATCHES = [
    Patch.wrap_calls(
        "tensorflow.python.ops.tensor_array_ops:_GraphTensorArray.size", override_op_count(1)
    ),
    # The optimization of the pipeline was part of the graph.
    Patch.wrap_calls(
        "tensorflow.python.data.ops.dataset_ops:DatasetV1._make_initializable_iterator",
        offset_op_count(3),
    ),
    # Its custom gradient adds three ops.
    Patch.wrap_calls("tf1_mnist.tf_compat.block_cells:_run_block_op", offset_op_count(-3)),
    Patch.wrap_calls(
        "tf1_mnist.tf_compat.block_cells:LSTMBlockFusedCell.call",
        offset_op_count(_count_final_state_ops),
    ),
    Patch.wrap_calls(
        "tf_keras.src.layers.convolutional.base_conv:Conv.build",
        offset_op_count(_count_dilation_constants),
    ),
    Patch.wrap_calls(
        "tf_keras.src.layers.convolutional.conv2d_transpose:Conv2DTranspose.call",
        offset_op_count(_count_output_size_ops),
    ),
    Patch.wrap_calls(
        "tf_keras.src.layers.reshaping.flatten:Flatten.call", override_op_count(_count_flatten_ops)
    ),
    Patch.wrap_calls(
        "tf_keras.src.layers.normalization.batch_normalization"
        ":BatchNormalizationBase._fused_batch_norm",
        offset_op_count(_count_batch_norm_constants),
    ),
    # tf_slim builds on this older copy of Keras.
    Patch.wrap_calls(
        "tensorflow.python.keras.layers.convolutional:Conv.build",
        offset_op_count(_count_dilation_constants),
    ),
    Patch.wrap_calls(
        "tensorflow.python.keras.layers.convolutional:Conv2DTranspose.call",
        offset_op_count(_count_output_size_ops),
    ),
    Patch.wrap_calls(
        "tensorflow.python.keras.layers.core:Flatten.call", override_op_count(_count_flatten_ops)
    ),
]
