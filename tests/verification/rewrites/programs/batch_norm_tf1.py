"""Strided convolutions with batch normalization, clipped gradients and a fed learning rate."""

import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", reshape=False)
images = tf.placeholder(tf.float32, [None, 28, 28, 1])
labels = tf.placeholder(tf.int64, [None])
is_training = tf.placeholder(tf.bool, [])
learning_rate = tf.placeholder(tf.float32, [])

maps = images
for _ in range(2):
    maps = tf.layers.conv2d(maps, 8, 3, strides=2, padding="same")
    maps = tf.nn.relu(tf.layers.batch_normalization(maps, training=is_training))
logits = tf.layers.dense(tf.layers.flatten(maps), 10)
loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
optimizer = tf.train.MomentumOptimizer(learning_rate, 0.9)
gradients, variables = zip(*optimizer.compute_gradients(loss))
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train_op = optimizer.apply_gradients(zip(tf.clip_by_global_norm(gradients, 50)[0], variables))

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for epoch in range(4):
        for batch in np.random.permutation(1000).reshape(-1, 40):
            feed = {images: mnist.train.images[batch], labels: mnist.train.labels[batch]}
            feed.update({is_training: True, learning_rate: 0.01 if epoch < 4 else 0.001})
            session.run(train_op, feed)
    print(session.run(logits, {images: mnist.test.images, is_training: False}).argmax(1))
