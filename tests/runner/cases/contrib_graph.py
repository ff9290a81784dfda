# Answer recorded on TensorFlow 1.15.5: contrib's cells, optimisers, image moves, distributions and HParams.
import copy
import pickle

import numpy as np
import tensorflow as tf
import tensorflow.compat.v1 as v1
from tensorflow.contrib import image, opt, rnn
from tensorflow.contrib.layers.python.layers import batch_norm
from tensorflow.contrib.rnn.python.ops import core_rnn_cell
from tensorflow.contrib.slim.nets import vgg
from tensorflow.contrib.tensorboard.plugins import projector
from tensorflow.examples.tutorials.mnist import input_data

numbers = np.random.RandomState(0).rand(2, 5, 4).astype("float32")

for cell in (
    lambda: rnn.LayerNormBasicLSTMCell(3, norm_gain=0.5, norm_shift=0.1),
    lambda: rnn.LayerNormBasicLSTMCell(3, layer_norm=False, dropout_keep_prob=0.7),
    lambda: rnn.AttentionCellWrapper(rnn.BasicLSTMCell(3), 2),
    lambda: rnn.GRUBlockCell(3),
    lambda: rnn.GRUBlockCellV2(3),
    lambda: rnn.MultiRNNCell([v1.nn.rnn_cell.GRUCell(4)] * 2),
):
    with tf.Graph().as_default(), tf.Session() as session:
        tf.set_random_seed(1)
        outputs, _ = tf.nn.static_rnn(cell(), tf.unstack(numbers, axis=1), dtype=tf.float32)
        last = v1.layers.dense(core_rnn_cell._linear(outputs[-2:], 2, True), 2)
        print("text", [variable.op.name for variable in tf.trainable_variables()])
        session.run(tf.global_variables_initializer())
        print("value", *session.run(last).ravel())

with tf.Graph().as_default():
    tf.set_random_seed(1)
    tf.nn.dynamic_rnn(rnn.GRUBlockCellV2(3), tf.constant(numbers), dtype=tf.float32)
    print("text", tf.get_seed(None))

for optimizer in (
    lambda: opt.NadamOptimizer(0.1),
    lambda: opt.AdaMaxOptimizer(0.1),
    lambda: opt.AdamWOptimizer(0.01, 0.1),
    lambda: opt.MomentumWOptimizer(0.01, 0.1, 0.9),
):
    for resource in (False, True):
        with tf.Graph().as_default(), tf.Session() as session:
            weights, slope = tf.Variable([1.0, -2.0], use_resource=resource), tf.placeholder("float")
            step = optimizer().minimize(tf.reduce_sum(weights * slope))
            session.run(tf.global_variables_initializer())
            for value in (1.0, -0.5, 2.0):
                session.run(step, {slope: value})
            print("value", *session.run(weights))

with tf.Session() as session:
    for moved in (
        image.rotate(numbers[0], 0.4),
        image.rotate(numbers[..., None], [0.4, -1.0], "BILINEAR"),
        image.translate(numbers, [1, -1]),
    ):
        moved = session.run(moved)
        print("value", moved.ndim, moved.ravel().dot(np.arange(moved.size)))

    tfd = tf.contrib.distributions
    posterior = tfd.MultivariateNormalDiag(numbers[0], numbers[1])
    prior = tfd.MultivariateNormalDiag(tf.zeros(4), tf.ones(4))
    print("value", *session.run(tfd.kl_divergence(posterior, prior) + posterior.log_prob(numbers[1])))
    print("value", *session.run(tfd.Independent(tfd.Bernoulli(numbers), 2).log_prob(numbers.round())))
    print("text", prior.sample(3).shape, tf.placeholder("float", [None, 784 / 2]).shape.as_list())

settings = tf.contrib.training.HParams(rate=0.1, units=[1], name="a", deep=False, steps=3)
settings.parse("rate=1e-3,units=[64, 32],name=b,deep=true").override_from_dict({"steps": 4})
print("text", settings.to_json(sort_keys=True), repr(settings), settings.get("other", 5))

digits = input_data.read_data_sets("MNIST_data", seed=1).validation
for twin in (copy.deepcopy(digits), pickle.loads(pickle.dumps(digits))):
    print("text", twin.next_batch(9)[1].tolist())
