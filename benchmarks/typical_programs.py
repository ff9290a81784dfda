"""Time five typical TensorFlow 1 training loops, and print `step NAME MS` for each.

Usage: typical_programs.py MNIST_DIRECTORY [SCALE], where SCALE multiplies layer and batch sizes.
It runs on real TensorFlow 1.15.5 and under `tf1-mnist run`.
"""

import sys
import time

import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

SECONDS = 2
mnist = input_data.read_data_sets(sys.argv[1], one_hot=True)
scale = float(sys.argv[2]) if len(sys.argv) > 2 else 1


def scale_size(size):
    return round(size * scale)


def add_dense(x, units):
    w = tf.Variable(tf.truncated_normal([int(x.shape[1]), units], stddev=0.1))
    return tf.matmul(x, w) + tf.Variable(tf.zeros([units]))


def add_conv(x, channels):
    w = tf.Variable(tf.truncated_normal([5, 5, int(x.shape[3]), channels], stddev=0.1))
    maps = tf.nn.relu(tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME") + tf.Variable(tf.zeros([channels])))
    return tf.nn.max_pool(maps, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")


def compute_cross_entropy(logits, y):
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(logits=logits, labels=y))


def build_softmax(x, y):
    return compute_cross_entropy(add_dense(x, 10), y), tf.train.GradientDescentOptimizer(0.5), 100


def build_mlp(x, y):
    hidden = tf.nn.relu(add_dense(tf.nn.relu(add_dense(x, scale_size(256))), scale_size(256)))
    return compute_cross_entropy(add_dense(hidden, 10), y), tf.train.AdamOptimizer(), 100


def build_autoencoder(x, y):
    h = x
    for units in scale_size(256), scale_size(128), scale_size(256), 784:
        h = tf.sigmoid(add_dense(h, units))
    return tf.reduce_mean(tf.pow(h - x, 2)), tf.train.RMSPropOptimizer(0.01), 256


def build_convnet(x, y):
    maps = add_conv(add_conv(tf.reshape(x, [-1, 28, 28, 1]), scale_size(32)), scale_size(64))
    flat = tf.reshape(maps, [-1, 49 * scale_size(64)])
    hidden = tf.nn.dropout(tf.nn.relu(add_dense(flat, scale_size(1024))), 0.5)
    return compute_cross_entropy(add_dense(hidden, 10), y), tf.train.AdamOptimizer(1e-4), 50


def build_lstm(x, y):
    cell = tf.nn.rnn_cell.BasicLSTMCell(scale_size(128))
    outputs, _ = tf.nn.dynamic_rnn(cell, tf.reshape(x, [-1, 28, 28]), dtype=tf.float32)
    return compute_cross_entropy(add_dense(outputs[:, -1], 10), y), tf.train.AdamOptimizer(), 128


for build_model in build_softmax, build_mlp, build_autoencoder, build_convnet, build_lstm:
    tf.reset_default_graph()
    x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
    loss, optimizer, batch_size = build_model(x, y)
    step = optimizer.minimize(loss)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        times, end = [], float("inf")
        while len(times) < 12 or time.time() < end:
            start = time.time()
            images, labels = mnist.train.next_batch(scale_size(batch_size))
            session.run([step, loss], {x: images, y: labels})
            times.append(time.time() - start)
            if len(times) == 2:
                end = time.time() + SECONDS
    name = build_model.__name__.replace("build_", "")
    print(f"step {name} {1000 * np.median(times[2:]):.4f}")
