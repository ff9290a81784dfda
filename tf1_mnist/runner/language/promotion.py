"""NumPy 1's type promotion, and its conversion of one-element arrays to numbers."""

import contextlib
import functools
import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

NUMPY_2 = np.lib.NumpyVersion(np.__version__) >= "2.0.0"
# Among themselves, these compute as they did on NumPy 1.
PLAIN_TYPES = frozenset({int, float, bool, str, np.float64})

_NUMPY_VALUES = (np.ndarray, np.generic)
_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 2}
_SAFE_SCALAR_RANGES = {
    np.dtype(name): (-32768, 32767) for name in ("float32", "float64", "int32", "int64")
}
_SAFE_SCALAR_RANGES[np.dtype("uint8")] = 0, 255
# Multiplying by a wide 1 is the fastest way to widen a scalar, as a loop over pixels must.
_WIDE_ONE: dict[type, dict[type, Any]] = {
    float: dict.fromkeys([np.float32, np.uint8, np.int32, np.int64], np.float64(1)),
    int: {np.float32: np.float64(1), **dict.fromkeys([np.uint8, np.int32, np.int64], np.int64(1))},
}


def promote_operands(left: Any, right: Any) -> tuple[Any, Any]:
    """Cast scalar operands so that NumPy 2 computes NumPy 1's result type."""
    left_type, right_type = type(left), type(right)
    # Fast paths first, for what programs do at every step or pixel.
    if right_type in _WIDE_ONE:
        if one := _WIDE_ONE[right_type].get(left_type):
            return one * left, right
        if left_type is np.ndarray and _is_in_safe_range(right, left):
            return left, right
    elif left_type in _WIDE_ONE:
        if one := _WIDE_ONE[left_type].get(right_type):
            return left, one * right
        if right_type is np.ndarray and _is_in_safe_range(left, right):
            return left, right
    elif left_type is right_type is np.ndarray:
        if left.ndim and right.ndim:
            return left, right
    elif isinstance(left, np.generic) and isinstance(right, np.generic):
        return left, right
    if isinstance(left, _NUMPY_VALUES) or isinstance(right, _NUMPY_VALUES):
        left, right = promote_all_operands(left, right)
    return left, right


def _is_in_safe_range(number: float, array: np.ndarray) -> bool:
    lowest, highest = _SAFE_SCALAR_RANGES.get(array.dtype, (1, 0))
    return lowest <= number <= highest and array.ndim > 0


def promote_all_operands(*operands: Any) -> Sequence[Any]:
    """Apply value-based casting, in which a scalar beside an array counts only by its value."""
    arrays = [operand for operand in operands if not _is_scalar(operand)]
    are_numeric = all(
        isinstance(operand, np.ndarray) and operand.dtype.kind in _CATEGORIES for operand in arrays
    )
    if not (NUMPY_2 and are_numeric and len(arrays) < len(operands)):
        return operands
    typed = [_convert_to_numpy_scalar(operand) for operand in operands]
    if not arrays:
        return typed
    scalars = [operand for operand in typed if _is_scalar(operand)]
    dtype = np.result_type(*arrays)
    if any(_CATEGORIES[operand.dtype.kind] > _CATEGORIES[dtype.kind] for operand in scalars):
        return typed
    for scalar in scalars:
        smallest = np.min_scalar_type(scalar)
        if dtype.kind == "i" and smallest.kind == "u":
            smallest = np.min_scalar_type(-int(scalar) - 1)
        dtype = np.promote_types(dtype, smallest)
    return [dtype.type(operand) if _is_scalar(operand) else operand for operand in typed]


def _is_scalar(value: Any) -> bool:
    if isinstance(value, _NUMPY_VALUES):
        return value.ndim == 0 and value.dtype.kind in "uifc"
    return isinstance(value, float) or (type(value) is int and abs(value) < 2**63)


def _convert_to_numpy_scalar(scalar: Any) -> Any:
    """Widen a Python number to 64 bits, as NumPy 1 did between scalars."""
    if isinstance(scalar, _NUMPY_VALUES):
        return scalar
    return np.float64(scalar) if isinstance(scalar, float) else np.int64(scalar)


def compute_promoted_sum(values: Iterable[Any], /, start: Any = 0) -> Any:
    """Implement `sum` with NumPy 1's promotion.

    A generator of tensors is consumed one item at a time, to keep the order of their ops.
    """
    if type(values) is not list:
        iterator = iter(values)
        values = list(itertools.islice(iterator, 1))
        if not values or type(values[0]) not in PLAIN_TYPES:
            return functools.reduce(_add_promoted, itertools.chain(values, iterator), start)
        values += iterator
    if values and type(values[0]) in PLAIN_TYPES and type(values[-1]) in PLAIN_TYPES:
        # A NumPy value among them shows in the total, which is cheaper than checking every value.
        with contextlib.suppress(OverflowError):
            if type(total := sum(values, start)) in (int, float):
                return total
    return functools.reduce(_add_promoted, values, start)


def _add_promoted(left: Any, right: Any) -> Any:
    return operator.add(*promote_operands(left, right))


class _SingleElementArray(np.ndarray):
    """An array of one element, which converts to a number whatever its shape."""

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        return operator.index(self.item())

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def adapt_to_number(value: Any) -> Any:
    """Make a one-element array, also inside a tuple, acceptable where a number is expected."""
    if type(value) is tuple:
        return tuple(map(adapt_to_number, value))
    return (
        value.view(_SingleElementArray) if type(value) is np.ndarray and value.size == 1 else value
    )
