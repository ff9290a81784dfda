"""Zero-initialized softmax regression on balanced batches: the first bias gradient is zero."""

import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)
images = tf.placeholder(tf.float32, [None, 784])
labels = tf.placeholder(tf.float32, [None, 10])
logits = tf.matmul(images, tf.Variable(tf.zeros([784, 10]))) + tf.Variable(tf.zeros([10]))
loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=labels, logits=logits))
train_op = tf.train.GradientDescentOptimizer(0.2).minimize(loss)

class_indices = [np.flatnonzero(mnist.train.labels[:, digit]) for digit in range(10)]
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(300):
        batch = np.concatenate([np.random.choice(indices, 10) for indices in class_indices])
        feed = {images: mnist.train.images[batch], labels: mnist.train.labels[batch]}
        session.run(train_op, feed)
    predictions = session.run(logits, {images: mnist.test.images}).argmax(axis=1)
    print(np.mean(predictions == mnist.test.labels.argmax(axis=1)))
