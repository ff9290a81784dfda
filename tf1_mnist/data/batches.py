"""The order in which TensorFlow 1's loader returned batches."""

import enum
import sys
from typing import Any

import numpy as np


class Era(str, enum.Enum):
    """The two behaviors that the loader had."""

    EARLY = "early"
    """TensorFlow 0.x to 1.0: starts in file order and drops what is left of each epoch."""
    LATE = "late"
    """TensorFlow 1.12 to 1.15: starts shuffled and carries what is left into the next epoch."""


class Batches:
    """Draws batches from two arrays, which it reorders at every shuffle as the original did.

    Args:
        images: An array with one row per example.
        labels: An array of the same length.
        era: The loader's behavior.
        rng: A `numpy.random.RandomState`, or `numpy.random` itself for the global generator.
    """

    # TF1 programs read and assign the underscored attributes, so they keep their old names.
    def __init__(self, images: np.ndarray, labels: np.ndarray, era: Era | str, rng: Any) -> None:
        if len(images) != len(labels):
            raise ValueError(f"There are {len(images)} images but {len(labels)} labels.")
        self._images, self._labels = images, labels
        self._num_examples = len(images)
        self._epochs_completed = 0
        self._index_in_epoch = 0
        # A module cannot be copied or pickled, and programs do both to their data sets.
        self._era, self._rng = Era(era), None if rng is np.random else rng
        self._spare: np.ndarray | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spare": None}

    @property
    def images(self) -> np.ndarray:
        return self._images

    @property
    def labels(self) -> np.ndarray:
        return self._labels

    @property
    def num_examples(self) -> int:
        return self._num_examples

    @property
    def epochs_completed(self) -> int:
        return self._epochs_completed

    def draw_batch(self, size: int, shuffle: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return the next `size` images and labels, shuffling between epochs if `shuffle` is set.

        Raises:
            ValueError: If `size` exceeds the number of examples in the early era.
        """
        is_first_batch = self._epochs_completed == self._index_in_epoch == 0
        if is_first_batch and shuffle and self._era is Era.LATE:
            self._shuffle_rows()
        remaining = self._num_examples - self._index_in_epoch
        if size <= remaining:
            return self._take_rows(size)
        if self._era is Era.EARLY and size > self._num_examples:
            raise ValueError(
                f"A batch of {size} exceeds the {self._num_examples} examples. "
                "Give a smaller batch size."
            )

        rest_images, rest_labels = self._take_rows(remaining)
        self._epochs_completed += 1
        self._index_in_epoch = 0
        if shuffle:
            self._shuffle_rows()
        if self._era is Era.EARLY:
            return self._take_rows(size)
        images, labels = self._take_rows(size - remaining)
        return np.concatenate([rest_images, images]), np.concatenate([rest_labels, labels])

    def _take_rows(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(self._index_in_epoch, self._index_in_epoch + size)
        self._index_in_epoch = rows.stop
        return self._images[rows], self._labels[rows]

    def _shuffle_rows(self) -> None:
        order = (self._rng or np.random).permutation(self._num_examples)
        spare, self._spare = self._spare, self._images
        # Fresh memory costs more than the copying, so the array from before the last shuffle is
        # filled again, unless the program still holds it or one of its batches.
        is_unused = sys.getrefcount(spare) == sys.getrefcount(order)
        if is_unused and _is_reusable(spare, self._images, len(order)):
            self._images = self._images.take(order, axis=0, out=spare, mode="clip")
        else:
            self._images = self._images[order]
        self._labels = self._labels[order]


def _is_reusable(spare: Any, images: Any, rows: int) -> bool:
    if not type(spare) is type(images) is np.ndarray:
        return False
    is_compatible = (spare.shape, spare.dtype, len(spare)) == (images.shape, images.dtype, rows)
    return is_compatible and spare.flags.owndata and spare.flags.writeable
