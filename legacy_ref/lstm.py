"""An LSTM that reads a digit row by row, as written for TensorFlow 1.12 on Python 3.6."""

import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

BATCH_SIZE = 32
HIDDEN = 64
LOG_EVERY = 250

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)

images = tf.placeholder(tf.float32, [None, 28, 28])
labels = tf.placeholder(tf.float32, [None, 10])

outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(HIDDEN), images, dtype=tf.float32)
features = tf.layers.batch_normalization(outputs[:, -1, :])
logits = tf.layers.dense(features, 10, kernel_initializer=tf.orthogonal_initializer())

cost = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=labels, logits=logits))
train_step = tf.train.AdamOptimizer().minimize(cost)

hits = tf.equal(tf.argmax(tf.nn.softmax(logits), 1), tf.argmax(labels, 1))
accuracy = tf.reduce_mean(tf.cast(hits, tf.float32))


def build_feed(flat_images, one_hot_labels):
    return {images: flat_images.reshape([-1, 28, 28]), labels: one_hot_labels}


with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(mnist.train.num_examples // BATCH_SIZE):
        feed = build_feed(*mnist.train.next_batch(BATCH_SIZE))
        session.run(train_step, feed)
        # The notebook measures every batch, though it prints one in 250.
        on_train = session.run([cost, accuracy], feed)
        if step % LOG_EVERY == 0:
            on_test = session.run([cost, accuracy], build_feed(*mnist.test.next_batch(BATCH_SIZE)))
            print(
                "step %d cost: %.9g accuracy: %.5f test_cost: %.9g test_accuracy: %.5f"
                % (step, on_train[0], on_train[1], on_test[0], on_test[1])
            )

    test_feed = build_feed(mnist.test.images, mnist.test.labels)
    print("test accuracy: %.4f" % session.run(accuracy, test_feed))
