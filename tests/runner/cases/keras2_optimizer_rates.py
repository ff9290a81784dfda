# Answered by Python 3.7, TensorFlow 1.15.5, standalone Keras 2.2.4.
# Also: Keras names its backend, and warns of old spellings.
import numpy as np


def show(*values):
    for value in values:
        print("value %.7g" % float(value))


import keras
x = np.linspace(-1, 1, 24).reshape(8, 3)
for optimizer in keras.optimizers.Adadelta(), "adagrad", "adamax", "nadam":
    model = keras.models.Sequential([keras.layers.Dense(1, input_shape=(3,), kernel_initializer="zeros")])
    model.compile(optimizer, "mse")
    model.fit(x, x.sum(1), epochs=3, batch_size=4, shuffle=False, verbose=0)
    show(model.get_weights()[0][0, 0])
