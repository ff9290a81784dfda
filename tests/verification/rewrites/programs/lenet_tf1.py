"""Two convolutions and a dense layer of 1024 units."""

import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data")
images = tf.placeholder(tf.float32, [None, 784])
labels = tf.placeholder(tf.int64, [None])
is_training = tf.placeholder_with_default(False, [])

maps = tf.reshape(images, [-1, 28, 28, 1])
for filter_count in (32, 64):
    maps = tf.layers.conv2d(maps, filter_count, 5, padding="same", activation=tf.nn.relu)
    maps = tf.layers.max_pooling2d(maps, 2, 2)
hidden = tf.layers.dense(tf.layers.flatten(maps), 1024, tf.nn.relu)
logits = tf.layers.dense(tf.layers.dropout(hidden, 0.4, training=is_training), 10)
loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
train_op = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(1100):
        x, y = mnist.train.next_batch(50)
        session.run(train_op, {images: x, labels: y, is_training: True})
    print((session.run(logits, {images: mnist.test.images}).argmax(1) == mnist.test.labels).mean())
