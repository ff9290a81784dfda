"""Softmax regression in Keras 3. Images are (n, 784) in [0, 1]; labels are one-hot.

Keras logs each batch's loss before its update, and shuffles the first epoch too, so its first
logged losses are higher than the notebook's.
"""

import keras
import numpy as np


def build_model(use_bias: bool = True) -> keras.Model:
    """Build and compile the model."""
    model = keras.Sequential(
        [
            keras.Input((784,)),
            keras.layers.Dense(10, use_bias=use_bias, kernel_initializer="zeros", name="logits"),
        ]
    )
    model.compile(
        optimizer=keras.optimizers.SGD(0.01),
        loss=keras.losses.CategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
        steps_per_execution=50,
    )
    return model


def train_model(
    model: keras.Model, images: np.ndarray, labels: np.ndarray
) -> keras.callbacks.History:
    """Train `model` with the tutorial's batch size and step count."""
    return model.fit(images, labels, batch_size=100, epochs=25, verbose=2)
