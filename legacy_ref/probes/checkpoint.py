"""Save a reference script's model partway through training, on real TensorFlow 1.

Usage: checkpoint.py DIRECTORY STEPS SCRIPT [ARG...]. Beside the checkpoint goes answers.npz: the
class predicted for every test image, and the logits of the first few.
"""

import os
import runpy
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn.datasets.mnist import DataSet

SEED = 1
LOGIT_ROWS = 200

directory, steps, sys.argv = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
next_batch = DataSet.next_batch
batch_sizes = []


def get_batch_or_save(self, batch_size):
    script = sys._getframe(1).f_globals
    if self is script["mnist"].test:  # next_batch would shuffle it.
        return self.images[:batch_size], self.labels[:batch_size]
    if len(batch_sizes) < steps:
        batch_sizes.append(batch_size)
        return next_batch(self, batch_size)
    session, images = tf.get_default_session(), script["images"]
    # Saving by a relative name keeps the recording machine's paths out of the files.
    os.chdir(directory)
    tf.train.Saver().save(session, "./model.ckpt")
    pixels = script["mnist"].test.images.reshape([-1] + images.get_shape().as_list()[1:])  # noqa: RUF005
    logits = session.run(script["logits"], {images: pixels})
    predictions = logits.argmax(1).astype(np.uint8)
    np.savez_compressed("answers.npz", predictions=predictions, logits=logits[:LOGIT_ROWS])
    sys.exit()


if tf.__version__.startswith("1.0."):
    # The same cell and loss, under the names that 1.0 had for them.
    tf.nn.rnn_cell = tf.contrib.rnn
    tf.nn.softmax_cross_entropy_with_logits_v2 = tf.nn.softmax_cross_entropy_with_logits

DataSet.next_batch = get_batch_or_save
np.random.seed(SEED)
tf.set_random_seed(SEED)
runpy.run_path(sys.argv[0], run_name="__main__")
