"""`np.load` for dictionaries of weights and ragged lists, which it read until NumPy 1.16.2."""

import pickle
from typing import IO, Any

import numpy.lib.format

from tf1_mnist.runner.patching.wrappers import Function, wrap

_ALLOWED_GLOBALS = {
    "numpy": {"_frombuffer", "_reconstruct", "dtype", "ndarray", "scalar"},
    "builtins": {"complex", "frozenset", "set"},
    "collections": {"OrderedDict"},
    "_codecs": {"encode"},
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _ALLOWED_GLOBALS.get(module.partition(".")[0], ()):
            raise ValueError(
                f"The file holds a {module}.{name}, and loading that can run code. "
                "If you trust the file, pass allow_pickle=True to np.load."
            )
        return super().find_class(module, name)


@wrap(numpy.lib.format.read_array)
def read_array(
    original: Function,
    fp: IO[bytes],
    allow_pickle: bool = False,
    pickle_kwargs: dict[str, Any] | None = None,
    **options: Any,
) -> numpy.ndarray:
    """Load an object array without `allow_pickle` if its pickle contains only data types."""
    # Latin-1 reads Python 2's arrays, and agrees with NumPy's default on ASCII.
    pickle_options = dict(pickle_kwargs or {})
    if pickle_options.get("encoding") != "bytes":
        pickle_options["encoding"] = "latin1"
    try:
        return original(fp, allow_pickle, pickle_options, **options)
    except ValueError as error:
        if not str(error).startswith("Object arrays"):
            raise
    # NumPy raises after the header, where the pickle begins.
    return _DataUnpickler(fp, **pickle_options).load()
