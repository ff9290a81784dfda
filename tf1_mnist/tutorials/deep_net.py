"""Three hidden layers of 500, from weights that are far too large. It still scores about 95%.

After a TensorFlow 1.x script that follows pythonprogramming.net's lessons "Deep Learning with
TensorFlow". The script records no results.

Expected output (other processors round differently, which this model amplifies):

    Epoch 0 completed out of 10 loss: 1657476.9002075195
    Epoch 1 completed out of 10 loss: 414018.76543426514
    ...
    Epoch 9 completed out of 10 loss: 19293.090840699515
    Test accuracy: 0.9518

Deviations from the script:
- A loop makes the layers, so HIDDEN may list any number of them.
- The weights and shuffles are seeded, and the number of threads is fixed, so that a run can be
  repeated.
- MNIST comes with the package, and is not downloaded.
"""

from itertools import pairwise
from math import fsum

from numpy import ndarray

from tf1_mnist.data import read_data_sets
from tf1_mnist.tutorials.v1 import fixed_threads, start_graph, tf

LEARNING_RATE = 0.001
BATCH_SIZE = 100
EPOCHS = 10
HIDDEN = [500, 500, 500]
SEED = 0
LOADER_ERA = "late"  # By TensorFlow 1.12, the first epoch was shuffled too.

# ---- Data ----------------------------------------------------------------------------------------
mnist = read_data_sets(one_hot=True, era=LOADER_ERA, seed=SEED)

# ---- The graph -----------------------------------------------------------------------------------
start_graph(SEED)

images = tf.placeholder(tf.float32, [None, 784], name="images")
labels = tf.placeholder(tf.float32, name="labels")  # With no shape given, any is accepted.

# Random weights make the units differ, so that each can learn its own job. But these have a
# standard deviation of 1, and a sum of 500 such terms is some 20 times as large as its inputs.
# The logits start in the tens of thousands, and the first epoch's loss is over a million.
# tf.variance_scaling_initializer(scale=2.0) would keep every layer at one size.
initial_weights = tf.random_normal
initial_biases = tf.random_normal

weights, biases = [], []
for inputs, outputs in pairwise([784, *HIDDEN, 10]):
    weights.append(tf.Variable(initial_weights([inputs, outputs])))
    biases.append(tf.Variable(initial_biases([outputs])))

# This Python loop runs once, and leaves three layers of nodes in the graph. Without the ReLU
# between them, they would amount to one matrix product.
hidden = images
for W, b in zip(weights[:-1], biases[:-1], strict=True):
    hidden = tf.nn.relu(tf.matmul(hidden, W) + b)  # (batch, 500)
logits = tf.matmul(hidden, weights[-1]) + biases[-1]  # (batch, 10)

# Softmax and logarithm in one op, which stays finite. Taken apart, they would give NaN here.
cost = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits))

# Adam divides each gradient by its recent size, so huge gradients still make small steps.
train_step = tf.train.AdamOptimizer(LEARNING_RATE).minimize(cost)

is_correct = tf.equal(tf.argmax(logits, axis=1), tf.argmax(labels, axis=1))
accuracy = tf.reduce_mean(tf.cast(is_correct, tf.float32))


# ---- Training ------------------------------------------------------------------------------------
def train_on(session: tf.Session, batch_images: ndarray, batch_labels: ndarray) -> float:
    """One step. Both nodes come from one run, so the cost is the one before the update."""
    feed_dict = {images: batch_images, labels: batch_labels}
    _, batch_cost = session.run([train_step, cost], feed_dict)
    return batch_cost


def log_line(epoch: int, costs: list[float]) -> str:
    """The loss is the sum over the epoch's 550 batches, not their mean."""
    return f"Epoch {epoch} completed out of {EPOCHS} loss: {fsum(costs)}"


# `tf1-mnist train` calls the two functions above from its own, resumable copy of this loop.
if __name__ == "__main__":
    with tf.Session(config=fixed_threads(BATCH_SIZE)) as session:
        # This draws the random weights. It also zeroes the averages that Adam keeps.
        session.run(tf.global_variables_initializer())

        for epoch in range(EPOCHS):
            costs = []
            for _ in range(mnist.train.num_examples // BATCH_SIZE):
                batch_images, batch_labels = mnist.train.next_batch(BATCH_SIZE)
                costs.append(train_on(session, batch_images, batch_labels))
            print(log_line(epoch, costs))

        feed_dict = {images: mnist.test.images, labels: mnist.test.labels}
        print(f"Test accuracy: {session.run(accuracy, feed_dict):.4f}")
