"""A fast path through `Session.run` for repeated calls.

`Session.run` resolves its fetches and feeds at every call, which takes longer than a small model's
arithmetic. The fast path resolves them once. The same kernels run on the same state, so results do
not depend on the timing-based decision to switch.
"""

import functools
import logging
import math
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from tensorflow.python.client import pywrap_tf_session as c_api
from tensorflow.python.client.session import _FetchMapper

from tf1_mnist.tf_compat.denormals import get_flushing_caller

_logger = logging.getLogger(__name__)

_SECONDS_SAVED_PER_CALL = 1e-4
# Above this a call gains under 2%, which is not worth a second copy of its constants.
_MAX_CALL_SECONDS = 5e-3
# Below this, handing a call to another thread costs more than running ops side by side saves.
_MAX_INLINE_CALL_SECONDS = 4e-4
_ELEMENT_TYPES = (tf.Tensor, tf.Operation, tf.Variable)
_FEED_VALUE_TYPES = (np.ndarray, np.generic, float, int, list, tuple)


class _UnsupportedCallError(Exception):
    """The fast path does not support this call, so `Session.run` handles it."""


def add_fast_path(session_run: Callable[..., Any]) -> Callable[..., Any]:
    """Return a replacement for `session_run`, which is a session class's `_run` method."""

    @functools.wraps(session_run)
    def run_session(
        session: Any, handle: Any, fetches: Any, feeds: Any, options: Any, stats: Any
    ) -> Any:
        call = None if handle or options or stats else _find_call(session, fetches, feeds)
        if call and call.plan and (arrays := call.plan.convert_feeds(feeds or {})) is not None:
            return call.plan.run(session, arrays)
        started = time.perf_counter()
        results = session_run(session, handle, fetches, feeds, options, stats)
        if call and call.record_duration(time.perf_counter() - started):
            call.plan = _CallPlan.create_if_supported(
                session, fetches, feeds or {}, call.min_seconds
            )
        return results

    return run_session


def create_fast_session(config: tf.ConfigProto) -> tf.Session:
    """Create a Session for the default graph that has the fast path, and patch nothing."""
    session_class = type("Session", (tf.Session,), {"_run": add_fast_path(tf.Session._run)})
    return session_class(config=config)


@dataclass(slots=True)
class _CallHistory:
    """The history of one set of fetches and feeds."""

    plan: "_CallPlan | None" = None
    min_seconds: float = math.inf
    remaining_calls: int | None = None

    def record_duration(self, seconds: float) -> bool:
        """Record a call, and return whether a plan would by now have saved its own cost.

        Creating a plan takes about as long as the first call.
        """
        if self.remaining_calls is None:
            self.remaining_calls = math.ceil(seconds / _SECONDS_SAVED_PER_CALL)
        self.min_seconds = min(self.min_seconds, seconds)
        self.remaining_calls -= 1
        return self.remaining_calls == 0 and self.min_seconds < _MAX_CALL_SECONDS


def _find_call(session: Any, fetches: Any, feeds: Any) -> _CallHistory | None:
    if session._closed or not (feeds is None or type(feeds) is dict):
        return None
    try:
        key = _compute_signature(fetches), *map(_compute_signature, feeds or ())
    except _UnsupportedCallError:
        return None
    calls = vars(session).setdefault("_tf1_mnist_calls", {})
    return calls.get(key) or calls.setdefault(key, _CallHistory())


def _compute_signature(fetches: Any) -> Hashable:
    fetch_type: Any = type(fetches)
    if fetch_type is list or fetch_type is tuple:
        return fetch_type, *map(_compute_signature, fetches)
    if fetch_type is dict:
        return fetch_type, tuple(fetches), *map(_compute_signature, fetches.values())
    if fetch_type is str:
        return fetches
    if _is_element(fetch_type):
        return id(fetches)
    raise _UnsupportedCallError


