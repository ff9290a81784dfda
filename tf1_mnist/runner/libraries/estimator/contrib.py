"""The removed parts of `contrib.estimator`, `contrib.distribute` and `contrib.predictor`."""

from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.tensorflow1.type_aliases import Optimizer


def replicate_on_one_device(model_fn_or_optimizer: object, *_: object, **__: object) -> object:
    """Return the first argument: replication over a single device changes nothing."""
    return model_fn_or_optimizer


def create_mirrored_strategy(
    devices: list[str] | None = None, num_gpus: int | None = None, **_: object
) -> tf.distribute.Strategy:
    """Return a `MirroredStrategy` over `devices`, or all of them. `num_gpus` is ignored."""
    return tf.distribute.MirroredStrategy(devices)


def multi_class_head(n_classes: int, **options: Any) -> Any:
    """Return a softmax cross-entropy head that averages its loss over the batch."""
    from tensorflow_estimator.python.estimator.canned import head

    options.setdefault("loss_reduction", tf.losses.Reduction.SUM_OVER_BATCH_SIZE)
    return head._multi_class_head_with_softmax_cross_entropy_loss(n_classes, **options)


def clip_gradients_by_norm(optimizer: Optimizer, clip_norm: float) -> Optimizer:
    """Wrap `optimizer` so that it clips gradients to the global norm `clip_norm`."""
    return _ClippingOptimizer(optimizer, clip_norm)


class _ClippingOptimizer(tf.train.Optimizer):
    def __init__(self, optimizer: Optimizer, clip_norm: float) -> None:
        super().__init__(use_locking=False, name=f"ClipByNorm{optimizer.get_name()}")
        self._optimizer, self._clip_norm = optimizer, clip_norm

    def apply_gradients(self, grads_and_vars: Any, *args: Any, **kwargs: Any) -> tf.Operation:
        gradients, variables = zip(*grads_and_vars, strict=True)
        clipped, _ = tf.clip_by_global_norm(gradients, self._clip_norm)
        pairs = list(zip(clipped, variables, strict=True))
        return self._optimizer.apply_gradients(pairs, *args, **kwargs)


def from_saved_model(
    export_dir: str | bytes, signature_def_key: str = "serving_default"
) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """Load a SavedModel, and return a function from its signature's inputs to its outputs."""
    session = tf.Session(graph=tf.Graph())
    with session.graph.as_default():
        meta_graph = tf.saved_model.loader.load(session, ["serve"], export_dir)
    signature = meta_graph.signature_def[signature_def_key]
    inputs = {key: tensor.name for key, tensor in signature.inputs.items()}
    outputs = {key: tensor.name for key, tensor in signature.outputs.items()}
    return lambda feed: session.run(outputs, {inputs[key]: value for key, value in feed.items()})
