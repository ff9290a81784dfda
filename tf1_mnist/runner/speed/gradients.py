"""Two gradient functions that compute the same values with faster kernels.

Each builds as many ops as TensorFlow's own, because the op count seeds later random ops.
"""

import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from tf1_mnist.runner.patching.patches import Patch

_logger = logging.getLogger(__name__)

_Gradients = Sequence[tf.Tensor]
_GradientFunction = Callable[[tf.Operation, tf.Tensor], _Gradients]
_Registry = dict[str, dict[str, Any]]

_MIN_LARGE_MATRIX_SIZE = 2**19


def _override_gradients(registry: _Registry) -> _Registry:
    wrappers = {"Pow": _build_pow_gradient}
    if _has_cpu_feature("AVX512F"):
        wrappers["MatMul"] = _build_matmul_gradient
    for op_type, wrapper in wrappers.items():
        entry = registry[op_type]
        entry["type"] = functools.partial(wrapper, entry["type"])
    return registry


def _has_cpu_feature(name: str) -> bool:
    core = np._core if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else np.core  # type: ignore[attr-defined]
    return core._multiarray_umath.__cpu_features__.get(name, False)


def _build_pow_gradient(
    original: _GradientFunction, op: tf.Operation, upstream: tf.Tensor
) -> _Gradients:
    """Bypass the `pow(x, 1)` in the gradient of `pow(x, 2)`: 25% of a small autoencoder's step."""
    gradients = original(op, upstream)
    exponent = op.inputs[1]
    if tf.executing_eagerly() or exponent.shape.rank != 0 or tf.get_static_value(exponent) != 2:
        return gradients
    product = gradients[0].op
    while product.type in ("Reshape", "Sum"):
        product = product.inputs[0].op
    if product.type == "Mul" and product.inputs[1].op.type == "Pow":
        product._update_input(1, product.inputs[1].op.inputs[0])
        _logger.debug("simplified the gradient of %s", op.name)
    return gradients


def _build_matmul_gradient(
    original: _GradientFunction, op: tf.Operation, upstream: tf.Tensor
) -> _Gradients:
    """Use the batched kernel for a large transposed matrix: up to 2.5x as fast with AVX-512."""
    x, weights = op.inputs
    weight_count = weights.shape.num_elements() or 0
    if tf.executing_eagerly() or x.dtype != tf.float32 or weight_count < _MIN_LARGE_MATRIX_SIZE:
        return original(op, upstream)
    if op.get_attr("transpose_a") or op.get_attr("transpose_b"):
        return original(op, upstream)
    _logger.debug("using BatchMatMulV2 in the gradient of %s", op.name)
    return (
        tf.raw_ops.BatchMatMulV2(x=upstream, y=weights, adj_y=True, name="MatMul"),
        tf.raw_ops.MatMul(a=x, b=upstream, transpose_a=True),
    )


PATCHES = [
    Patch("tensorflow.python.framework.ops:_gradient_registry._registry", _override_gradients)
]
