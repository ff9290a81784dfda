# Answer recorded on TensorFlow 1.15.5: a seeded Estimator from training to export.
# Also: Estimator logs warnings.
import os
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.python.estimator.model_fn import ModeKeys

rng = np.random.RandomState(0)
images, labels = rng.rand(40, 64).astype("float32"), rng.randint(0, 10, 40)
in_order = tf.estimator.inputs.numpy_input_fn({"x": images}, labels, batch_size=10, shuffle=False)


def repeated():
    return tf.data.Dataset.from_tensor_slices(({"x": images}, labels)).batch(10).repeat()


def model_fn(features, labels, mode, params):
    maps = tf.layers.conv2d(tf.reshape(features["x"], [-1, 8, 8, 1]), 2, 3, activation=tf.nn.relu)
    kept = tf.layers.dropout(tf.layers.flatten(maps), 0.4, training=mode == ModeKeys.TRAIN)
    logits = tf.layers.dense(kept, 10)
    probabilities = tf.nn.softmax(logits, name="softmax_tensor")
    if mode == ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, {"probabilities": probabilities})
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    optimizer = tf.train.MomentumOptimizer(params["rate"], 0.9)
    optimizer = tf.contrib.estimator.clip_gradients_by_norm(optimizer, 0.5)
    step = optimizer.minimize(loss, tf.train.get_global_step())
    metrics = {"accuracy": tf.metrics.accuracy(labels, tf.argmax(logits, 1))}
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step, eval_metric_ops=metrics)


with tempfile.TemporaryDirectory() as folder:

    def config(name, **options):
        return tf.estimator.RunConfig(os.path.join(folder, name), tf_random_seed=1, **options)

    strategy = tf.contrib.distribute.OneDeviceStrategy("device:CPU:0")
    settings = config("custom", train_distribute=strategy)
    model = tf.estimator.Estimator(model_fn, config=settings, params={"rate": 0.1})
    log = tf.train.LoggingTensorHook({"probabilities": "softmax_tensor"}, every_n_iter=50)
    training, evaluation = tf.estimator.TrainSpec(repeated, 6, [log]), tf.estimator.EvalSpec(in_order)
    result, _ = tf.estimator.train_and_evaluate(model, training, evaluation)
    print("value", result["global_step"], result["loss"], result["accuracy"])
    print("value", *next(model.predict(in_order))["probabilities"])

    inputs = {"x": tf.placeholder(tf.float32, [None, 64])}
    receiver = tf.estimator.export.build_raw_serving_input_receiver_fn(inputs)
    predictor = tf.contrib.predictor.from_saved_model(model.export_savedmodel(folder, receiver))
    print("value", *predictor({"x": images})["probabilities"][1])

    columns = [tf.feature_column.numeric_column("x", [64])]
    linear = tf.estimator.LinearClassifier(columns, n_classes=10, config=config("linear"))
    print("value", linear.train(in_order).evaluate(in_order)["average_loss"])

    net = tf.keras.Sequential([tf.keras.layers.InputLayer((64,), name="x")])
    net.add(tf.keras.layers.Dense(10, "softmax", kernel_initializer="zeros"))
    net.compile("sgd", "sparse_categorical_crossentropy", ["accuracy"])
    converted = tf.keras.estimator.model_to_estimator(net, config=config("keras"))
    result = converted.train(in_order).evaluate(in_order)
    print("text", sorted(result))
    print("value", result["loss"])
