"""The number of ops that TensorFlow 1.15 built for an op's gradient, where that has changed."""

import weakref
from collections.abc import Hashable

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.ops import control_flow_util

_FIXED_OP_COUNTS = {
    **dict.fromkeys(["Div", "DivNoNan", "RealDiv"], 12),
    **dict.fromkeys(["Maximum", "Minimum"], 13),
    **dict.fromkeys(["Max", "Min"], 19),
    **dict.fromkeys(["Elu", "Selu"], 1),
    **dict.fromkeys(["Softplus", "StridedSlice"], 2),
    **dict.fromkeys(["TensorArrayScatterV3", "TensorArrayWriteV3"], 3),
    **dict.fromkeys(["LeakyReluGrad", "ReluGrad", "SparseSoftmaxCrossEntropyWithLogits"], 4),
    "Prod": 49,
}
# The arithmetic only. Reducing over the broadcast axes adds to it.
_ELEMENTWISE_OP_COUNTS = {
    "Add": 0,
    "AddV2": 0,
    "Sub": 1,
    "Mul": 2,
    "SquaredDifference": 5,
    "Pow": 16,
}
# A loop also saves values for the backward pass. These are the ops of the common recurrent cells.
_WHILE_LOOP_OP_COUNTS = {"Add": 19, "AddV2": 19, "Sub": 20, "TensorArrayWriteV3": 11}

MAX_CONSTANT_SIZE = 999
"""`tf.zeros` builds one constant up to this many elements, and three ops for more."""

_cache_keys: "weakref.WeakKeyDictionary[tf.Graph, set[Hashable]]" = weakref.WeakKeyDictionary()


def count_gradient_ops(op: tf.Operation) -> int | None:
    """Return how many ops 1.15 built for the gradient of `op`, or None if that is unchanged."""
    if control_flow_util.IsInWhileLoop(op):
        is_static = op.type in _ELEMENTWISE_OP_COUNTS and op.outputs[0].shape.is_fully_defined()
        return None if is_static else _WHILE_LOOP_OP_COUNTS.get(op.type)
    if op.type in _ELEMENTWISE_OP_COUNTS:
        return _ELEMENTWISE_OP_COUNTS[op.type] + _count_broadcast_ops(op) + _count_zeros_ops(op)
    if op.type == "GatherV2":
        return 13 if tf.get_static_value(op.inputs[2]) == 0 else 55
    if op.type == "Sum":
        return _count_tiling_ops(op)
    if op.type == "Mean":
        return _count_tiling_ops(op) + (2 if op.inputs[0].shape.is_fully_defined() else 11)
    return _FIXED_OP_COUNTS.get(op.type)


def _count_broadcast_ops(op: tf.Operation) -> int:
    if not all(operand.shape.is_fully_defined() for operand in op.inputs):
        return 7
    x_shape, y_shape = (tuple(operand.shape.as_list()) for operand in op.inputs)
    if x_shape == y_shape and op.type != "Pow":
        return 0
    output_shape = tuple(op.outputs[0].shape.as_list())
    reduction_count = sum(shape != output_shape for shape in (x_shape, y_shape))
    is_cache_miss = _add_cache_key(op.graph, ("broadcast", x_shape, y_shape))
    return 4 * reduction_count + (3 if is_cache_miss else 0)


def _count_zeros_ops(op: tf.Operation) -> int:
    """Count the extra ops for the zeros, shaped like the base, in the gradient of `Pow`."""
    is_large = (op.inputs[0].shape.num_elements() or 0) > MAX_CONSTANT_SIZE
    return 2 if op.type == "Pow" and is_large else 0


def _count_tiling_ops(op: tf.Operation) -> int:
    """Count the ops that tile the gradient of a reduction to the shape of its input."""
    shape, axes = op.inputs[0].shape, tf.get_static_value(op.inputs[1])
    if shape.rank is None or axes is None:
        return 16
    if np.array_equal(axes, np.arange(shape.rank)):
        return 4
    if not shape.is_fully_defined():
        return 16
    is_cache_miss = _add_cache_key(op.graph, ("sum", tuple(shape.as_list()), tuple(axes.flat)))
    return 21 if is_cache_miss else 4


def _add_cache_key(graph: tf.Graph, key: Hashable) -> bool:
    """Return whether `key` is new: 1.15 built ops for a static shape computation once per graph."""
    keys = _cache_keys.setdefault(graph, set())
    is_new = key not in keys
    keys.add(key)
    return is_new
