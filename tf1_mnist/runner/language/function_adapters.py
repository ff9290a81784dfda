"""The adapter for each function and method whose behavior has changed. `calls` routes to it."""

import builtins
import csv
import functools
import io
import pickle
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tf1_mnist.runner.language import arrays, files, promotion


def _accept_any_population(sample: Callable[..., Any]) -> Callable[..., Any]:
    def call_adapted(population: Any, *args: Any, **options: Any) -> Any:
        is_sequence = isinstance(population, Sequence)
        return sample(population if is_sequence else tuple(population), *args, **options)

    return call_adapted


def _accept_numpy_seed(seed: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a=None, **options: seed(int(a) if isinstance(a, np.integer) else a, **options)


_UFUNCS = (
    "add subtract multiply divide true_divide floor_divide power mod remainder fmod left_shift "
    "maximum minimum fmax fmin greater greater_equal less less_equal equal not_equal"
)
# The module, the function names, and the decorator that restores their old behavior.
_ADAPTERS: list[tuple[Any, str, Callable[[Any], Any]]] = [
    (np, _UFUNCS, arrays.promote_arguments(0, 2)),
    (np, "where", arrays.promote_arguments(1, 3)),
    (np, "clip", arrays.promote_arguments(0, 3)),
    (np, "array asarray asanyarray uint8 int8", arrays.adapt_conversion),
    (np, "shape ndim size unique sort save savez savez_compressed", arrays.accept_ragged_lists),
    (np.random, "permutation", arrays.accept_ragged_lists),
    (np, "zeros ones empty full identity", arrays.accept_float_sizes(1)),
    (np, "eye", arrays.accept_float_sizes(2)),
    (np.random, "rand randn", arrays.accept_float_sizes(None)),
    (np, "stack vstack hstack dstack column_stack", arrays.accept_any_iterable),
    (np, "sum", arrays.accept_generator),
    (np, "ceil floor trunc", arrays.return_floats),
    (random, "sample", _accept_any_population),
    (random, "seed", _accept_numpy_seed),
    (builtins, "sum", lambda _: promotion.compute_promoted_sum),
    (pickle, "load loads", files.accept_python2_pickles),
    (pickle, "dump", files.accept_text_file),
    (csv, "reader DictReader", files.accept_byte_lines),
    (io, "open", files.accept_text_writes),
]
_ADAPTED_FUNCTIONS = {
    id(getattr(owner, name)): adapter(getattr(owner, name))
    for owner, names, adapter in _ADAPTERS
    for name in names.split()
}
FUNCTION_NAMES = {name for _, names, _ in _ADAPTERS for name in names.split()}

_REMOVED_ARRAY_METHODS: dict[str, Callable[..., Any]] = {
    "tostring": lambda array, order="C": array.tobytes(order),
    "ptp": np.ptp,
    "itemset": arrays.set_item,
}
_clip = arrays.promote_arguments(0, 3)(lambda array, *args, **options: array.clip(*args, **options))
METHOD_NAMES = {"clip", "read", "reshape", *_REMOVED_ARRAY_METHODS}


def adapt_function(function: Any) -> Any:
    """Return the adapter of `function`, or `function` itself if it has none."""
    return _ADAPTED_FUNCTIONS.get(id(function), function)


def get_method(owner: Any, name: str) -> Any:
    """Return the method `name` of `owner`, adapted if `owner` is an array or a file."""
    if isinstance(owner, np.ndarray | np.generic | io.IOBase):
        if name in ("read", "reshape"):
            return arrays.accept_float_sizes(None)(getattr(owner, name))
        if name == "clip":
            return functools.partial(_clip, owner)
        if not hasattr(owner, name):
            return functools.partial(_REMOVED_ARRAY_METHODS[name], owner)
    return getattr(owner, name)
