# Answer recorded on TensorFlow 1.15.5: the seed of a random op built after each construct's gradient.
import tensorflow as tf
from tensorflow.contrib import slim

rc = tf.nn.rnn_cell
CONSTRUCTS = """
tf.nn.relu(tf.matmul(x, W) + 1.0)
(x * 2 - 1) / 3 + (-x) ** 2
(f * 2 - 1) / 3 + (f * f) ** 2 + (f - f * 5)
tf.tile(f, [10, 10]) ** 2
tf.nn.elu(tf.nn.selu(tf.nn.softplus(x)))
tf.maximum(x, 0.2 * x) + tf.clip_by_value(x, 0, 1)
tf.squared_difference(f, f) + tf.squared_difference(f, 1.0)
tf.reduce_mean(tf.reduce_sum(x, 1))
tf.reduce_sum(f, 1) + tf.reduce_mean(2 * f, 1) + tf.reduce_max(f, 1) + tf.reduce_prod(f, 1)
tf.reduce_mean(k)
tf.norm(x, axis=1) + tf.norm(W)
tf.gather(x, i, axis=1) + tf.nn.embedding_lookup(W, i)[:, :2]
tf.zeros([tf.shape(x)[0], 8]) + tf.ones([1, 1, tf.shape(x)[0], tf.shape(x)[1]]) * x
tf.linspace(0.0, 1.0, 8) * x
tf.nn.dropout(x, 0.5) + tf.nn.dropout(x, k) + tf.layers.dropout(x, 0.3, training=t)
tf.layers.dense(s, 4)
tf.one_hot(i, 8, 1.0, 0.0) * x
tf.image.pad_to_bounding_box(tf.image.random_flip_up_down(im), 1, 1, 10, 10)
tf.layers.conv2d_transpose(tf.layers.conv2d(im, 4, 3), 4, 3, 2)
tf.layers.batch_normalization(x, training=t)
tf.layers.batch_normalization(f, training=True)
tf.layers.batch_normalization(im, training=t)
tf.layers.batch_normalization(im, training=tf.constant(True))
slim.batch_norm(im, fused=False)
slim.layer_norm(x)
tf.nn.sigmoid_cross_entropy_with_logits(labels=tf.ones_like(x), logits=x)
tf.nn.softmax_cross_entropy_with_logits(labels=x, logits=x)
tf.losses.sparse_softmax_cross_entropy(i, x)
tf.losses.mean_squared_error(x, x)
tf.sqrt(tf.reduce_sum(tf.square(tf.gradients(tf.nn.leaky_relu(tf.matmul(x, W)), x)[0]), 1))
tf.nn.static_rnn(rc.BasicLSTMCell(4), [x, x], dtype=tf.float32)[0][-1]
tf.nn.dynamic_rnn(rc.LSTMCell(4), s, dtype=tf.float32)[0]
tf.nn.dynamic_rnn(rc.GRUCell(4), s, dtype=tf.float32)[0]
"""

for construct in CONSTRUCTS.strip().splitlines():
    with tf.Graph().as_default():
        tf.set_random_seed(1)
        x = tf.placeholder("float", [None, 8])
        f = tf.placeholder("float", [4, 8])
        s = tf.placeholder("float", [None, 3, 8])
        im = tf.placeholder("float", [None, 8, 8, 1])
        k = tf.placeholder("float")
        t = tf.placeholder("bool", [])
        i = tf.placeholder("int32", [None])
        W = tf.Variable(tf.zeros([8, 8]))
        tf.gradients(eval(construct), [x, f, s, im, k] + tf.trainable_variables())
        print("text", construct, tf.get_seed(None))
