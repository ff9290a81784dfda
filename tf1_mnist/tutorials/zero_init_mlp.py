"""A hidden layer whose weights all start at zero. It cannot learn, and scores about 11%.

After a notebook by Harish Narayanan in hnarayanan/artistic-style-transfer, written for Python 2
in early 2017. The notebook scores 0.1135 and ends by asking why; the answer is at `logits` below.

Expected output (other processors round differently):

    Test accuracy: 0.1135

Deviations from the notebook:
- Each step also fetches its cost, for the learning curve. As in the notebook, none is printed.
- HIDDEN may list more than one layer.
- The shuffles are seeded, and the number of threads is fixed, so that a run can be repeated.
- MNIST comes with the package, and is not downloaded.
"""

from itertools import pairwise

from numpy import ndarray

from tf1_mnist.data import read_data_sets
from tf1_mnist.tutorials.v1 import fixed_threads, start_graph, tf

LEARNING_RATE = 0.5
BATCH_SIZE = 100
STEPS = 1000
HIDDEN = [100]
SEED = 0
LOADER_ERA = "early"  # Until TensorFlow 1.0, the first epoch came in file order.

# ---- Data ----------------------------------------------------------------------------------------
mnist = read_data_sets(one_hot=True, era=LOADER_ERA, seed=SEED)

# ---- The graph -----------------------------------------------------------------------------------
start_graph(SEED)

images = tf.placeholder(tf.float32, [None, 784], name="images")
labels = tf.placeholder(tf.float32, [None, 10], name="labels")

# The whole lesson. Zeros did no harm to softmax regression, but here they stop all learning.
# To fix it, draw the weights at random: tf.glorot_uniform_initializer() scores about 96%.
initial_weights = tf.zeros
initial_biases = tf.zeros

W1 = tf.Variable(initial_weights([784, HIDDEN[0]]))
b1 = tf.Variable(initial_biases([HIDDEN[0]]))
further_layers = [  # None, unless you add sizes to HIDDEN.
    (tf.Variable(initial_weights([inputs, outputs])), tf.Variable(initial_biases([outputs])))
    for inputs, outputs in pairwise(HIDDEN)
]
W2 = tf.Variable(initial_weights([HIDDEN[-1], 10]))
b2 = tf.Variable(initial_biases([10]))

hidden = tf.nn.relu(tf.matmul(images, W1) + b1)  # (batch, 100)
for W, b in further_layers:
    hidden = tf.nn.relu(tf.matmul(hidden, W) + b)

# Follow the gradient back from here. W2's is multiplied by `hidden`, which is 0. What goes on to
# W1 and b1 is multiplied by W2, which is 0. So all three stay at 0 forever, and only b2 moves:
# the net gives every image the same answer, usually 1, the most common digit.
logits = tf.matmul(hidden, W2) + b2  # (batch, 10)
probabilities = tf.nn.softmax(logits)

# Cross-entropy. It stays near ln 10 = 2.30, the cost of giving each digit one chance in ten.
cost = tf.reduce_mean(-tf.reduce_sum(labels * tf.log(probabilities), axis=1))
train_step = tf.train.GradientDescentOptimizer(LEARNING_RATE).minimize(cost)

is_correct = tf.equal(tf.argmax(logits, axis=1), tf.argmax(labels, axis=1))
accuracy = tf.reduce_mean(tf.cast(is_correct, tf.float32))


# ---- Training ------------------------------------------------------------------------------------
def train_on(session: tf.Session, batch_images: ndarray, batch_labels: ndarray) -> float:
    """One step. Both nodes come from one run, so the cost is the one before the update."""
    feed_dict = {images: batch_images, labels: batch_labels}
    _, batch_cost = session.run([train_step, cost], feed_dict)
    return batch_cost


# `tf1-mnist train` calls the function above from its own, resumable copy of this loop.
if __name__ == "__main__":
    with tf.Session(config=fixed_threads(BATCH_SIZE)) as session:
        session.run(tf.global_variables_initializer())

        for _ in range(STEPS):
            batch_images, batch_labels = mnist.train.next_batch(BATCH_SIZE)
            train_on(session, batch_images, batch_labels)

        # To see for yourself, print session.run(W1).any() and session.run(b2) here.
        feed_dict = {images: mnist.test.images, labels: mnist.test.labels}
        print(f"Test accuracy: {session.run(accuracy, feed_dict):.4f}")
