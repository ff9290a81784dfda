# Answer recorded on TensorFlow 1.0.1 with Pretty Tensor 0.7.4: a convnet, and its variables' names.
from __future__ import print_function
import numpy as np
import prettytensor as pt
import tensorflow as tf

rng = np.random.RandomState(0)
x, y = tf.placeholder(tf.float32, [None, 8, 8, 1]), tf.placeholder(tf.float32, [None, 10])
with pt.defaults_scope(activation_fn=tf.nn.relu):
    net = pt.wrap(x).conv2d(3, 2, name="conv", batch_normalize=True).max_pool(2, 2).flatten()
    _, loss = net.fully_connected(5, l2loss=0.1).softmax_classifier(num_classes=10, labels=y)
step = pt.apply_optimizer(tf.train.GradientDescentOptimizer(0.1), losses=[loss])
with tf.variable_scope("conv", reuse=True):
    print("text", tf.get_variable("weights").op.name)
print("text", *[each.op.name for each in tf.trainable_variables()])
feed = {x: rng.rand(6, 8, 8, 1), y: np.eye(10)[:6]}
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for each in tf.trainable_variables():
        session.run(each.assign(rng.normal(0, 0.5, each.get_shape().as_list())))
    for _ in range(3):
        session.run(step, feed)
        print("value %.6f" % session.run(loss, feed))
