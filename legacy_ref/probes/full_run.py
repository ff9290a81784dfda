"""Run a reference script to completion with a seed, on real TensorFlow 1.

Usage: full_run.py SEED SCRIPT [ARG...]. After the script's own output comes a checksum of the
labels of every batch that it drew, which pins the loader's era, the batch size and the schedule.
"""

from __future__ import print_function

import hashlib
import runpy
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn.datasets.mnist import DataSet

seed, sys.argv = int(sys.argv[1]), sys.argv[2:]
label_hash = hashlib.sha256()
next_batch = DataSet.next_batch


def hash_next_batch(self, batch_size):
    images, labels = next_batch(self, batch_size)
    label_hash.update(labels.argmax(1).astype(np.uint8).tobytes())
    return images, labels


DataSet.next_batch = hash_next_batch
# The early loader uses NumPy's global generator; the late one takes the graph's seed.
np.random.seed(seed)
tf.set_random_seed(seed)
runpy.run_path(sys.argv[0], run_name="__main__")
print("batches sha256:", label_hash.hexdigest())
