# Answer recorded on TensorFlow 1.15.5: seeded tf.keras models, one after another in one graph.
# Also: Keras warns of its own deprecated calls.
import os
import tempfile

import numpy as np
import tensorflow as tf

keras, L = tf.keras, tf.keras.layers
tf.set_random_seed(1)
np.random.seed(1)
(images, digits), _ = keras.datasets.mnist.load_data()
x, y = images[:32, ::4, ::4, None] / 255.0, digits[:32]
print("text", keras.__version__)

for optimizer, layers in [
    ("adam", [L.Conv2D(2, 3), L.BatchNormalization(), L.UpSampling2D(), L.Dropout(0.3)]),
    ("nadam", [L.GaussianNoise(0.1), L.Dense(2, "selu"), L.Dropout(0.0)]),
    ("rmsprop", [L.Reshape((7, 7)), L.GRU(3, dropout=0.2)]),
]:
    head = [L.Flatten(), L.Dense(10, "softmax", activity_regularizer=keras.regularizers.l1(1e-3))]
    model = keras.Sequential([L.InputLayer((7, 7, 1))] + layers + head)
    model.compile(optimizer, "sparse_categorical_crossentropy", ["accuracy"])
    print("value", model.get_weights()[-2][0, 0], *model.evaluate(x, y, verbose=0))

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "model.h5")
    watchers = [
        keras.callbacks.ModelCheckpoint(path),
        keras.callbacks.TensorBoard(folder),
        keras.callbacks.LearningRateScheduler(lambda epoch: 0.01 / (1 + epoch)),
    ]
    history = model.fit(x, y, 8, 2, 0, watchers, validation_split=0.25).history
    print("text", sorted(history))
    print("value", *history["loss"] + history["val_loss"])
    print("value", *keras.models.load_model(path).predict_proba(x)[0])

shifted = keras.preprocessing.image.ImageDataGenerator(zoom_range=0.2).flow(x, y, 8, seed=1)
print("value", *model.fit_generator(shifted, verbose=0, workers=0, shuffle=False).history["loss"])
capsules = keras.backend.constant(np.arange(24).reshape(1, 2, 3, 4))
print("value", *keras.backend.eval(keras.backend.batch_dot(capsules, capsules, 3))[0, 1, 2])
