"""Detects training outside `Session.run`: optimizers being built, and training calls that raise."""

import functools
import sys

import wrapt

_OPTIMIZER_CLASSES = {
    "tensorflow.python.training.optimizer": "Optimizer",
    "tf_keras.src.optimizers.optimizer_v1": "Optimizer",
    "tf_keras.src.optimizers.legacy.optimizer_v2": "OptimizerV2",
    "keras.optimizers": "Optimizer",
}
_KERAS_METHODS = ("Model.fit", "Model.fit_generator", "Model.train_on_batch")
_TRAINING_METHODS = {
    "keras.engine.training": _KERAS_METHODS,
    "tf_keras.src.engine.training_v1": _KERAS_METHODS,
    "tensorflow_estimator.python.estimator.estimator": ("Estimator.train",),
}
if sys.version_info < (3, 8):  # Real TensorFlow 1, whose Keras is this package.
    _TRAINING_METHODS["tensorflow.python.keras.engine.training"] = _KERAS_METHODS


def install_hooks(on_optimizer, on_error):
    """Install the hooks, each when its module is imported.

    Args:
        on_optimizer: Called when the program builds an optimizer, other than by loading a model.
        on_error: Called with the exception and its traceback when a training call raises, or the
            body of a `GradientTape`.
    """

    def initialize_optimizer(original, _, args, kwargs):
        if not _is_loading_model():
            on_optimizer()
        return original(*args, **kwargs)

    def call_training_method(original, _, args, kwargs):
        try:
            return original(*args, **kwargs)
        except Exception as error:
            on_error(error, sys.exc_info()[2])
            raise

    def exit_tape(original, _, args, kwargs):
        if isinstance(args[1], Exception) and not is_end_of_input(args[1]):
            on_error(args[1], args[2])
        return original(*args, **kwargs)

    for module_name, class_name in _OPTIMIZER_CLASSES.items():
        _wrap_on_import(module_name, class_name + ".__init__", initialize_optimizer)
    for module_name, method_names in _TRAINING_METHODS.items():
        for method_name in method_names:
            _wrap_on_import(module_name, method_name, call_training_method)
    _wrap_on_import("tensorflow.python.eager.backprop", "GradientTape.__exit__", exit_tape)


def is_end_of_input(error):
    """Return whether `error` is how an iterator or a queue reports that it is exhausted."""
    return type(error).__name__ in ("OutOfRangeError", "StopIteration", "CancelledError")


def _wrap_on_import(module_name, attribute_path, wrapper):
    wrap = functools.partial(wrapt.wrap_function_wrapper, name=attribute_path, wrapper=wrapper)
    wrapt.register_post_import_hook(wrap, module_name)


def _is_loading_model():
    frame = sys._getframe(1)
    while frame is not None and frame.f_code.co_name != "load_model":
        frame = frame.f_back
    return frame is not None
