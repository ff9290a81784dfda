"""The parts of tf-keras that build more or fewer ops than in 1.15, which shifts later op seeds."""

from collections.abc import Iterable
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops.resource_variable_ops import is_resource_variable

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function, Wrapper
from tf1_mnist.runner.tensorflow1.op_counts import offset_op_count, override_op_count
from tf1_mnist.runner.tensorflow1.type_aliases import Layer, Optimizer


def _count_moving_average_reads(layer: Layer, *args: Any, **kwargs: Any) -> int:
    """Subtract the reads of two resource variables, which 1.15 omitted in training."""
    training = tf.get_static_value(kwargs.get("training", args[-1]))
    may_train = training is None or training
    return -2 if may_train and is_resource_variable(layer.moving_mean) else 0


def _count_size_ops(layer: Layer, inputs: tf.Tensor) -> int:
    """Count the ops with which 1.15 read even a static height and width."""
    return 4 if inputs.shape[1:].is_fully_defined() else 0


def _count_softmax_ops(x: tf.Tensor, *_: object, **__: object) -> int:
    """Count the ops with which 1.15 computed the softmax explicitly above rank 2."""
    return 6 if x.shape.rank > 2 else 0


def _count_accuracy_shape_ops(labels: tf.Tensor, scores: tf.Tensor) -> int:
    """Subtract the ops that read the shape of `labels`, and restore it after a squeeze."""
    return -2 if labels.shape.rank == scores.shape.rank else -1


def _apply_gradients(
    original: Function,
    optimizer: Optimizer,
    grads_and_vars: Iterable[object],
    *args: Any,
    **kwargs: Any,
) -> tf.Operation:
    """Subtract the ops that aggregate the gradients across replicas."""
    pairs = list(grads_and_vars)
    return offset_op_count(-len(pairs) - 1)(original, optimizer, pairs, *args, **kwargs)


_WRAPPERS_BY_TARGET: dict[str, Wrapper] = {
    "tf_keras.src.activations:selu": offset_op_count(7),
    "tf_keras.src.activations:softmax": offset_op_count(_count_softmax_ops),
    "tf_keras.src.regularizers:L1.__call__": offset_op_count(2),
    "tf_keras.src.layers.core.embedding:Embedding.call": offset_op_count(1),
    "tf_keras.src.layers.reshaping.up_sampling2d:UpSampling2D.call": offset_op_count(
        _count_size_ops
    ),
    "tf_keras.src.layers.rnn.time_distributed:TimeDistributed.call": offset_op_count(-2),
    "tf_keras.src.layers.rnn.dropout_rnn_cell_mixin"
    ":DropoutRNNCellMixin._create_dropout_mask": offset_op_count(2),
    "tf_keras.src.layers.rnn.dropout_rnn_cell_mixin"
    ":DropoutRNNCellMixin._create_recurrent_dropout_mask": offset_op_count(2),
    "tf_keras.src.layers.normalization.batch_normalization"
    ":BatchNormalizationBase._fused_batch_norm": offset_op_count(_count_moving_average_reads),
    "tf_keras.src.engine.training_utils_v1:verify_dataset_shuffled": override_op_count(0),
    "tf_keras.src.utils.metrics_utils:sparse_categorical_matches": offset_op_count(
        _count_accuracy_shape_ops
    ),
    "tf_keras.src.optimizers.legacy.optimizer_v2:OptimizerV2.apply_gradients": _apply_gradients,
}
PATCHES = [Patch.wrap_calls(target, wrapper) for target, wrapper in _WRAPPERS_BY_TARGET.items()]
