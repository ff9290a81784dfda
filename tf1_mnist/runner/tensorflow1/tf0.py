"""Functions whose arguments changed in TensorFlow 1.0. Each accepts both signatures.

The arguments usually identify the signature. Where both are valid, `Settings.before_1_0` decides.
"""

import numbers
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.tensorflow1.settings import Settings, SettingsProvider
from tf1_mnist.runner.tensorflow1.type_aliases import TensorLike

_get_settings: SettingsProvider = Settings


def use_settings(get_settings: SettingsProvider) -> None:
    """Inject the settings, for which the signatures of this module's functions have no room."""
    global _get_settings
    _get_settings = get_settings


def _get_default_initializer(
    original: Function,
    store: object,
    name: str,
    shape: TensorLike = None,
    dtype: tf.DType = tf.float32,
) -> tuple[Function, bool]:
    if _get_settings().before_1_0 and dtype.is_floating:
        return tf.uniform_unit_scaling_initializer(), False
    return original(store, name, shape, dtype)


def _create_slot_variable(original: Function, *args: Any, **kwargs: Any) -> tf.Variable:
    """Let an optimizer create its variables after `reuse_variables()`, as 0.x did."""
    scope = tf.get_variable_scope()  # The slot's own scope, which ends with this call.
    scope._reuse = scope.reuse and tf.AUTO_REUSE
    return original(*args, **kwargs)


def _map_dataset(
    original: Function,
    dataset: tf.data.Dataset,
    *args: Any,
    num_threads: object = None,
    output_buffer_size: object = None,
    **kwargs: Any,
) -> tf.data.Dataset:
    """Ignore two arguments that `Dataset.map` took until 1.3. Neither changes a result."""
    return original(dataset, *args, **kwargs)


PATCHES = [
    Patch.wrap_calls(
        "tensorflow.python.ops.variable_scope:_VariableStore._get_default_initializer",
        _get_default_initializer,
    ),
    Patch.wrap_calls(
        "tensorflow.python.training.slot_creator:_create_slot_var", _create_slot_variable
    ),
    Patch.wrap_calls("tensorflow.python.data.ops.dataset_ops:DatasetV1.map", _map_dataset),
]


def initialize_all_variables() -> tf.Operation:
    """Initialize the global variables and the queues' epoch counters, which once were global."""
    epoch_counters = tf.local_variables(r"(.*/)?limit_epochs(_\d+)?/epochs:")
    return tf.variables_initializer(tf.global_variables() + epoch_counters)


def _accept_name_second(activation: Function) -> Function:
    """Accept `name` in the position of `axis`, which did not exist until 0.10."""

    def call_activation(logits: TensorLike, *args: Any, **kwargs: Any) -> tf.Tensor:
        if args and isinstance(args[0], str):
            args = (None, *args)
        return activation(logits, *args, **kwargs)

    return call_activation


softmax = _accept_name_second(tf.nn.softmax)
log_softmax = _accept_name_second(tf.nn.log_softmax)


def div(x: TensorLike, y: TensorLike, name: str | None = None) -> tf.Tensor:
    """Divide `x` by `y`. For 0.x, round a quotient of integers toward zero."""
    if _get_settings().before_1_0:
        return tf.raw_ops.Div(x=x, y=y, name=name)
    return tf.div(x, y, name)


def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> tf.Tensor:
    """Divide `x` by `y`, and round down. For 0.x, round a quotient of integers toward zero."""
    if _get_settings().before_1_0 and _get_dtype(x).is_integer:
        return tf.raw_ops.Div(x=x, y=y, name=name)
    return tf.floordiv(x, y, name)


def mod(x: TensorLike, y: TensorLike, name: str | None = None) -> tf.Tensor:
    """Return the remainder of `x / y`. For 0.x, it has the sign of `x`."""
    if _get_settings().before_1_0:
        return tf.raw_ops.Mod(x=x, y=y, name=name)
    return tf.mod(x, y, name)


def weighted_cross_entropy_with_logits(*args: Any, **kwargs: Any) -> tf.Tensor:
    """Compute the weighted loss. For 0.x, the logits precede the labels."""
    loss = tf.nn.weighted_cross_entropy_with_logits
    if _get_settings().before_1_0:
        loss = _accept_logits_first(loss, "pos_weight", "name")
    return loss(*args, **kwargs)


def _accept_logits_first(loss: Function, *later_names: str) -> Function:
    """Read positional arguments, which 1.x rejected, as 0.x's `(logits, labels, ...)`."""

    def call_loss(*args: Any, **kwargs: Any) -> tf.Tensor:
        if "targets" in kwargs:
            kwargs["labels"] = kwargs.pop("targets")
        names = ("logits", "labels", *later_names)[: len(args)]
        return loss(**dict(zip(names, args, strict=True)), **kwargs)

    return call_loss


