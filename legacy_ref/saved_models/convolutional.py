"""Convolutional models."""

import tensorflow as tf
from model_helpers import (
    add_conv,
    add_dense,
    add_max_pool,
    add_reconstruction_loss,
    create_keep_prob,
    create_training_flag,
    create_weight,
    flatten_features,
    register_feed,
    register_model,
    relu,
    reshape_to_images,
    reshape_to_rows,
)

slim = tf.contrib.slim


@register_model("1.0.1", "0.12.1")
def build_lenet(x, y):
    x = reshape_to_images(x)
    for scope, filters in ("conv1", 2), ("conv2", 3):
        with tf.name_scope(scope):
            x = add_max_pool(relu(tf.nn.bias_add(add_conv(x, filters, 5), create_weight(filters))))
    with tf.name_scope("fc1"):
        x = tf.nn.dropout(relu(add_dense(flatten_features(x), 8)), create_keep_prob())
    with tf.name_scope("fc2"):
        return add_dense(x, 10)


@register_model()
def build_lenet_frozen(x, y):
    return build_lenet(x, y)


@register_model("1.0.1")
def build_slim_batch_norm(x, y):
    training = create_training_flag()
    settings = {"is_training": training, "decay": 0.9}
    with slim.arg_scope(
        [slim.conv2d, slim.fully_connected],
        normalizer_fn=slim.batch_norm,
        normalizer_params=settings,
    ):
        x = slim.fully_connected(
            slim.flatten(slim.max_pool2d(slim.conv2d(reshape_to_images(x), 2, 3), 4, 4)), 6
        )
    return slim.fully_connected(slim.dropout(x, 0.8, is_training=training), 10, activation_fn=None)


@register_model()
def build_slim_batch_norm_frozen(x, y):
    return build_slim_batch_norm(x, y)


@register_model()
def build_alexnet_with_a_fixed_batch(x, y):
    x = relu(add_conv(tf.reshape(x, [20, 28, 28, 1]), 6, 5, 2) + create_weight(6))
    x = tf.nn.max_pool(tf.nn.lrn(x * 9, 2, 1.0, 0.1, 0.75), [1, 3, 3, 1], [1, 2, 2, 1], "SAME")
    x = tf.nn.avg_pool(x, [1, 3, 3, 1], [1, 3, 3, 1], "SAME")
    return add_dense(tf.reshape(x, [20, -1]), 10)


@register_model()
def build_residual_with_global_pooling(x, y):
    training = register_feed(tf.placeholder_with_default(False, []), True, False)
    x = tf.layers.conv2d(tf.pad(reshape_to_images(x), [[0, 0], [2, 2], [2, 2], [0, 0]]), 2, 3, 2)
    branch = relu(tf.layers.batch_normalization(x, training=training))
    branch = tf.layers.conv2d(branch, 4, 3, padding="same")
    x = branch + tf.pad(x, [[0, 0], [0, 0], [0, 0], [1, 1]])
    excited = tf.layers.dense(tf.reduce_mean(x, [1, 2]), 4, tf.sigmoid)
    x *= tf.reshape(excited, [-1, 1, 1, 4])
    return tf.layers.dense(tf.reduce_mean(tf.nn.leaky_relu(x), [1, 2]), 10)


@register_model()
def build_inception_and_separable(x, y):
    x = reshape_to_images(x)[:, 2:26, 2:26]
    branches = [
        tf.layers.conv2d(x, 2, (1, 3), padding="same", activation=tf.nn.relu6),
        tf.layers.separable_conv2d(x, 2, 3, padding="same", depth_multiplier=2),
        tf.nn.atrous_conv2d(x, create_weight(3, 3, 1, 2), 2, "SAME"),
    ]
    return add_dense(
        flatten_features(relu(add_max_pool(tf.concat(branches, 3), 6) + create_weight(6))), 10
    )


@register_model()
def build_bias_after_pooling(x, y):
    x = tf.tanh(
        add_max_pool(add_conv(reshape_to_images(x), 2, 5, padding="VALID"), 5, "VALID")
        + create_weight(2)
    )
    x = tf.nn.dropout(x, create_keep_prob(), noise_shape=[tf.shape(x)[0], 1, 1, 2])
    return tf.squeeze(add_conv(x, 10, 4, padding="VALID") + create_weight(10), [1, 2])


@register_model()
def build_one_dimensional(x, y):
    x = tf.layers.max_pooling1d(tf.layers.conv1d(reshape_to_rows(x), 4, 3, activation=relu), 2, 2)
    return tf.layers.dense(tf.layers.flatten(x), 10)


@register_model()
def build_transposed_autoencoder(x, y):
    code = reshape_to_images(x)
    for _ in range(3):
        code = relu(add_conv(code, 2, stride=2) + create_weight(2))
    code = tf.nn.conv2d_transpose(
        code, create_weight(3, 3, 2, 2), [tf.shape(x)[0], 7, 7, 2], [1, 2, 2, 1]
    )
    code = tf.image.resize_nearest_neighbor(relu(code + create_weight(2)), (14, 14))
    decoded = tf.layers.conv2d_transpose(code, 1, 3, 2, "same", activation=tf.sigmoid)
    return add_reconstruction_loss(reshape_to_images(x), decoded)


@register_model()
def build_resizing_autoencoder(x, y):
    code = tf.image.resize_nearest_neighbor(
        add_conv(add_max_pool(reshape_to_images(x), 7), 2), (7, 7)
    )
    logits = add_conv(tf.image.resize_images(code, (28, 28)), 1) + create_weight(1)
    loss = tf.nn.sigmoid_cross_entropy_with_logits(labels=reshape_to_images(x), logits=logits)
    return {"outputs": logits, "loss": tf.reduce_mean(loss)}


@register_model()
def build_tf_keras_layers(x, y):
    layers = tf.keras.layers
    register_feed(tf.keras.backend.learning_phase(), True, False)
    stack = [
        layers.Reshape((28, 28, 1)),
        layers.Conv2D(2, 3),
        layers.BatchNormalization(),
        layers.PReLU(shared_axes=[1, 2]),
        layers.AveragePooling2D(4),
        layers.Flatten(),
        layers.Dropout(0.3),
        layers.Dense(10),
    ]
    return tf.keras.Sequential(stack)(x)


@register_model()
def build_standalone_keras_layers(x, y):
    import keras

    register_feed(keras.backend.learning_phase(), True, False)
    layers = keras.layers
    x = layers.BatchNormalization(momentum=0.8)(
        layers.Conv2D(2, 3, strides=4)(reshape_to_images(x))
    )
    x = layers.BatchNormalization(momentum=0.7)(layers.Dense(4)(layers.Flatten()(x)))
    return layers.Dense(10)(layers.Dropout(0.2)(x))
