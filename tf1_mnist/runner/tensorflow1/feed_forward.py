"""The model that TensorFlow's "Mechanics 101" tutorial imports from the loader's package."""

import tensorflow.compat.v1 as tf

from tf1_mnist.data import idx

NUM_CLASSES, IMAGE_SIZE, IMAGE_PIXELS = idx.CLASS_COUNT, idx.IMAGE_SIZE, idx.PIXEL_COUNT


def inference(images: tf.Tensor, hidden1_units: int, hidden2_units: int) -> tf.Tensor:
    """Build two ReLU layers and a linear layer on `images`, and return the logits."""
    layers = (
        ("hidden1", IMAGE_PIXELS, hidden1_units),
        ("hidden2", hidden1_units, hidden2_units),
        ("softmax_linear", hidden2_units, NUM_CLASSES),
    )
    activations = images
    for name, fan_in, units in layers:
        with tf.name_scope(name):
            initial_value = tf.truncated_normal([fan_in, units], stddev=fan_in**-0.5)
            weights = tf.Variable(initial_value, name="weights")
            biases = tf.Variable(tf.zeros([units]), name="biases")
            activations = tf.matmul(activations, weights) + biases
            if name.startswith("hidden"):
                activations = tf.nn.relu(activations)
    return activations


def loss(logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """Return the mean cross-entropy of `logits` for the integer `labels`."""
    return tf.losses.sparse_softmax_cross_entropy(tf.cast(labels, tf.int64), logits)


def training(loss: tf.Tensor, learning_rate: float) -> tf.Operation:
    """Return an op that takes one gradient descent step on `loss`."""
    tf.summary.scalar("loss", loss)
    global_step = tf.Variable(0, name="global_step", trainable=False)
    return tf.train.GradientDescentOptimizer(learning_rate).minimize(loss, global_step)


def evaluation(logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """Return the number of correctly classified examples in the batch."""
    return tf.count_nonzero(tf.nn.in_top_k(logits, labels, 1), dtype=tf.int32)
