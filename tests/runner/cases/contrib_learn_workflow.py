# Answer recorded on TensorFlow 1.15.5: contrib.learn's estimators, seeded.
# Also: contrib.learn logs warnings.
import os
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.contrib import layers, learn
from tensorflow.contrib.learn.python.learn.estimators import model_fn as model_fn_lib

rng = np.random.RandomState(0)
images, labels = rng.rand(40, 64).astype("float32"), rng.randint(0, 10, 40)
columns = learn.infer_real_valued_columns_from_input(images)


def model_fn(features, targets, mode):
    logits = layers.fully_connected(features, 10, activation_fn=None)
    loss = step = None
    if mode != learn.ModeKeys.INFER:
        loss = tf.losses.sparse_softmax_cross_entropy(targets, logits)
        step = layers.optimize_loss(loss, tf.train.get_global_step(), 0.1, "SGD")
    predictions = {"classes": tf.argmax(logits, 1), "probabilities": tf.nn.softmax(logits)}
    return model_fn_lib.ModelFnOps(mode=mode, predictions=predictions, loss=loss, train_op=step)


def constant():
    return tf.constant(images), tf.constant(labels)


with tempfile.TemporaryDirectory() as folder:

    def config(name, **options):
        return learn.RunConfig(tf_random_seed=1, model_dir=os.path.join(folder, name), **options)

    deep = learn.DNNClassifier([8, 6], columns, n_classes=10, dropout=0.2, config=config("deep"))
    result = deep.fit(images, labels, batch_size=16, steps=5).evaluate(images, labels)
    print("value", result["global_step"], result["loss"], result["accuracy"])
    print("value", *deep.predict(images[:6]))
    print("value", *learn.SKCompat(deep).predict(images, batch_size=7)["probabilities"][-1])
    print("value", deep.get_variable_value("dnn/hiddenlayer_0/weights")[0, 0])

    linear = learn.LinearClassifier(columns, config=config("binary"))
    linear.fit(images, labels % 2, batch_size=10, steps=3)
    print("value", *linear.predict_proba(images, as_iterable=False)[0])
    print("value", linear.get_variable_value("linear//weight")[0, 0])

    custom = learn.Estimator(model_fn, config=config("custom"))
    metrics = {"accuracy": learn.MetricSpec(tf.metrics.accuracy, prediction_key="classes")}
    experiment = learn.Experiment(custom, constant, constant, metrics, train_steps=4, eval_steps=1)
    result, _ = experiment.train_and_evaluate()
    print("value", result["global_step"], result["loss"], result["accuracy"])
    print("value", len(list(custom.predict(input_fn=lambda: tf.constant(images)))))

    often = config("stopped", save_checkpoints_steps=2, save_checkpoints_secs=None)
    stopped = learn.Estimator(model_fn, config=often)
    monitor = learn.monitors.ValidationMonitor(
        images, (labels + 1) % 10, every_n_steps=2, early_stopping_rounds=2,
        early_stopping_metric_minimize=False, check_interval_secs=None,
    )
    stopped.fit(images, labels, steps=20, monitors=[monitor])
    print("value", stopped.get_variable_value("global_step"), monitor.best_step, monitor.best_value)
