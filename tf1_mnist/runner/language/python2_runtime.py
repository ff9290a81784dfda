"""Python 2's operators, built-ins and methods, for rewritten code to call."""

import builtins
import codecs
import collections
import functools
import importlib
import itertools
import json
import math
import numbers
import operator
import random
import sys
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import numpy as np

from tf1_mnist.runner.language import files, function_adapters
from tf1_mnist.runner.language.promotion import promote_operands

Function = Callable[..., Any]
_ORDERED_BY_TYPE = (type(None), int, float, str, list, tuple, dict)


def _create_division(floor: Function, true: Function) -> Function:
    """Return a helper that binds the operands of `/`, so that the program's frame divides."""

    def prepare_call(left: Any, right: Any) -> Callable[[], Any]:
        divide = floor if _is_integral(left) and _is_integral(right) else true
        return functools.partial(divide, *promote_operands(left, right))

    return prepare_call


prepare_division = _create_division(operator.floordiv, operator.truediv)
prepare_inplace_division = _create_division(operator.ifloordiv, operator.itruediv)


def _is_integral(value: Any) -> bool:
    """Return whether `value` is an integer, an integer array or tensor, or a `Dimension`."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biu"
    if isinstance(value, list | tuple):
        return all(map(_is_integral, value))
    return getattr(getattr(value, "dtype", None), "is_integer", hasattr(value, "__index__"))


def prepare_equality(left: Any, right: Any) -> tuple[Any, Any]:
    """Return the operands for `==`, with which bytes equal the same text."""
    if {type(left), type(right)} == {bytes, str}:
        left, right = (value.encode() if type(value) is str else value for value in (left, right))
    return promote_operands(left, right)


def prepare_ordering(left: Any, right: Any) -> tuple[Any, Any]:
    """Return the operands for `<`: None is least, then numbers, then other types by name."""
    operands = left, right
    if all(type(value) in _ORDERED_BY_TYPE for value in operands):
        if _get_type_rank(left) != _get_type_rank(right) or left is None:
            return _get_type_rank(left), _get_type_rank(right)
    elif any(value is None for value in operands) and any(map(np.isscalar, operands)):
        return _get_type_rank(left), _get_type_rank(right)
    return promote_operands(left, right)


def _get_type_rank(value: object) -> str:
    if value is None:
        return ""
    return "0" if isinstance(value, numbers.Number) else type(value).__name__


def _compare_values(left: Any, right: Any) -> int:
    left, right = prepare_ordering(left, right)
    return int(left > right) - int(left < right)


def _accept_none(min_or_max: Function) -> Function:
    def call_adapted(*args: Any, **options: Any) -> Any:
        if len(args) == 2 and not options and (args[0] is None or args[1] is None):
            return min_or_max(args, key=lambda value: value is not None)
        return min_or_max(*args, **options)

    return call_adapted


def _round_half_away(number: Any, ndigits: int = 0) -> float:
    if not math.isfinite(number):
        return float(number)
    scaled = Decimal(float(number)).scaleb(int(ndigits))
    return float(scaled.to_integral_value(ROUND_HALF_UP).scaleb(-int(ndigits)))


def _map_to_list(function: Function | None, *sequences: Any) -> list[Any]:
    if not sequences[1:]:
        return list(map(function, *sequences) if function else sequences[0])
    tuples = itertools.zip_longest(*sequences)
    return list(itertools.starmap(function, tuples) if function else tuples)


def _filter_sequence(function: Function | None, sequence: Any) -> Any:
    items = filter(function, sequence)
    if isinstance(sequence, str):
        return "".join(items)
    return tuple(items) if isinstance(sequence, tuple) else list(items)


def _accept_cmp(sort: Function) -> Function:
    def call_adapted(items: Any, cmp: Any = None, key: Any = None, reverse: Any = False) -> Any:
        if cmp is None:
            return sort(items, key=key, reverse=reverse)
        cmp_key = functools.cmp_to_key(cmp)
        return sort(items, key=lambda value: cmp_key(key(value) if key else value), reverse=reverse)

    return call_adapted


def _divide_arrays(left: Any, right: Any, *args: Any, **options: Any) -> Any:
    divide = np.floor_divide if _is_integral(left) and _is_integral(right) else np.divide
    return function_adapters.adapt_function(divide)(left, right, *args, **options)


def _evaluate_input(prompt: Any = "") -> Any:
    caller = sys._getframe(1)
    return eval(input(prompt).strip(), caller.f_globals, caller.f_locals)


_CHANGED_FUNCTIONS: dict[Any, Function] = {
    range: lambda *args: list(range(*args)),
    zip: lambda *sequences: list(zip(*sequences, strict=False)),
    map: _map_to_list,
    filter: _filter_sequence,
    sorted: _accept_cmp(sorted),
    min: _accept_none(min),
    max: _accept_none(max),
    round: _round_half_away,
    input: _evaluate_input,
    open: files.open_python2_file,
    ord: lambda byte: byte if isinstance(byte, int) else ord(byte),
    # These gave floats, so a division of their result was never an integer division.
    math.ceil: lambda number: float(math.ceil(number)),
    math.floor: lambda number: float(math.floor(number)),
    # NumPy's 64-bit integers were Python's own.
    json.dump: functools.partial(json.dump, default=operator.index),
    json.dumps: functools.partial(json.dumps, default=operator.index),
    np.divide: _divide_arrays,
}
_CHANGED_FUNCTIONS_BY_ID = {
    id(function): python2_version for function, python2_version in _CHANGED_FUNCTIONS.items()
}
FUNCTION_NAMES = {function.__name__ for function in _CHANGED_FUNCTIONS}

_REMOVED_BUILTINS = {
    "apply": lambda function, args=(), options={}: function(*args, **options),
    "basestring": str,
    "cmp": _compare_values,
    "file": files.open_python2_file,
    "long": int,
    "raw_input": lambda prompt="": input(prompt),
    "reduce": functools.reduce,
    "reload": importlib.reload,
    "xrange": range,
}
_REMOVED_METHODS: dict[str, tuple[type, Function]] = {
    "has_key": (Mapping, operator.contains),
    "iterkeys": (Mapping, iter),
    "itervalues": (Mapping, lambda mapping: iter(mapping.values())),
    "iteritems": (Mapping, lambda mapping: iter(mapping.items())),
    "viewkeys": (Mapping, operator.methodcaller("keys")),
    "viewvalues": (Mapping, operator.methodcaller("values")),
    "viewitems": (Mapping, operator.methodcaller("items")),
    "next": (Iterator, next),
    "encode": (bytes, lambda data, codec: codecs.encode(data, codec).decode()),
    "decode": (str, lambda text, *_, **__: text),
}
METHOD_NAMES = {"keys", "values", "items", "sort", "resize", *_REMOVED_METHODS}
SPECIAL_METHODS = {
    "next": "__next__",
    "__nonzero__": "__bool__",
    "__div__": "__truediv__",
    "__rdiv__": "__rtruediv__",
    "__idiv__": "__itruediv__",
}


def adapt_function(function: Any) -> Any:
    """Return Python 2's version of `function`, or `function` itself if that is the same."""
    return _CHANGED_FUNCTIONS_BY_ID.get(id(function), function)


