# Answered by Python 3.7, TensorFlow 1.15.5, standalone Keras 2.2.4.
# Also: Keras names its backend, and warns of old spellings.
import numpy as np


def show(*values):
    for value in values:
        print("value %.7g" % float(value))


import keras
x = np.linspace(-1, 3, 32).reshape(4, 8) ** 2
model = keras.models.Sequential([keras.layers.BatchNormalization(input_shape=(8,), momentum=0.5)])
model.compile("sgd", "mse")
model.train_on_batch(x, x)
show(*[average[0] for average in model.get_weights()[2:]])
