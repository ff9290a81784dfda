"""TensorFlow 1's API on current TensorFlow, imported lazily and without its log output."""

import contextlib
import functools
import gc
import importlib
import logging
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import IO, Any

# TensorFlow's types, named for annotations that must not import it.
Graph = Any
Operation = Any
Session = Any
Tensor = Any
Variable = Any

DEPRECATION_PATTERN = r"(?s).*deprecated"
# Without it, the first device of a process, which building a loop may make, sets its threads.
THREADS_BY_SESSION = "TF_OVERRIDE_GLOBAL_THREADPOOL", "1"


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Suppress TensorFlow's deprecation warnings, and its log records below ERROR."""
    logger = logging.getLogger("tensorflow")

    def is_error(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    logger.addFilter(is_error)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=DEPRECATION_PATTERN)
            yield
    finally:
        logger.removeFilter(is_error)


@contextlib.contextmanager
def set_default_environment(name: str, value: str) -> Iterator[None]:
    """Set the environment variable `name` to `value` inside the block, unless it is set."""
    was_set = name in os.environ
    os.environ.setdefault(name, value)
    try:
        yield
    finally:
        if not was_set:
            del os.environ[name]


@contextlib.contextmanager
def suppress_native_stderr() -> Iterator[None]:
    """Discard file descriptor 2, to which TensorFlow's C++ writes at any log level."""
    with open(os.devnull, "wb") as null_device, _redirect_stderr(null_device):
        yield


@contextlib.contextmanager
def _redirect_stderr(file: IO[bytes]) -> Iterator[None]:
    sys.stderr.flush()
    stderr = os.dup(2)
    try:
        os.dup2(file.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


@contextlib.contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Disable the collector, which otherwise takes a fifth of TensorFlow's import time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def _show_stderr_on_failure() -> Iterator[None]:
    """Buffer standard error in another process, which prints it even if this one aborts."""
    relay_code = "import sys; sys.stderr.buffer.write(sys.stdin.buffer.read())"
    command = [sys.executable, "-I", "-S", "-c", relay_code]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as relay:
        assert relay.stdin
        try:
            with _redirect_stderr(relay.stdin):
                yield
        except KeyboardInterrupt:
            relay.kill()
            raise
        relay.kill()


@contextlib.contextmanager
def _block_keras_import() -> Iterator[None]:
    """Keep TensorFlow from importing Keras, which is optional and takes a second."""
    unloaded = [name for name in ("keras", "tf_keras") if not sys.modules.get(name)]
    sys.modules.update(dict.fromkeys(unloaded))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in unloaded:  # Under `run` this is entered twice, and Keras may load in between.
            if sys.modules.get(name, ...) is None:
                del sys.modules[name]


@functools.cache
def import_quietly(name: str) -> ModuleType:
    """Import the module `name`, printing TensorFlow's log output only if the import fails."""
    log_level = set_default_environment("TF_CPP_MIN_LOG_LEVEL", "3")
    with log_level, _show_stderr_on_failure(), quiet(), _disable_garbage_collection():
        if "tensorflow" not in sys.modules and name.startswith(("tensorflow", "tf_keras")):
            with _block_keras_import():
                importlib.import_module("tensorflow")
        return importlib.import_module(name)


class _LazyModule:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(import_quietly(self._module), name)


tf: Any = _LazyModule("tensorflow.compat.v1")
# `tf.nn.rnn_cell` and `tf.layers` forward to these, but only if tf-keras replaces Keras 3 for
# the whole process.
rnn_cell: Any = _LazyModule("tf_keras.api._v1.keras.__internal__.legacy.rnn_cell")
layers: Any = _LazyModule("tf_keras.api._v1.keras.__internal__.legacy.layers")
block_cells: Any = _LazyModule("tf1_mnist.tf_compat.block_cells")
