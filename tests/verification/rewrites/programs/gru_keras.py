"""A subclassed model, and a `GradientTape` inside `tf.function`."""

import keras
import numpy as np
import tensorflow as tf


class Classifier(keras.Model):
    def __init__(self):
        super().__init__()
        self.gru = keras.layers.GRU(
            12,
            reset_after=False,
            kernel_initializer=keras.initializers.RandomUniform(-0.3, 0.3),
            recurrent_initializer=keras.initializers.RandomUniform(-0.3, 0.3),
            bias_initializer=lambda shape, dtype: tf.constant([1.0] * 24 + [0.0] * 12),
        )
        self.head = keras.layers.Dense(10)

    def call(self, images):
        return self.head(self.gru(images[:, 10:18]))


(x_train, y_train), _ = keras.datasets.mnist.load_data()
x_train, y_train = x_train[5000:5500].astype("float32") / 255, y_train[5000:5500].astype("int64")
model = Classifier()
model(x_train[:1])
optimizer = keras.optimizers.RMSprop(0.01, epsilon=1e-10)
optimizer.build(model.trainable_variables)
for variable in optimizer.variables:
    if "velocity" in variable.name:
        variable.assign(tf.ones_like(variable))


@tf.function
def train_step(images, labels):
    with tf.GradientTape() as tape:
        logits = model(images)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
    return loss


generator = np.random.default_rng(0)
for _ in range(100):
    batch = generator.integers(500, size=32)
    train_step(tf.constant(x_train[batch]), tf.constant(y_train[batch]))
