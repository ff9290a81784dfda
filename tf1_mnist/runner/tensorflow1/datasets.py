"""Restores TensorFlow 1's `tf.data`, chiefly the order of a seeded `shuffle(n).repeat()`.

1.15 fused the two transformations into one op, which used a single random stream for all epochs.
TensorFlow 2 derives new seeds for each epoch.
"""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.data.ops import dataset_ops, shuffle_op

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.tensorflow1.op_counts import add_op_count_offset, override_op_count
from tf1_mnist.runner.tensorflow1.type_aliases import TensorLike, TensorNest

_logger = logging.getLogger(__name__)

Transformation = Callable[[tf.data.Dataset], tf.data.Dataset]

# Each epoch after the first is permuted in memory. A larger one is permuted in chunks of this size.
_MAX_EPOCH_BYTES = 2**29
_ESTIMATED_STRING_BYTES = 4096
_PHILOX_ALGORITHM = 1


def shuffle_and_repeat(
    buffer_size: TensorLike, count: TensorLike = None, seed: TensorLike = None
) -> Transformation:
    """Return a transformation that shuffles a dataset and repeats it `count` times."""

    def transform_dataset(dataset: tf.data.Dataset) -> tf.data.Dataset:
        repeated = dataset.shuffle(buffer_size, seed).repeat(count)
        add_op_count_offset(-1)  # The two were one op.
        return repeated

    return transform_dataset


def batch_and_drop_remainder(batch_size: TensorLike) -> Transformation:
    """Return a transformation that batches a dataset and omits a final partial batch."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def _repeat_dataset(
    original: Function,
    dataset: tf.data.Dataset,
    count: TensorLike = None,
    *args: Any,
    **kwargs: Any,
) -> tf.data.Dataset:
    shuffled = dataset._dataset if isinstance(dataset, dataset_ops.DatasetV1Adapter) else dataset
    epoch_count = -1 if count is None else tf.get_static_value(count)
    if epoch_count is None or epoch_count in (0, 1) or not _is_seeded_shuffle(shuffled):
        return original(dataset, count, *args, **kwargs)
    call_and_count = override_op_count(1 if tf.is_tensor(count) else 2)
    return call_and_count(_build_fused_shuffle, shuffled, max(int(epoch_count) - 1, -1))


def _is_seeded_shuffle(dataset: tf.data.Dataset) -> bool:
    if not isinstance(dataset, shuffle_op._ShuffleDataset):
        return False
    seeds = [tf.get_static_value(seed) for seed in (dataset._seed, dataset._seed2)]
    return dataset._reshuffle_each_iteration is not False and seeds != [0, 0]


def _build_fused_shuffle(shuffled: tf.data.Dataset, later_epoch_count: int) -> tf.data.Dataset:
    """Repeat a shuffled dataset with one random stream. A count of -1 repeats indefinitely."""
    source, buffer_size = shuffled._input_dataset, shuffled._buffer_size
    seeds = shuffled._seed, shuffled._seed2
    first_epoch = tf.raw_ops.ShuffleDataset(
        input_dataset=source._variant_tensor,
        buffer_size=buffer_size,
        seed=seeds[0],
        seed2=seeds[1],
        reshuffle_each_iteration=False,
        **shuffled._flat_structure,
    )

    def permute_epoch(epoch: tf.Tensor, elements: TensorNest) -> tf.data.Dataset:
        length = tf.shape(tf.nest.flatten(elements)[0], out_type=tf.int64)[0]
        samples = _sample_stream(seeds, epoch * length, length)
        indices = tf.numpy_function(
            _compute_permutation, [samples, buffer_size], tf.int64, stateful=False
        )
        indices = tf.reshape(indices, [-1])
        permuted = tf.nest.map_structure(lambda component: tf.gather(component, indices), elements)
        return tf.data.Dataset.from_tensor_slices(permuted)

    if element_bytes := _estimate_element_bytes(source):
        epochs = source.batch(max(_MAX_EPOCH_BYTES // element_bytes, 1)).repeat(later_epoch_count)
        later_epochs = epochs.enumerate(1).flat_map(permute_epoch)
    else:
        # Elements of unknown shape cannot be stacked.
        _logger.debug("later epochs of %s keep TensorFlow 2's order", source.element_spec)
        later_epochs = shuffled.take(-1).repeat(later_epoch_count)
    return dataset_ops._VariantDataset(first_epoch, source.element_spec).concatenate(later_epochs)


def _estimate_element_bytes(dataset: tf.data.Dataset) -> int | None:
    total_bytes = 0
    for spec in tf.nest.flatten(dataset.element_spec):
        if not (isinstance(spec, tf.TensorSpec) and spec.shape.is_fully_defined()):
            return None
        item_bytes = _ESTIMATED_STRING_BYTES if spec.dtype == tf.string else spec.dtype.size
        total_bytes += spec.shape.num_elements() * item_bytes
    return total_bytes


def _sample_stream(
    seeds: tuple[tf.Tensor, tf.Tensor], start: tf.Tensor, count: tf.Tensor
) -> tf.Tensor:
    """Return `count` numbers of the Philox stream, which yields four per counter value."""
    samples = tf.raw_ops.StatelessRandomUniformFullIntV2(
        shape=[start % 4 + count],
        key=tf.cast([seeds[0]], tf.uint64),
        counter=tf.cast([start // 4, seeds[1]], tf.uint64),
        alg=_PHILOX_ALGORITHM,
        dtype=tf.uint32,
    )
    return tf.cast(samples, tf.int64)[start % 4 :]


def _compute_permutation(samples: np.ndarray, buffer_size: int) -> np.ndarray:
    """Simulate the shuffle buffer, from which each sample selects the next element."""
    indices = np.arange(len(samples))
    swap_indices = indices + samples % np.minimum(buffer_size, len(samples) - indices)
    order = indices.tolist()
    for index, swap_index in enumerate(swap_indices.tolist()):
        order[index], order[swap_index] = order[swap_index], order[index]
    return np.array(order, np.int64)


PATCHES = [
    Patch.wrap_calls("tensorflow.python.data.ops.dataset_ops:DatasetV2.repeat", _repeat_dataset)
]
