"""The rows of each training step and the steps that log. Both engines share them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tf1_mnist.data import Batches, MnistArrays
from tf1_mnist.data.loader import VALIDATION_SIZE
from tf1_mnist.tutorials.port import Port
from tf1_mnist.tutorials.settings import Settings

# Small enough that progress, checkpoints and Ctrl-C never wait long.
_MAX_CHUNK_STEPS = 50
_MAX_CHUNK_IMAGES = 5000


class Examples(NamedTuple):
    """uint8 images of shape (n, 28, 28), and their classes."""

    images: np.ndarray
    labels: np.ndarray

    def select_rows(self, rows: np.ndarray | slice) -> "Examples":
        """Return the examples at the indices `rows`."""
        return Examples(self.images[rows], self.labels[rows])


@dataclass(frozen=True)
class StepChunk:
    """Consecutive steps that an engine can take in one call."""

    rows: np.ndarray
    """Shape (steps, batch size)."""
    steps_done: int
    """The step count after this chunk."""
    ends_in_log_line: bool
    test_rows: np.ndarray


def split_dataset(dataset: MnistArrays) -> tuple[Examples, Examples]:
    """Return the training and test examples. No tutorial uses the validation rows."""
    # A dataset smaller than MNIST holds out the same fraction.
    validation_size = min(VALIDATION_SIZE, len(dataset.train_labels) // 12)
    train = Examples(dataset.train_images, dataset.train_labels).select_rows(
        slice(validation_size, None)
    )
    return train, Examples(dataset.test_images, dataset.test_labels)


def get_max_chunk_steps(settings: Settings) -> int:
    """Return the largest number of steps in a chunk."""
    return max(1, min(_MAX_CHUNK_STEPS, _MAX_CHUNK_IMAGES // settings.batch_size))


def iterate_step_chunks(
    port: Port, settings: Settings, sizes: tuple[int, int], seed: int, start: int = 0
) -> Iterator[StepChunk]:
    """Yield the steps of a run, with the batches that the script's loader would draw.

    Args:
        port: Supplies the loader's era and the log interval.
        settings: Supplies the batch size and the run's length.
        sizes: The numbers of training and test examples.
        seed: The loader's seed.
        start: The number of steps to skip.
    """
    # The splits share a generator, so a test batch changes the training set's later shuffles.
    rng = np.random.RandomState(seed)
    train, test = (Batches(np.arange(n), np.arange(n), port.era, rng) for n in sizes)
    batch_size, log_every = settings.batch_size, port.log_every
    total_steps, max_steps = settings.count_steps(train.num_examples), get_max_chunk_steps(settings)
    pending = []
    for step in range(1, total_steps + 1):
        rows, _ = train.draw_batch(batch_size)
        ends_epoch = step % (train.num_examples // batch_size) == 0
        is_due = port.log is not None and ((step - 1) % log_every == 0 if log_every else ends_epoch)
        test_rows = test.draw_batch(batch_size)[0] if is_due and log_every else rows[:0]
        if step > start:
            pending.append(rows)
            if is_due or step % max_steps == 0 or step == total_steps:
                yield StepChunk(np.stack(pending), step, is_due, test_rows)
                pending = []
