# Answer recorded on TensorFlow 1.15.5 with TFLearn 0.3.2: its loader, and a seeded recurrent net.
# Also: TFLearn logs its progress and saves MNIST.
import numpy as np
import tensorflow as tf
import tflearn
import tflearn.datasets.mnist as mnist

tf.set_random_seed(1)
np.random.seed(1)
x, y, _, _ = mnist.load_data("MNIST_data", one_hot=True)
x, y = x[:32].reshape(-1, 28, 28)[:, ::7], y[:32]
net = tflearn.lstm(tflearn.input_data([None, 4, 28]), 4, return_seq=True)
net = tflearn.fully_connected(tflearn.gru(net, 4), 8, "tanh", regularizer="L2")
net = tflearn.fully_connected(tflearn.dropout(net, 0.8), 10, "softmax")
model = tflearn.DNN(tflearn.regression(net, learning_rate=0.01), tensorboard_dir="logs")
# TFLearn shuffles in one thread while another reads the batches, so shuffled runs do not repeat.
model.fit(x, y, n_epoch=2, validation_set=(x, y), batch_size=16, show_metric=True, shuffle=False)
model.save("model.tfl")
model.load("model.tfl")
print()
print("value", *model.predict(x[:1])[0])
print("value", *model.evaluate(x, y))
