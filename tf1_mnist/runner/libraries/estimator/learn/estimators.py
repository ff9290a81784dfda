"""`contrib.learn.Estimator` and its scikit-learn adapter."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.util.function_utils import fn_args

from tf1_mnist.runner.libraries.estimator.learn.feeding import Feeder
from tf1_mnist.runner.libraries.estimator.learn.specs import MetricSpec, ModeKeys, ModelFnOps
from tf1_mnist.runner.tensorflow1.op_counts import add_op_count_offset
from tf1_mnist.runner.tensorflow1.type_aliases import TensorNest

InputFn = Callable[[], Any]
Metrics = dict[Any, Any] | None
_STEP_READ_OP_COUNT = 11


class Estimator:
    """Trains and evaluates a `model_fn` on arrays (`x`, `y`) or on an `input_fn`."""

    def __init__(
        self,
        model_fn: Callable[..., Any] | None = None,
        model_dir: str | None = None,
        config: Any = None,
        params: Any = None,
        feature_engineering_fn: Callable[..., Any] | None = None,
    ) -> None:
        self._model_fn: Any = model_fn
        self.params = params
        self._engineer_features = feature_engineering_fn or (lambda *pair: pair)
        config = config or tf.estimator.RunConfig()
        self.model_dir = model_dir or config.model_dir or tempfile.mkdtemp()
        self.config = config.replace(model_dir=self.model_dir)

    def fit(
        self,
        x: TensorNest = None,
        y: TensorNest = None,
        input_fn: InputFn | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        monitors: Sequence[tf.train.SessionRunHook] | None = None,
        max_steps: int | None = None,
    ) -> "Estimator":
        build_input, hooks = _prepare_input(x, y, input_fn, batch_size, training=True)
        for monitor in monitors or ():
            if hasattr(monitor, "set_estimator"):
                monitor.set_estimator(self)
            hooks.append(monitor)

        def build_input_before_step() -> Any:
            """Build the input with the op seeds it had before the global step was read first."""
            add_op_count_offset(-_STEP_READ_OP_COUNT)
            inputs = build_input()
            add_op_count_offset(_STEP_READ_OP_COUNT)
            return inputs

        self._create_core_estimator().train(build_input_before_step, hooks, steps, max_steps)
        return self

    def partial_fit(
        self,
        x: TensorNest = None,
        y: TensorNest = None,
        input_fn: InputFn | None = None,
        steps: int = 1,
        **options: Any,
    ) -> "Estimator":
        return self.fit(x, y, input_fn, steps, **options)

    def evaluate(
        self,
        x: TensorNest = None,
        y: TensorNest = None,
        input_fn: InputFn | None = None,
        batch_size: int | None = None,
        steps: int | None = None,
        metrics: Metrics = None,
        name: str | None = None,
        checkpoint_path: str | None = None,
        hooks: Sequence[tf.train.SessionRunHook] | None = None,
        log_progress: bool = True,
    ) -> dict[str, Any]:
        build_input, feeders = _prepare_input(x, y, input_fn, batch_size)
        hooks = [*feeders, *(hooks or ())]
        return self._create_core_estimator(metrics).evaluate(
            build_input, steps, hooks, checkpoint_path, name
        )

    def predict(
        self,
        x: TensorNest = None,
        input_fn: InputFn | None = None,
        batch_size: int | None = None,
        outputs: Sequence[str] | None = None,
        as_iterable: bool = True,
    ) -> Any:
        checkpoint = tf.train.latest_checkpoint(self.model_dir)
        if not checkpoint:
            raise ValueError(f"There is no trained model in {self.model_dir}. Call fit first.")
        batches = self._predict_batches(
            checkpoint, *_prepare_input(x, None, input_fn, batch_size), outputs
        )
        if as_iterable:
            return (example for batch in batches for example in _unbatch_predictions(batch))
        selected_batches = [next(batches)] if x is None else batches
        return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *selected_batches)

    def get_variable_names(self) -> list[str]:
        return [name for name, _ in tf.train.list_variables(self.model_dir)]

    def get_variable_value(self, name: str) -> np.ndarray:
        return tf.train.load_variable(self.model_dir, name)

    def _predict_batches(
        self,
        checkpoint: str,
        build_input: InputFn,
        hooks: list[tf.train.SessionRunHook],
        outputs: Sequence[str] | None,
    ) -> Iterator[Any]:
        with tf.Graph().as_default() as graph:
            tf.set_random_seed(self.config.tf_random_seed)
            tf.train.create_global_step()
            inputs = build_input()
            features = inputs[0] if isinstance(inputs, list | tuple) else inputs
            ops = self._call_model_fn(features, None, ModeKeys.INFER)
            fetches = {key: ops.predictions[key] for key in outputs} if outputs else ops.predictions
            creator = tf.train.ChiefSessionCreator(
                ops.scaffold, checkpoint_filename_with_path=checkpoint
            )
            session = tf.train.MonitoredSession(creator, hooks)
        is_constant = not hooks and not graph.get_collection(tf.GraphKeys.QUEUE_RUNNERS)
        with session:
            while not session.should_stop():
                yield session.run(fetches)
                if is_constant:
                    return

    def _call_model_fn(
        self, features: TensorNest, labels: TensorNest, mode: str, metrics: Metrics = None
    ) -> ModelFnOps:
        features, labels = self._engineer_features(features, labels)
        available_arguments = {
            "mode": mode,
            "params": self.params,
            "config": self.config,
            "model_dir": self.model_dir,
        }
        arguments = {
            name: available_arguments[name]
            for name in fn_args(self._model_fn)
            if name in available_arguments
        }
        ops = self._model_fn(features, labels, **arguments)
        if not isinstance(ops, ModelFnOps):
            ops = ModelFnOps(mode, *ops)
        ops.mode, ops.eval_metric_ops = mode, dict(ops.eval_metric_ops or {})
        for key, metric in (metrics or {}).items():
            if isinstance(metric, MetricSpec):
                ops.eval_metric_ops[key] = metric.create_metric_ops(
                    features, labels, ops.predictions
                )
            elif isinstance(key, tuple):
                ops.eval_metric_ops[key[0]] = metric(ops.predictions[key[1]], labels)
            else:
                ops.eval_metric_ops[key] = metric(ops.predictions, labels)
        return ops

    def _create_core_estimator(self, metrics: Metrics = None) -> Any:
        def model_fn(features: TensorNest, labels: TensorNest, mode: str) -> Any:
            return self._call_model_fn(features, labels, mode, metrics).estimator_spec()

        return tf.estimator.Estimator(model_fn, config=self.config)


class SKCompat:
    """Gives an `Estimator` scikit-learn's `fit`, `score` and `predict`."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator

    def fit(
        self,
        x: TensorNest,
        y: TensorNest,
        batch_size: int = 128,
        steps: int | None = None,
        **options: Any,
    ) -> "SKCompat":
        self._estimator.fit(x, y, steps=steps, batch_size=batch_size, **options)
        return self

    def score(
        self, x: TensorNest, y: TensorNest, batch_size: int = 128, **options: Any
    ) -> dict[str, Any]:
        return self._estimator.evaluate(x, y, batch_size=batch_size, **options)

    def predict(
        self, x: TensorNest, batch_size: int = 128, outputs: Sequence[str] | None = None
    ) -> Any:
        # Return all predictions. A classifier's own `predict` returns only the classes.
        return Estimator.predict(self._estimator, x, None, batch_size, outputs, as_iterable=False)


def _prepare_input(
    x: TensorNest,
    y: TensorNest,
    input_fn: InputFn | None,
    batch_size: int | None,
    *,
    training: bool = False,
) -> tuple[InputFn, list[tf.train.SessionRunHook]]:
    """Return the function that builds the input, and the hooks that feed it."""
    if (x is None) == (input_fn is None):
        received = "neither" if x is None else "both"
        raise ValueError(f"Pass exactly one of `x` and `input_fn`. Received: {received}.")
    if input_fn:
        return input_fn, []
    feeder = Feeder(x, y, batch_size, training=training)
    return feeder.input_fn, [feeder]


def _unbatch_predictions(batch: Any) -> Any:
    if not isinstance(batch, dict):
        return batch
    return (dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True))
