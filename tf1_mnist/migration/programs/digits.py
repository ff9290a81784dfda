"""Recognises MNIST's images in an array, however they were scaled, shaped or padded."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from tf1_mnist import data

SIDE = 28
TRAINING_IMAGES = 60_000
_CHUNK = 2000


@functools.cache
def all_digits() -> tuple[np.ndarray, np.ndarray]:
    """The training images and then the test images, and their labels."""
    digits = data.load_dataset()
    images = np.concatenate([digits.train_images, digits.test_images])
    return images, np.concatenate([digits.train_labels, digits.test_labels])


@dataclass(frozen=True, eq=False)
class Digits:
    """An array of MNIST's images, as the places where they stand and what was done to them."""

    rows: np.ndarray
    black: float
    white: float
    padding: int
    shape: tuple[int, ...]
    """Of one example."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray | slice) -> np.ndarray:
        border = [(0, 0), *[(self.padding, self.padding)] * 2]
        pixels = np.pad(all_digits()[0][self.rows[chosen]], border).reshape(-1, *self.shape)
        return np.float32(self.black + (self.white - self.black) / 255 * pixels)  # type: ignore[return-value]


def find_digits(array: np.ndarray) -> Digits | None:
    side = math.isqrt(array[0].size)
    padding, odd = divmod(side - SIDE, 2)
    black, white = float(array[:_CHUNK].min()), float(array[:_CHUNK].max())
    if side**2 != array[0].size or padding < 0 or odd or not black < white:
        return None
    places = {image.tobytes(): row for row, image in enumerate(all_digits()[0])}
    found = Digits(np.zeros(len(array), np.int32), black, white, padding, array.shape[1:])
    for start in range(0, len(array), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        inner = slice(padding, padding + SIDE)
        scaled = (array[chunk].reshape(-1, side, side)[:, inner, inner] - black) / (white - black)
        pixels = np.rint(255 * scaled).astype(np.uint8)
        found.rows[chunk] = [places.get(image.tobytes(), 0) for image in pixels]
        if not np.abs(found[chunk] - array[chunk]).max() <= 1e-6 * (white - black):
            return None
    return found
