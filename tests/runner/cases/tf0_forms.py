# Answer recorded on TensorFlow 0.12.1, Python 2.7: names and argument orders from before 1.0.
# Options: --python 2 --loader-era early
# Arguments: --rate 0.25 --verbose False --unknown 3 extra
import numpy as np
import tensorflow as tf
import tensorflow.examples.tutorials.mnist.input_data as input_data
from tensorflow.python.ops import control_flow_ops, rnn, rnn_cell

flags = tf.app.flags
flags.DEFINE_float("rate", 0.5, "")
flags.DEFINE_integer("steps", 1e3, "a default of the wrong type")
flags.DEFINE_boolean("verbose", True, "")
flags.DEFINE_string(flag_name="log_dir", default_value="logs", docstring="a name that absl took")
FLAGS = flags.FLAGS


def main(argv):
    FLAGS.added = 4
    print "text", argv[1:], [FLAGS.__flags[name] for name in "rate steps verbose log_dir added".split()]

    sess = tf.InteractiveSession()
    draw = np.random.RandomState(0)

    def show(*tensors):
        for tensor in tensors:
            array = tf.convert_to_tensor(tensor).eval()
            print "text", array.shape
            print "value %.6f" % np.sum(array.ravel() * np.arange(1, array.size + 1))

    a = tf.constant(draw.uniform(0.1, 1, (4, 6)).astype("float32"))
    b = tf.constant(draw.uniform(0.1, 1, (4, 6)).astype("float32"))
    classes = tf.constant([0, 5, 2, 2], tf.int64)
    show(tf.mul(a, b), tf.sub(a, b), tf.neg(a), tf.select(a > b, a, b), tf.pack([a, b], axis=1))
    show(tf.unpack(a)[1], tf.split(1, 3, a)[2], tf.split(split_dim=0, num_split=2, value=a)[1])
    show(tf.split_v(a, [1, 5], 1)[1], tf.concat(1, [a, b]), tf.concat(concat_dim=0, values=[a, b]))
    show(tf.concat_v2([a, b], 1), tf.reverse(a, [False, True]), tf.complex_abs(tf.complex(a, b)))
    show(tf.batch_matmul(tf.pack([a, b]), tf.pack([b, a]), adj_y=True), tf.zeros_initializer([2, 3]))
    show(tf.nn.softmax_cross_entropy_with_logits(a, tf.nn.softmax(b)))
    show(tf.nn.softmax_cross_entropy_with_logits(a, labels=tf.nn.softmax(b)))
    show(tf.nn.sparse_softmax_cross_entropy_with_logits(a, classes))
    show(tf.nn.sigmoid_cross_entropy_with_logits(a, b))
    show(tf.nn.sigmoid_cross_entropy_with_logits(logits=a, targets=b))
    sampled = (tf.constant([1, 3], tf.int64), tf.ones([4, 1]), tf.ones([2]))
    for loss in tf.nn.nce_loss, tf.nn.sampled_softmax_loss:
        show(loss(tf.concat(0, [a, b]), tf.zeros([8]), b, classes[:, None], 2, 8, sampled_values=sampled))
    show(tf.reduce_sum(a, reduction_indices=1, keep_dims=True), tf.argmax(a, dimension=1))
    show(classes / 2, tf.zeros([int(a.get_shape()[1]) / 4]))
    show(control_flow_ops.cond(tf.constant(False), lambda: a, lambda: b))
    show(tf.TensorArray(tf.float32, 4).unpack(a).pack())

    with tf.name_scope("ignored"):
        tf.scalar_summary("a tag/with spaces", tf.reduce_sum(a))
    tf.histogram_summary("spread", a)
    tf.image_summary("picture", tf.reshape(a, [1, 4, 6, 1]), max_images=1)
    summary = tf.Summary.FromString(tf.merge_all_summaries().eval())
    print "text", sorted(str(value.tag) for value in summary.value)

    with tf.variable_scope("stack", initializer=tf.constant_initializer(0.1)):
        cell = rnn_cell.MultiRNNCell([rnn_cell.BasicLSTMCell(3)] * 3)
        stacked = rnn.rnn(cell, [a, b], dtype=tf.float32)[0]
    with tf.variable_scope("both", initializer=tf.constant_initializer(0.2)):
        cells = [tf.nn.rnn_cell.BasicLSTMCell(2) for _ in "fb"]
        both = tf.nn.bidirectional_rnn(cells[0], cells[1], [a, b], dtype=tf.float32)[0]
    with tf.variable_scope("joined", initializer=tf.constant_initializer(0.3)):
        # Before 0.11 a state was one matrix by default. 0.12 has to be told.
        told = {"state_is_tuple": False} if tf.__version__ < "1" else {}
        cell = rnn_cell.MultiRNNCell([rnn_cell.BasicLSTMCell(1, **told), rnn_cell.BasicLSTMCell(2, **told)], **told)
        joined = tf.nn.rnn(cell, [a, b], initial_state=b)[1]
    tf.initialize_all_variables().run()
    print "text", len(tf.all_variables())
    show(stacked, both, joined)

    np.random.seed(5)
    digits = input_data.read_data_sets("MNIST_data")
    for _ in xrange(4):
        print "text", digits.validation.next_batch(2000)[1][:8].tolist()
    sess.close()


tf.app.run()
