"""The hidden layer that starts at zero, in Keras 3. Images are (n, 784); labels are one-hot.

Keras' default initializer would let it learn, so the zeros are explicit.
"""

import keras
import numpy as np


def build_model(hidden: int = 100) -> keras.Model:
    """Build and compile the model."""
    model = keras.Sequential(
        [
            keras.Input((784,)),
            keras.layers.Dense(hidden, "relu", kernel_initializer="zeros", name="hidden_1"),
            keras.layers.Dense(10, kernel_initializer="zeros", name="logits"),
        ]
    )
    model.compile(
        optimizer=keras.optimizers.SGD(0.5),
        loss=keras.losses.CategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    return model


def train_model(
    model: keras.Model, images: np.ndarray, labels: np.ndarray
) -> keras.callbacks.History:
    """Train `model` with the tutorial's batch size and step count."""
    # `fit` counts epochs, not steps: two of 500 batches make the notebook's 1,000.
    return model.fit(images[:50_000], labels[:50_000], batch_size=100, epochs=2, verbose=2)
