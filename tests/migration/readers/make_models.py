"""make_models.py OUTPUT_DIRECTORY [NAME...]: save the readers' test models on real TensorFlow 1.

OUTPUT_DIRECTORY/NAME holds the saved files, and OUTPUT_DIRECTORY/NAME.npz the `inputs` and what
TensorFlow 1 computed for them. models.tar.xz holds the results of TensorFlow 1.15.5 with Keras
2.2.4, and those of 1.13.2 and 1.14.0 for the model "bilinear":

    tar -C OUTPUT_DIRECTORY -cJf tests/migration/readers/models.tar.xz .
"""

import os
import sys

import keras
import numpy as np
import tensorflow as tf

FIRST = {"data_format": "channels_first"}
IMAGE, SEQUENCE, VECTOR = (6, 6, 2), (5, 3), (4,)


def list_keras_models(module):
    """Return the input shape and a function that builds the layers, for each model name."""
    layers, regularizers = module.layers, module.regularizers
    activations = "elu", "selu", "softplus", "softsign", "hard_sigmoid", "exponential", "tanh"

    def apply_branches(inputs, branches):
        return layers.Concatenate()([layers.Flatten()(branch(inputs)) for branch in branches])

    def create_parallel(shape, create_branches):
        return shape, lambda: [lambda inputs: apply_branches(inputs, create_branches())]

    def apply_merges(inputs):
        pair = [layers.Dense(3)(inputs), layers.Dense(3)(inputs)]
        names = "Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"
        merged = [getattr(layers, name)()(pair) for name in names]
        merged += [layers.Dot(2)(pair), layers.Dot(1, normalize=True)(pair)]
        return layers.Concatenate()([layers.Flatten()(tensor) for tensor in merged])

    models = {
        "activations": create_parallel(
            SEQUENCE,
            lambda: [
                *map(layers.Activation, (*activations, "softmax", "sigmoid", "relu")),
                *(layers.LeakyReLU(0.2), layers.PReLU(shared_axes=[1]), layers.ELU(0.5)),
                *(layers.ThresholdedReLU(0.5), layers.ReLU(1.0, 0.1, 0.2), layers.Softmax(1)),
            ],
        ),
        "convolutions_1d": create_parallel(
            SEQUENCE,
            lambda: [
                layers.Conv1D(2, 2, padding="causal", dilation_rate=2),
                layers.SeparableConv1D(2, 2, padding="same", depth_multiplier=2),
                *(layers.LocallyConnected1D(2, 2), layers.Dense(2)),
                *(layers.MaxPooling1D(2, padding="same"), layers.AveragePooling1D(2, 1, "same")),
                *(layers.UpSampling1D(2), layers.ZeroPadding1D((1, 2)), layers.Cropping1D((1, 0))),
                *(layers.Permute((2, 1)), layers.Reshape((3, -1))),
                layers.MaxPooling1D(2, **FIRST),
            ],
        ),
        "convolutions_2d": create_parallel(
            IMAGE,
            lambda: [
                layers.Conv2D(2, 3, strides=2, padding="same"),
                layers.Conv2D(2, 2, dilation_rate=2),
                layers.Conv2DTranspose(2, 3, strides=2, padding="same"),
                layers.Conv2DTranspose(2, 3, strides=2, output_padding=1),
                layers.SeparableConv2D(2, 2, depth_multiplier=2, dilation_rate=2),
                layers.DepthwiseConv2D(3, depth_multiplier=2),
                layers.LocallyConnected2D(1, 3),
                *(layers.MaxPooling2D(4, padding="same"), layers.AveragePooling2D(4, 2, "same")),
                *(layers.UpSampling2D((3, 2)), layers.ZeroPadding2D((1, 2)), layers.Cropping2D(1)),
                layers.UpSampling2D(2, **FIRST),
            ],
        ),
        "convolutions_3d": create_parallel(
            (3, 4, 4, 2),
            lambda: [
                *(layers.Conv3D(2, 2, padding="same"), layers.Conv3DTranspose(1, 2, strides=2)),
                *(layers.MaxPooling3D(2), layers.AveragePooling3D(2, padding="same")),
                *(layers.UpSampling3D(2), layers.ZeroPadding3D(1), layers.Cropping3D(1)),
                *(layers.TimeDistributed(layers.Conv2D(1, 2)), layers.SpatialDropout3D(0.1)),
            ],
        ),
        "global_pooling": (
            (3, 4, 4, 2),
            lambda: [
                lambda inputs: layers.Concatenate()(
                    [
                        getattr(layers, f"Global{name}Pooling{len(shape) - 1}D")()(
                            layers.Reshape(shape)(inputs)
                        )
                        for name in ("Max", "Average")
                        for shape in ((48, 2), (12, 4, 2), (3, 4, 4, 2))
                    ]
                ),
                layers.RepeatVector(2),
            ],
        ),
        "flatten_channels_first": (IMAGE, lambda: [layers.Flatten(**FIRST), layers.Dense(3)]),
        "merges": (SEQUENCE, lambda: [apply_merges]),
        "dot_4d": (IMAGE, lambda: [lambda inputs: layers.Dot(3)([inputs, inputs])]),
        "softmax_axis_0": (VECTOR, lambda: [layers.Dense(3), layers.Softmax(0)]),
        "recurrent": (
            SEQUENCE,
            lambda: [
                layers.LSTM(2, return_sequences=True, go_backwards=True),
                layers.GRU(2, return_sequences=True, reset_after=True, implementation=2),
                layers.Bidirectional(layers.SimpleRNN(2, return_sequences=True), "ave"),
                layers.RNN([layers.LSTMCell(2), layers.GRUCell(2), layers.SimpleRNNCell(2)]),
            ],
        ),
        "gru_without_bias": (SEQUENCE, lambda: [layers.GRU(3, use_bias=False)]),
        "noise": (
            IMAGE,
            lambda: [
                *(layers.Dropout(0.3), layers.Conv2D(2, 3), layers.SpatialDropout2D(0.2)),
                *(layers.Reshape((16, 2)), layers.SpatialDropout1D(0.15), layers.Flatten()),
                *(layers.GaussianNoise(0.4), layers.Dense(3), layers.GaussianDropout(0.1)),
                *(layers.Dense(3), layers.AlphaDropout(0.25), layers.Dense(3)),
            ],
        ),
        "momentum": (
            IMAGE,
            lambda: [
                *(layers.Conv2D(2, 3), layers.BatchNormalization(momentum=0.7), layers.Flatten()),
                *(layers.Dense(3), layers.BatchNormalization(momentum=0.8, epsilon=0.01)),
            ],
        ),
        "frozen": (
            VECTOR,
            lambda: [
                layers.Dense(3, trainable=False, name="frozen"),
                layers.BatchNormalization(trainable=False, name="normalization"),
                layers.Dense(3, name="head"),
            ],
        ),
        "regularized": (
            SEQUENCE,
            lambda: [
                layers.Conv1D(2, 2, kernel_regularizer=regularizers.l1_l2(0.01, 0.02)),
                layers.LSTM(2, recurrent_regularizer=regularizers.l2(0.05)),
                layers.Dense(3, bias_regularizer=regularizers.l1(0.03)),
            ],
        ),
        "constrained": (
            VECTOR,
            lambda: [
                layers.Dense(3, kernel_constraint="max_norm", name="first"),
                layers.Dense(3, activity_regularizer="l1", name="second"),
                layers.ActivityRegularization(0.1, name="third"),
            ],
        ),
        "bilinear": (
            IMAGE,
            lambda: [layers.Conv2D(1, 3), layers.UpSampling2D(2, interpolation="bilinear")],
        ),
        "bilinear_sequential": (
            IMAGE,
            lambda: [
                layers.Conv2D(1, 3, input_shape=IMAGE),
                layers.UpSampling2D(2, interpolation="bilinear"),
            ],
        ),
        "masking": (SEQUENCE, lambda: [layers.Masking(), layers.LSTM(2)]),
        "stateful": (SEQUENCE, lambda: [layers.LSTM(2, stateful=True)]),
    }
    if module is tf.keras:
        models["layer_normalization"] = SEQUENCE, lambda: [layers.LayerNormalization(), tf.abs]
    return models


