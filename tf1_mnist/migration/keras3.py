"""Imports Keras 3 and the tutorials' Keras models on demand, and selects Keras' device."""

import contextlib
import functools
import importlib.metadata
import sys
from collections.abc import Iterator
from types import ModuleType

from tf1_mnist.errors import InputError
from tf1_mnist.tf_compat.imports import import_quietly, tf

_GPU_BACKENDS = "tensorflow", "jax", "torch"


def import_keras() -> ModuleType:
    """Import Keras 3 without its start-up messages, after `require_keras`."""
    require_keras()
    return import_quietly("keras")


def require_keras() -> None:
    """Check that Keras 3 is usable, without the seconds that importing it takes.

    Raises:
        InputError: If the runner has patched this process, or the Keras version is unsupported.
    """
    if any(type(finder).__module__.startswith("tf1_mnist.runner") for finder in sys.meta_path):
        raise InputError(
            "Since `%load_ext tf1_mnist`, this process has TensorFlow 1's Keras, and this needs "
            "Keras 3. Use the command, as in `!tf1-mnist convert ...`, or restart the kernel."
        )
    _check_keras_version()


def import_keras_model(module: str) -> ModuleType:
    """Import a module of `keras_models`, such as "lstm"."""
    import_keras()
    return import_quietly(f"tf1_mnist.migration.keras_models.{module}")


@contextlib.contextmanager
def use_cpu() -> Iterator[None]:
    """Run Keras and eager TensorFlow ops on the CPU within the block.

    Recent NVIDIA GPUs round products to TensorFloat-32 by default, which would fail a correct
    model. It is also disabled within the block, for ops that are colocated with a GPU variable.
    """
    keras = import_keras()
    config = tf.config.experimental
    with contextlib.ExitStack() as stack:
        was_enabled = config.tensor_float_32_execution_enabled()
        stack.callback(config.enable_tensor_float_32_execution, was_enabled)
        config.enable_tensor_float_32_execution(False)
        stack.enter_context(tf.device("/CPU:0"))
        if keras.backend.backend() in _GPU_BACKENDS:
            stack.enter_context(keras.device("cpu:0"))
        yield


@functools.cache
def _check_keras_version() -> None:
    version = importlib.metadata.version("keras")
    if int(version.split(".")[0]) < 3:
        raise InputError(f"This needs Keras 3, not {version}. Install TensorFlow 2.16 or later.")
    if version == "3.16.0" and importlib.metadata.version("numpy").startswith("1."):
        raise InputError("Keras 3.16.0 cannot save with NumPy 1. Run: pip install 'keras!=3.16.0'")
