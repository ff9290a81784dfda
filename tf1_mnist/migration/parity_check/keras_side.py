"""The Keras side of a parity check."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.graph_copy import NOISE_SEED
from tf1_mnist.migration.keras3 import import_keras
from tf1_mnist.migration.parity_check.comparator import Arrays
from tf1_mnist.migration.parity_check.graph_side import Batch
from tf1_mnist.migration.parity_check.results import Location, Mode
from tf1_mnist.tf_compat.graphs import KerasModel, list_nested_layers
from tf1_mnist.tf_compat.imports import Tensor, quiet, tf


class KerasSide:
    """Evaluates a Keras model at given weights.

    Args:
        model: The model.
        has_loss: Whether the loss and the gradients are compared.
        has_train_op: Whether training steps are compared.

    Raises:
        InputError: If the model or Keras' backend is unsuitable for that comparison.
    """

    def __init__(self, model: KerasModel, *, has_loss: bool, has_train_op: bool) -> None:
        _validate_model(model, has_loss=has_loss, has_train_op=has_train_op)
        self.model = model
        trainable_ids = {id(weight) for weight in model.trainable_weights}
        self.trainable_mask = [id(weight) in trainable_ids for weight in model.weights]
        self.locations = [
            Location(
                label="/".join(weight.path.split("/")[-2:]),
                is_trainable=id(weight) in trainable_ids,
                is_moving_statistic=weight.name in ("moving_mean", "moving_variance"),
            )
            for weight in model.weights
        ]
        self.has_custom_step = type(model).train_step is not import_keras().Model.train_step
        self._state = list(model.variables)
        if has_train_op:
            model.optimizer.build(model.trainable_variables)
            self._state += model.optimizer.variables
        self._seed_states = [
            variable for variable in model.variables if variable.name == "seed_generator_state"
        ]
        # In a graph, as under `fit`, fused ops round differently from the eager ones. XLA is not
        # used, since it cannot run on the CPU with variables that are on a GPU.
        runs_eagerly = model.compiled and model.run_eagerly
        trace = (lambda function: function) if runs_eagerly else tf.function
        self._forward = trace(lambda inputs, training: model(inputs, training=training))
        self._backward = trace(self._compute_loss_and_gradients)
        self._custom_step = trace(lambda inputs, labels: model.train_step((inputs, labels)))

    @contextlib.contextmanager
    def preserve_state(self) -> Iterator[None]:
        """Restore the model's weights, random state and optimizer state after the block."""
        saved_values = [variable.numpy() for variable in self._state]
        try:
            yield
        finally:
            for variable, value in zip(self._state, saved_values, strict=True):
                variable.assign(value)

    def collect_components(self) -> set[str]:
        """Return the class names of all layers, and the names of their gate activations."""
        names = set()
        for layer in list_nested_layers(self.model):
            names.add(type(layer).__name__.removesuffix("Cell"))
            names.add(getattr(getattr(layer, "recurrent_activation", None), "__name__", ""))
        return names

    def compute_logits(self, weights: Arrays, batch: Batch, mode: Mode) -> np.ndarray:
        """Return the model's outputs in `mode`."""
        inputs, _ = self._convert_batch(batch)
        return self._call_function(self._forward, weights, inputs, mode is Mode.TRAINING)

    def compute_loss(self, weights: Arrays, batch: Batch) -> np.ndarray:
        """Return the loss as `fit` computes it."""
        return self._call_function(self._backward, weights, *self._convert_batch(batch))[0]

    def compute_gradients(self, weights: Arrays, batch: Batch) -> Arrays:
        """Return each weight's gradient, with zeros if it is not trainable."""
        return self._call_function(self._backward, weights, *self._convert_batch(batch))[1]

    def run_step(self, weights: Arrays, batch: Batch, gradients: Arrays) -> Arrays:
        """Return the weights after an update by TF1's `gradients`, or by a custom `train_step`."""
        if self.has_custom_step:
            self._call_function(self._custom_step, weights, *self._convert_batch(batch))
            return self.model.get_weights()
        if all(self.trainable_mask):
            self.model.set_weights(weights)
        else:
            self.compute_logits(weights, batch, Mode.TRAINING)  # Updates the moving averages.
        rows = zip(gradients, self.model.weights, self.trainable_mask, strict=True)
        tensors = [
            tf.constant(gradient.astype(weight.dtype))
            for gradient, weight, is_trainable in rows
            if is_trainable
        ]
        # Eagerly, because Grappler can round a schedule's 47 / 47 down to 0.
        self.model.optimizer.apply(tensors, self.model.trainable_weights)
        return self.model.get_weights()

    def _call_function(self, function: Callable[..., Any], weights: Arrays, *args: Any) -> Any:
        self.model.set_weights(weights)
        for seed_state in self._seed_states:
            seed_state.assign(NOISE_SEED)
        with quiet():
            return tf.nest.map_structure(np.asarray, function(*args))

    def _convert_batch(self, batch: Batch) -> list[Tensor]:
        """Return inputs and targets as `fit` passes them. Without labels, both are the inputs."""
        targets = batch.inputs if batch.labels is None else batch.labels
        floatx = import_keras().config.floatx()
        return [
            tf.constant(array.astype(floatx) if array.dtype.kind == "f" else array)
            for array in map(np.asarray, (batch.inputs, targets))
        ]

    def _compute_loss_and_gradients(
        self, inputs: Tensor, labels: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        with tf.GradientTape() as tape:
            loss = self.model.compute_loss(inputs, labels, self.model(inputs, training=True))
        sources = [weight.value for weight in self.model.weights]
        gradients = tape.gradient(loss, sources, unconnected_gradients="zero")
        # The tape also watches the weights of a frozen layer.
        pairs = zip(map(tf.convert_to_tensor, gradients), self.trainable_mask, strict=True)
        return loss, [
            gradient if is_trainable else tf.zeros_like(gradient)
            for gradient, is_trainable in pairs
        ]


def _validate_model(model: KerasModel, *, has_loss: bool, has_train_op: bool) -> None:
    keras = import_keras()
    if (backend := keras.backend.backend()) != "tensorflow":
        raise InputError(f"Keras runs on {backend}. Set KERAS_BACKEND=tensorflow for parity.")
    if not isinstance(model, keras.Model):
        raise InputError(f"`model` must be a Keras 3 `keras.Model`. Received: {type(model)}.")
    if not model.built or (has_loss and not model.compiled):
        raise InputError(
            "`model` must be built, and compiled if `loss` is given. "
            f"Received: built={model.built}, compiled={model.compiled}."
        )
    if has_train_op and (step_count := model.optimizer.iterations.numpy()):
        raise InputError(
            f"`model.optimizer` has iterations={step_count}. Compile with a new optimizer."
        )
