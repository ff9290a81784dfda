"""Models that standalone Keras 2.2.4 saves as HDF5."""

import os

import numpy as np
from model_helpers import register_model


def train_and_save(name, build, mnist, directory):
    import keras

    keras.backend.clear_session()
    np.random.seed(0)
    network = build(keras, keras.layers)
    network.compile("sgd", "categorical_crossentropy")
    images = mnist.test.images[:20]
    shaped = images.reshape((-1,) + network.input_shape[1:])
    network.fit(shaped, mnist.test.labels[:20], epochs=5, verbose=0)
    os.makedirs(directory)
    network.save(directory + "/model.h5")
    np.savez(directory + ".npz", images=images, outputs=network.predict(shaped))


@register_model()
def build_convnet_h5(keras, layers):
    first = layers.Conv2D(2, 3, activation="relu", input_shape=(28, 28, 1))
    middle = [layers.BatchNormalization(), layers.MaxPooling2D(4), layers.Dropout(0.25)]
    last = [layers.Flatten(), layers.Dense(10, activation="softmax")]
    return keras.Sequential([first] + middle + last)


@register_model()
def build_channels_first_h5(keras, layers):
    first = {"data_format": "channels_first"}
    images = keras.Input((1, 28, 28))
    x = layers.BatchNormalization(axis=1)(layers.Conv2D(2, 3, **first)(images))
    x = layers.MaxPooling2D(4, **first)(layers.LeakyReLU()(x))
    return keras.Model(images, layers.Dense(10, activation="softmax")(layers.Flatten()(x)))


@register_model()
def build_upsampling_h5(keras, layers):
    first = layers.AveragePooling2D(7, input_shape=(28, 28, 1))
    middle = [layers.UpSampling2D(2, interpolation="bilinear"), layers.SeparableConv2D(2, 3)]
    return keras.Sequential(
        [first] + middle + [layers.Flatten(), layers.Dense(10, activation="softmax")]
    )


@register_model()
def build_recurrent_h5(keras, layers):
    first = layers.Bidirectional(layers.LSTM(3, return_sequences=True), input_shape=(28, 28))
    middle = [layers.TimeDistributed(layers.Dense(4)), layers.GRU(3, return_sequences=True)]
    last = [layers.SimpleRNN(3, dropout=0.1), layers.Dense(10, activation="softmax")]
    return keras.Sequential([first] + middle + last)