@functools.cache
def _is_element(fetch_type: type) -> bool:
    return issubclass(fetch_type, _ELEMENT_TYPES)


class _CallPlan:
    @classmethod
    def create_if_supported(
        cls, session: Any, fetches: Any, feeds: Any, seconds: float
    ) -> "_CallPlan | None":
        try:
            return cls(session, fetches, feeds, seconds)
        except _UnsupportedCallError:
            _logger.debug("No fast path for the fetches %s", fetches)
            return None

    def __init__(self, session: Any, fetches: Any, feeds: Any, seconds: float) -> None:
        if any(type(key) is tuple for key in feeds):
            raise _UnsupportedCallError
        # A copy, which the program cannot change, and which keeps the signature's ids in use.
        self._arguments = tf.nest.map_structure(lambda element: element, fetches), list(feeds)
        with session.graph.as_default():
            self._mapper = _FetchMapper.for_fetch(self._arguments[0])
        elements = self._mapper.unique_fetches()
        if not elements:
            raise _UnsupportedCallError
        self._is_op = [isinstance(element, tf.Operation) for element in elements]
        self._fed = [session.graph.as_graph_element(key) for key in feeds]
        fetched = [element for element in elements if not isinstance(element, tf.Operation)]
        names = [element.name for element in (*self._fed, *fetched)]
        if len(set(names)) < len(names) or not all(map(_is_numeric, (*self._fed, *fetched))):
            raise _UnsupportedCallError
        self._dtypes = [np.dtype(element.dtype.as_numpy_dtype) for element in self._fed]
        self._accepted_shapes: list[tuple[int, ...]] | None = None

        options = CallableOptions(
            feed=[element.name for element in self._fed],
            fetch=[element.name for element in fetched],
            target=[element.name for element in elements if isinstance(element, tf.Operation)],
        )
        self._execute = c_api.TF_SessionRunCallable
        if seconds < _MAX_INLINE_CALL_SECONDS and (flushing := get_flushing_caller()):
            options.run_options.inter_op_thread_pool = -1
            self._execute = functools.partial(flushing, self._execute)
        # The session frees the callable when it ends.
        buffer = c_api.TF_NewBufferFromString(options.SerializeToString())
        try:
            self._callable = c_api.TF_SessionMakeCallable(session._session, buffer)
        finally:
            c_api.TF_DeleteBuffer(buffer)

    def convert_feeds(self, feeds: dict[Any, Any]) -> list[np.ndarray] | None:
        """Return the fed arrays, or `None` if `Session.run` might reject or convert them."""
        arrays = []
        for value, dtype in zip(feeds.values(), self._dtypes, strict=True):
            if not isinstance(value, _FEED_VALUE_TYPES):
                return None
            try:
                arrays.append(np.asarray(value, dtype))
            except (ValueError, TypeError, OverflowError, NotImplementedError):
                return None
            if isinstance(value, int) and arrays[-1].item() != value:
                return None
        shapes = [array.shape for array in arrays]
        if shapes != self._accepted_shapes:
            pairs = zip(self._fed, shapes, strict=True)
            if not all(tensor.shape.is_compatible_with(shape) for tensor, shape in pairs):
                return None
            self._accepted_shapes = shapes
        return arrays

    def run(self, session: Any, arrays: list[np.ndarray]) -> Any:
        # `_do_call` raises the same errors as `Session.run`.
        outputs = session._do_call(self._execute, session._session, self._callable, arrays, None)
        # A callable's results share memory with the variables, which the next step changes.
        values = (value.copy() if isinstance(value, np.ndarray) else value for value in outputs)
        return self._mapper.build_results([None if op else next(values) for op in self._is_op])


def _is_numeric(tensor: Any) -> bool:
    """Strings and resources may be tensor handles, which `Session.run` treats specially."""
    return tensor.dtype.is_floating or tensor.dtype.is_integer or tensor.dtype.is_bool
