"""Aliases for `tf.estimator` and the parts of `tf.contrib` that build on it.

See `patching.aliases` for the syntax of a target.
"""

from tf1_mnist.runner.errors import REAL_TF1_HINT

ALIASES_BY_SECTION: dict[str, dict[str, str]] = {
    "Estimator": {
        "tf.estimator": "tensorflow_estimator.python.estimator.api._v1.estimator",
        "tf.contrib.estimator.add_metrics": "tf.estimator.add_metrics",
        "tf.contrib.estimator.DNNEstimator": "tf.estimator.DNNEstimator",
        "tf.contrib.estimator.InMemoryEvaluatorHook": (
            "tf.estimator.experimental.InMemoryEvaluatorHook"
        ),
        "tf.contrib.estimator.make_early_stopping_hook": (
            "tf.estimator.experimental.make_early_stopping_hook"
        ),
        "tf.contrib.estimator.stop_if_higher_hook": "tf.estimator.experimental.stop_if_higher_hook",
        "tf.contrib.estimator.stop_if_lower_hook": "tf.estimator.experimental.stop_if_lower_hook",
        "tf.contrib.estimator.stop_if_no_decrease_hook": (
            "tf.estimator.experimental.stop_if_no_decrease_hook"
        ),
        "tf.contrib.estimator.stop_if_no_increase_hook": (
            "tf.estimator.experimental.stop_if_no_increase_hook"
        ),
        "tf.contrib.estimator.multi_class_head": ".libraries.estimator.contrib:multi_class_head",
        "tf.contrib.estimator.replicate_model_fn": (
            ".libraries.estimator.contrib:replicate_on_one_device"
        ),
        "tf.contrib.estimator.TowerOptimizer": (
            ".libraries.estimator.contrib:replicate_on_one_device"
        ),
        "tf.contrib.estimator.clip_gradients_by_norm": (
            ".libraries.estimator.contrib:clip_gradients_by_norm"
        ),
        "tf.contrib.predictor.from_saved_model": ".libraries.estimator.contrib:from_saved_model",
        "tf.contrib.distribute.MirroredStrategy": (
            ".libraries.estimator.contrib:create_mirrored_strategy"
        ),
        "tf.contrib.distribute.OneDeviceStrategy": "tf.distribute.OneDeviceStrategy",
        "tf.contrib.tpu.RunConfig": "tf.estimator.tpu.RunConfig",
        "tf.contrib.tpu.TPUConfig": "tf.estimator.tpu.TPUConfig",
        "tf.contrib.tpu.TPUEstimator": "tf.estimator.tpu.TPUEstimator",
        "tf.contrib.tpu.TPUEstimatorSpec": "tf.estimator.tpu.TPUEstimatorSpec",
        "tf.contrib.tpu.CrossShardOptimizer": "tf.tpu.CrossShardOptimizer",
    },
    "tf.contrib.learn": {
        "tf.contrib.learn.Estimator": ".libraries.estimator.learn.estimators:Estimator",
        "tf.contrib.learn.SKCompat": ".libraries.estimator.learn.estimators:SKCompat",
        "tf.contrib.learn.DNNClassifier": ".libraries.estimator.learn.classifiers:DNNClassifier",
        "tf.contrib.learn.LinearClassifier": (
            ".libraries.estimator.learn.classifiers:LinearClassifier"
        ),
        "tf.contrib.learn.MetricSpec": ".libraries.estimator.learn.specs:MetricSpec",
        "tf.contrib.learn.ModeKeys": ".libraries.estimator.learn.specs:ModeKeys",
        "tf.contrib.learn.ModelFnOps": ".libraries.estimator.learn.specs:ModelFnOps",
        "tf.contrib.learn.PredictionKey": ".libraries.estimator.learn.specs:PredictionKey",
        "tf.contrib.learn.RunConfig": ".libraries.estimator.learn.specs:create_run_config",
        "tf.contrib.learn.python.SKCompat": "tf.contrib.learn.SKCompat",
        "tf.contrib.learn.models.logistic_regression": (
            ".libraries.estimator.learn.classifiers:logistic_regression"
        ),
        "tf.contrib.learn.io.numpy_input_fn": ".libraries.estimator.learn.feeding:numpy_input_fn",
        "tf.contrib.learn.learn_io.numpy_input_fn": (
            ".libraries.estimator.learn.feeding:numpy_input_fn"
        ),
        "tf.contrib.learn.Experiment": ".libraries.estimator.learn.experiments:Experiment",
        "tf.contrib.learn.learn_runner.run": ".libraries.estimator.learn.experiments:run",
        "tf.contrib.learn.monitors.ValidationMonitor": (
            ".libraries.estimator.learn.experiments:ValidationMonitor"
        ),
        "tf.contrib.learn.dnn": "tf.contrib.learn",
        "tf.contrib.learn.estimator": "tf.contrib.learn",
        "tf.contrib.learn.estimators": "tf.contrib.learn",
        "tf.contrib.learn.linear": "tf.contrib.learn",
        "tf.contrib.learn.metric_spec": "tf.contrib.learn",
        "tf.contrib.learn.model_fn": "tf.contrib.learn",
        "tf.contrib.learn.prediction_key": "tf.contrib.learn",
        "tf.contrib.learn.run_config": "tf.contrib.learn",
        "tf.contrib.learn.infer_real_valued_columns_from_input": (
            ".libraries.estimator.learn.columns:infer_real_valued_columns"
        ),
        "tf.contrib.learn.infer_real_valued_columns_from_input_fn": (
            ".libraries.estimator.learn.columns:infer_real_valued_columns_from_input_fn"
        ),
        "tf.contrib.layers.real_valued_column": (
            ".libraries.estimator.learn.columns:real_valued_column"
        ),
        "tf.contrib.layers.input_from_feature_columns": (
            ".libraries.estimator.learn.columns:input_from_feature_columns"
        ),
    },
}

_DECISION_FORESTS_HINT = f"Use TensorFlow Decision Forests, {REAL_TF1_HINT}"
UNSUPPORTED_NAME_HINTS: dict[str, str] = {
    "tf.estimator.BoostedTreesClassifier": _DECISION_FORESTS_HINT,
    "tf.estimator.BoostedTreesEstimator": _DECISION_FORESTS_HINT,
    "tf.estimator.BoostedTreesRegressor": _DECISION_FORESTS_HINT,
    "tf.contrib.estimator": f"Use tf.estimator, {REAL_TF1_HINT}",
    "tf.contrib.learn": f"Use tf.estimator, {REAL_TF1_HINT}",
}
