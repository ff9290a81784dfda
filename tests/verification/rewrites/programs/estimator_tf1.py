"""An Estimator on `tf.data`, which builds its graph anew for each round of training."""

import numpy as np
import tensorflow as tf

(x_train, y_train), (x_test, y_test) = tf.keras.datasets.mnist.load_data()
train = np.float32(x_train[:1000].reshape(-1, 784) / 255), np.int64(y_train[:1000])
test = np.float32(x_test[:500].reshape(-1, 784) / 255), np.int64(y_test[:500])


def build_model(features, labels, mode):
    hidden = tf.layers.dense(features, 32, tf.nn.relu)
    logits = tf.layers.dense(tf.layers.dropout(hidden, 0.3, training=mode == "train"), 10)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


estimator = tf.estimator.Estimator(build_model)
for _ in range(2):
    estimator.train(lambda: tf.data.Dataset.from_tensor_slices(train).shuffle(1000).batch(32))
    print(estimator.evaluate(lambda: tf.data.Dataset.from_tensor_slices(test).batch(100)))
