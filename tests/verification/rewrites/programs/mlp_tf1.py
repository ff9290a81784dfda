"""Two hidden layers with dropout and an L2 penalty, and a learning rate that halves."""

import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)
images = tf.placeholder(tf.float32, [None, 784])
labels = tf.placeholder(tf.float32, [None, 10])
keep_prob = tf.placeholder(tf.float32)

sizes = [784, 32, 32, 10]
kernels = [tf.Variable(tf.truncated_normal(sizes[i : i + 2], stddev=0.1)) for i in range(3)]
biases = [tf.Variable(tf.constant(0.1, shape=[size])) for size in sizes[1:]]
hidden = images
for kernel, bias in zip(kernels[:2], biases):
    hidden = tf.nn.dropout(tf.nn.relu(tf.matmul(hidden, kernel) + bias), keep_prob)
logits = tf.matmul(hidden, kernels[2]) + biases[2]
loss = tf.losses.softmax_cross_entropy(labels, logits) + 1e-3 * tf.nn.l2_loss(kernels[2])

step = tf.Variable(0, trainable=False)
learning_rate = tf.train.exponential_decay(1e-3, step, 100, 0.5, staircase=True)
train_op = tf.train.AdamOptimizer(learning_rate).minimize(loss, step)
accuracy = tf.reduce_mean(tf.to_float(tf.equal(tf.argmax(logits, 1), tf.argmax(labels, 1))))

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(2 * 220):
        x, y = mnist.train.next_batch(250)
        session.run(train_op, {images: x, labels: y, keep_prob: 0.8})
    tf.train.Saver().save(session, "./mlp")
    print(accuracy.eval({images: mnist.test.images, labels: mnist.test.labels, keep_prob: 1}))
