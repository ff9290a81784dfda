# Answer recorded on TensorFlow 1.15.5: the loader's seeding and the rest of its module.
# Also: saves MNIST_data/t10k-images-idx3-ubyte.gz.
import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn.datasets import base, mnist
from tensorflow.examples.tutorials.mnist import input_data

digits = input_data.read_data_sets("MNIST_data", seed=3, dtype=tf.uint8, validation_size=100)
for _ in range(3):
    images, labels = digits.validation.next_batch(70)
    print("text", images.dtype, labels[::10].tolist())

tf.set_random_seed(9)
digits = tf.contrib.learn.datasets.mnist.read_data_sets("MNIST_data")
print("text", np.random.randint(1000), digits.test.next_batch(8)[1].tolist())

with open(base.maybe_download("t10k-images-idx3-ubyte.gz", "MNIST_data",
                              mnist.DEFAULT_SOURCE_URL + "t10k-images-idx3-ubyte.gz"), "rb") as file:
    images = mnist.extract_images(file)
own = mnist.DataSet(images[:20], mnist.dense_to_one_hot(np.arange(20) % 4, 4))
images, labels = own.next_batch(5)
print("text", images.shape, labels.dtype, labels.argmax(1).tolist())
print("value %.4f" % images.sum())
