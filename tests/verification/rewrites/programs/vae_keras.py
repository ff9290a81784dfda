"""A model with its own `train_step`."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops


class Autoencoder(keras.Model):
    def __init__(self):
        super().__init__()
        images = keras.Input((784,))
        hidden = layers.Dense(32, "relu")(images)
        self.encoder = keras.Model(images, [layers.Dense(4)(hidden), layers.Dense(4)(hidden)])
        self.decoder = keras.Sequential(
            [keras.Input((4,)), layers.Dense(32, "relu"), layers.Dense(784)]
        )

    def train_step(self, images):
        with tf.GradientTape() as tape:
            mean, log_variance = self.encoder(images)
            latent = mean + ops.exp(log_variance / 2) * keras.random.normal(ops.shape(mean))
            errors = ops.binary_crossentropy(images, self.decoder(latent), from_logits=True)
            divergences = (mean**2 + ops.exp(log_variance) - log_variance - 1) / 2
            loss = ops.mean(ops.sum(errors, axis=1) + ops.sum(divergences, axis=1))
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"loss": loss}


(x_train, _), _ = keras.datasets.mnist.load_data()
model = Autoencoder()
model.compile(keras.optimizers.Adam(1e-3, epsilon=1e-8))
model.fit(x_train[5000:6000].reshape(-1, 784).astype("float32") / 255, batch_size=50, epochs=3)
print(ops.sigmoid(model.decoder.predict(np.random.randn(9, 4))).shape)
