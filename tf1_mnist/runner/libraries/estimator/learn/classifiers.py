"""`contrib.learn`'s classifiers. Unlike `tf.estimator`'s, they average the loss over a batch."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow.compat.v1 as tf
import tf_slim

from tf1_mnist.runner.libraries.estimator.learn import columns
from tf1_mnist.runner.libraries.estimator.learn.estimators import Estimator, InputFn
from tf1_mnist.runner.libraries.estimator.learn.specs import ModeKeys, ModelFnOps
from tf1_mnist.runner.tensorflow1.type_aliases import Optimizer, TensorNest

_DNN_LEARNING_RATE = 0.05
_LINEAR_LEARNING_RATE = 0.2


class _Classifier(Estimator):
    def __init__(
        self,
        feature_columns: Iterable[columns.FeatureColumn],
        model_dir: str | None,
        n_classes: int,
        **options: Any,
    ) -> None:
        self._columns = sorted(set(feature_columns), key=lambda column: column.name)
        self._logit_count = 1 if n_classes == 2 else n_classes
        self._clip_norm = options.pop("gradient_clip_norm", None)
        super().__init__(self._build_model, model_dir, **options)

    def predict(
        self,
        x: TensorNest = None,
        input_fn: InputFn | None = None,
        batch_size: int | None = None,
        outputs: Sequence[str] | None = None,
        as_iterable: bool = True,
    ) -> Any:
        if outputs:
            return super().predict(x, input_fn, batch_size, outputs, as_iterable)
        return self.predict_classes(x, input_fn, batch_size, as_iterable=as_iterable)

    def predict_classes(self, *args: Any, **kwargs: Any) -> Any:
        return self._predict_output("classes", *args, **kwargs)

    def predict_proba(self, *args: Any, **kwargs: Any) -> Any:
        return self._predict_output("probabilities", *args, **kwargs)

    def _predict_output(self, key: str, *args: Any, **kwargs: Any) -> Any:
        kwargs["outputs"] = [key]
        predictions = super().predict(*args, **kwargs)
        return (
            predictions[key]
            if isinstance(predictions, dict)
            else (example[key] for example in predictions)
        )

    def _build_logits(self, features: TensorNest, *, training: bool) -> tf.Tensor:
        raise NotImplementedError

    def _build_train_op(self, loss: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _build_model(self, features: TensorNest, labels: tf.Tensor, mode: str) -> ModelFnOps:
        logits = scores = self._build_logits(features, training=mode == ModeKeys.TRAIN)
        if self._logit_count == 1:
            scores = tf.concat([tf.zeros_like(logits), logits], 1)
        classes = tf.argmax(scores, 1)
        predictions = {"logits": logits, "probabilities": tf.nn.softmax(scores), "classes": classes}
        if mode == ModeKeys.INFER:
            return ModelFnOps(mode, predictions)
        labels = tf.reshape(tf.cast(labels, tf.int64), [-1])
        loss = tf.losses.sparse_softmax_cross_entropy(labels, scores)
        if mode == ModeKeys.TRAIN:
            return ModelFnOps(mode, predictions, loss, self._build_train_op(loss))
        metrics = {"accuracy": tf.metrics.accuracy(labels, classes)}
        return ModelFnOps(mode, predictions, loss, eval_metric_ops=metrics)


class DNNClassifier(_Classifier):
    """A classifier with fully connected hidden layers, trained with Adagrad by default."""

    def __init__(
        self,
        hidden_units: Sequence[int],
        feature_columns: Iterable[columns.FeatureColumn],
        model_dir: str | None = None,
        n_classes: int = 2,
        *,
        optimizer: Optimizer = None,
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(feature_columns, model_dir, n_classes, **options)
        self._hidden_units, self._dropout = hidden_units, dropout
        self._optimizer = optimizer or "Adagrad"
        is_name = isinstance(activation_fn, str)
        self._activation = getattr(tf.nn, activation_fn) if is_name else activation_fn

    def _build_logits(self, features: TensorNest, *, training: bool) -> tf.Tensor:
        with tf.variable_scope("dnn", partitioner=tf.min_max_variable_partitioner(0)):
            net = columns.input_from_feature_columns(features, self._columns)
            for index, units in enumerate(self._hidden_units):
                name = f"hiddenlayer_{index}"
                net = tf_slim.fully_connected(net, units, self._activation, scope=name)
                if self._dropout is not None and training:
                    net = tf_slim.dropout(net, 1.0 - self._dropout)
                tf.summary.scalar(f"{name}_fraction_of_zero_values", tf.nn.zero_fraction(net))
                tf.summary.histogram(f"{name}_activation", net)
            return tf_slim.fully_connected(net, self._logit_count, None, scope="logits")

    def _build_train_op(self, loss: tf.Tensor) -> tf.Tensor:
        return _minimize_loss(loss, self._optimizer, _DNN_LEARNING_RATE, self._clip_norm)


class LinearClassifier(_Classifier):
    """A linear classifier, trained with FTRL by default."""

    def __init__(
        self,
        feature_columns: Iterable[columns.FeatureColumn],
        model_dir: str | None = None,
        n_classes: int = 2,
        *,
        optimizer: Optimizer = None,
        **options: Any,
    ) -> None:
        super().__init__(feature_columns, model_dir, n_classes, **options)
        self._optimizer = optimizer

    def _build_logits(self, features: TensorNest, *, training: bool) -> tf.Tensor:
        zeros = tf.zeros_initializer()
        with tf.variable_scope("linear", initializer=zeros):
            if not columns.are_real_valued(self._columns):
                return tf.feature_column.linear_model(features, self._columns, self._logit_count)
            logits = tf.get_variable("bias_weight", [self._logit_count])
            for column in self._columns:
                shape = [*column.shape, self._logit_count]
                logits += column.build_matrix(features) @ tf.get_variable(
                    f"{column.name}/weight", shape
                )
            return logits

    def _build_train_op(self, loss: tf.Tensor) -> tf.Tensor:
        rate = min(
            _LINEAR_LEARNING_RATE, 1 if self._optimizer else 1 / math.sqrt(len(self._columns))
        )
        return _minimize_loss(loss, self._optimizer or "Ftrl", rate, self._clip_norm)


def logistic_regression(x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the probabilities for `x`, and their loss for the one-hot labels `y`."""
    with tf.variable_scope("logistic_regression"):
        tf.summary.histogram("x", x)
        tf.summary.histogram("y", y)
        weights = tf.get_variable("weights", [x.shape[1], y.shape[-1]], x.dtype)
        logits = tf.nn.xw_plus_b(x, weights, tf.get_variable("bias", [y.shape[-1]], x.dtype))
        return tf.nn.softmax(logits), tf.losses.softmax_cross_entropy(y, logits)


def _minimize_loss(
    loss: tf.Tensor, optimizer: Optimizer, rate: float, clip_norm: float | None
) -> tf.Tensor:
    """Accept an optimizer, a function that returns one, or a name, to which `rate` applies."""
    optimizer = optimizer() if callable(optimizer) else optimizer
    clip = float(clip_norm) if clip_norm else None
    step = tf.train.get_global_step()
    return tf_slim.optimize_loss(loss, step, rate, optimizer, clip_gradients=clip, summaries=[])
