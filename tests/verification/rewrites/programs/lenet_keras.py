"""The functional API and `fit`."""

import keras
from keras import layers

(x_train, y_train), (x_test, _) = keras.datasets.mnist.load_data()
x_train, x_test = (x[..., None].astype("float32") / 255 for x in (x_train, x_test))

images = x = keras.Input((28, 28, 1))
for filter_count in (32, 64):
    x = layers.Conv2D(filter_count, 5, padding="same", activation="relu")(x)
    x = layers.MaxPooling2D(2)(x)
x = layers.Dense(1024, activation="relu")(layers.Flatten()(x))
model = keras.Model(images, layers.Dense(10)(layers.Dropout(0.4)(x)))
model.compile(
    keras.optimizers.SGD(0.01, momentum=0.9),
    keras.losses.CategoricalCrossentropy(from_logits=True),
    metrics=["accuracy"],
)
model.fit(x_train[5000:], keras.utils.to_categorical(y_train[5000:]), batch_size=50, verbose=2)
print(model.predict(x_test, batch_size=500).argmax(axis=1))
