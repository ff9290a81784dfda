"""Models of dense layers."""

import numpy as np
import tensorflow as tf
from model_helpers import (
    add_dense,
    add_reconstruction_loss,
    create_keep_prob,
    create_training_flag,
    create_weight,
    register_feed,
    register_model,
    relu,
)


@register_model("0.12.1")
def build_softmax_by_hand_v1_format(x, y):
    logits = add_dense(x, 10)
    clipped = tf.clip_by_value(tf.nn.softmax(logits), 1e-10, 1.0)
    return {"outputs": logits, "loss": -tf.reduce_mean(y * tf.log(clipped))}


@register_model()
def build_created_out_of_order_renamed(x, y):
    first, third, second = [
        (create_weight(m, n), create_weight(n)) for m, n in [(784, 4), (4, 4), (4, 4)]
    ]
    for (w, b), activation in (first, tf.tanh), (second, tf.identity), (third, tf.sigmoid):
        x = activation(tf.nn.xw_plus_b(x, w, b))
    return add_dense(x, 10)


@register_model()
def build_scaled_input_and_skip(x, y):
    hidden = relu(add_dense((x * 255 - 33.3) / 78.6, 4))
    return add_dense(hidden + tf.nn.elu(add_dense(hidden, 4)), 10)


@register_model()
def build_activations_by_hand(x, y):
    x = add_dense(x, 4)
    x = add_dense(tf.maximum(0.1 * x, x), 4)
    x = add_dense(0.6 * x + 0.4 * abs(x), 4)
    x = add_dense(x * tf.sigmoid(x), 4)
    x = add_dense(1.0507009873554805 * tf.where(x >= 0, x, 1.6732632423543772 * tf.nn.elu(x)), 4)
    x = add_dense(relu(x) + create_weight(4) * (x - abs(x)) * 0.5, 4)
    return add_dense(1 / (1 + tf.exp(-x)), 10)


@register_model()
def build_bias_after_activation(x, y):
    return add_dense(relu(tf.matmul(x, create_weight(784, 4))) + create_weight(4), 10)


@register_model()
def build_mean_image_and_maxout(x, y):
    x = add_dense(x - np.linspace(0, 0.3, 784, dtype="float32"), 4)
    return add_dense(tf.contrib.layers.maxout(x, 2), 10)


@register_model()
def build_examples_in_columns(x, y):
    columns = tf.placeholder(tf.float32, [784, None])
    hidden = relu(tf.matmul(create_weight(4, 784), columns) + create_weight(4, 1))
    outputs = tf.transpose(tf.matmul(create_weight(10, 4), hidden) + create_weight(10, 1))
    return {"outputs": outputs, "feed": lambda images, labels: {columns: images.T, y: labels}}


@register_model("1.0.1")
def build_shapeless_placeholders(x, y):
    images, keep = tf.placeholder("float"), create_keep_prob()
    hidden = relu(tf.matmul(tf.nn.dropout(images, keep), create_weight(784, 4)))
    outputs = tf.matmul(tf.nn.dropout(hidden, keep), create_weight(4, 10))
    return {"outputs": outputs, "feed": lambda batch, labels: {images: batch, y: labels}}


@register_model()
def build_squared_error_on_sigmoid(x, y):
    outputs = tf.sigmoid(add_dense(tf.sigmoid(add_dense(x, 4)), 10))
    return {"outputs": outputs, "loss": tf.nn.l2_loss(y - outputs)}


@register_model()
def build_resource_variables_savedmodel(x, y):
    training = create_training_flag()
    with tf.variable_scope("net", use_resource=True):
        x = tf.layers.batch_normalization(tf.layers.dense(x, 4), momentum=0.8, training=training)
        return tf.layers.dense(tf.layers.dropout(relu(x), 0.25, training=training), 10)


@register_model("1.0.1")
def build_batch_norm_with_ema(x, y):
    x = tf.matmul(x, create_weight(784, 4))
    mean, variance = tf.nn.moments(x, [0])
    ema = tf.train.ExponentialMovingAverage(0.5)

    def update_averages():
        with tf.control_dependencies([ema.apply([mean, variance])]):
            return tf.identity(mean), tf.identity(variance)

    moments = tf.cond(
        create_training_flag(), update_averages, lambda: (ema.average(mean), ema.average(variance))
    )
    x = tf.nn.batch_normalization(
        x, moments[0], moments[1], create_weight(4), 1 + create_weight(4), 1e-3
    )
    return add_dense(relu(x), 10)


@register_model()
def build_batch_norm_with_is_test(x, y):
    x, is_test = add_dense(x, 4), register_feed(tf.placeholder(tf.bool, []), False, True)
    batch = tf.nn.moments(x, [0])
    moving = [tf.Variable(start(4), trainable=False) for start in (tf.zeros, tf.ones)]
    for average, statistic in zip(moving, batch):
        tf.add_to_collection("update_ops", tf.assign(average, 0.7 * average + 0.3 * statistic))
    scale, shift = 1 + create_weight(4), create_weight(4)

    def normalize_inputs(mean, variance):
        return scale * ((x - mean) / tf.sqrt(variance + 1e-4)) + shift

    return add_dense(
        tf.cond(is_test, lambda: normalize_inputs(*moving), lambda: normalize_inputs(*batch)), 10
    )


