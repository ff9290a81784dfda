"""`fit` on a `tf.data` pipeline."""

import keras
import tensorflow as tf
from keras import layers

(x_train, y_train), (x_test, _) = keras.datasets.mnist.load_data()
x_train, x_test = (x[..., None].astype("float32") / 255 for x in (x_train, x_test))
dataset = tf.data.Dataset.from_tensor_slices((x_train[5000:6000], y_train[5000:6000]))

model = keras.Sequential([keras.Input((28, 28, 1))])
for _ in range(2):
    model.add(layers.Conv2D(8, 3, strides=2, padding="same"))
    model.add(layers.BatchNormalization())
    model.add(layers.ReLU())
model.add(layers.Flatten())
model.add(layers.Dense(10))
model.compile(
    keras.optimizers.SGD(0.01, momentum=0.9, global_clipnorm=50),
    keras.losses.SparseCategoricalCrossentropy(from_logits=True),
)
model.fit(dataset.shuffle(1000).batch(40), epochs=4, shuffle=False, verbose=2)
print(model(x_test).shape)
