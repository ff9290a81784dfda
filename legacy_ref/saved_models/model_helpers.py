"""The model registry, and the layers and placeholders that the models share."""

import tensorflow as tf

MODELS = {}
relu = tf.nn.relu


def register_model(*older):
    """Register a model for 1.15.5 and `older` versions, or for `older` alone if it has "only"."""

    def register_builder(build):
        name = build.__name__[len("build_") :]
        MODELS[name] = build, older if "only" in older else ("1.15.5",) + older
        return build

    return register_builder


def create_weight(*shape, **options):
    return tf.Variable(tf.truncated_normal(shape, stddev=0.1), **options)


def get_width(x):
    return x.get_shape().as_list()[-1]


def add_dense(x, units):
    return tf.matmul(x, create_weight(get_width(x), units)) + create_weight(units)


def add_conv(x, filters, size=3, stride=1, padding="SAME"):
    kernel = create_weight(size, size, get_width(x), filters)
    return tf.nn.conv2d(x, kernel, [1, stride, stride, 1], padding)


def add_max_pool(x, size=2, padding="SAME"):
    return tf.nn.max_pool(x, [1, size, size, 1], [1, size, size, 1], padding)


def flatten_features(x):
    return tf.reshape(x, [-1, x.get_shape()[1:].num_elements()])


def reshape_to_images(x):
    return tf.reshape(x, [-1, 28, 28, 1])


def reshape_to_rows(x):
    return tf.reshape(x, [-1, 28, 28])


def register_feed(placeholder, training_value, inference_value):
    """Register the values to feed to `placeholder` in training and in inference."""
    tf.get_default_graph().modes[placeholder] = training_value, inference_value
    return placeholder


def create_keep_prob():
    return register_feed(tf.placeholder(tf.float32, name="keep_prob"), 0.7, 1.0)


def create_training_flag():
    return register_feed(tf.placeholder(tf.bool, name="is_training"), True, False)


def add_reconstruction_loss(x, outputs):
    return {"outputs": outputs, "loss": tf.reduce_mean(tf.square(outputs - x))}
