"""Builds a variable's regularization loss once. TensorFlow 2 rebuilds it on each use."""

from typing import Any

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function


def _get_single_variable(original: Function, store: Any, name: str, **options: Any) -> tf.Variable:
    regularizer = options.pop("regularizer", None)
    is_new = name not in store._vars
    variable = original(store, name, **options)
    if regularizer and is_new:
        with tf.colocate_with(variable), tf.name_scope(f"{name}/Regularizer/"), tf.init_scope():
            loss = regularizer(variable)
        if loss is not None:
            tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


PATCHES = [
    Patch.wrap_calls(
        "tensorflow.python.ops.variable_scope:_VariableStore._get_single_variable",
        _get_single_variable,
    )
]
