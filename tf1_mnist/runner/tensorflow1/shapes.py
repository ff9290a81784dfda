"""Accepts an integral float as a dimension, and a one-element eager tensor as a scalar."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function

_FLOAT_TYPES = float, np.floating


def _accept_integral_floats(original: Function) -> Function:
    # Not `Patch.wrap_calls`: every shape is built here, so its extra call would be measurable.
    def init_dimension(dimension: tf.Dimension, value: Any) -> None:
        is_integral_float = isinstance(value, _FLOAT_TYPES) and float(value).is_integer()
        original(dimension, int(value) if is_integral_float else value)

    return init_dimension


def _convert_to_int(tensor: tf.Tensor) -> int:
    return int(np.squeeze(tensor._numpy()))


def _convert_to_float(tensor: tf.Tensor) -> float:
    return float(np.squeeze(tensor._numpy()))


PATCHES = [
    Patch("tensorflow.python.framework.tensor_shape:Dimension.__init__", _accept_integral_floats),
    Patch.replace_value(
        "tensorflow.python.framework.ops:_EagerTensorBase.__int__", _convert_to_int
    ),
    Patch.replace_value(
        "tensorflow.python.framework.ops:_EagerTensorBase.__float__", _convert_to_float
    ),
]