@register_model()
def build_batch_statistics_only(x, y):
    x = add_dense(x, 4)
    mean, variance = tf.nn.moments(x, [0])
    return add_dense(tf.nn.batch_normalization(x, mean, variance, create_weight(4), None, 1e-3), 10)


@register_model("1.0.1")
def build_contrib_batch_and_layer_norm(x, y):
    layers = tf.contrib.layers
    x = layers.fully_connected(x, 4, activation_fn=None)
    x = layers.batch_norm(
        x, 0.9, scale=True, is_training=create_training_flag(), updates_collections=None
    )
    return layers.fully_connected(layers.layer_norm(add_dense(relu(x), 6)), 10, activation_fn=None)


@register_model()
def build_two_towers(x, y):
    def build_tower(training):
        with tf.variable_scope("net", reuse=tf.AUTO_REUSE):
            hidden = tf.layers.dropout(
                tf.layers.dense(x, 4, relu, name="a"), 0.25, training=training
            )
            return tf.layers.dense(hidden, 10, name="b")

    loss, outputs = tf.losses.softmax_cross_entropy(y, build_tower(True)), build_tower(False)
    tf.argmax(outputs, 1)
    return {"outputs": outputs, "loss": loss}


@register_model()
def build_from_an_iterator(x, y):
    data = tf.data.Dataset.from_tensors((np.zeros((2, 784), "f"), np.zeros((2, 10), "f")))
    images, labels = tf.data.make_one_shot_iterator(data.unbatch().batch(20)).get_next()
    outputs = add_dense(relu(add_dense(images, 4)), 10)
    loss = tf.losses.softmax_cross_entropy(labels, outputs)
    return {"outputs": outputs, "loss": loss, "feed": lambda a, b: {images: a, labels: b}}


@register_model("1.0.1")
def build_from_a_queue(x, y):
    images, labels = tf.train.batch([x, y], 20, enqueue_many=True)
    outputs = add_dense(relu(add_dense(images, 4)), 10)
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=outputs))
    return {"outputs": outputs, "loss": loss, "feed": lambda a, b: {images: a, labels: b}}


@register_model()
def build_partitioned_and_partly_fixed(x, y):
    with tf.variable_scope("hidden", partitioner=tf.fixed_size_partitioner(2)):
        x = tf.layers.dense(x, 4, relu)
    x = tf.layers.dense(x, 4, tf.nn.softplus, trainable=False)
    return tf.matmul(x, create_weight(10, 4), transpose_b=True) + create_weight(10, trainable=False)


@register_model()
def build_highway_with_a_shared_layer(x, y):
    x, shared = relu(add_dense(x, 4)), tf.layers.Dense(4, relu, name="block")
    for _ in range(2):
        gate = tf.sigmoid(add_dense(x, 4))
        x = shared(x) * gate + x * (1 - gate)
    return add_dense(x, 10)


@register_model()
def build_tied_autoencoder(x, y):
    kernel = create_weight(784, 4, name="encoder_weights")
    noisy = x + register_feed(tf.placeholder(tf.float32, []), 0.3, 0.0) * tf.random_normal(
        tf.shape(x)
    )
    code = tf.sigmoid(tf.matmul(noisy, kernel) + create_weight(4))
    return add_reconstruction_loss(
        x, tf.sigmoid(tf.matmul(code, tf.transpose(kernel)) + create_weight(784))
    )


@register_model()
def build_cross_entropy_autoencoder(x, y):
    p = tf.sigmoid(add_dense(relu(add_dense(x, 2)), 784))
    loss = -tf.reduce_mean(x * tf.log(1e-9 + p) + (1 - x) * tf.log(1e-9 + 1 - p))
    return {"outputs": p, "loss": loss}


@register_model()
def build_sigmoid_logits_autoencoder(x, y):
    logits = add_dense(tf.tanh(add_dense(x, 2)), 784)
    loss = tf.nn.sigmoid_cross_entropy_with_logits(labels=x, logits=logits)
    return {"outputs": tf.sigmoid(logits), "loss": tf.reduce_mean(loss)}


@register_model()
def build_variational_autoencoder(x, y):
    hidden = relu(add_dense(x, 2))
    mean, log_variance = add_dense(hidden, 2), add_dense(hidden, 2)
    noise = tf.random_normal(tf.shape(mean))
    register_feed(noise, np.ones((20, 2)), np.zeros((20, 2)))
    built = add_reconstruction_loss(
        x, tf.sigmoid(add_dense(mean + tf.exp(log_variance / 2) * noise, 784))
    )
    built["loss"] += tf.reduce_mean(tf.square(mean) + tf.exp(log_variance) - log_variance) / 100
    return built


@register_model()
def build_tflearn_layers(x, y):
    import tflearn

    register_feed(tflearn.get_training_mode(), True, False)
    x = tflearn.batch_normalization(tflearn.fully_connected(x, 4, activation="leaky_relu"))
    return tflearn.fully_connected(tflearn.dropout(x, 0.8), 10)
