# Answer recorded on TensorFlow 0.12.1: calls that 1.0 kept but gave another meaning, or refused.
import numpy as np
import tensorflow as tf

weights = tf.get_variable("weights", [300, 4000])
with tf.Session() as session:
    session.run(tf.initialize_all_variables())
    print "value %.3f" % np.abs(session.run(weights)).max()
    seven = tf.neg(tf.constant(7))
    print "value %d %d" % tuple(session.run([tf.div(seven, 2), tf.mod(seven, 2)]))
    print "value %.1f %.1f" % tuple(session.run([tf.round(2.5), tf.div(7.0, 2)]))
    print "value %.6f" % session.run(tf.nn.weighted_cross_entropy_with_logits([2.0], [0.25], 3.0))[0]

cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.GRUCell(3, input_size=3)] * 3)
steps = [tf.ones([1, 3])] * 2
tf.nn.bidirectional_rnn(cell, cell, steps, dtype=tf.float32)
with tf.variable_scope(tf.get_variable_scope(), reuse=True):
    tf.nn.bidirectional_rnn(cell, cell, steps, dtype=tf.float32)
print "value %d" % len(tf.trainable_variables())
cell = tf.nn.rnn_cell.BasicRNNCell(3)
for name in "first", "second":
    cell(steps[0], steps[0], name)
print "value %d" % len(tf.trainable_variables())

with tf.Graph().as_default(), tf.Session() as session:
    slope = tf.get_variable("slope", [], initializer=tf.constant_initializer(1.0))
    tf.get_variable_scope().reuse_variables()
    step = tf.train.AdamOptimizer(0.1).minimize(tf.get_variable("slope", []) ** 2)
    session.run(tf.initialize_all_variables())
    session.run(step)
    print "value %.5f %d" % (session.run(slope), len(tf.all_variables()))
