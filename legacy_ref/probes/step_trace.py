"""Record the first steps of a reference script on real TensorFlow 1.

Usage: step_trace.py DIRECTORY SCRIPT [ARG...]. For each DIRECTORY/N.given.npz the script builds
its graph and runs its own loop, but from that file's weights and rows of the training set. The
trace is written to DIRECTORY/N.trace.npz.
"""

import glob
import os
import runpy
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn.datasets.mnist import DataSet

directory, sys.argv = sys.argv[1], sys.argv[2:]
original_run = tf.Session.run


class TraceComplete(Exception):
    """Stops the script once all input batches are used."""


def record_value(name, value):
    trace.setdefault(name, []).append(value)


def get_input_batch(self, batch_size):
    if self is not script["mnist"].train:
        return self.images[:batch_size], self.labels[:batch_size]
    if not pending_rows:
        raise TraceComplete()
    rows = pending_rows.pop(0)
    assert len(rows) == batch_size
    script["awaits_cost"] = True
    return self.images[rows], self.labels[rows]


def replace_weights(session):
    """Record the statistics of the script's initial weights, then replace those weights."""
    variables = tf.trainable_variables()
    for index, variable in enumerate(variables):
        initial_value = original_run(session, variable)
        record_value("initial_mean", initial_value.mean(dtype=np.float64))
        record_value("initial_std", initial_value.std(dtype=np.float64))
        original_run(session, variable.assign(inputs["weights_%d" % index]))
    script["gradients"] = tf.gradients(script["cost"], variables)


def record_step(session, feed):
    fetches = [script["logits"], script["cost"], script["gradients"]]
    logits, loss, gradients = original_run(session, fetches, feed)
    record_value("logits", logits)
    record_value("loss", loss)
    for index, gradient in enumerate(gradients):
        record_value("gradient_%d" % index, gradient.ravel()[inputs["entries_%d" % index]])
    norms = [np.linalg.norm(gradient.astype(np.float64)) for gradient in gradients]
    record_value("gradient_norms", norms)


def run_and_record(session, fetches, feed_dict=None):
    global script
    script = sys._getframe(1).f_globals
    fetch_list = fetches if isinstance(fetches, list) else [fetches]
    if script["train_step"] in fetch_list:
        record_step(session, feed_dict)
    result = original_run(session, fetches, feed_dict)
    if "gradients" not in script:
        replace_weights(session)
    if script["cost"] in fetch_list and script.pop("awaits_cost", False):
        values = result if isinstance(fetches, list) else [result]
        record_value("logged_cost", values[fetch_list.index(script["cost"])])
    return result


DataSet.next_batch = get_input_batch
tf.Session.run = run_and_record
for path in glob.glob(os.path.join(directory, "*.given.npz")):
    inputs, trace = dict(np.load(path)), {}
    pending_rows = list(inputs["rows"])
    tf.reset_default_graph()
    tf.set_random_seed(int(inputs["seed"]))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except TraceComplete:
        np.savez(path.replace(".given.", ".trace."), **trace)
