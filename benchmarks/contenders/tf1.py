"""A reference script on real TensorFlow 1.15.5. Usage: tf1.py SCRIPT."""

import contextlib
import io
import runpy
import sys

import tensorflow as tf
from step_timer import StepTimer
from tensorflow.contrib.learn.python.learn.datasets.mnist import DataSet

next_batch, placeholder = DataSet.next_batch, tf.placeholder
timer, steps_done = None, 0


def start_timer_and_create_placeholder(*args):
    global timer
    timer = timer or StepTimer()
    return placeholder(*args)


def count_next_batch(self, batch_size):
    global steps_done
    if steps_done and steps_done % 50 == 0:
        timer.record_progress(steps_done)
    steps_done += 1
    return next_batch(self, batch_size)


DataSet.next_batch, tf.placeholder = count_next_batch, start_timer_and_create_placeholder
with contextlib.redirect_stdout(io.StringIO()) as stdout:
    runpy.run_path(sys.argv[1])
timer.print_metrics(stdout.getvalue().split()[-1])