def get_method(owner: Any, name: str) -> Any:
    """Return the method `name` of `owner`, with Python 2's behavior."""
    if name != "has_key":
        sort_integer_keys(owner)
    if (
        name in _REMOVED_METHODS
        and isinstance(owner, _REMOVED_METHODS[name][0])
        and not hasattr(owner, name)
    ):
        return functools.partial(_REMOVED_METHODS[name][1], owner)
    if name in ("keys", "values", "items"):
        return functools.partial(_call_and_list_view, getattr(owner, name))
    if name == "sort" and type(owner) is list:
        return functools.partial(_accept_cmp(list.sort), owner)
    if name == "resize" and type(owner).__module__.startswith("PIL."):
        # No Pillow for Python 2 smoothed by default.
        return lambda size, resample=0, *args, **box: owner.resize(size, resample, *args, **box)
    return getattr(owner, name)


def sort_integer_keys(value: Any) -> Any:
    """Sort a dictionary of small integers in place, as their hash table slots did in Python 2."""
    if type(value) in (dict, collections.defaultdict, collections.Counter):
        table_size = max(8, 1.5 * len(value))
        are_small = all(
            isinstance(key, int | np.integer) and 0 <= key < table_size for key in value
        )
        if are_small and (keys := sorted(value)) != list(value):
            for key in keys:
                value[key] = value.pop(key)
    return value


def _call_and_list_view(method: Function, /, *args: Any, **options: Any) -> Any:
    result = method(*args, **options)
    return list(result) if isinstance(result, KeysView | ValuesView | ItemsView) else result


def add_special_methods(cls: Any) -> Any:
    """Give a class the Python 3 equivalents of its Python 2 special methods."""
    members = vars(cls)
    added = {
        python3_name: members[python2_version]
        for python2_version, python3_name in SPECIAL_METHODS.items()
        if python2_version in members
    }
    if "__cmp__" in members:
        names = "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"
        added |= {name: _create_comparison(getattr(operator, name)) for name in names}
    if "__eq__" in members and members.get("__hash__") is None:
        cls.__hash__ = super(cls, cls).__hash__
    for name in added.keys() - members.keys():
        setattr(cls, name, added[name])
    return cls


def _create_comparison(compare: Function) -> Function:
    return lambda self, other: compare(self.__cmp__(other), 0)


@functools.cache
def prepare_process() -> None:
    """Apply the interpreter-wide changes, when the first Python 2 code runs."""
    vars(builtins).update(_REMOVED_BUILTINS)
    vars(itertools).update(izip=zip, imap=map, ifilter=filter, izip_longest=itertools.zip_longest)
    # Programs called this to get UTF-8, which is now the default.
    vars(sys).setdefault("setdefaultencoding", lambda encoding: None)
    # `shuffle`, `randint`, `choice` and `sample` all draw here. `random()` itself is unchanged.
    draw_below = random.Random._randbelow  # type: ignore[attr-defined]
    random.Random._randbelow = lambda self, n: (  # type: ignore[attr-defined]
        int(self.random() * n) if n < 2**53 else draw_below(self, n)
    )
