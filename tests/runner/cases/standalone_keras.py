# Answer recorded on TensorFlow 1.15.5 with Keras 2.2.4: what Keras tutorials do around `fit`.
# Also: Keras names its backend, and warns of Keras 1's spellings.
import json
import os
import tempfile

import keras
import numpy as np
import tensorflow as tf
from keras import backend as K
from keras import callbacks, layers
from keras.datasets import mnist
from keras.preprocessing.image import ImageDataGenerator
from keras.utils import np_utils
from keras.wrappers.scikit_learn import KerasClassifier
from sklearn.model_selection import GridSearchCV

np.random.seed(1)
(images, digits), _ = mnist.load_data()
x, y = images[:48, ::2, ::2, None] / 255.0, np_utils.to_categorical(digits[:48], 10)

model = keras.models.Sequential()
model.add(layers.Convolution2D(4, 3, 3, border_mode="same", input_shape=(14, 14, 1)))
model.layers[0].trainable = False  # Its gradient would race with the next layer's update.
for layer in layers.LeakyReLU(), layers.MaxPooling2D(), layers.Dropout(0.25), layers.Flatten():
    model.add(layer)
model.add(layers.Dense(output_dim=10, activation="softmax", init="he_normal"))
model.compile(keras.optimizers.Adadelta(), "categorical_crossentropy", ["accuracy"])

with tempfile.TemporaryDirectory() as folder:
    best, weights = os.path.join(folder, "best.h5"), os.path.join(folder, "weights.h5")
    watchers = [
        callbacks.ModelCheckpoint(best, save_best_only=True),
        callbacks.TensorBoard(folder, histogram_freq=1),
        callbacks.CSVLogger(os.path.join(folder, "log.csv")),
        callbacks.EarlyStopping(patience=2),
    ]
    fit = model.fit(x, y, 16, nb_epoch=2, verbose=0, callbacks=watchers, validation_split=0.25)
    history = json.loads(json.dumps(fit.history))
    print("text", sorted(history))
    print("value", *history["loss"] + history["val_loss"] + history["acc"])

    loaded = keras.models.load_model(best)
    print("value", *loaded.evaluate(x, y, verbose=0))
    model.save_weights(weights)
    rebuilt = keras.models.model_from_json(model.to_json())
    rebuilt.load_weights(weights)
    print("value", *rebuilt.predict_classes(x[:8]))

shifted = ImageDataGenerator(rotation_range=20, width_shift_range=0.2).flow(x, y, 16)
print("value", *model.fit_generator(shifted, 3, 2, verbose=0, workers=0).history["loss"])
maps = K.function([model.input, K.learning_phase()], [model.layers[3].output])
print("value", np.abs(maps([x[:2], 0])[0]).sum())

rows = layers.Input((14, 14))
reader = keras.Model(rows, layers.LSTM(10, recurrent_initializer="glorot_uniform")(rows))
adam = keras.optimizers.Adam(0.02)
for _ in range(2):  # As a GAN's two models share an optimiser.
    reader.compile(adam, "mse")
    print("value", *[reader.train_on_batch(x[..., 0], y) for _ in range(3)])

batches = tf.data.Dataset.from_tensor_slices((x[:, 7, :, 0].astype("f"), y)).repeat().batch(16)
features, targets = batches.make_one_shot_iterator().get_next()
fed = layers.Input(tensor=features)
piped = keras.Model(fed, layers.Dense(10, activation="softmax")(fed))
piped.compile("sgd", "categorical_crossentropy", target_tensors=[targets])
print("value", *piped.fit(epochs=2, steps_per_epoch=2, verbose=0).history["loss"])


def build(sizes):
    net = keras.Sequential([layers.Flatten(input_shape=(14, 14, 1))])
    net.add(layers.Dense(sizes[0], activation="softmax"))
    net.compile("sgd", "categorical_crossentropy", ["accuracy"])
    return net


wrapper = KerasClassifier(build, verbose=0)
search = GridSearchCV(wrapper, {"sizes": [[10]]}, scoring="neg_log_loss", cv=2)
search.fit(np.tile(x[:10], (4, 1, 1, 1)), np.tile(np.eye(10), (4, 1)))
print("value", search.best_score_, search.score(x[:10], np.eye(10)))
