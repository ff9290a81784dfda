"""Print, as JSON, the batches that real TensorFlow 1's loader returns."""

from __future__ import print_function

import hashlib
import json

import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn.datasets.mnist import DataSet, read_data_sets

SEED = 7
# (examples, batch sizes in turn): sizes that divide the set, that do not, that vary, and all of it.
SMALL_CASES = [(12, [4] * 10), (23, [5] * 16), (17, [3, 7, 1, 16] * 4), (9, [9] * 3)]
MNIST_BATCH, MNIST_STEPS = 768, 150


def reset_seeds():
    np.random.seed(SEED)
    tf.set_random_seed(SEED)


small = []
for examples, sizes in SMALL_CASES:
    reset_seeds()
    rows = DataSet(np.zeros((examples, 1, 1, 1), np.uint8), np.arange(examples))
    batches = [rows.next_batch(size)[1].tolist() for size in sizes]
    small.append({"examples": examples, "batches": batches, "epochs": rows.epochs_completed})

reset_seeds()
mnist = read_data_sets("MNIST_data", one_hot=True)
batch_hash = hashlib.sha256()
for _ in range(MNIST_STEPS):
    for split in mnist:
        for array in split.next_batch(MNIST_BATCH):
            batch_hash.update(array.tobytes())

mnist_result = {"batch_size": MNIST_BATCH, "steps": MNIST_STEPS, "sha256": batch_hash.hexdigest()}
print(json.dumps({"seed": SEED, "small": small, "mnist": mnist_result}))