def save_keras_model(module, name, directory):
    module.backend.clear_session()
    shape, create_layers = list_keras_models(module)[name]
    if name.endswith("sequential"):
        model = module.Sequential(create_layers())
    else:
        inputs = outputs = module.Input(batch_shape=(4 if name == "stateful" else None, *shape))
        for layer in create_layers():
            outputs = layer(outputs)
        model = module.Model(inputs, outputs)
    # Variances must be positive.
    model.set_weights(
        [
            np.random.uniform(0.2 if value.ndim == 1 else -0.8, 0.8, value.shape)
            for value in model.get_weights()
        ]
    )
    model.save(os.path.join(directory, "model.h5"))
    batch = np.random.normal(size=(4, *shape)).astype("float32")
    arrays = {"inputs": batch, "outputs": model.predict(batch)}
    session = module.backend.get_session()
    if name in ("momentum", "frozen"):
        feeds = {model.input: batch, module.backend.learning_phase(): True}
        arrays["training_outputs"] = session.run(model.output, feeds)
    if name == "regularized":
        arrays["penalty"] = sum(session.run(model.losses))
    return arrays


def save_averaged_checkpoint(name, directory):
    """Record `raw` and `averaged`, the logits of the weights and of their moving averages."""
    tf.reset_default_graph()
    inputs = tf.placeholder(tf.float32, [None, 4], "inputs")
    with tf.variable_scope("model", use_resource="resource" in name):
        logits = tf.layers.dense(tf.layers.dense(inputs, 5, tf.tanh), 3)
    loss = tf.losses.sparse_softmax_cross_entropy([0, 1, 2, 0], logits)
    weights = tf.trainable_variables()
    optimizer = tf.train.AdamOptimizer(0.1)
    if name == "swapping_saver":
        optimizer = tf.contrib.opt.MovingAverageOptimizer(optimizer, 0.8)
    step = optimizer.minimize(loss, tf.train.get_or_create_global_step())
    with (
        tf.control_dependencies([step]),
        tf.variable_scope("train", use_resource="resource" in name),
    ):
        if name == "swapping_saver":
            averages = list(map(optimizer._ema.average, weights))
        elif name == "by_hand":
            with tf.control_dependencies(None):
                averages = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in weights]
            step = [a.assign(0.8 * a + 0.2 * w) for a, w in zip(averages, weights)]  # noqa: B905
        else:
            ema = tf.train.ExponentialMovingAverage(
                0.8,
                num_updates=tf.train.get_global_step() if name == "renamed" else None,
                zero_debias="zero_debias" in name,
                name="polyak" if name == "renamed" else "ExponentialMovingAverage",
            )
            # zero_debias applies to tensors only.
            sources = [tf.identity(w) for w in weights] if "zero_debias" in name else weights
            step = ema.apply(sources)
            averages = list(map(ema.average, sources))
    saver = tf.train.Saver()
    if name == "swapping_saver":
        saver = optimizer.swapping_saver()
    batch = np.random.normal(size=(4, 4)).astype("float32")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(10):
            session.run(step, {inputs: batch})
        if name == "saved_model":
            os.rmdir(directory)
            tf.saved_model.simple_save(session, directory, {"x": inputs}, {"y": logits})
        else:
            saver.save(session, os.path.join(directory, "model.ckpt"), write_state=False)
        raw = session.run(logits, {inputs: batch})
        for weight, value in zip(weights, session.run(averages)):  # noqa: B905
            weight.load(value, session)
        return {"inputs": batch, "raw": raw, "averaged": session.run(logits, {inputs: batch})}


def list_jobs():
    for name in list_keras_models(keras):
        yield f"keras-{name}", save_keras_model, (keras, name)
    for name in list_keras_models(tf.keras):
        yield f"tf{tf.__version__}-{name}", save_keras_model, (tf.keras, name)
    names = "plain", "renamed", "resource", "zero_debias", "zero_debias_resource", "by_hand"
    for name in (*names, "swapping_saver", "saved_model"):
        yield f"averaged-{name}", save_averaged_checkpoint, (name,)


def main(output_directory, *names):
    for name, save, arguments in list_jobs():
        if name in names or not names:
            np.random.seed(0)
            directory = os.path.join(output_directory, name)
            os.makedirs(directory)
            np.savez(directory + ".npz", **save(*arguments, directory))


if __name__ == "__main__":
    main(*sys.argv[1:])
