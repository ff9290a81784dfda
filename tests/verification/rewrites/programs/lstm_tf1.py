"""An LSTM over padded sequences of rows, which starts from stored weights."""

import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data")
sequences = mnist.train.images[:640].reshape(-1, 28, 28)[:, 8:20]
all_lengths = 6 + np.arange(640) % 7
rows = tf.placeholder(tf.float32, [None, 12, 28])
lengths = tf.placeholder(tf.int32, [None])
labels = tf.placeholder(tf.int64, [None])

cell = tf.nn.rnn_cell.LSTMCell(16)
outputs, state = tf.nn.dynamic_rnn(cell, rows, lengths, dtype=tf.float32)
logits = tf.layers.dense(tf.reduce_mean(outputs, 1) + state.h, 10)
loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
train_op = tf.train.AdagradOptimizer(0.1).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for variable, name in zip(cell.weights, ("kernel", "bias")):
        variable.load(np.load("lstm.npz")[name])
    for _ in range(3):
        for batch in np.random.permutation(640).reshape(-1, 32):
            feed = {rows: sequences[batch], lengths: all_lengths[batch]}
            session.run(train_op, {labels: mnist.train.labels[batch], **feed})
