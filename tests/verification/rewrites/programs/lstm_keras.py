"""A custom loop with `train_on_batch`."""

import keras
import numpy as np
from keras import layers, ops

(x_train, y_train), _ = keras.datasets.mnist.load_data()
sequences, y_train = x_train[5000:5640, 8:20].astype("float32") / 255, y_train[5000:5640]
all_lengths = 6 + np.arange(640) % 7

rows, lengths = keras.Input((12, 28)), keras.Input((), dtype="int32")
mask = ops.less(np.arange(12, dtype="int32")[None], lengths[:, None])
lstm = layers.LSTM(16, return_sequences=True, return_state=True, zero_output_for_mask=True)
outputs, h, c = lstm(rows, mask=mask)
model = keras.Model([rows, lengths], layers.Dense(10)(ops.mean(outputs, axis=1) + h))

stored = np.load("lstm.npz")
columns = np.arange(64).reshape(4, 16)[[0, 2, 1, 3]].ravel()
kernel, bias = stored["kernel"][:, columns], stored["bias"][columns]
bias[16:32] += 1
lstm.set_weights([kernel[:28], kernel[28:], bias])

model.compile(
    keras.optimizers.Adagrad(0.1, epsilon=0.0),
    keras.losses.SparseCategoricalCrossentropy(from_logits=True),
)
for _ in range(3):
    for batch in np.random.permutation(640).reshape(-1, 32):
        model.train_on_batch([sequences[batch], all_lengths[batch]], y_train[batch])
