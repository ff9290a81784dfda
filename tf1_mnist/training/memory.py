"""Rejects a model that cannot fit in memory, before it is built."""

import contextlib
from itertools import pairwise
from pathlib import Path

import psutil

from tf1_mnist.data.idx import CLASS_COUNT, IMAGE_SIZE, PIXEL_COUNT
from tf1_mnist.errors import InputError
from tf1_mnist.tutorials.settings import Settings

_TENSORFLOW_BYTES = 500_000_000
# A weight, its gradient and Adam's two averages; or, without those, the copies for the result.
_COPIES_PER_WEIGHT = 4
# What an LSTM keeps of each unit and row for its backward pass: gates, states and their products.
_LSTM_ACTIVATIONS_PER_UNIT = 10
# A container's limit, under either version of Linux's control groups.
_CGROUP_LIMIT_FILES = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def check_model_size(settings: Settings) -> None:
    """Raise `InputError` if a model with `settings` needs more than the free memory."""
    required, free = estimate_model_bytes(settings), get_free_bytes()
    # If TensorFlow itself barely fits, a smaller model would not help, so a small one may try.
    if required > max(free - _TENSORFLOW_BYTES, _TENSORFLOW_BYTES):
        raise InputError(
            f"This model needs at least {(required + _TENSORFLOW_BYTES) / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. Give smaller hidden layers or a smaller batch."
        )


def estimate_model_bytes(settings: Settings) -> int:
    """Return a lower bound on the bytes of the weights and of one batch's activations."""
    hidden = settings.hidden or ()
    if settings.cell:
        (units,) = hidden
        weights = (IMAGE_SIZE + units) * 4 * units
        activations = PIXEL_COUNT + IMAGE_SIZE * units * _LSTM_ACTIVATIONS_PER_UNIT
    else:
        sizes = PIXEL_COUNT, *hidden, CLASS_COUNT
        weights = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
        activations = sum(sizes)
    return 4 * (weights * _COPIES_PER_WEIGHT + activations * settings.batch_size)


def get_free_bytes() -> int:
    """Return the available memory, at most the container's limit."""
    limits = [psutil.virtual_memory().available]
    for name in _CGROUP_LIMIT_FILES:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(name).read_bytes()))
    return min(limits)
