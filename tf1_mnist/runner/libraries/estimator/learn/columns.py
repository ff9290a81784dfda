"""The feature column of `contrib.layers` for dense inputs such as images."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.feature_column.feature_column_v2 import NumericColumn

from tf1_mnist.runner.tensorflow1.op_counts import add_op_count_offset
from tf1_mnist.runner.tensorflow1.type_aliases import TensorLike, TensorNest

FeatureColumn = Any
"""A `RealValuedColumn`, or a column of `tf.feature_column`."""


class RealValuedColumn(NumericColumn):
    """A `numeric_column` whose name may be empty, for an unnamed input."""

    def build_matrix(self, features: TensorNest) -> tf.Tensor:
        """Return this column's feature as a float32 matrix with one row per example."""
        values = (features if isinstance(features, dict) else {"": features})[self.key]
        values = self.normalizer_fn(values) if self.normalizer_fn else values
        values = tf.cast(values, tf.float32)
        if values.shape.rank == 2:
            return values
        add_op_count_offset(14)  # contrib's flattening built that many more ops.
        return tf.reshape(values, [-1, *self.shape])


def real_valued_column(
    column_name: str,
    dimension: int = 1,
    default_value: TensorLike = None,
    dtype: tf.DType = tf.float32,
    normalizer: Callable[[tf.Tensor], tf.Tensor] | None = None,
) -> RealValuedColumn:
    """Return a column for `dimension` numbers per example."""
    default = None if default_value is None else tuple(np.broadcast_to(default_value, dimension))
    return RealValuedColumn(column_name, (dimension,), default, dtype, normalizer)


def infer_real_valued_columns(features: TensorNest) -> list[RealValuedColumn]:
    """Return one column for each array in `features`."""
    features_by_name = features if isinstance(features, dict) else {"": features}
    return [
        real_valued_column(name, math.prod(map(int, np.shape(values)[1:])))
        for name, values in features_by_name.items()
    ]


def infer_real_valued_columns_from_input_fn(
    input_fn: Callable[[], TensorNest],
) -> list[RealValuedColumn]:
    """Return one column for each feature that `input_fn` builds."""
    with tf.Graph().as_default():
        return infer_real_valued_columns(input_fn()[0])


def are_real_valued(columns: Iterable[FeatureColumn]) -> bool:
    """Return whether all `columns` are `RealValuedColumn`s."""
    return all(isinstance(column, RealValuedColumn) for column in columns)


def input_from_feature_columns(
    columns_to_tensors: TensorNest, feature_columns: Iterable[FeatureColumn]
) -> tf.Tensor:
    """Concatenate the columns' features, sorted by name, into one matrix."""
    columns = sorted(set(feature_columns), key=lambda column: column.name)
    if not are_real_valued(columns):
        return tf.feature_column.input_layer(columns_to_tensors, columns)
    return tf.concat([column.build_matrix(columns_to_tensors) for column in columns], 1)
