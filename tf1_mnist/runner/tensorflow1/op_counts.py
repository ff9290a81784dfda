"""Tracks how many ops a graph would have on TensorFlow 1.15, which used that count as an op seed.

Most functions still build the same number of ops. The others add their difference to an offset
that is stored per graph.
"""

import logging
import types
import weakref
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.patching.missing_api import exit_for_missing_api
from tf1_mnist.runner.patching.wrappers import Function, Wrapper

_logger = logging.getLogger(__name__)

OpCounter = Callable[..., int | None]
"""Takes the arguments of a call. Returns a number of ops, or None if 1.15 built as many as now."""

_offsets: "weakref.WeakKeyDictionary[tf.Graph, int]" = weakref.WeakKeyDictionary()
_reported_function_names: set[str] = set()


def get_op_count() -> int:
    """Return the number of ops that the default graph would have on TensorFlow 1.15."""
    graph = tf.get_default_graph()
    return graph.version + _offsets.get(graph, 0)


def add_op_count_offset(offset: int) -> None:
    """Record that TensorFlow 1.15 built `offset` more ops in the default graph."""
    graph = tf.get_default_graph()
    _offsets[graph] = _offsets.get(graph, 0) + offset


def override_op_count(total: int | OpCounter) -> Wrapper:
    """Return a wrapper for a function that built `total` ops on TensorFlow 1.15."""
    return _create_counting_wrapper(total, is_total=True)


def offset_op_count(offset: int | OpCounter) -> Wrapper:
    """Return a wrapper for a function that built `offset` more ops on TensorFlow 1.15."""
    return _create_counting_wrapper(offset, is_total=False)


def _create_counting_wrapper(counter: int | OpCounter, *, is_total: bool) -> Wrapper:
    def call_and_count(original: Function, /, *args: Any, **kwargs: Any) -> Any:
        if tf.executing_eagerly():
            return original(*args, **kwargs)
        count_before = get_op_count()
        result = original(*args, **kwargs)
        try:
            count = counter(*args, **kwargs) if callable(counter) else counter
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            _report_count_failure(original, error)
            return result
        if count is not None:
            built_count = get_op_count() - count_before
            add_op_count_offset(count - built_count if is_total else count)
        return result

    return call_and_count


def _report_count_failure(function: Function, error: Exception) -> None:
    """Exit if an API is missing. Otherwise warn: a call that TensorFlow accepts must not fail."""
    if isinstance(error, AttributeError) and error.name:
        if isinstance(error.obj, types.ModuleType):
            exit_for_missing_api(f"{error.obj.__name__}:{error.name}")
        owner = type(error.obj)
        if error.name.startswith("_") and owner.__module__.startswith(("tensorflow", "tf_keras")):
            exit_for_missing_api(f"{owner.__module__}:{owner.__qualname__}.{error.name}")
    name = function.__qualname__
    _logger.debug("cannot count the TensorFlow 1.15 ops of %s", name, exc_info=error)
    if tf.get_default_graph().seed is not None and name not in _reported_function_names:
        _reported_function_names.add(name)
        log_warning(
            f"the op count of this {name} call on TensorFlow 1.15 is unknown, so later random ops "
            "may get other seeds than there. Give them a `seed` argument to fix their values."
        )
