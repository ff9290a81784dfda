"""Flushes denormal numbers to zero in the calling thread, as TensorFlow's own threads do."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from tensorflow.python.client import _pywrap_tf_session

# tsl::port::ScopedFlushDenormal, which saves the thread's state, and what puts that state back.
_FLUSH = "_ZN3tsl4port19ScopedFlushDenormalC1Ev"
_RESTORE = "_ZN3tsl4port31ScopedRestoreFlushDenormalStateD1Ev"


@functools.cache
def get_flushing_caller() -> Callable[..., Any] | None:
    """Return a `call(function, *arguments)` that flushes, or `None` if TensorFlow has none."""
    tensorflow = ctypes.PyDLL(_pywrap_tf_session.__file__)
    if not (hasattr(tensorflow, _FLUSH) and hasattr(tensorflow, _RESTORE)):
        return None
    flush, restore = tensorflow[_FLUSH], tensorflow[_RESTORE]
    state_type = ctypes.c_char * 64

    def call_with_flushing(function: Callable[..., Any], *arguments: Any) -> Any:
        saved = state_type()
        flush(saved)
        try:
            return function(*arguments)
        finally:
            restore(saved)

    return call_with_flushing
