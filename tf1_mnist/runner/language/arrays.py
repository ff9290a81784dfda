"""Adapters for arguments that NumPy once accepted: ragged lists, float sizes, large integers."""

from collections.abc import Callable, Generator, Iterator, Set, ValuesView
from typing import Any

import numpy as np

from tf1_mnist.runner.language.promotion import (
    NUMPY_2,
    compute_promoted_sum,
    promote_all_operands,
    promote_operands,
)

Function = Callable[..., Any]
_RAGGED_ERROR_TEXT = "inhomogeneous"  # NumPy has no specific exception type for this.


def promote_arguments(start: int, stop: int) -> Callable[[Function], Function]:
    """Return a decorator that promotes the arguments `start:stop` as an operator's operands."""

    def adapt_function(function: Function) -> Function:
        def call_adapted(*args: Any, **kwargs: Any) -> Any:
            values = list(args)
            if "dtype" not in kwargs:
                operands = args[start:stop]
                values[start:stop] = (
                    promote_operands if len(operands) == 2 else promote_all_operands
                )(*operands)
            return function(*values, **kwargs)

        return call_adapted

    return adapt_function


def accept_ragged_lists(function: Function) -> Function:
    """Wrap `function` so that lists of unequal lengths become object arrays."""

    def call_adapted(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except ValueError as error:
            if _RAGGED_ERROR_TEXT not in str(error):
                raise
        return function(
            *map(_convert_ragged_list, args),
            **{key: _convert_ragged_list(kwargs[key]) for key in kwargs},
        )

    return call_adapted


def _convert_ragged_list(value: Any) -> Any:
    try:
        return np.asarray(value) if isinstance(value, list | tuple) else value
    except ValueError:
        return np.array(value, dtype=object)


def adapt_conversion(function: Function) -> Function:
    """Wrap an array constructor so that `copy=False` allows a copy, and -1 as uint8 is 255."""
    convert = accept_ragged_lists(function)

    def call_adapted(*args: Any, **kwargs: Any) -> Any:
        if NUMPY_2 and kwargs.get("copy") is False:
            kwargs["copy"] = None
        try:
            return convert(*args, **kwargs)
        except OverflowError:
            if not args:
                raise
        return function(np.asarray(args[0]), *args[1:], **kwargs)

    return call_adapted


def return_floats(rounding: Function) -> Function:
    """Wrap `np.ceil` or the like to return floats for integers, which affects Python 2's `/`."""

    def call_adapted(x: Any, *args: Any, **kwargs: Any) -> Any:
        result = rounding(x, *args, **kwargs)
        is_integral = isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "biu"
        return result.astype(np.result_type(result.dtype, np.float16)) if is_integral else result

    return call_adapted


def accept_any_iterable(function: Function) -> Function:
    """Wrap a function whose first argument must now be a sequence."""

    def call_adapted(*args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], Iterator | Set | ValuesView | dict):
            args = (tuple(args[0]), *args[1:])
        return function(*args, **kwargs)

    return call_adapted


def accept_generator(function: Function) -> Function:
    """Wrap `np.sum` so that it passes a generator to the built-in `sum`."""

    def call_adapted(a: Any, *args: Any, **kwargs: Any) -> Any:
        return compute_promoted_sum(a) if isinstance(a, Generator) else function(a, *args, **kwargs)

    return call_adapted


def adapt_empty_list_comparison(value: Any) -> Any:
    """Return an operand for which `array == []` is False, where it would now raise an error."""
    return [None] if isinstance(value, np.ndarray) and value.shape[-1:] > (1,) else value


def convert_to_integer(size: Any) -> Any:
    """Convert a float or a one-element array to a size or an index, as NumPy did until 1.12."""
    if type(size) in (tuple, list):
        return type(size)(map(convert_to_integer, size))
    if isinstance(size, np.ndarray) and size.size == 1:
        return int(size.item())
    return int(size) if isinstance(size, float | np.floating) else size


def accept_float_sizes(count: int | None) -> Callable[[Function], Function]:
    """Return a decorator for functions whose first `count` arguments (None: all) are sizes."""

    def adapt_function(function: Function) -> Function:
        def call_adapted(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except TypeError:
                sizes = convert_to_integer(args[:count])
            shape = {"shape": convert_to_integer(kwargs["shape"])} if "shape" in kwargs else {}
            return function(*sizes, *args[len(sizes) :], **kwargs | shape)

        return call_adapted

    return adapt_function


def adapt_indexing(container: Any) -> Any:
    """Return a proxy for an array that accepts old index types. Return other objects unchanged."""
    return _IndexAdapter(container) if isinstance(container, np.ndarray) else container


class _IndexAdapter:
    def __init__(self, array: np.ndarray) -> None:
        self._array = array

    def __getitem__(self, index: Any) -> Any:
        return self._array[_convert_index(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._array[_convert_index(index)] = value


def _convert_index(index: Any) -> Any:
    """Read a list of non-scalars, as in `a[[rows, columns]]`, as a tuple."""
    is_nested = type(index) is list and not all(map(np.isscalar, index))
    return _truncate_index(tuple(index) if is_nested else index)


def _truncate_index(index: Any) -> Any:
    if isinstance(index, tuple):
        return tuple(map(_truncate_index, index))
    if isinstance(index, slice):
        return slice(*convert_to_integer((index.start, index.stop, index.step)))
    return convert_to_integer(index) if np.isscalar(index) else index


def retry_item_assignment(container: Any, index: Any, value: Any) -> bool:
    """Assign a one-element array as its element, or an out-of-range integer with wraparound.

    Returns:
        Whether either case applied. If not, the caller re-raises NumPy's error.
    """
    if not isinstance(container, np.ndarray) or not isinstance(
        value, int | np.integer | np.ndarray
    ):
        return False
    if np.size(value) != 1 or np.asarray(value).dtype.kind not in "biuf":
        return False
    container[index] = np.asarray(value).astype(container.dtype).reshape(())
    return True


def set_item(array: np.ndarray, *args: Any) -> None:
    """Implement `ndarray.itemset`, which NumPy 2 removed."""
    *index, value = args
    position = index[0] if len(index) == 1 else tuple(index)
    (array if isinstance(position, tuple) and position else array.flat)[position or 0] = value
