"""A GRU over an unrolled sequence of rows, trained with RMSProp."""

import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)
images = tf.placeholder(tf.float32, [None, 784])
labels = tf.placeholder(tf.float32, [None, 10])

rows = tf.unstack(tf.reshape(images, [-1, 28, 28]), axis=1)[10:18]
cell = tf.nn.rnn_cell.GRUCell(12, kernel_initializer=tf.random_uniform_initializer(-0.3, 0.3))
outputs, _ = tf.nn.static_rnn(cell, rows, dtype=tf.float32)
loss = tf.losses.softmax_cross_entropy(labels, tf.layers.dense(outputs[-1], 10))
train_op = tf.train.RMSPropOptimizer(0.01).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(100):
        batch = np.random.randint(500, size=32)
        feed = {images: mnist.train.images[batch], labels: mnist.train.labels[batch]}
        session.run(train_op, feed)
