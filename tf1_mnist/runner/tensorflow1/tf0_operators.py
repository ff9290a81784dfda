"""`/`, `//` and `%` on tensors, which rounded toward zero until TensorFlow 1.0."""

import functools
import sys

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.tensorflow1.settings import SettingsProvider
from tf1_mnist.runner.tensorflow1.type_aliases import TensorLike

_OPERATOR_NAMES = ("div", "rdiv", "floordiv", "rfloordiv", "mod", "rmod")
_LIBRARY_NAMES = ("tensorflow", "tf_keras", "tf_slim", "tensorflow_estimator")


def create_patches(get_settings: SettingsProvider) -> list[Patch]:
    """Return the patches of the operators, which take effect if `Settings.before_1_0` is set."""
    return [
        Patch.wrap_calls(
            f"{owner}.__{name}__", functools.partial(_apply_operator, get_settings, name)
        )
        for owner in (
            "tensorflow.python.framework.tensor:Tensor",
            "tensorflow.python.ops.variables:Variable",
        )
        for name in _OPERATOR_NAMES
    ]


def _apply_operator(
    get_settings: SettingsProvider,
    name: str,
    original: Function,
    tensor: tf.Tensor,
    other: TensorLike,
) -> tf.Tensor:
    is_remainder = name.endswith("mod")
    is_changed = get_settings().before_1_0 and (is_remainder or tensor.dtype.is_integer)
    if not is_changed or _is_called_by_library():
        return original(tensor, other)
    operands = [tensor, tf.convert_to_tensor(other, tensor.dtype.base_dtype)]
    x, y = reversed(operands) if name.startswith("r") else operands
    return tf.raw_ops.Mod(x=x, y=y) if is_remainder else tf.raw_ops.Div(x=x, y=y)


def _is_called_by_library() -> bool:
    """TensorFlow's own code needs the floor, as where it wraps a negative axis."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tf1_mnist."):
        frame = frame.f_back
    return frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARY_NAMES
