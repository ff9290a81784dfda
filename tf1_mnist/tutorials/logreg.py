"""Softmax regression: ten weighted sums of the pixels, one for each digit. It scores about 91%.

After a notebook in jvitria/DeepLearningBBVA2016, written for Python 2 and TensorFlow 0.x.
The notebook's printed log fits its model without the bias, not the code printed above it:
with USE_BIAS = False you get that log, and with True what the code really gives.

Expected output (other processors round differently):

    Epoch: 0001 cost= 1.174406662
    Epoch: 0002 cost= 0.662087293
    ...
    Epoch: 0025 cost= 0.332498893
    Test accuracy: 0.9138

Deviations from the notebook:
- It ends with one line, the accuracy, where the notebook prints two.
- The shuffles are seeded, and the number of threads is fixed, so that a run can be repeated.
- MNIST comes with the package, and is not downloaded.
"""

from statistics import fmean

from numpy import ndarray

from tf1_mnist.data import read_data_sets
from tf1_mnist.tutorials.v1 import fixed_threads, start_graph, tf

LEARNING_RATE = 0.01
BATCH_SIZE = 100
EPOCHS = 25  # An epoch is one pass over the training images.
USE_BIAS = True
SEED = 0
LOADER_ERA = "early"  # Until TensorFlow 1.0, the first epoch came in file order.

# ---- Data ----------------------------------------------------------------------------------------
# An image is a row of 784 pixels from 0 to 1. A one-hot label is nine zeros and a 1 at the digit.
mnist = read_data_sets(one_hot=True, era=LOADER_ERA, seed=SEED)

# ---- The graph -----------------------------------------------------------------------------------
# Nothing is computed in this part. Each line adds a node to a graph, which a Session runs later.
start_graph(SEED)

# A placeholder is an input of the graph, fed at each run. None allows any number of rows.
images = tf.placeholder(tf.float32, [None, 784], name="images")
labels = tf.placeholder(tf.float32, [None, 10], name="labels")

# A variable keeps its value from one run to the next. These are what the model learns.
initial_weights = tf.zeros
W = tf.Variable(initial_weights([784, 10]))
b = tf.Variable(tf.zeros([10])) if USE_BIAS else 0.0

logits = tf.matmul(images, W) + b  # (batch, 10): the evidence for each digit
probabilities = tf.nn.softmax(logits)  # (batch, 10): each row sums to 1

# Cross-entropy: minus the log of the probability given to the correct digit, averaged over the
# batch. Written by hand like this, it turns NaN once a probability rounds to 0.
cost = tf.reduce_mean(-tf.reduce_sum(labels * tf.log(probabilities), axis=1))

# minimize adds nodes for the gradients, and returns one that moves each variable downhill.
train_step = tf.train.GradientDescentOptimizer(LEARNING_RATE).minimize(cost)

is_correct = tf.equal(tf.argmax(logits, axis=1), tf.argmax(labels, axis=1))
accuracy = tf.reduce_mean(tf.cast(is_correct, tf.float32))


# ---- Training ------------------------------------------------------------------------------------
def train_on(session: tf.Session, batch_images: ndarray, batch_labels: ndarray) -> float:
    """One step. A run computes the node that it is asked for, and only what that node needs."""
    feed_dict = {images: batch_images, labels: batch_labels}
    session.run(train_step, feed_dict)
    # A second run, so this is the cost after the update.
    return session.run(cost, feed_dict)


def log_line(epoch: int, costs: list[float]) -> str:
    return f"Epoch: {epoch + 1:04d} cost= {fmean(costs):.9f}"


# `tf1-mnist train` calls the two functions above from its own, resumable copy of this loop.
if __name__ == "__main__":
    # The variables' values live in the Session, and go when it closes.
    with tf.Session(config=fixed_threads(BATCH_SIZE)) as session:
        session.run(tf.global_variables_initializer())

        for epoch in range(EPOCHS):
            costs = []
            for _ in range(mnist.train.num_examples // BATCH_SIZE):
                batch_images, batch_labels = mnist.train.next_batch(BATCH_SIZE)
                costs.append(train_on(session, batch_images, batch_labels))
            print(log_line(epoch, costs))

        # The same graph, fed with images that it has never seen. Nothing is learned here.
        feed_dict = {images: mnist.test.images, labels: mnist.test.labels}
        print(f"Test accuracy: {session.run(accuracy, feed_dict):.4f}")