softmax_cross_entropy_with_logits = _accept_logits_first(
    tf.nn.softmax_cross_entropy_with_logits, "dim", "name"
)
sparse_softmax_cross_entropy_with_logits = _accept_logits_first(
    tf.nn.sparse_softmax_cross_entropy_with_logits, "name"
)
sigmoid_cross_entropy_with_logits = _accept_logits_first(
    tf.nn.sigmoid_cross_entropy_with_logits, "name"
)


def _accept_inputs_first(loss: Function) -> Function:
    """Accept 0.x's `(weights, biases, inputs, labels)`, in which the third argument is a float."""

    def call_loss(*args: Any, **kwargs: Any) -> tf.Tensor:
        if len(args) > 2 and _get_dtype(args[2]).is_floating:
            labels = args[3] if len(args) > 3 else kwargs.pop("labels")
            args = (*args[:2], labels, args[2], *args[4:])
        return loss(*args, **kwargs)

    return call_loss


nce_loss = _accept_inputs_first(tf.nn.nce_loss)
sampled_softmax_loss = _accept_inputs_first(tf.nn.sampled_softmax_loss)


def _get_dtype(value: TensorLike) -> tf.DType:
    return tf.as_dtype(value.dtype if tf.is_tensor(value) else np.asarray(value).dtype)


def _has_leading_scalar(args: tuple[TensorLike, ...]) -> bool:
    if not args:
        return False
    first = args[0]
    return isinstance(first, numbers.Integral) or (tf.is_tensor(first) and first.shape.rank == 0)


def concat(*args: Any, **kwargs: Any) -> tf.Tensor:
    """Concatenate tensors, given as `(values, axis)` or 0.x's `(concat_dim, values)`."""

    def concat_axis_first(
        concat_dim: TensorLike, values: TensorLike, name: str = "concat"
    ) -> tf.Tensor:
        return tf.concat(values, concat_dim, name)

    if _has_leading_scalar(args) or "concat_dim" in kwargs:
        return concat_axis_first(*args, **kwargs)
    return tf.concat(*args, **kwargs)


def split(*args: Any, **kwargs: Any) -> list[tf.Tensor]:
    """Split a tensor, given as `(value, count, axis)` or 0.x's `(split_dim, num_split, value)`."""

    def split_axis_first(
        split_dim: TensorLike, num_split: int, value: TensorLike, name: str = "split"
    ) -> list[tf.Tensor]:
        return tf.split(value, num_split, split_dim, name=name)

    if _has_leading_scalar(args) or "split_dim" in kwargs:
        return split_axis_first(*args, **kwargs)
    return tf.split(*args, **kwargs)


def split_v(
    value: TensorLike,
    size_splits: TensorLike,
    split_dim: TensorLike = 0,
    num: int | None = None,
    name: str = "split_v",
) -> list[tf.Tensor]:
    """Split `value` along `split_dim` into parts of the sizes `size_splits`."""
    return tf.split(value, size_splits, split_dim, num, name)


def sparse_split(*args: Any, **kwargs: Any) -> list[tf.SparseTensor]:
    """Split a sparse tensor. Positional arguments, which 1.x rejected, are in 0.x's order."""
    names = ("axis", "num_split", "sp_input", "name")[: len(args)]
    return tf.sparse_split(**dict(zip(names, args, strict=True)), **kwargs)


def reverse(
    tensor: TensorLike, axis: TensorLike = None, name: str | None = None, dims: TensorLike = None
) -> tf.Tensor:
    """Reverse the axes given as indices or, as in 0.x, as one boolean per dimension."""
    axis = dims if axis is None else axis
    if tf.is_tensor(axis):
        axis = tf.where(axis)[:, 0] if axis.dtype.is_bool else axis
    elif all(isinstance(flag, bool | np.bool_) for flag in axis):
        axis = np.flatnonzero(axis)
    return tf.reverse(tensor, axis, name)


def resize_images(images: TensorLike, *args: Any, **kwargs: Any) -> tf.Tensor:
    """Resize `images` to a size, or to a height and width given separately as until 0.10."""
    if _has_leading_scalar(args) and len(args) > 1:
        args = (args[:2], *args[2:])
    return tf.image.resize_images(images, *args, **kwargs)


def batch_matmul(
    x: TensorLike, y: TensorLike, adj_x: bool = False, adj_y: bool = False, name: str | None = None
) -> tf.Tensor:
    """Multiply two batches of matrices."""
    return tf.matmul(x, y, adjoint_a=bool(adj_x), adjoint_b=bool(adj_y), name=name)


def _accept_shape(initializer: type) -> type:
    """Subclass `initializer` so that, as in 0.x, calling it with a shape returns the tensor."""

    def create_instance(cls: type, *args: Any, **kwargs: Any) -> Any:
        if "shape" in kwargs or (args and isinstance(args[0], list | tuple | tf.TensorShape)):
            return initializer()(*args, **kwargs)
        return initializer(*args, **kwargs)

    return type(initializer.__name__, (initializer,), {"__new__": create_instance})


zeros_initializer = _accept_shape(tf.zeros_initializer)
ones_initializer = _accept_shape(tf.ones_initializer)
