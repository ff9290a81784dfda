"""The specification objects that a program passes to a `contrib.learn` estimator."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.tensorflow1.type_aliases import TensorNest


class ModeKeys:
    """The modes in which a `model_fn` is called."""

    TRAIN = "train"
    EVAL = "eval"
    INFER = "infer"


class PredictionKey:
    """The standard keys of a dictionary of predictions."""

    CLASSES = "classes"
    PROBABILITIES = "probabilities"
    LOGITS = "logits"


@dataclasses.dataclass
class ModelFnOps:
    """The result of a `model_fn`."""

    mode: str
    predictions: TensorNest = None
    loss: tf.Tensor | None = None
    train_op: tf.Operation | None = None
    eval_metric_ops: dict[str, Any] | None = None
    output_alternatives: Any = None
    training_chief_hooks: Sequence[tf.train.SessionRunHook] | None = None
    training_hooks: Sequence[tf.train.SessionRunHook] | None = None
    scaffold: tf.train.Scaffold | None = None

    def estimator_spec(self) -> Any:
        # A plain tensor was a metric without an update, and `loss` is now added anyway.
        metrics = {
            name: tuple(metric) if isinstance(metric, list | tuple) else (metric, tf.no_op())
            for name, metric in (self.eval_metric_ops or {}).items()
            if name != "loss" and self.mode == ModeKeys.EVAL
        }
        return tf.estimator.EstimatorSpec(
            self.mode,
            self.predictions,
            self.loss,
            self.train_op,
            metrics,
            training_chief_hooks=self.training_chief_hooks,
            training_hooks=self.training_hooks,
            scaffold=self.scaffold,
        )


@dataclasses.dataclass
class MetricSpec:
    """Connects a metric function to keys of the predictions, labels and weights."""

    metric_fn: Callable[..., TensorNest]
    prediction_key: str | None = None
    label_key: str | None = None
    weight_key: str | None = None

    def create_metric_ops(
        self, inputs: TensorNest, labels: TensorNest, predictions: TensorNest
    ) -> Any:
        """Call `metric_fn`. Its parameter names show whether the labels come first."""
        labels = _select_tensor(labels, self.label_key)
        predictions = _select_tensor(predictions, self.prediction_key)
        weights = {"weights": inputs[self.weight_key]} if self.weight_key else {}
        names = list(inspect.signature(self.metric_fn).parameters)
        name = next((name for name in names if name.rstrip("s") in ("label", "target")), None)
        if name is None:
            return self.metric_fn(predictions, **weights)
        if name == names[0]:
            return self.metric_fn(labels, predictions, **weights)
        return self.metric_fn(predictions, **{name: labels}, **weights)


def _select_tensor(tensors: TensorNest, key: str | None) -> tf.Tensor:
    if key:
        return tensors[key]
    if not isinstance(tensors, dict):
        return tensors
    if len(tensors) > 1:
        raise ValueError(
            f"Set MetricSpec's `prediction_key` or `label_key` to one of {list(tensors)}."
        )
    return next(iter(tensors.values()))


def create_run_config(
    master: str | None = None,
    num_cores: int = 0,
    log_device_placement: bool = False,
    gpu_memory_fraction: float = 1,
    evaluation_master: str = "",
    **options: Any,
) -> Any:
    """Return a `RunConfig`. The named parameters only selected hardware, and are ignored."""
    if options.get("save_checkpoints_steps"):
        options.pop("save_checkpoints_secs", None)
    return tf.estimator.RunConfig(**options)
