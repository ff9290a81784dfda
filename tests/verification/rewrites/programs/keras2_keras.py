"""The same source, with Keras 2.2.4's defaults written out."""

import keras

(x_train, y_train), (x_test, y_test) = keras.datasets.mnist.load_data()
x_train, x_test = x_train[:500, 10:18] / 255.0, x_test[:200, 10:18] / 255.0


def apply_hard_sigmoid(x):
    return keras.ops.clip(0.2 * x + 0.5, 0, 1)


model = keras.Sequential([keras.Input((8, 28))])
model.add(keras.layers.LSTM(12, recurrent_activation=apply_hard_sigmoid))
model.add(keras.layers.Dropout(0.25))
model.add(keras.layers.Dense(10, activation="softmax"))
model.compile(keras.optimizers.Adadelta(1.0, epsilon=1e-7), "sparse_categorical_crossentropy")
model.fit(x_train, y_train[:500], batch_size=32, epochs=4, verbose=0)
print(model.evaluate(x_test, y_test[:200], verbose=0))
