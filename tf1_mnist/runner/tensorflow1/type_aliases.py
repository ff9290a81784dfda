"""Names for the argument types of TensorFlow and Keras, which ship no type information."""

from typing import Any, TypeAlias

TensorLike: TypeAlias = Any
"""A value that `tf.convert_to_tensor` accepts."""
TensorNest: TypeAlias = Any
"""A tensor, or a list, tuple or dictionary of them at any depth."""
Scope: TypeAlias = Any
"""A `tf.VariableScope`, its name, or None."""
Reuse: TypeAlias = Any
"""True, None or `tf.AUTO_REUSE`."""
Cell: TypeAlias = Any
"""An `RNNCell`, or an object with its interface."""
Layer: TypeAlias = Any
"""A layer of `tf.layers`, `tf.keras` or Keras 2.2.4."""
Model: TypeAlias = Any
"""A model of `tf.keras` or Keras 2.2.4."""
Callback: TypeAlias = Any
"""A callback of `tf.keras` or Keras 2.2.4."""
Optimizer: TypeAlias = Any
"""An optimizer of `tf.train`, `tf.keras` or Keras 2.2.4."""
