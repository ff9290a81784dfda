"""`read_data_sets` and `DataSet`, with the interface of TensorFlow 1's MNIST loader."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from tf1_mnist.data.batches import Batches, Era
from tf1_mnist.data.idx import CLASS_COUNT, PIXEL_COUNT
from tf1_mnist.data.sources import load_dataset
from tf1_mnist.errors import InputError

VALIDATION_SIZE = 5000
# The loader multiplied by this; dividing by 255 rounds some pixels differently.
PIXEL_SCALE = np.float32(1.0 / 255.0)
_FAKE_EXAMPLES = 10_000


def scale_pixels(images: np.ndarray) -> np.ndarray:
    """Convert bytes to float32 values from 0 to 1."""
    return np.multiply(images, PIXEL_SCALE, dtype=np.float32)


def to_one_hot(labels: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Convert class indices to one-hot rows of `dtype`."""
    return np.eye(CLASS_COUNT, dtype=dtype)[labels]


class DataSet(Batches):
    """One split, from `images` of shape (n, rows, columns, 1).

    The other arguments are those of `read_data_sets`.
    """

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = np.float32,
        reshape: bool = True,
        seed: int | None = None,
        *,
        era: Era | str = Era.LATE,
        rng: Any = None,
    ) -> None:
        dtype = np.dtype(getattr(dtype, "as_numpy_dtype", dtype))
        if dtype not in (np.uint8, np.float32):
            raise TypeError(f"`dtype` must be uint8 or float32. Received: dtype={dtype}.")
        rng = rng or np.random.RandomState()
        if seed is not None:
            rng.seed(seed)
        if not fake_data:
            if reshape:
                images = images.reshape(len(images), images.shape[1] * images.shape[2])
            if dtype == np.float32:
                images = scale_pixels(images)
        super().__init__(images, labels, era, rng)
        self.one_hot = one_hot
        if fake_data:
            self._num_examples = _FAKE_EXAMPLES

    def next_batch(
        self, batch_size: int, fake_data: bool = False, shuffle: bool = True
    ) -> tuple[Any, Any]:
        """Return the next `batch_size` images and labels."""
        if fake_data:
            label = [1] + [0] * (CLASS_COUNT - 1) if self.one_hot else 0
            return [[1] * PIXEL_COUNT] * batch_size, [label] * batch_size
        return self.draw_batch(batch_size, shuffle)


class Datasets(NamedTuple):
    """The three splits."""

    train: DataSet
    validation: DataSet
    test: DataSet


def read_data_sets(
    train_dir: str | os.PathLike[str] | None = None,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = np.float32,
    reshape: bool = True,
    validation_size: int = VALIDATION_SIZE,
    seed: int | None = None,
    source_url: str | None = None,
    *,
    era: Era | str = Era.LATE,
    rng: Any = None,
) -> Datasets:
    """Read an MNIST-format dataset. Nothing is downloaded or written.

    Args:
        train_dir: A directory or file with the dataset. By default the bundled MNIST.
        fake_data: Whether to read nothing, for `next_batch(..., fake_data=True)`.
        one_hot: Whether labels are one-hot rows instead of class indices.
        dtype: float32 for pixels from 0 to 1, or uint8 for the stored bytes.
        reshape: Whether images have the shape (784,) instead of (28, 28, 1).
        validation_size: The number of leading training examples to hold out.
        seed: The seed of the shuffles.
        source_url: Accepted for compatibility, but only together with `train_dir`.
        era: The order of the batches.
        rng: The generator that the three splits share. By default a private one.

    Returns:
        The training, validation and test splits.

    Raises:
        InputError: If the dataset is missing or invalid, or `validation_size` exceeds it.
    """
    rng = rng or np.random.RandomState()

    def create_split(images: Any, labels: Any) -> DataSet:
        return DataSet(images, labels, fake_data, one_hot, dtype, reshape, seed, era=era, rng=rng)

    if fake_data:
        return Datasets(create_split([], []), create_split([], []), create_split([], []))
    if source_url and train_dir is None:
        raise InputError(
            f"Nothing is downloaded. Fetch {source_url} and pass its directory as train_dir."
        )
    # One-hot labels always had ten columns. Plain ones could be any byte, as EMNIST's letters are.
    dataset = load_dataset(train_dir, CLASS_COUNT if one_hot else 256)
    if not 0 <= validation_size <= len(dataset.train_images):
        raise InputError(
            f"validation_size is {validation_size}. Give 0 to {len(dataset.train_images)}."
        )

    def select_rows(images: np.ndarray, labels: np.ndarray, rows: slice) -> DataSet:
        labels = to_one_hot(labels[rows]) if one_hot else labels[rows].copy()
        return create_split(images[rows, ..., None], labels)

    splits = Datasets(
        select_rows(dataset.train_images, dataset.train_labels, slice(validation_size, None)),
        select_rows(dataset.train_images, dataset.train_labels, slice(validation_size)),
        select_rows(dataset.test_images, dataset.test_labels, slice(None)),
    )
    for split in splits:  # Programs may write to the arrays.
        split._images = np.require(split._images, requirements=["WRITEABLE", "OWNDATA"])
    return splits
