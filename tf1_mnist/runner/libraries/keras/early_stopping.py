"""1.15's `EarlyStopping`: `baseline` is the initial best, and only a stop restores weights."""

from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.tensorflow1.type_aliases import Callback


def reset_state(
    original: Function, callback: Callback, logs: dict[str, float] | None = None
) -> None:
    """Wrap `on_train_begin`."""
    original(callback, logs)
    callback._weights_to_restore = None  # tf-keras' `on_train_end` would restore `best_weights`.
    if callback.baseline is not None:
        callback.best = callback.baseline


def evaluate_epoch(
    _: Function, callback: Callback, epoch: int, logs: dict[str, float] | None = None
) -> None:
    """Replace `on_epoch_end`."""
    value, model = callback.get_monitor_value(logs), callback.model
    if value is None:
        return
    if callback._is_improvement(value, callback.best):
        callback.best, callback.wait = value, 0
        if callback.restore_best_weights:
            callback._weights_to_restore = model.get_weights()
        return
    callback.wait += 1
    if callback.wait >= callback.patience:
        callback.stopped_epoch, model.stop_training = epoch, True
        if callback._weights_to_restore:
            model.set_weights(callback._weights_to_restore)
