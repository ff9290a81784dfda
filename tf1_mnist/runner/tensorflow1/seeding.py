"""Gives each random op the seed that TensorFlow 1.15 gave it: the number of ops built so far.

This module patches the functions that now build more or fewer ops.
"""

import numbers
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops import nn_ops

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function, Wrapper
from tf1_mnist.runner.tensorflow1.gradient_op_counts import MAX_CONSTANT_SIZE, count_gradient_ops
from tf1_mnist.runner.tensorflow1.op_counts import (
    add_op_count_offset,
    get_op_count,
    offset_op_count,
    override_op_count,
)
from tf1_mnist.runner.tensorflow1.type_aliases import TensorLike


def _get_seed(original: Function, op_seed: int | None) -> tuple[int | None, int | None]:
    if op_seed is None and not tf.executing_eagerly() and tf.get_default_graph().seed is not None:
        op_seed = get_op_count()
    return original(op_seed)


def _build_random_uniform(
    original: Function,
    shape: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: tf.DType = tf.float32,
    *args: Any,
    **kwargs: Any,
) -> tf.Tensor:
    # Only an integer 0 takes the fast path that omits the scaling ops.
    if isinstance(minval, int) and tf.as_dtype(dtype).is_floating:
        minval = float(minval)
    return original(shape, minval, maxval, dtype, *args, **kwargs)


def _build_split(
    original: Function, value: TensorLike, num_or_size_splits: TensorLike, *args: Any, **kwargs: Any
) -> list[tf.Tensor]:
    if isinstance(num_or_size_splits, numbers.Integral | tf.Dimension):
        add_op_count_offset(1)
    return original(value, num_or_size_splits, *args, **kwargs)


def _build_reduction_dims(original: Function, x: TensorLike, axis: TensorLike) -> TensorLike:
    if axis is None and isinstance(x, tf.Tensor) and x.shape.rank == 0:
        return tf.constant([], tf.int32)
    return original(x, axis)


def _count_size_check_ops(value: object, shape: TensorLike, *_: object, **__: object) -> int | None:
    """Count the ops with which `zeros` and `ones` multiplied out a list that holds tensors."""
    if not isinstance(shape, list | tuple):
        return None
    tensor_flags = [tf.is_tensor(size) for size in shape]
    if not any(tensor_flags):
        return None
    first_index = tensor_flags.index(True)
    leading_op_count = 2 if first_index else 0
    trailing_op_count = sum(1 if is_tensor else 2 for is_tensor in tensor_flags[first_index + 1 :])
    return leading_op_count + trailing_op_count + 2


def _build_tanh(original: Function, x: TensorLike, name: str | None = None) -> tf.Tensor:
    """Bypass the custom gradient that recent releases use for float64."""
    is_float64 = isinstance(x, tf.Tensor) and x.dtype.base_dtype == tf.float64
    return tf.raw_ops.Tanh(x=x, name=name) if is_float64 else original(x, name)


def _count_eye_ops(
    num_rows: TensorLike, num_columns: TensorLike = None, *_: object, **__: object
) -> int:
    """Count the ones and their diagonal matrix, and the zeros of a matrix that is not square."""
    if tf.is_tensor(num_rows):
        return 8
    if num_columns in (None, num_rows):
        return 2
    return 5 if num_rows * num_columns > MAX_CONSTANT_SIZE else 3


def _build_tensordot(
    original: Function, a: TensorLike, b: TensorLike, axes: TensorLike, name: str | None = None
) -> tf.Tensor:
    """Transpose and reshape a matrix even to no effect, as in a dense layer on a sequence."""
    b = tf.convert_to_tensor(b)
    is_matrix = b.shape.rank == 2 and b.shape.is_fully_defined()
    if isinstance(axes, list | tuple):
        contracts_rows = tf.nest.flatten(axes[1]) == [0]
    else:
        contracts_rows = isinstance(axes, int) and axes == 1
    if is_matrix and contracts_rows and not tf.executing_eagerly():
        b = tf.reshape(tf.transpose(b, [0, 1]), b.shape.as_list())
    return original(a, b, axes, name)


