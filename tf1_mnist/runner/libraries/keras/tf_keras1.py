"""Makes tf-keras compute what `tf.keras` computed in TensorFlow 1.15."""

import functools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow.python.ops import weights_broadcast_ops
from tf_keras.src import backend
from tf_keras.src.utils import control_flow_util, losses_utils

from tf1_mnist.runner.libraries.keras import datasets, early_stopping, other_releases
from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.tensorflow1.type_aliases import (
    Cell,
    Layer,
    Model,
    Optimizer,
    TensorLike,
    TensorNest,
)


def _predict_classes(
    model: Model, x: ArrayLike, batch_size: int = 32, verbose: int = 0
) -> np.ndarray:
    scores = _predict_proba(model, x, batch_size, verbose)
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")


def _predict_proba(
    model: Model, x: ArrayLike, batch_size: int = 32, verbose: int = 0
) -> np.ndarray:
    return model.predict(x, batch_size=batch_size, verbose=verbose)


def _apply_layer(layer: Layer, *args: Any, **kwargs: Any) -> TensorNest:
    return layer(*args, **kwargs)


def _default_accumulator_to_zero(original: Any) -> Any:
    """Make `compile("adagrad")` start its accumulator at zero, unlike `Adagrad()`."""

    def from_config(cls: type, config: dict[str, Any], custom_objects: object = None) -> Optimizer:
        return original.__func__(cls, {"initial_accumulator_value": 0.0} | config, custom_objects)

    return classmethod(from_config)


def _add_update(
    original: Function, layer: Layer, updates: TensorNest, inputs: TensorNest = None
) -> None:
    """Ignore `inputs`, which 1.15 accepted but inferred anyway."""
    original(layer, updates)


def _build_batch_dot(
    original: Function, x: tf.Tensor, y: tf.Tensor, axes: ArrayLike | None = None
) -> tf.Tensor:
    """Above rank 3, as in capsule networks, treat all but the last two axes as batch axes."""
    rank = x.shape.rank
    if rank != y.shape.rank or rank <= 3:
        return original(x, y, axes)
    x_axis, y_axis = np.broadcast_to((rank - 1, rank - 2) if axes is None else axes, 2).tolist()
    return tf.matmul(x, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)


def _get_logits(
    _: Function, output: tf.Tensor, from_logits: bool, op_type: str, *__: object
) -> tuple[tf.Tensor, bool]:
    """Use the input of the loss's own activation only. tf-keras uses that of any activation."""
    if not from_logits and tf.is_symbolic_tensor(output) and output.op.type == op_type:
        return output.op.inputs[0], True
    return output, from_logits


def _compute_weighted_loss(
    original: Function,
    losses: TensorLike,
    sample_weight: TensorLike = None,
    *args: Any,
    **kwargs: Any,
) -> tf.Tensor:
    """Broadcast the weights to the losses first, to build the same ops as 1.15."""
    losses = tf.convert_to_tensor(losses)
    weights = tf.cast(1.0 if sample_weight is None else sample_weight, losses.dtype)
    losses, _, weights = losses_utils.squeeze_or_expand_dimensions(losses, None, weights)
    weights = weights_broadcast_ops.broadcast_weights(weights, losses)
    return original(losses, weights, *args, **kwargs)


def _sample_noise(
    original: Function, generator: backend.RandomGenerator, *args: Any, **kwargs: Any
) -> tf.Tensor:
    """Call the backend function, which takes a missing seed from NumPy as the layers did."""
    if generator._rng_type != generator.RNG_LEGACY_STATEFUL:
        return original(generator, *args, **kwargs)
    return getattr(backend, original.__name__)(*args, **kwargs, seed=generator._seed)


def _get_legacy_seed(_: Function, generator: backend.RandomGenerator) -> int | None:
    return generator._seed


def _generate_dropout_mask(original: Function, _: object, *args: Any, **kwargs: Any) -> TensorNest:
    """Use the backend as the generator, which takes its seeds from NumPy."""
    return original(backend, *args, **kwargs)


def _call_dropout(
    original: Function, layer: Layer, inputs: tf.Tensor, training: TensorLike = None
) -> tf.Tensor:
    """Build both branches even for a rate of zero."""
    if not isinstance(layer.rate, numbers.Real) or layer.rate:
        return original(layer, inputs, training)
    training = backend.learning_phase() if training is None else training
    return control_flow_util.smart_cond(training, lambda: inputs, lambda: tf.identity(inputs))


def _build_rnn(original: Function, layer: Layer, input_shape: TensorNest) -> None:
    """Name the variables `lstm/kernel`, not `lstm/lstm_cell/kernel`."""
    name, scope = getattr(layer.cell, "_name", None), tf.compat.v2.get_current_name_scope()
    layer.cell._name = scope and f"{scope}/"  # A trailing slash re-enters the scope.
    try:
        original(layer, input_shape)
    finally:
        layer.cell._name = name


def _init_gated_cell(original: Function, cell: Cell, *args: Any, **kwargs: Any) -> None:
    """Keep `implementation=2`, which tf-keras changes to 1 if there is recurrent dropout."""
    original(cell, *args, **kwargs)
    cell.implementation = kwargs.get("implementation", cell.implementation)


