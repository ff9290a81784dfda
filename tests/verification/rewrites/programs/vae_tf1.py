"""A variational autoencoder, which then decodes points of its latent space."""

import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data")
images = tf.placeholder(tf.float32, [None, 784])
hidden = tf.layers.dense(images, 32, tf.nn.relu)
mean, log_variance = tf.layers.dense(hidden, 4), tf.layers.dense(hidden, 4)
latent = mean + tf.exp(log_variance / 2) * tf.random_normal(tf.shape(mean))
logits = tf.layers.dense(tf.layers.dense(latent, 32, tf.nn.relu), 784)

errors = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(labels=images, logits=logits), 1)
divergences = tf.reduce_sum(mean**2 + tf.exp(log_variance) - log_variance - 1, 1) / 2
train_op = tf.train.AdamOptimizer(1e-3).minimize(tf.reduce_mean(errors + divergences))
decoded = tf.sigmoid(logits)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        for batch in np.random.permutation(1000).reshape(-1, 50):
            session.run(train_op, {images: mnist.train.images[batch]})
    print(session.run(decoded, {latent: np.random.randn(9, 4)}).shape)
