# Answer recorded on TensorFlow 1.15.5: contrib's cells and helpers, their names and gradients.
import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn

data = np.random.RandomState(0).uniform(0, 1, (3, 5, 4)).astype("float32")
lengths = [5, 2, 4]


def dynamic(cell):
    return tf.nn.dynamic_rnn(cell, tf.constant(data), lengths, dtype=tf.float32)[0]


def steps():
    return tf.unstack(tf.constant(data), axis=1)


def pair():
    return [rnn.GRUCell(3), rnn.BasicRNNCell(2)]


for build in [
    lambda: dynamic(rnn.BasicLSTMCell(3)),
    lambda: dynamic(rnn.LSTMCell(3, use_peepholes=True)),
    lambda: dynamic(rnn.LSTMBlockCell(3, use_peephole=True, forget_bias=0.5)),
    lambda: rnn.static_rnn(rnn.LSTMBlockCell(3, cell_clip=1.0), steps(), dtype=tf.float32)[0],
    lambda: rnn.LSTMBlockFusedCell(3, use_peephole=True)(
        tf.stack(steps()), dtype=tf.float32, sequence_length=lengths)[0],
    lambda: dynamic(rnn.MultiRNNCell(pair())),
    lambda: dynamic(rnn.MultiRNNCell([rnn.LSTMCell(4)] * 2)),
    lambda: dynamic(rnn.OutputProjectionWrapper(rnn.GRUCell(3), 2, tf.tanh)),
    lambda: rnn.static_rnn(rnn.InputProjectionWrapper(rnn.GRUCell(3), 2), steps(), dtype=tf.float32)[0],
    lambda: rnn.static_bidirectional_rnn(rnn.GRUCell(3), rnn.GRUCell(3), steps(), dtype=tf.float32)[0],
    lambda: rnn.stack_bidirectional_rnn(pair(), pair(), steps(), dtype=tf.float32)[0],
    lambda: rnn.stack_bidirectional_dynamic_rnn(pair(), pair(), tf.constant(data), dtype=tf.float32)[0],
]:
    tf.reset_default_graph()
    tf.set_random_seed(3)
    total = tf.reduce_sum(tf.square(build()))
    slope = tf.global_norm(tf.gradients(total, tf.trainable_variables()))
    print("text", [v.name for v in tf.trainable_variables()])
    result, = tf.contrib.learn.run_n({"total": total, "slope": slope}, n=1, feed_dict=None)
    print("value %.6f %.6f" % (result["total"], result["slope"]))
