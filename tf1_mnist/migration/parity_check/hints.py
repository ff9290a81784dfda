"""Suggests which known mismatches between TF1 and Keras 3 may have caused a difference."""

from collections.abc import Iterator

from tf1_mnist.migration.parity_check.graph_side import GraphSide
from tf1_mnist.migration.parity_check.keras_side import KerasSide
from tf1_mnist.migration.parity_check.results import Mode, Quantity, Stage, WeightSet

_INFERENCE_HINTS = {
    "LSTM": "TF1's LSTM orders its gates i, c, f, o and adds a forget bias at run time: "
    "use lstm_weights_to_keras.",
    "GRU": "TF1's GRU orders its gates r, z, and needs reset_after=False.",
    "hard_sigmoid": "Keras 2's hard_sigmoid is clip(0.2x + 0.5, 0, 1); Keras 3's has slope 1/6.",
    "BatchNormalization": "Check batch normalization's epsilon, and the order of its variables.",
}
_TRAINING_HINTS = {
    "Dropout": "Dropout's rate is 1 - keep_prob. Give the graph its own through training_feeds.",
    "BatchNormalization": "Keras normalizes by the batch's statistics when it trains. The graph "
    "does only if its training flag is set.",
}
_OPTIMIZER_HINTS = {
    "Adam": "TF1's Adam has epsilon=1e-8, where Keras has 1e-7.",
    "RMSProp": "TF1's RMSProp has epsilon=1e-10, and starts its accumulator at 1, not 0.",
    "Adagrad": "TF1's Adagrad has no epsilon: give Keras epsilon=0.",
    "Adadelta": "TF1's Adadelta has epsilon=1e-8, where Keras has 1e-7.",
    "Momentum": "When the learning rate changes, TF1 rescales its momentum, and Keras does not.",
}


def iterate_hints(stage: Stage, reference: GraphSide, candidate: KerasSide) -> Iterator[str]:
    """Yield the hints that fit a failed `stage` and the ops and layers of the two models."""
    op_types = {op.type for op in reference.copy.graph.get_operations()}
    if stage.quantity is Quantity.VARIABLES:
        yield "Variables pair up in order of creation, unless you give to_keras."
    elif stage.quantity is Quantity.LOGITS:
        yield from _iterate_logits_hints(stage, op_types, candidate)
    elif stage.quantity is Quantity.LOSS:
        if "L2Loss" in op_types or candidate.model.losses:
            yield "tf.nn.l2_loss halves its sum, so c * l2_loss(w) is L2(c / 2) in Keras."
        yield "Check from_logits=True, and whether the graph sums or averages over the batch."
    elif stage.quantity is Quantity.GRADIENTS:
        yield "Look for a stop_gradient on one side, or a regularizer too weak for the loss."
    elif not stage.location.is_trainable:
        yield (
            "TF1 updates these averages only if train_op runs the UPDATE_OPS. Check the momentum "
            "too. TF1's fused kernel also multiplies the variance by n / (n - 1)."
        )
    else:
        yield from _iterate_optimizer_hints(stage, op_types, candidate)


def _iterate_logits_hints(stage: Stage, op_types: set[str], candidate: KerasSide) -> Iterator[str]:
    components = candidate.collect_components()
    if "StatelessRandomUniform" in op_types:
        components.add("Dropout")
    is_training = stage.location.mode is Mode.TRAINING
    hints = _TRAINING_HINTS if is_training else _INFERENCE_HINTS
    yield from (hint for component, hint in hints.items() if component in components)
    if not is_training:
        yield "Check the activations, the padding, and whether both sides end before softmax."


def _iterate_optimizer_hints(
    stage: Stage, op_types: set[str], candidate: KerasSide
) -> Iterator[str]:
    if candidate.model.optimizer.weight_decay:
        yield "The Keras optimizer decays the weights, which none of tf.train's does."
    for name, hint in _OPTIMIZER_HINTS.items():
        if any(op_type.endswith(name) for op_type in op_types):
            yield hint
    if stage.weights is WeightSet.LARGE_RANDOM:
        yield "Look for gradient clipping or a weight constraint on one side."
    else:
        yield "Check the learning rate, its schedule, the momentum and any gradient clipping."
