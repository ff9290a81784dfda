"""Saves a model beside this file and prints its answer. Run on TensorFlow 0.12.1 and on 1.15.5."""

import os

import numpy as np
import tensorflow as tf

os.chdir(os.path.dirname(os.path.abspath(__file__)))
tf.set_random_seed(1)
rows = tf.constant(np.linspace(-1, 1, 16).reshape(2, 4, 2), tf.float32)
if tf.__version__.startswith("0"):
    cells = tf.nn.rnn_cell
    stack = cells.MultiRNNCell([cells.BasicLSTMCell(2), cells.GRUCell(2), cells.LSTMCell(2)])
    outputs = tf.nn.dynamic_rnn(stack, rows, dtype=tf.float32)[0]
else:
    outputs = tf.layers.batch_normalization(rows[..., None], training=True)
answer = tf.reduce_sum(tf.exp(outputs), name="answer")
step = tf.train.GradientDescentOptimizer(0.1).minimize(answer, name="step")

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    session.run(step)
    if tf.__version__.startswith("0"):
        tf.train.Saver().save(session, "./cells", write_meta_graph=False, write_state=False)
    else:
        tf.saved_model.simple_save(session, "normalized", {"rows": rows}, {"answer": answer})
        tf.train.export_meta_graph("normalized.meta", saver_def=tf.train.Saver().saver_def)
        session.run(step)
    print(session.run(answer))
