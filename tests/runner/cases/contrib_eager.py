# Answer recorded on TensorFlow 1.15.5: eager training as tutorials of 2018 wrote it.
import os
import tempfile

import numpy as np
import tensorflow as tf

tfe = tf.contrib.eager
tf.enable_eager_execution()
tf.set_random_seed(1)
images = np.random.RandomState(0).rand(12, 4).astype("float32")
dataset = tf.data.Dataset.from_tensor_slices((images, np.arange(12) % 3))


class Net(tfe.Network):
    def __init__(self):
        super(Net, self).__init__()
        self.hidden = self.track_layer(tf.layers.Dense(5, tf.nn.relu))
        self.drop = self.track_layer(tf.layers.Dropout(0.3))
        self.out = self.track_layer(tf.layers.Dense(3))

    def call(self, x, training=False):
        return self.out(self.drop(self.hidden(x), training=training))


def loss(net, x, y):
    return tf.losses.sparse_softmax_cross_entropy(y, net(x, training=True))


net, optimizer, folder = Net(), tf.train.AdamOptimizer(0.05), tempfile.mkdtemp()
mean, accuracy = tfe.metrics.Mean("loss"), tfe.metrics.Accuracy()
batches = tfe.Iterator(dataset.shuffle(12).repeat(2).batch(4))
with tf.contrib.summary.create_file_writer(folder).as_default():
    with tf.contrib.summary.record_summaries_every_n_global_steps(2):
        for x, y in [batches.next()] + list(batches):
            value, gradients = tfe.implicit_value_and_gradients(loss)(net, x, y)
            optimizer.apply_gradients(gradients, tf.train.get_or_create_global_step())
            tf.contrib.summary.scalar("loss", value)
            mean(value)
            accuracy(tf.argmax(net(x), 1), y)
            print("value", value.numpy())
print("value", mean.result().numpy(), accuracy.result().numpy(), len(net.variables), tfe.num_gpus())

saver = tfe.Saver(net.variables)
path = saver.save(os.path.join(folder, "net"))
net.variables[0].assign(tf.zeros([4, 5]))
saver.restore(path)
print("value", tfe.defun(net.call)(tf.constant(images)).numpy().sum())

w = tfe.Variable(tf.random_normal([4, 1]))
path = tfe.Saver([tfe.Variable([7.0], name="seven")]).save(os.path.join(folder, "seven"))
with tfe.restore_variables_on_create(path):
    print("value", float(tf.nn.dropout(tfe.Variable([0.0], name="seven"), 1.0) + 1))
with tfe.GradientTape() as tape:
    cost = tf.reduce_mean(tf.matmul(images, w) ** 2)
print("value", *tape.gradient(cost, w).numpy().ravel())
print("value", tfe.gradients_function(lambda v: v * v)(3.0)[0].numpy())
print("value", tfe.Sequential([tf.layers.Dense(2), tf.nn.tanh])(images).numpy().sum())
print("text", tf.test.is_built_with_cuda())
