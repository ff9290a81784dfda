"""`check_parity`: whether a Keras 3 model computes and trains as a TensorFlow 1 graph does."""

import math
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tf1_mnist.errors import InputError
from tf1_mnist.migration.graph_copy import GraphCopy
from tf1_mnist.migration.ir.saved_graph import Values
from tf1_mnist.migration.parity_check.comparison import compare_models
from tf1_mnist.migration.parity_check.graph_side import Batch, GraphSide, GraphSignature
from tf1_mnist.migration.parity_check.keras_side import KerasSide
from tf1_mnist.migration.parity_check.results import Mode, Parity, Stage
from tf1_mnist.migration.parity_check.stages import WeightMap
from tf1_mnist.migration.weights import exclude_optimizer_state
from tf1_mnist.tf_compat.graphs import KerasModel, Operation, Session
from tf1_mnist.tf_compat.imports import Tensor, Variable, quiet, suppress_native_stderr, tf
from tf1_mnist.tolerances import MIN_TOLERANCE

__all__ = ["DEFAULT_STEPS", "Parity", "Stage", "WeightMap", "check_parity"]

DEFAULT_STEPS = 50


def check_parity(
    session: Session,
    model: KerasModel,
    batches: Iterable[Any],
    *,
    inputs: Tensor,
    logits: Tensor,
    labels: Tensor | None = None,
    loss: Tensor | None = None,
    train_op: Operation | list[Operation] | None = None,
    training: Tensor | None = None,
    feeds: Mapping[Tensor, ArrayLike] | None = None,
    training_feeds: Mapping[Tensor, ArrayLike] | None = None,
    to_keras: WeightMap | None = None,
    keep_weights: bool = False,
    steps: int = DEFAULT_STEPS,
    tolerance: float = MIN_TOLERANCE,
) -> Parity:
    """Compare a TF1 graph with a Keras 3 model on the CPU, leaving the variables of both unchanged.

    Args:
        session: A session whose variables are initialized.
        model: A built Keras model, compiled if `loss` is given.
        batches: Each is `inputs`, `(inputs, labels)` or `(inputs, labels, feeds for that step)`.
        inputs: The graph's input tensor.
        logits: The graph's output tensor.
        labels: The graph's label tensor. Without it, Keras' targets are a batch's labels, or else
            its inputs.
        loss: The loss tensor. Without it, the check ends at the logits.
        train_op: The training op or ops. Without it, the check ends at the gradients.
        training: The graph's boolean training-mode placeholder.
        feeds: The feeds of every run.
        training_feeds: The feeds that override `feeds` in training mode.
        to_keras: Maps the graph's variables, by name, to the list for `model.set_weights`. By
            default, they pair up in order of creation.
        keep_weights: Whether to leave the graph's weights in `model`.
        steps: The maximum number of batches to use.
        tolerance: The relative error that is always accepted.

    Returns:
        The stages up to the first difference, with hints at its cause.

    Raises:
        InputError: If an argument is invalid, or the graph cannot run on the batches.
    """
    if train_op is not None and loss is None:
        raise InputError("`train_op` is given without `loss`. Give the loss that it minimizes.")
    if steps < 1 or not 0 < tolerance < math.inf:
        raise InputError(
            f"`steps` and `tolerance` must be positive. Received: {steps=}, {tolerance=}."
        )
    candidate = KerasSide(model, has_loss=loss is not None, has_train_op=train_op is not None)
    graph = session.graph

    def get_name(element: Tensor | Operation | str) -> str:
        return str(graph.as_graph_element(element).name)

    def index_by_name(tensor_feeds: Mapping[Tensor, ArrayLike] | None) -> dict[str, ArrayLike]:
        return {get_name(tensor): value for tensor, value in (tensor_feeds or {}).items()}

    parsed_batches = []
    for item in islice(batches, steps):
        batch = Batch(*item) if isinstance(item, tuple | list) else Batch(item)
        parsed_batches.append(batch._replace(feeds=index_by_name(batch.feeds)))
    if not parsed_batches:
        raise InputError("`batches` is empty. Give (inputs, labels) pairs.")

    flags = [] if training is None else [get_name(training)]
    modes = {Mode.INFERENCE: index_by_name(feeds) | dict.fromkeys(flags, False)}
    if loss is not None or flags or training_feeds:
        modes[Mode.TRAINING] = (
            index_by_name(feeds) | dict.fromkeys(flags, True) | index_by_name(training_feeds)
        )

    variables = {
        variable.op.name: variable
        for variable in graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    }
    values = _read_variables(session, variables)
    weight_names = exclude_optimizer_state(variables)
    optimizer_initializers = [
        variables[name].initializer.name for name in variables.keys() - set(weight_names)
    ]
    if to_keras is None and all(weight.ndim for weight in model.weights):
        # The remaining scalars are step counters and learning rates.
        weight_names = [name for name in weight_names if values[name].ndim]
    trainable = {
        variable.op.name: variable
        for variable in graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)
        if variable.op.name in weight_names and variable.dtype.is_floating
    }
    signature = GraphSignature(
        weights=weight_names,
        trainable=list(trainable),
        inputs=get_name(inputs),
        logits=get_name(logits),
        modes=modes,
        labels=None if labels is None else get_name(labels),
        loss=None if loss is None else get_name(loss),
        gradients={} if loss is None else _add_gradients(graph.as_graph_element(loss), trainable),
        train_ops=[] if train_op is None else list(map(get_name, tf.nest.flatten(train_op))),
    )
    to_keras = to_keras or _list_in_creation_order
    with GraphCopy(graph.as_graph_def(), values) as copy:
        copy.run(optimizer_initializers)  # Both optimizers start from their initial state.
        reference = GraphSide(copy, signature)
        result = compare_models(reference, candidate, to_keras, parsed_batches, tolerance)
    if keep_weights and result.stages[0].agrees:
        model.set_weights(to_keras({name: values[name] for name in weight_names}))
    return result


def _list_in_creation_order(values: Values) -> list[np.ndarray]:
    return list(values.values())


def _read_variables(session: Session, variables: Mapping[str, Variable]) -> dict[str, np.ndarray]:
    try:
        return session.run(variables)
    except tf.errors.FailedPreconditionError:
        raise InputError(
            "`session` has uninitialized variables. Run their initializer or restore them first."
        ) from None


def _add_gradients(loss: Tensor, variables: Mapping[str, Variable]) -> dict[str, str]:
    """Add the gradient ops to the graph of `loss`, and return the tensor names by variable."""
    # Differentiating a loop again resets its attributes, which TensorFlow logs.
    with loss.graph.as_default(), quiet(), suppress_native_stderr():
        gradients = tf.gradients(loss, list(variables.values()))
        return {
            name: tf.convert_to_tensor(gradient).name
            for name, gradient in zip(variables, gradients, strict=True)
            if gradient is not None
        }
