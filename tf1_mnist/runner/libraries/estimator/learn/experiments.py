"""Evaluation during training: `ValidationMonitor`, `Experiment` and `learn_runner`."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.libraries.estimator.learn.estimators import InputFn, Metrics
from tf1_mnist.runner.tensorflow1.type_aliases import TensorNest


@dataclasses.dataclass(eq=False)
class ValidationMonitor(tf.train.SessionRunHook):
    """Evaluates the latest checkpoint, if it is new, every `every_n_steps` steps."""

    x: TensorNest = None
    y: TensorNest = None
    input_fn: InputFn | None = None
    batch_size: int | None = None
    eval_steps: int | None = None
    every_n_steps: int = 100
    metrics: Metrics = None
    hooks: Sequence[tf.train.SessionRunHook] | None = None
    early_stopping_rounds: int | None = None
    early_stopping_metric: str = "loss"
    early_stopping_metric_minimize: bool = True
    name: str | None = None
    check_interval_secs: float | None = 5

    def set_estimator(self, estimator: Any) -> None:
        self._estimator, self._checkpoint = estimator, None
        self._timer = tf.train.SecondOrStepTimer(every_secs=self.check_interval_secs or 0)
        self._last_step, self._best_score = 0, math.inf
        self.best_step, self.best_value = 0, math.nan
        self.early_stopped = False

    def after_run(self, run_context: tf.train.SessionRunContext, run_values: object) -> None:
        step = int(run_context.session.run(tf.train.get_global_step()))
        if step < self._last_step + self.every_n_steps:
            return
        self._last_step = step
        if not self._timer.should_trigger_for_step(step):
            return
        self._timer.update_last_triggered_step(step)
        latest = tf.train.latest_checkpoint(self._estimator.model_dir)
        if latest != self._checkpoint:
            self._checkpoint = latest
            self._validate_checkpoint(step, run_context)

    def evaluate(self) -> dict[str, Any]:
        # `tf.estimator`'s own method does not take these.
        extras = {key: getattr(self, key) for key in ("x", "y", "batch_size", "metrics")}
        return self._estimator.evaluate(
            input_fn=self.input_fn,
            steps=self.eval_steps,
            name=self.name,
            hooks=self.hooks,
            **{key: value for key, value in extras.items() if value is not None},
        )

    def _validate_checkpoint(self, step: int, run_context: tf.train.SessionRunContext) -> None:
        results = self.evaluate()
        summary = ", ".join(f"{name} = {value}" for name, value in results.items())
        tf.logging.info("Validation (step %d): %s", step, summary)
        if self.early_stopping_rounds is None:
            return
        value = results[self.early_stopping_metric]
        score = value if self.early_stopping_metric_minimize else -value
        if score < self._best_score:
            self._best_score, self.best_step, self.best_value = score, step, value
        if step - self.best_step >= self.early_stopping_rounds:
            self.early_stopped = True
            run_context.request_stop()


@dataclasses.dataclass
class Experiment:
    """Trains and evaluates an estimator of `contrib.learn` or of `tf.estimator`."""

    estimator: Any
    train_input_fn: InputFn
    eval_input_fn: InputFn
    eval_metrics: Metrics = None
    train_steps: int | None = None
    eval_steps: int | None = 100
    train_monitors: Sequence[tf.train.SessionRunHook] | None = None
    eval_hooks: Sequence[tf.train.SessionRunHook] | None = None
    eval_delay_secs: float = 120
    min_eval_frequency: int | None = None

    def train(self, delay_secs: float | None = None) -> Any:
        return self._train_with_monitors([])

    def evaluate(self, delay_secs: float | None = None) -> dict[str, Any]:
        return self._create_monitor().evaluate()

    def train_and_evaluate(self) -> tuple[dict[str, Any], list[str]]:
        self._train_with_monitors([] if self.min_eval_frequency == 0 else [self._create_monitor()])
        return self.evaluate(), []

    def _train_with_monitors(self, monitors: list[tf.train.SessionRunHook]) -> Any:
        hooks, steps = [*(self.train_monitors or ()), *monitors], self.train_steps
        if hasattr(self.estimator, "fit"):
            return self.estimator.fit(input_fn=self.train_input_fn, monitors=hooks, max_steps=steps)
        return self.estimator.train(self.train_input_fn, hooks, max_steps=steps)

    def _create_monitor(self) -> ValidationMonitor:
        monitor = ValidationMonitor(
            input_fn=self.eval_input_fn,
            eval_steps=self.eval_steps,
            every_n_steps=self.min_eval_frequency or 1,
            metrics=self.eval_metrics,
            hooks=self.eval_hooks,
        )
        monitor.set_estimator(self.estimator)
        return monitor


def run(
    experiment_fn: Callable[..., Experiment],
    output_dir: str | None = None,
    schedule: str | None = None,
    run_config: object = None,
    hparams: object = None,
) -> Any:
    """Build an experiment with `experiment_fn`, and call the method that `schedule` names."""
    if run_config:
        experiment = experiment_fn(run_config, hparams)
    else:
        experiment = experiment_fn(output_dir=output_dir)
    return getattr(experiment, schedule or "train_and_evaluate")()
