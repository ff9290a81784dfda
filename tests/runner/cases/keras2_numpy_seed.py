# Answered by Python 3.7, TensorFlow 1.15.5, standalone Keras 2.2.4.
# Also: Keras names its backend, and warns of old spellings.
import numpy as np


def show(*values):
    for value in values:
        print("value %.7g" % float(value))


import keras
np.random.seed(1337)
show(keras.models.Sequential([keras.layers.Dense(2, input_shape=(3,))]).get_weights()[0][0, 0])