def _call_gated_cell(
    mask_count: int,
    original: Function,
    cell: Cell,
    inputs: tf.Tensor,
    states: Sequence[tf.Tensor],
    training: TensorLike = None,
) -> tuple[tf.Tensor, TensorNest]:
    """For `implementation=2`, multiply the hidden state by the first recurrent dropout mask."""
    if cell.implementation != 1 and 0 < cell.recurrent_dropout < 1:
        hidden_state, *other_states = tf.nest.flatten(states)
        # The input masks are cached, and must take their seeds first.
        cell.get_dropout_mask_for_cell(inputs, training, mask_count)
        masks = cell.get_recurrent_dropout_mask_for_cell(hidden_state, training, mask_count)
        states = tf.nest.pack_sequence_as(states, [hidden_state * masks[0], *other_states])
    return original(cell, inputs, states, training)


def _apply_affine_transform(_: Function, *args: Any, **kwargs: Any) -> np.ndarray:
    """Use keras-preprocessing. tf-keras swaps the axes, and moves the center by half a pixel."""
    from keras_preprocessing import image

    return image.apply_affine_transform(*args, **kwargs)


PATCHES = [
    Patch.add_value("tf_keras.api._v1.keras:__version__", "2.2.4-tf"),
    Patch.add_value("tf_keras.src.engine.sequential:Sequential.predict_classes", _predict_classes),
    Patch.add_value("tf_keras.src.engine.sequential:Sequential.predict_proba", _predict_proba),
    Patch.add_value("tf_keras.src.engine.base_layer:Layer.apply", _apply_layer),
    Patch.add_value("tf_keras.src.engine.base_layer_v1:Layer.apply", _apply_layer),
    # A name ending in `.keras` meant HDF5 too. The new format cannot be written from a graph.
    Patch.replace_value("tf_keras.src.saving.saving_lib:saving_v3_enabled", lambda: False),
    Patch(
        "tf_keras.src.optimizers.legacy.adagrad:Adagrad.from_config", _default_accumulator_to_zero
    ),
    Patch.wrap_calls("tf_keras.src.engine.base_layer:Layer.add_update", _add_update),
    Patch.wrap_calls("tf_keras.src.engine.base_layer_v1:Layer.add_update", _add_update),
    Patch.wrap_calls("tf_keras.src.backend:_get_logits", _get_logits),
    Patch.wrap_calls("tf_keras.api._v1.keras.backend:batch_dot", _build_batch_dot),
    Patch.wrap_calls(
        "tf_keras.src.utils.losses_utils:compute_weighted_loss", _compute_weighted_loss
    ),
    Patch.wrap_calls("tf_keras.src.backend:RandomGenerator.random_normal", _sample_noise),
    Patch.wrap_calls("tf_keras.src.backend:RandomGenerator.random_uniform", _sample_noise),
    Patch.wrap_calls("tf_keras.src.backend:RandomGenerator.make_legacy_seed", _get_legacy_seed),
    Patch.wrap_calls(
        "tf_keras.src.layers.rnn.dropout_rnn_cell_mixin:_generate_dropout_mask",
        _generate_dropout_mask,
    ),
    Patch.wrap_calls("tf_keras.src.layers.regularization.dropout:Dropout.call", _call_dropout),
    Patch.wrap_calls("tf_keras.src.layers.rnn.base_rnn:RNN.build", _build_rnn),
    Patch.wrap_calls("tf_keras.src.layers.rnn.gru:GRUCell.__init__", _init_gated_cell),
    Patch.wrap_calls("tf_keras.src.layers.rnn.lstm:LSTMCell.__init__", _init_gated_cell),
    Patch.wrap_calls(
        "tf_keras.src.layers.rnn.gru:GRUCell.call", functools.partial(_call_gated_cell, 3)
    ),
    Patch.wrap_calls(
        "tf_keras.src.layers.rnn.lstm:LSTMCell.call", functools.partial(_call_gated_cell, 4)
    ),
    Patch.wrap_calls(
        "tf_keras.src.preprocessing.image:apply_affine_transform", _apply_affine_transform
    ),
    Patch.wrap_calls(
        "tf_keras.api._v1.keras.preprocessing.image:apply_affine_transform", _apply_affine_transform
    ),
    Patch.wrap_calls("tf_keras.api._v1.keras.utils:get_file", datasets.get_file),
    Patch.wrap_calls(
        "tf_keras.src.callbacks:EarlyStopping.on_train_begin", early_stopping.reset_state
    ),
    Patch.wrap_calls(
        "tf_keras.src.callbacks:EarlyStopping.on_epoch_end", early_stopping.evaluate_epoch
    ),
    Patch.wrap_calls(
        "tf_keras.src.callbacks:EarlyStopping.on_epoch_end", other_releases.rename_monitor
    ),
    Patch.wrap_calls(
        "tf_keras.src.callbacks:ModelCheckpoint.on_epoch_end", other_releases.rename_monitor
    ),
    Patch.wrap_calls(
        "tf_keras.src.callbacks:ReduceLROnPlateau.on_epoch_end", other_releases.rename_monitor
    ),
    Patch.wrap_calls(
        "tf_keras.src.callbacks:History.on_train_begin", other_releases.create_history
    ),
]
