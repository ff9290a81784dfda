"""The behavior of h5py 2, on which Keras 2.2.4 and its programs rely."""

import contextlib
import os
from typing import Any

import h5py
import numpy as np

from tf1_mnist.runner.patching.wrappers import Function, wrap

dataset_value = property(lambda dataset: dataset[()])


@wrap(h5py.File.__init__)
def open_file(
    original: Function,
    file: h5py.File,
    name: object,
    mode: str | None = None,
    *args: Any,
    **options: Any,
) -> None:
    """Default to mode "a" if the file is writable, and to "r" otherwise."""
    if mode is None and isinstance(name, str | os.PathLike):
        with contextlib.suppress(OSError):
            return original(file, name, "a", *args, **options)
    return original(file, name, mode or "r", *args, **options)


@wrap(h5py.AttributeManager.__getitem__)
def read_attribute(original: Function, attributes: h5py.AttributeManager, name: str) -> Any:
    """Return an attribute that was stored as bytes without decoding it."""
    value = original(attributes, name)
    if h5py.check_string_dtype(attributes.get_id(name).dtype) != ("ascii", None):
        return value
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    return np.char.encode(value.astype(str), "utf-8", "surrogateescape")
