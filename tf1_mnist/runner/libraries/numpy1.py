"""NumPy 1 functions that were removed, or that no longer accept their old arguments."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tf1_mnist.runner.language.arrays import convert_to_integer
from tf1_mnist.runner.patching.wrappers import Function, accept_old_keywords, wrap

histogram = accept_old_keywords(np.histogram, normed="density")
percentile = accept_old_keywords(np.percentile, interpolation="method")
NINF = -np.inf
trapz = vars(np).get("trapezoid") or vars(np)["trapz"]


@wrap(np.reshape)
def reshape(original: Function, a: ArrayLike, *args: Any, **kwargs: Any) -> np.ndarray:
    """Accept the keyword `newshape`, and floats in the shape."""
    if not args:
        args = (kwargs.pop("newshape" if "newshape" in kwargs else "shape"),)
    return original(a, convert_to_integer(args[0]), *args[1:], **kwargs)


@wrap(np.linspace)
def linspace(
    original: Function,
    start: ArrayLike,
    stop: ArrayLike,
    num: float = 50,
    *args: Any,
    **kwargs: Any,
) -> np.ndarray:
    """Accept a float for `num`."""
    return original(start, stop, int(num), *args, **kwargs)


@wrap(np.fromstring)
def fromstring(
    original: Function, string: bytes, dtype: DTypeLike = float, count: int = -1, sep: str = ""
) -> np.ndarray:
    """Read binary data if `sep` is empty."""
    if sep:
        return original(string, dtype, count, sep=sep)
    return np.frombuffer(string, dtype, count).copy()


@wrap(np.set_printoptions)
def set_printoptions(original: Function, *args: Any, **kwargs: Any) -> None:
    """Accept NaN for an unlimited `threshold`."""
    if str(kwargs.get("threshold")) == "nan":
        kwargs["threshold"] = np.inf
    original(*args, **kwargs)


@wrap(np.expand_dims)
def expand_dims(original: Function, a: ArrayLike, axis: int | tuple[int, ...]) -> np.ndarray:
    """Clamp an `axis` that exceeds the rank."""
    return original(a, min(axis, np.ndim(a)) if isinstance(axis, int) else axis)


class _CastTable:
    def __getitem__(self, dtype: DTypeLike) -> Callable[[ArrayLike], np.ndarray]:
        return lambda x: np.asarray(x).astype(dtype)


cast = _CastTable()


def asscalar(a: np.ndarray) -> Any:
    """Return the only element of `a` as a Python scalar."""
    return a.item()


def asfarray(a: ArrayLike, dtype: DTypeLike = float) -> np.ndarray:
    """Convert `a` to `dtype` if that is a floating-point type, or else to float64."""
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def in1d(ar1: ArrayLike, ar2: ArrayLike, *args: Any, **kwargs: Any) -> np.ndarray:
    """Return whether each element of the flattened `ar1` is in `ar2`."""
    return np.isin(ar1, ar2, *args, **kwargs).ravel()
