"""What Estimators save: a checkpoint of the training graph, and an export for serving."""

import glob
import os
import shutil
import tempfile

import numpy as np
import tensorflow as tf
from model_helpers import register_model, relu


def train_and_save(name, build, mnist, directory):
    def create_input_fn(data, **options):
        labels = data.labels[:200].argmax(1)
        return tf.estimator.inputs.numpy_input_fn({"x": data.images[:200]}, labels, 20, **options)

    estimator = build(tf.estimator.RunConfig(tempfile.mkdtemp(), tf_random_seed=0))
    estimator.train(create_input_fn(mnist.train, shuffle=True))
    if "exported" in name:
        features = {"x": tf.FixedLenFeature([784], tf.float32)}
        serve = tf.estimator.export.build_parsing_serving_input_receiver_fn(features)
        shutil.copytree(
            estimator.export_saved_model(estimator.model_dir, serve).decode(), directory
        )
    else:
        os.makedirs(directory)
        for path in glob.glob(estimator.latest_checkpoint() + ".*"):
            shutil.copy(path, directory)
    logits = [
        prediction["logits"]
        for prediction in estimator.predict(create_input_fn(mnist.test, shuffle=False))
    ]
    np.savez(directory + ".npz", images=mnist.test.images[:20], outputs=logits[:20])


@register_model()
def build_canned_estimator(config):
    columns = [tf.feature_column.numeric_column("x", [784])]
    options = {"n_classes": 10, "dropout": 0.1, "optimizer": "SGD", "config": config}
    return tf.estimator.DNNClassifier([4], columns, **options)


@register_model()
def build_canned_exported_estimator(config):
    return build_canned_estimator(config)


@register_model()
def build_custom_estimator(config):
    def model_fn(features, labels, mode):
        training = mode == tf.estimator.ModeKeys.TRAIN
        x = tf.layers.conv2d(tf.reshape(features["x"], [-1, 28, 28, 1]), 2, 3, 4)
        x = relu(tf.layers.batch_normalization(x, momentum=0.5, training=training))
        logits = tf.layers.dense(
            tf.layers.dropout(tf.layers.flatten(x), 0.4, training=training), 10
        )
        if not training:
            return tf.estimator.EstimatorSpec(mode, {"logits": logits})
        loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            step = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    return tf.estimator.Estimator(model_fn, config=config)
