# Answer recorded on TensorFlow 1.15.5: seeded training through convolution, dropout and an LSTM.
import tensorflow as tf
import tensorflow.contrib.slim as slim
from tensorflow.contrib.learn.python.learn.datasets.mnist import read_data_sets

tf.set_random_seed(7)
digits = read_data_sets("MNIST_data", one_hot=True, reshape=False)
images = tf.placeholder(tf.float32, [None, 28, 28, 1])
truth = tf.placeholder(tf.float32, [None, 10])
keep = tf.placeholder(tf.float32)
training = tf.placeholder_with_default(True, [])

net = tf.layers.max_pooling2d(tf.layers.conv2d(images, 4, 5, activation=tf.nn.relu), 2, 2)
net = tf.layers.batch_normalization(net, training=training)
with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm,
                    weights_regularizer=slim.l2_regularizer(0.01)):
    net = slim.conv2d(net, 4, 3, stride=2)
net = tf.nn.dropout(tf.contrib.layers.flatten(net), keep)
net = tf.contrib.layers.fully_connected(net, 16, weights_initializer=tf.contrib.layers.xavier_initializer())
net = tf.layers.dropout(net, 0.25, training=training)
cell = tf.contrib.rnn.DropoutWrapper(tf.contrib.rnn.LSTMCell(8), output_keep_prob=0.75)
# Steps that overlap race for the dropout masks.
rows = tf.nn.dynamic_rnn(cell, images[:, 10:16, :, 0], dtype=tf.float32, parallel_iterations=1)[0]
scores = tf.layers.dense(tf.concat([net, rows[:, -1]], 1), 10)
tf.losses.softmax_cross_entropy(truth, scores + tf.random_normal(tf.shape(scores), stddev=0.1))
loss = tf.losses.get_total_loss()
counter = tf.contrib.framework.get_or_create_global_step()
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    # Without the gate, updates race with the gradients that read the same variables.
    step = tf.train.MomentumOptimizer(0.05, 0.9).minimize(
        loss, counter, gate_gradients=tf.train.Optimizer.GATE_GRAPH)

print("text", [v.name for v in tf.global_variables()])
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(6):
        xs, ys = digits.train.next_batch(32)
        sess.run(step, {images: xs, truth: ys, keep: 0.5})
        print("value %.6f" % sess.run(loss, {images: xs, truth: ys, keep: 0.8, training: False}))
    print("value", sess.run(counter))
