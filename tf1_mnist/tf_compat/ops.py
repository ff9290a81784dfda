"""Op definitions and eager execution of single ops, which need private TensorFlow APIs."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from tf1_mnist.tf_compat.imports import Tensor, import_quietly, tf

OpDef = Any
"""A `tensorflow.OpDef` message. TensorFlow ships no type annotations."""


def get_op_def(op_type: str) -> OpDef | None:
    """Return the registered definition of `op_type`, or None if this TensorFlow lacks the op."""
    return import_quietly("tensorflow.python.framework.op_def_registry").get(op_type)


def enter_eager_mode() -> AbstractContextManager[None]:
    """Return a context manager in which ops execute eagerly, even inside a default graph."""
    return import_quietly("tensorflow.python.eager.context").eager_mode()


def call_raw_op(
    op_type: str, inputs: Sequence[Tensor | list[Tensor]], attributes: Mapping[str, object]
) -> list[Tensor]:
    """Call a function of `tf.raw_ops` with positional inputs.

    The public wrapper accepts only keywords, and these do not always equal the input names in
    the op's definition.

    Args:
        op_type: The op's name, such as "MatMul".
        inputs: One tensor or list of tensors for each input of the op's definition.
        attributes: The attributes that TensorFlow cannot infer from `inputs`.

    Returns:
        The op's outputs as a flat list.
    """
    return tf.nest.flatten(getattr(tf.raw_ops, op_type).__wrapped__(*inputs, **attributes))
