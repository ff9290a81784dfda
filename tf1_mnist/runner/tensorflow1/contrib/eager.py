"""The parts of `tf.contrib.eager` that did not move into core TensorFlow."""

import contextlib
import inspect
from collections.abc import Iterable, Iterator
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops import summary_ops_v2
from tf_keras.src.legacy_tf_layers.base import Layer

from tf1_mnist.runner.patching.patches import Patch, apply_temporarily
from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.tensorflow1.type_aliases import Optimizer, TensorLike, TensorNest


class Network(Layer):
    """A layer composed of layers, whose variables it lists as its own."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)
        self.layers: list[Layer] = []

    def track_layer(self, layer: Layer) -> Layer:
        self.layers.append(layer)
        return layer

    @property
    def trainable_weights(self) -> list[tf.Variable]:
        return self._collect_variables("trainable_weights")

    @property
    def non_trainable_weights(self) -> list[tf.Variable]:
        return self._collect_variables("non_trainable_weights")

    def _collect_variables(self, attribute: str) -> list[tf.Variable]:
        return [variable for layer in self.layers for variable in getattr(layer, attribute, ())]


class Sequential(Network):
    """A network that calls its layers in order."""

    def __init__(
        self, layers_funcs: Iterable[Function] | None = None, name: str | None = None
    ) -> None:
        super().__init__(name)
        self.layers.extend(layers_funcs or ())

    add = Network.track_layer

    def call(self, inputs: TensorNest, training: bool | None = None) -> TensorNest:
        for layer in self.layers:
            takes_training = (
                "training" in inspect.signature(getattr(layer, "call", layer)).parameters
            )
            options = {"training": training} if takes_training and training is not None else {}
            inputs = layer(inputs, **options)
        return inputs


class Saver:
    """A `tf.train.Saver` that needs no session."""

    def __init__(self, var_list: TensorNest) -> None:
        self._saver = tf.train.Saver(var_list)

    def save(self, file_prefix: str, global_step: TensorLike = None) -> str:
        return self._saver.save(None, file_prefix, global_step, write_meta_graph=False)

    def restore(self, file_prefix: str) -> None:
        self._saver.restore(None, file_prefix)


@contextlib.contextmanager
def restore_variables_on_create(save_path: str | None) -> Iterator[None]:
    """Initialize each variable created in the block from the checkpoint at `save_path`, if any."""
    reader = tf.train.load_checkpoint(save_path) if save_path else None

    def init_from_checkpoint(
        original: Function, variable: tf.Variable, *args: Any, **kwargs: Any
    ) -> None:
        original(variable, *args, **kwargs)
        if reader and reader.has_tensor(variable._shared_name):
            variable.assign(reader.get_tensor(variable._shared_name))

    target = "tensorflow.python.ops.resource_variable_ops:ResourceVariable._init_from_args"
    with apply_temporarily(Patch.wrap_calls(target, init_from_checkpoint)):
        yield


def get_optimizer_variables(optimizer: Optimizer) -> list[tf.Variable]:
    """Return the slot and non-slot variables of `optimizer`."""
    return optimizer.variables()


class Mean:
    """Accumulates the weighted mean of the values of all calls."""

    def __init__(self, name: str | None = None, dtype: tf.DType = tf.float64) -> None:
        self.name, self.dtype = name or type(self).__name__, dtype
        self.init_variables()

    def init_variables(self) -> None:
        self.numer = self.denom = tf.zeros([], self.dtype)

    def __call__(self, values: TensorLike, weights: TensorLike = None) -> None:
        values = tf.cast(values, self.dtype)
        weights = tf.ones_like(values) if weights is None else tf.cast(weights, self.dtype)
        self.numer += tf.reduce_sum(values * weights)
        self.denom += tf.reduce_sum(weights)

    def result(self, write_summary: bool = True) -> tf.Tensor:
        mean = self.numer / self.denom
        if write_summary:
            summary_ops_v2.scalar(self.name, mean)
        return mean


class Accuracy(Mean):
    """Accumulates the weighted fraction of predictions that equal their labels."""

    def __call__(  # type: ignore[override]
        self, labels: TensorLike, predictions: TensorLike, weights: TensorLike = None
    ) -> None:
        tf.assert_equal(
            tf.shape(labels),
            tf.shape(predictions),
            message="`labels` and `predictions` must have the same shape.",
        )
        super().__call__(tf.equal(labels, predictions), weights)
