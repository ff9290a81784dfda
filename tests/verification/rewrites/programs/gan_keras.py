"""A custom loop with two optimizers, and the clipping as a constraint."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers


def build_network(input_size, size, activation=None, constraint=None):
    options = {"kernel_constraint": constraint, "bias_constraint": constraint}
    hidden_layers = layers.Dense(32, **options), layers.LeakyReLU(0.2)
    return keras.Sequential(
        [keras.Input((input_size,)), *hidden_layers, layers.Dense(size, activation, **options)]
    )


(x_train, _), _ = keras.datasets.mnist.load_data()
x_train = x_train[5000:5500].reshape(-1, 784).astype("float32") / 255
generator = build_network(16, 784, "sigmoid")
critic = build_network(784, 1, constraint=lambda weight: tf.clip_by_value(weight, -0.08, 0.08))
critic_optimizer = keras.optimizers.Adam(1e-3, beta_1=0.5, epsilon=1e-8)
generator_optimizer = keras.optimizers.Adam(2e-4, beta_1=0.5, epsilon=1e-8)


def compute_fake_score():
    return tf.reduce_mean(critic(generator(tf.random.uniform((32, 16), -1, 1))))


def apply_step(optimizer, tape, loss, model):
    optimizer.apply_gradients(zip(tape.gradient(loss, model.weights), model.weights))


for _ in range(60):
    for _ in range(2):
        with tf.GradientTape() as tape:
            real_score = tf.reduce_mean(critic(x_train[np.random.randint(500, size=32)]))
            loss = compute_fake_score() - real_score
        apply_step(critic_optimizer, tape, loss, critic)
    with tf.GradientTape() as tape:
        loss = -compute_fake_score()
    apply_step(generator_optimizer, tape, loss, generator)
print(generator(tf.random.uniform((9, 16), -1, 1)).shape)
