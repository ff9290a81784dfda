# Answer recorded on TensorFlow 1.12.0: Keras layers in a session, and the "Mechanics 101" model.
import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data, mnist
from tensorflow.keras.layers import Dense

digits = input_data.read_data_sets("MNIST_data").test
images, labels = tf.constant(digits.images[:50]), tf.constant(digits.labels[:50], tf.int32)
logits = Dense(10)(mnist.inference(images, 12, 8))
loss = mnist.loss(logits, labels)
step = mnist.training(loss, 0.1)
print("text", [v.name for v in tf.global_variables()])
draw = np.random.RandomState(0)
with tf.Session() as sess:
    for variable in tf.global_variables():
        variable.load(draw.uniform(-0.3, 0.3, variable.shape.as_list()))
    for _ in range(3):
        sess.run(step)
        print("value %.6f %d" % tuple(sess.run([loss, mnist.evaluation(logits, labels)])))
