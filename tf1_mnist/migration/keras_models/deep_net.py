"""Three hidden layers drawn from N(0, 1), in Keras 3. Images are (n, 784); labels are one-hot.

Keras logs the mean of an epoch's 550 batch losses, where the original prints their sum.
"""

from collections.abc import Sequence

import keras
import numpy as np


def create_dense_layer(units: int, activation: str | None, name: str) -> keras.Layer:
    """Create a layer whose kernel and bias are drawn from N(0, 1)."""
    # A shared initializer would draw the same numbers for every variable.
    return keras.layers.Dense(
        units,
        activation,
        kernel_initializer=keras.initializers.RandomNormal(stddev=1.0),
        bias_initializer=keras.initializers.RandomNormal(stddev=1.0),
        name=name,
    )


def build_model(hidden: Sequence[int] = (500, 500, 500)) -> keras.Model:
    """Build and compile the model."""
    hidden_layers = [
        create_dense_layer(units, "relu", f"hidden_{number}")
        for number, units in enumerate(hidden, 1)
    ]
    output_layer = create_dense_layer(10, None, "logits")
    model = keras.Sequential([keras.Input((784,)), *hidden_layers, output_layer])
    model.compile(
        optimizer=keras.optimizers.Adam(epsilon=1e-8),  # Keras' default is 1e-7.
        loss=keras.losses.CategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    return model


def train_model(
    model: keras.Model, images: np.ndarray, labels: np.ndarray
) -> keras.callbacks.History:
    """Train `model` with the tutorial's batch size and step count."""
    return model.fit(images, labels, batch_size=100, epochs=10, verbose=2)
