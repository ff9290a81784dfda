"""Feeds arrays to a graph with the batches and the order of `contrib.learn`'s `fit(x, y)`."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from tf1_mnist.runner.tensorflow1.type_aliases import TensorNest

_SHUFFLE_SEED = 42


class Feeder(tf.train.SessionRunHook):
    """Feeds shuffled epochs indefinitely if `training`, and otherwise one epoch in order."""

    def __init__(
        self, x: TensorNest, y: TensorNest, batch_size: int | None, *, training: bool = False
    ) -> None:
        labels = None if y is None else _convert_arrays(y, _squeeze_labels)
        self._arrays = _convert_arrays(x, _expand_features), labels
        self._batches = _generate_batch_indices(
            len(tf.nest.flatten(self._arrays)[0]), batch_size, training=training
        )
        self._feeds: dict[tf.Tensor, np.ndarray] = {}

    def input_fn(self) -> tuple[TensorNest, TensorNest]:
        return tf.nest.map_structure(self._create_placeholder, self._arrays)

    def _create_placeholder(self, array: np.ndarray | None) -> tf.Tensor | None:
        if array is None:
            return None
        name = "output" if array is self._arrays[1] else "input"
        placeholder = tf.placeholder(array.dtype, [None, *array.shape[1:]], name)
        self._feeds[placeholder] = array
        return placeholder

    def before_run(self, run_context: object) -> tf.train.SessionRunArgs:
        rows = next(self._batches, None)
        if rows is None:
            raise tf.errors.OutOfRangeError(None, None, "End of the input arrays.")
        feeds = {placeholder: array[rows] for placeholder, array in self._feeds.items()}
        return tf.train.SessionRunArgs(None, feeds)


def numpy_input_fn(
    x: TensorNest,
    y: TensorNest = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    **options: Any,
) -> Callable[[], TensorNest]:
    """Call `tf.estimator`'s `numpy_input_fn`, with shuffling by default."""
    options.setdefault("shuffle", True)  # `tf.estimator`'s has no default.
    return tf.estimator.inputs.numpy_input_fn(x, y, batch_size, num_epochs, **options)


def _generate_batch_indices(
    count: int, batch_size: int | None, *, training: bool
) -> Iterator[np.ndarray]:
    size, rng = batch_size or count, np.random.RandomState(_SHUFFLE_SEED)
    epochs = map(rng.permutation, itertools.repeat(count)) if training else [np.arange(count)]
    for order in epochs:
        yield from np.split(order, range(size, count, size))


def _convert_arrays(values: TensorNest, reshape: Callable[[np.ndarray], np.ndarray]) -> TensorNest:
    if isinstance(values, dict):
        return {key: reshape(np.asarray(value)) for key, value in values.items()}
    return reshape(np.asarray(values))


def _expand_features(features: np.ndarray) -> np.ndarray:
    return features[:, None] if features.ndim == 1 else features


def _squeeze_labels(labels: np.ndarray) -> np.ndarray:
    return labels[:, 0] if labels.shape[1:2] == (1,) else labels