def _build_norm(
    original: Function,
    tensor: TensorLike,
    ord: str | float = "euclidean",
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> tf.Tensor:
    """Build the root of the sum of squares without the guard against zero of recent releases."""
    tensor = tf.convert_to_tensor(tensor)
    if ord not in ("euclidean", 2) or isinstance(axis, list | tuple) or tensor.dtype.is_complex:
        return original(tensor, ord, axis, keepdims, name, keep_dims)
    axes = None if axis is None else [axis]
    with tf.name_scope(name, "norm", [tensor]):
        norm = tf.sqrt(tf.reduce_sum(tensor * tensor, axes, keepdims=True))
        return norm if keepdims or keep_dims else tf.squeeze(norm, axes)


def _count_one_hot_constants(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike = None,
    off_value: TensorLike = None,
    *_: object,
    **__: object,
) -> int:
    """Count the extra constants from which 1.15 read the dtypes of the two values."""
    return sum(value is not None and not tf.is_tensor(value) for value in (on_value, off_value))


def _count_image_check_ops(image: tf.Tensor, *_: object, **__: object) -> int:
    """Count the assertions that 1.15 built even if only the batch size was unknown."""
    shape = image.shape
    return 22 if shape[-3:].is_fully_defined() and not shape.is_fully_defined() else 0


def _count_linspace_ops(*args: object, **kwargs: object) -> int:
    """Count one op, and a constant for each of the three arguments that is not a tensor."""
    return 4 - sum(map(tf.is_tensor, (*args, *kwargs.values())))


def _count_compiled_gradient_ops(scope: str, op: tf.Operation, *_: object) -> int | None:
    return count_gradient_ops(op)


def _build_dropout(
    original: Function,
    x: TensorLike,
    rate: TensorLike,
    noise_shape: TensorLike = None,
    seed: int | None = None,
    name: str | None = None,
) -> tf.Tensor:
    """Sample the mask first and multiply by it. TensorFlow 2 scales first and then selects."""
    if isinstance(rate, numbers.Real) and not 0 < float(rate) < 1:
        if rate == 0 and tf.executing_eagerly():
            return tf.convert_to_tensor(x)  # TensorFlow 2 would consume a seed.
        return original(x, rate, noise_shape, seed, name)  # Returns `x`, or raises.
    with tf.name_scope(name, "dropout", [x]):
        x = tf.convert_to_tensor(x, name="x")
        rate = tf.convert_to_tensor(rate, x.dtype, name="rate")
        if tf.get_static_value(rate) == 0:
            return x
        shape = tf.convert_to_tensor(nn_ops._get_noise_shape(x, noise_shape))
        add_op_count_offset(2)  # The bounds 0 and 1.
        graph_seed, op_seed = tf.get_seed(seed)
        noise = tf.raw_ops.RandomUniform(shape=shape, dtype=x.dtype, seed=graph_seed, seed2=op_seed)
        add_op_count_offset(3)  # Scaling to those bounds.
        output = x * (1 / (1 - rate)) * tf.cast(noise >= rate, x.dtype)
        output.set_shape(x.shape)
        return output


def _build_moments(
    original: Function,
    x: tf.Tensor,
    axes: TensorLike,
    shift: object = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Build the mean squared deviation without the correction term of recent releases."""
    if x.dtype == tf.float16:
        return original(x, axes, shift, name, keep_dims, keepdims)
    with tf.name_scope(name, "moments", [x, axes]):
        mean = tf.reduce_mean(x, axes, keepdims=True, name="mean")
        squares = tf.squared_difference(x, tf.stop_gradient(mean))
        variance = tf.reduce_mean(squares, axes, keepdims=True, name="variance")
        if keep_dims or keepdims:
            return mean, variance
        return tf.squeeze(mean, axes), tf.squeeze(variance, axes)


_WRAPPERS_BY_TARGET: dict[str, Wrapper] = {
    "tensorflow.python.framework.random_seed:get_seed": _get_seed,
    "tensorflow.python.ops.random_ops:random_uniform": _build_random_uniform,
    "tensorflow.python.ops.array_ops:split": _build_split,
    "tensorflow.python.ops.array_ops:_constant_if_small": override_op_count(_count_size_check_ops),
    "tensorflow.python.ops.array_ops:one_hot": offset_op_count(_count_one_hot_constants),
    "tensorflow.python.ops.math_ops:_ReductionDims": _build_reduction_dims,
    "tensorflow.python.ops.math_ops:tanh": _build_tanh,
    "tensorflow.python.ops.math_ops:tensordot": _build_tensordot,
    "tensorflow.python.ops.nn_ops:dropout_v2": _build_dropout,
    "tensorflow.python.ops.nn_impl:moments": _build_moments,
    "tensorflow.python.ops.linalg_ops:norm": _build_norm,
    "tensorflow.python.ops.gradients_util:_MaybeCompile": override_op_count(
        _count_compiled_gradient_ops
    ),
    "tensorflow.python.ops.image_ops_impl:_CheckAtLeast3DImage": offset_op_count(
        _count_image_check_ops
    ),
    "tensorflow:compat.v1.eye": override_op_count(_count_eye_ops),
    "tensorflow:compat.v1.linspace": override_op_count(_count_linspace_ops),
    "tensorflow:compat.v1.matrix_diag": override_op_count(1),
    "tensorflow:compat.v1.nn.swish": override_op_count(4),
    "tensorflow:compat.v1.clip_by_global_norm": offset_op_count(1),
    "tensorflow:compat.v1.confusion_matrix": offset_op_count(3),
    "tensorflow:compat.v1.image.crop_to_bounding_box": offset_op_count(-12),
    "tensorflow:compat.v1.image.per_image_standardization": offset_op_count(1),
    "tensorflow:compat.v1.parse_example": offset_op_count(-2),
    "tensorflow:compat.v1.parse_single_example": offset_op_count(-4),
    "tensorflow:compat.v1.train.polynomial_decay": offset_op_count(1),
}
PATCHES = [
    Patch.wrap_calls(target, wrapper, all_exports=True)
    for target, wrapper in _WRAPPERS_BY_TARGET.items()
]
