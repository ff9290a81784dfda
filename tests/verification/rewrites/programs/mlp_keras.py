"""`Sequential` and `fit`, with the pixels scaled inside the model."""

import keras
from keras import layers

(x_train, y_train), (x_test, y_test) = keras.datasets.mnist.load_data()
x_train, y_train = x_train[5000:], y_train[5000:]


def create_dense(units, activation=None, **options):
    return layers.Dense(
        units,
        activation,
        kernel_initializer=keras.initializers.TruncatedNormal(stddev=0.1),
        bias_initializer=keras.initializers.Constant(0.1),
        **options,
    )


model = keras.Sequential(
    [
        keras.Input((28, 28)),
        layers.Rescaling(1 / 255),
        layers.Flatten(),
        create_dense(32, "relu"),
        layers.Dropout(0.2),
        create_dense(32, "relu"),
        layers.Dropout(0.2),
        create_dense(10, "softmax", kernel_regularizer=keras.regularizers.L2(1e-3 / 2)),
    ]
)
schedule = keras.optimizers.schedules.ExponentialDecay(1e-3, 100, 0.5, staircase=True)
model.compile(keras.optimizers.Adam(schedule, epsilon=1e-8), "sparse_categorical_crossentropy")
model.fit(x_train, y_train, batch_size=250, epochs=2, verbose=2)
model.evaluate(x_test, y_test, batch_size=500)
