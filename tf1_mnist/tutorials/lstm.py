"""An LSTM that reads a digit as a sequence of 28 rows. One epoch scores about 95%.

After the notebook "LSTM Based RNNs with TensorFlow" in ML-with-TensorFlow, from late 2018.

Expected output (other processors round differently):

    Train Acc:0.125   Test Acc:0.125    Train Cost:2.28612...   Test Cost:2.30190...
    Train Acc:0.84375   Test Acc:0.84375    Train Cost:0.60588...   Test Cost:0.42034...
    ...
    Train Acc:0.90625   Test Acc:0.96875    Train Cost:0.33148...   Test Cost:0.11914...
    Test accuracy: 0.9478

Deviations from the notebook:
- A batch is scored only on the steps that are printed.
- The whole test set, which the notebook never scores, is scored at the end.
- CELL, RNN and BATCH_NORM offer variants. The notebook's are the first of each.
- The weights and shuffles are seeded, and the number of threads is fixed, so that a run can be
  repeated.
- MNIST comes with the package, and is not downloaded.
"""

from numpy import ndarray

from tf1_mnist.data import read_data_sets
from tf1_mnist.tutorials.v1 import block_cells, fixed_threads, layers, rnn_cell, start_graph, tf

LEARNING_RATE = 0.001
BATCH_SIZE = 32
EPOCHS = 1
HIDDEN = 64
FORGET_BIAS = 1.0  # Added to the forget gate, so that the cell starts out remembering.
CELL = "lstm"  # Or "basic", "block", "block-fused": the same sums, by other ops.
RNN = "dynamic"  # A loop inside the graph. Or "static": 28 copies of the cell's nodes.
BATCH_NORM = "frozen"  # Or "working", "off".
LOG_EVERY = 250
SEED = 0
LOADER_ERA = "late"  # By TensorFlow 1.12, the first epoch was shuffled too.

# ---- Data ----------------------------------------------------------------------------------------
mnist = read_data_sets(one_hot=True, era=LOADER_ERA, seed=SEED)


def as_rows(batch_images: ndarray, batch_labels: ndarray) -> tuple[ndarray, ndarray]:
    """Each image as 28 time steps of 28 pixels."""
    return batch_images.reshape(-1, 28, 28), batch_labels


# ---- The graph -----------------------------------------------------------------------------------
start_graph(SEED)

images = tf.placeholder(tf.float32, [None, 28, 28], name="images")  # (batch, time, pixels)
labels = tf.placeholder(tf.float32, [None, 10], name="labels")
training = tf.placeholder_with_default(False, [], name="training")

# A cell makes its own variables when first called: a kernel of (28 + 64, 4 * 64) and a bias,
# for its four gates. All 28 time steps share them.
initial_weights = tf.glorot_uniform_initializer()
tf.get_variable_scope().set_initializer(initial_weights)
cell = {
    "lstm": rnn_cell.LSTMCell,
    "basic": rnn_cell.BasicLSTMCell,
    "block": block_cells.LSTMBlockCell,
    "block-fused": block_cells.LSTMBlockFusedCell,
}[CELL](HIDDEN, forget_bias=FORGET_BIAS)


def last_output(rows: tf.Tensor) -> tf.Tensor:
    """The cell has an output for every row. Only the last one depends on the whole digit."""
    if CELL == "block-fused":  # It has its own loop, and takes the time axis first.
        outputs, _ = cell(tf.transpose(rows, [1, 0, 2]), dtype=tf.float32)
        return outputs[-1]
    if RNN == "static":
        outputs, _ = tf.nn.static_rnn(cell, tf.unstack(rows, axis=1), dtype=tf.float32)
        return outputs[-1]
    outputs, _ = tf.nn.dynamic_rnn(cell, rows, dtype=tf.float32)  # (batch, 28, 64)
    return outputs[:, -1, :]


features = last_output(images)  # (batch, 64)

# A common bug: never told that it is training, this layer never normalizes. It only scales and
# shifts. To work, it needs `training` here and UPDATE_OPS below.
if BATCH_NORM != "off":
    mode = training if BATCH_NORM == "working" else False
    features = layers.batch_normalization(features, training=mode, name="batch_normalization")

initial_output_weights = tf.orthogonal_initializer()
logits = layers.dense(features, 10, kernel_initializer=initial_output_weights, name="dense")

cost = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=labels, logits=logits))
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train_step = tf.train.AdamOptimizer(LEARNING_RATE).minimize(cost)

is_correct = tf.equal(tf.argmax(logits, axis=1), tf.argmax(labels, axis=1))
accuracy = tf.reduce_mean(tf.cast(is_correct, tf.float32))


# ---- Training ------------------------------------------------------------------------------------
def train_on(session: tf.Session, batch_images: ndarray, batch_labels: ndarray) -> float:
    """One step. The gradients flow back through all 28 rows."""
    feed_dict = {images: batch_images, labels: batch_labels, training: True}
    _, batch_cost = session.run([train_step, cost], feed_dict)
    return batch_cost


def log_line(session: tf.Session, train_batch: tuple, test_batch: tuple) -> str:
    """Each metric is of only 32 images, so it is noisy."""
    (train_cost, train_accuracy), (test_cost, test_accuracy) = (
        map(float, session.run([cost, accuracy], {images: batch_images, labels: batch_labels}))
        for batch_images, batch_labels in (train_batch, test_batch)
    )
    return (
        f" Train Acc:{train_accuracy}   Test Acc:{test_accuracy}"
        f"    Train Cost:{train_cost}   Test Cost:{test_cost}"
    )


# `tf1-mnist train` calls the two functions above from its own, resumable copy of this loop.
if __name__ == "__main__":
    with tf.Session(config=fixed_threads(BATCH_SIZE)) as session:
        session.run(tf.global_variables_initializer())

        for step in range(EPOCHS * (mnist.train.num_examples // BATCH_SIZE)):
            batch = as_rows(*mnist.train.next_batch(BATCH_SIZE))
            train_on(session, *batch)
            if step % LOG_EVERY == 0:
                print(log_line(session, batch, as_rows(*mnist.test.next_batch(BATCH_SIZE))))

        test_images, test_labels = as_rows(mnist.test.images, mnist.test.labels)
        feed_dict = {images: test_images, labels: test_labels}
        print(f"Test accuracy: {session.run(accuracy, feed_dict):.4f}")
