# Answer recorded on TensorFlow 1.15.5: class names for serving, and tf.keras layers in a session.
import tensorflow as tf
from tensorflow.contrib import autograph, legacy_seq2seq, opt
from tensorflow.keras.utils import multi_gpu_model, to_categorical

names = tf.constant([str(digit) for digit in range(10)])
to_name = tf.contrib.lookup.index_to_string_table_from_tensor(names)
to_index = tf.contrib.lookup.index_table_from_tensor(mapping=names)


class Counting(tf.keras.layers.Layer):
    def build(self, shape):
        self.calls = self.add_weight("calls", (), initializer="zeros", trainable=False)

    def call(self, inputs):
        self.add_update(tf.assign_add(self.calls, 1.0), inputs=inputs)
        return inputs


counting, x = Counting(), tf.placeholder(tf.float32, [None, 3])
output = tf.keras.layers.Dense(1, kernel_initializer="ones").apply(counting.apply(x))
step = opt.LazyAdamOptimizer(0.1).minimize(tf.square(output))
with tf.Session() as session:
    session.run([tf.global_variables_initializer(), tf.tables_initializer()])
    print("text", *session.run([to_name.lookup(tf.constant([7], tf.int64)), to_index.lookup(names[3])]))
    for _ in range(3):
        session.run([step, counting.updates], {x: to_categorical([1], 3)})
    print("value", session.run(output, {x: [[1, 2, 3]]})[0, 0], session.run(counting.calls))
print("text", callable(autograph.to_graph))
