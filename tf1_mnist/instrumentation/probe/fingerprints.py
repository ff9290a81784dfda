"""Reduces each example of a batch to a few numbers, by which two programs' data are compared.

A fingerprint is a fixed random projection. It is linear, so rounding hardly moves it, and a change
of scale can be undone after it was recorded.
"""

import itertools

import numpy as np

FINGERPRINT_SIZE = 3
_MAX_PERMUTED_RANK = 3
_MAX_CHUNK_SIZE = 2**22


def is_one_hot(batch):
    """Return whether `batch` is a matrix of zeros with a single 1 in each row."""
    if batch.ndim != 2 or batch.shape[1] < 2:
        return False
    return bool(np.all((batch == 0) | (batch == 1)) and np.all(batch.sum(axis=1) == 1))


def squeeze_shape(shape):
    """Return `shape` without its axes of length 1."""
    return tuple(length for length in shape if length != 1)


def list_axis_orders(example_shape):
    """Return the permutations of an example's squeezed axes, the identity first."""
    axes = range(len(squeeze_shape(example_shape)))
    return list(itertools.permutations(axes)) if len(axes) <= _MAX_PERMUTED_RANK else [tuple(axes)]


def create_projection(size):
    """Return the matrix that maps a flat example with `size` numbers to its fingerprint."""
    return np.random.RandomState(0).randn(size, FINGERPRINT_SIZE) / np.sqrt(size)


class Fingerprinter(object):
    """Computes the fingerprints of one input. A one-hot row counts as its class index.

    Attributes:
        is_one_hot: Whether the first batch was one-hot.
    """

    def __init__(self, first_batch, axis_orders):
        """`axis_orders` lists the layouts of an example, each of which gets a fingerprint."""
        self.is_one_hot = is_one_hot(first_batch)
        shape = squeeze_shape(first_batch.shape[1:])
        if self.is_one_hot:
            self._projection = create_projection(1)
            return
        indices = np.arange(int(np.prod(shape))).reshape(shape)
        projection = create_projection(indices.size)
        self._projection = np.hstack(
            [projection[np.argsort(indices.transpose(order).ravel())] for order in axis_orders]
        )

    def flatten_examples(self, batch):
        """Return `batch` as a matrix with one example in each row."""
        if not self.is_one_hot:
            return batch.reshape(len(batch), -1)
        # A row that is not one-hot after all gets a value that no class index has.
        excess = np.abs(1 - batch.max(axis=1)) + np.abs(1 - batch.sum(axis=1, dtype=float))
        return (batch.argmax(axis=1) + np.pi * excess)[:, None]

    def compute_fingerprints(self, rows):
        """Return `FINGERPRINT_SIZE` columns for each axis order, given flattened examples."""
        # In float64, so that an example's fingerprint does not depend on its index in the batch.
        chunk_length = max(1, _MAX_CHUNK_SIZE // rows.shape[1])
        chunks = (rows[start : start + chunk_length] for start in range(0, len(rows), chunk_length))
        return np.vstack(
            [np.dot(chunk.astype(float), self._projection) for chunk in chunks]
        ).astype(np.float32)
