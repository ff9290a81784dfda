"""Train small models on real TensorFlow 1, and save them.

Usage: make.py MNIST_DIRECTORY OUT [NAME...]. The function `build_NAME` builds the model NAME.

OUT/NAME holds a checkpoint, or the format that NAME ends in. OUT/NAME.npz holds `images`, and the
`outputs` that TensorFlow 1 gave for them outside training. Each version saves the models that it
has the names for. The tests read the results of 1.15.5, 1.0.1 and 0.12.1 from one archive:

    tar -C OUT -cJf legacy_ref/recorded/saved-models.tar.xz .
"""

import os
import sys

import numpy as np
import tensorflow as tf
from model_helpers import MODELS
from tensorflow.examples.tutorials.mnist import input_data

BATCH = 20


def train_and_save(name, build, mnist, directory):
    tf.reset_default_graph()
    tf.set_random_seed(0)
    modes = tf.get_default_graph().modes = {}
    x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
    built = build(x, y)
    built = built if isinstance(built, dict) else {"outputs": built}
    outputs, loss = built["outputs"], built.get("loss")
    if loss is None:
        loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=y, logits=outputs))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = tf.train.GradientDescentOptimizer(0.05).minimize(loss)

    def build_feed(mode, images, labels):
        feed_dict = built.get("feed", lambda images, labels: {x: images, y: labels})(images, labels)
        feed_dict.update({tensor: values[mode] for tensor, values in modes.items()})
        return feed_dict

    test = mnist.test.images[:BATCH], mnist.test.labels[:BATCH]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(10):
            session.run(step, build_feed(0, *mnist.train.next_batch(BATCH)))
        save_model(name, session, x, outputs, directory)
        np.savez(
            directory + ".npz", images=test[0], outputs=session.run(outputs, build_feed(1, *test))
        )


def save_model(name, session, x, outputs, directory):
    if name.endswith("frozen"):
        output_names = [tf.nn.softmax(outputs).op.name]
        graph = tf.graph_util.convert_variables_to_constants(
            session, session.graph_def, output_names
        )
        tf.train.write_graph(graph, directory, "model.pb", as_text=False)
    elif name.endswith("savedmodel"):
        results = {"classes": tf.argmax(outputs, 1), "probabilities": tf.nn.softmax(outputs)}
        tf.saved_model.simple_save(session, directory, {"images": x}, results)
    else:
        os.makedirs(directory)
        variables = tf.global_variables()
        if name.endswith("renamed"):
            variables = {"v%d" % index: variable for index, variable in enumerate(variables)}
        saver = tf.train.Saver(variables, write_version=1 if name.endswith("v1_format") else 2)
        saver.save(session, directory + "/model.ckpt", write_state=False)


def main(mnist_directory, output_directory, *names):
    import convolutional  # noqa: F401
    import dense  # noqa: F401
    import estimators  # noqa: F401
    import keras2  # noqa: F401
    import recurrent  # noqa: F401

    mnist = input_data.read_data_sets(mnist_directory, one_hot=True)
    for name, (build, versions) in sorted(MODELS.items()):
        if tf.__version__ in versions and (name in names or not names):
            suffix = "" if tf.__version__ == "1.15.5" else "-" + tf.__version__.replace(".", "_")
            save_trained = getattr(sys.modules[build.__module__], "train_and_save", train_and_save)
            save_trained(name, build, mnist, os.path.join(output_directory, name + suffix))


if __name__ == "__main__":
    main(*sys.argv[1:])
