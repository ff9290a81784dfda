"""Faster matrix products under XLA. Each equals `tf.matmul` for any finite operands."""

import math

from tf1_mnist.tf_compat.imports import Tensor, tf

# A product with fewer columns leaves vector lanes empty.
_VECTOR_WIDTH = 16
# Skipping zero rows is faster up to this fraction of nonzero rows, for weights of this size.
_MAX_NONZERO_FRACTION = 0.16
_MIN_WEIGHT_SIZE = 100_000


def multiply_matrices(a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool) -> Tensor:
    """Compute `tf.matmul`. A weight's gradient transposes `a`, and an input's gradient `b`."""
    if a.shape.is_fully_defined() and b.shape.is_fully_defined():
        if transpose_a and not transpose_b:
            if b.shape[1] < _VECTOR_WIDTH:
                return _multiply_transposed(a, b)
            if a.shape[1] * b.shape[1] >= _MIN_WEIGHT_SIZE:
                return _compute_weight_gradient(a, b)
        elif transpose_b and not transpose_a and b.shape.num_elements() >= _MIN_WEIGHT_SIZE:
            return _compute_input_gradient(a, b)
    return tf.matmul(a, b, transpose_a, transpose_b)


def _multiply_transposed(a: Tensor, b: Tensor) -> Tensor:
    # Without two rows of padding, XLA would fold the transposes away again.
    padded = tf.pad(tf.transpose(b), [[0, 2], [0, 0]])
    return tf.transpose(tf.matmul(padded, a)[:-2])


def _compute_weight_gradient(a: Tensor, b: Tensor) -> Tensor:
    is_sparse, indices = _find_nonzero_rows(b)
    return tf.cond(
        is_sparse,
        lambda: tf.matmul(tf.gather(a, indices), tf.gather(b, indices), transpose_a=True),
        lambda: tf.matmul(a, b, transpose_a=True),
    )


def _compute_input_gradient(a: Tensor, b: Tensor) -> Tensor:
    is_sparse, indices = _find_nonzero_rows(a)

    def multiply_nonzero_rows() -> Tensor:
        product = tf.matmul(tf.gather(a, indices), b, transpose_b=True)
        return tf.matmul(tf.one_hot(indices, a.shape[0], axis=0, dtype=a.dtype), product)

    return tf.cond(is_sparse, multiply_nonzero_rows, lambda: tf.matmul(a, b, transpose_b=True))


def _find_nonzero_rows(gradient: Tensor) -> tuple[Tensor, Tensor]:
    """Return whether few rows are nonzero, and a fixed number of indices that include them.

    With logits as large as deep-net's, a correctly classified image has a gradient of exactly zero.
    """
    is_nonzero = tf.cast(tf.reduce_any(tf.not_equal(gradient, 0), axis=1), tf.float32)
    max_row_count = math.ceil(int(gradient.shape[0]) * _MAX_NONZERO_FRACTION)
    return tf.reduce_sum(is_nonzero) <= max_row_count, tf.math.top_k(
        is_nonzero, max_row_count
    ).indices
