"""Accepts the spellings of Keras 1 and Keras 2.3 that have an equivalent in Keras 2.2.4."""

import types
from collections.abc import Sequence
from typing import Any

from tf1_mnist.runner.errors import UnsupportedError
from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.tensorflow1.type_aliases import Callback, TensorLike

_METRIC_RENAMES = {"accuracy": "acc", "val_accuracy": "val_acc"}
_MERGE_LAYER_NAMES = {"sum": "Add", "mul": "Multiply", "ave": "Average", "max": "Maximum"}


class _History(dict[str, list[float]]):
    def __missing__(self, key: str) -> list[float]:
        if _METRIC_RENAMES.get(key) not in self:
            raise KeyError(key)
        return self[_METRIC_RENAMES[key]]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return dict, (dict(self),)  # A pickled history must load without this package.


def create_history(original: Function, callback: Callback, logs: object = None) -> None:
    """Wrap `History.on_train_begin` so that the history accepts Keras 2.3's metric names."""
    original(callback, logs)
    callback.history = _History(callback.history)


def rename_monitor(
    original: Function, callback: Callback, epoch: int, logs: dict[str, float] | None = None
) -> None:
    """Wrap `on_epoch_end` so that `monitor` may be one of Keras 2.3's metric names."""
    if logs and callback.monitor not in logs:
        callback.monitor = _METRIC_RENAMES.get(callback.monitor, callback.monitor)
    original(callback, epoch, logs)


def _rename_learning_rate(original: Function, *args: Any, **kwargs: Any) -> None:
    if "learning_rate" in kwargs:
        kwargs["lr"] = kwargs.pop("learning_rate")
    original(*args, **kwargs)


class _MergeModule(types.ModuleType):
    """Until Keras 2.2, `keras.layers.merge` was also a function."""

    def __call__(
        self,
        inputs: Sequence[TensorLike],
        mode: str = "sum",
        concat_axis: int = -1,
        *,
        name: str | None = None,
    ) -> TensorLike:
        if mode == "concat":
            return self.Concatenate(concat_axis, name=name)(inputs)
        if mode not in _MERGE_LAYER_NAMES:
            raise UnsupportedError(f"merge(mode={mode!r}) is not supported. Use Dot or Lambda.")
        return getattr(self, _MERGE_LAYER_NAMES[mode])(name=name)(inputs)


PATCHES = [
    Patch.replace_value("keras.layers:merge.__class__", _MergeModule),
    Patch.wrap_calls("keras.callbacks:History.on_train_begin", create_history),
    Patch.wrap_calls("keras.callbacks:EarlyStopping.on_epoch_end", rename_monitor),
    Patch.wrap_calls("keras.callbacks:ModelCheckpoint.on_epoch_end", rename_monitor),
    Patch.wrap_calls("keras.callbacks:ReduceLROnPlateau.on_epoch_end", rename_monitor),
    Patch.wrap_calls("keras.optimizers:SGD.__init__", _rename_learning_rate),
    Patch.wrap_calls("keras.optimizers:RMSprop.__init__", _rename_learning_rate),
    Patch.wrap_calls("keras.optimizers:Adagrad.__init__", _rename_learning_rate),
    Patch.wrap_calls("keras.optimizers:Adadelta.__init__", _rename_learning_rate),
    Patch.wrap_calls("keras.optimizers:Adam.__init__", _rename_learning_rate),
    Patch.wrap_calls("keras.optimizers:Adamax.__init__", _rename_learning_rate),
    Patch.wrap_calls("keras.optimizers:Nadam.__init__", _rename_learning_rate),
]
