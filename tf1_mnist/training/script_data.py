"""The read-only `mnist` that a script sees under `train`."""

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import numpy as np

from tf1_mnist.data.loader import scale_pixels, to_one_hot
from tf1_mnist.training.schedule import Examples
from tf1_mnist.tutorials.training_loops import create_edit_error


def make_read_only(array: np.ndarray) -> np.ndarray:
    """Clear the `writeable` flag of `array`, and return it."""
    array.flags.writeable = False
    return array


def create_script_data(examples: Examples, path: Path) -> object:
    """Create a script's `mnist`, which raises `InputError` for any use that could change the data.

    Args:
        examples: The training set. It is converted only if the script reads it.
        path: The script's file, for error messages.
    """
    getters: dict[str, Callable[[], object]] = {
        "num_examples": lambda: len(examples.labels),
        "images": lambda: make_read_only(
            scale_pixels(examples.images).reshape(len(examples.labels), -1)
        ),
        "labels": lambda: make_read_only(to_one_hot(examples.labels)),
    }
    return _create_view(
        "mnist", {"train": lambda: _create_view("mnist.train", getters, path)}, path
    )


def _create_view(name: str, getters: dict[str, Callable[[], object]], path: Path) -> object:
    values: dict[str, object] = {}

    class ReadOnlyView:
        def __getattr__(self, attribute: str) -> object:
            if attribute.startswith("__"):
                raise AttributeError(attribute)
            if attribute not in getters:
                cause = f"`{name}.{attribute}` is used outside the `__main__` block"
                raise create_edit_error(path, cause)
            if attribute not in values:
                values[attribute] = getters[attribute]()
            return values[attribute]

        def __setattr__(self, attribute: str, value: object) -> NoReturn:
            raise create_edit_error(path, f"`{name}.{attribute}` is assigned")

        def __iter__(self) -> NoReturn:
            raise create_edit_error(path, f"`{name}` is iterated")

    return ReadOnlyView()
