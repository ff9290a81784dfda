"""The row-by-row LSTM in Keras 3. Images are (n, 28, 28) in [0, 1]; labels are one-hot."""

import math

import keras
import numpy as np


def build_model(hidden: int = 64, batch_norm: str = "frozen") -> keras.Model:
    """Build and compile the model."""
    # TF1 draws its one kernel from a single Glorot range; Keras would draw two, one orthogonal.
    limit = math.sqrt(6 / (28 + hidden + 4 * hidden))
    lstm = keras.layers.LSTM(
        hidden,
        kernel_initializer=keras.initializers.RandomUniform(-limit, limit),
        recurrent_initializer=keras.initializers.RandomUniform(-limit, limit),
        name="lstm",
    )
    model = keras.Sequential([keras.Input((28, 28)), lstm])
    if batch_norm == "frozen":
        # The original never uses batch statistics, yet learns its scale and shift.
        # `trainable=False` would freeze those too, so they get a layer of their own.
        model.add(keras.layers.BatchNormalization(center=False, scale=False, trainable=False))
        model.add(
            keras.layers.EinsumDense(
                "bh,h->bh", hidden, bias_axes="h", kernel_initializer="ones", name="scale_shift"
            )
        )
    elif batch_norm == "working":
        model.add(keras.layers.BatchNormalization())
    model.add(keras.layers.Dense(10, kernel_initializer="orthogonal", name="logits"))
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
    return model.fit(images, labels, batch_size=32, steps_per_epoch=len(images) // 32, verbose=2)
