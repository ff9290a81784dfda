# Answered by Python 3.7, TensorFlow 1.15.5, standalone Keras 2.2.4.
# Also: Keras names its backend, and warns of old spellings.


def show(*values):
    for value in values:
        print("value %.7g" % float(value))


import keras
model = keras.models.Sequential([keras.layers.Convolution2D(32, 3, 3, input_shape=(28, 28, 1))])
show(*model.output_shape[1:])
