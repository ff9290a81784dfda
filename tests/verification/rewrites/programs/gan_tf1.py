"""A Wasserstein GAN: two critic steps with weight clipping for each generator step."""

import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data


def build_network(name, inputs, size, activation=None):
    with tf.variable_scope(name, reuse=tf.AUTO_REUSE):
        hidden = tf.layers.dense(inputs, 32, tf.nn.leaky_relu, name="hidden")
        return tf.layers.dense(hidden, size, activation, name="output")


mnist = input_data.read_data_sets("MNIST_data")
images = tf.placeholder(tf.float32, [None, 784])
noise = tf.placeholder(tf.float32, [None, 16])
samples = build_network("generator", noise, 784, tf.sigmoid)
real_score, fake_score = (tf.reduce_mean(build_network("critic", x, 1)) for x in (images, samples))
critic_variables, generator_variables = map(tf.trainable_variables, ("critic", "generator"))
optimizer = tf.train.AdamOptimizer(1e-3, beta1=0.5)
train_critic = optimizer.minimize(fake_score - real_score, var_list=critic_variables)
optimizer = tf.train.AdamOptimizer(2e-4, beta1=0.5)
train_generator = optimizer.minimize(-fake_score, var_list=generator_variables)
clip_weights = [v.assign(tf.clip_by_value(v, -0.08, 0.08)) for v in critic_variables]

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(60):
        for _ in range(2):
            batch = mnist.train.images[np.random.randint(500, size=32)]
            session.run(train_critic, {images: batch, noise: np.random.uniform(-1, 1, (32, 16))})
            session.run(clip_weights)
        session.run(train_generator, {noise: np.random.uniform(-1, 1, (32, 16))})
    print(session.run(samples, {noise: np.random.uniform(-1, 1, (9, 16))}).shape)
