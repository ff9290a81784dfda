"""A Keras 2.2.4 program: an LSTM with its old gates, and Adadelta."""

import keras

(x_train, y_train), (x_test, y_test) = keras.datasets.mnist.load_data()
x_train, x_test = x_train[:500, 10:18] / 255.0, x_test[:200, 10:18] / 255.0

model = keras.models.Sequential()
model.add(keras.layers.LSTM(12, input_shape=(8, 28)))
model.add(keras.layers.Dropout(0.25))
model.add(keras.layers.Dense(10, activation="softmax"))
model.compile(keras.optimizers.Adadelta(), "sparse_categorical_crossentropy")
model.fit(x_train, y_train[:500], batch_size=32, epochs=4, verbose=0)
print(model.evaluate(x_test, y_test[:200], verbose=0))
