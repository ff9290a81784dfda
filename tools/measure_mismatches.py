"""Measures the error of each known mismatch between TF1 and Keras 3, for docs/migration.md."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tf1_mnist import TUTORIALS, data, lstm_weights_to_keras, train
from tf1_mnist.data.loader import scale_pixels, to_one_hot
from tf1_mnist.migration import keras3
from tf1_mnist.tf_compat.imports import quiet, rnn_cell, tf
from tf1_mnist.tolerances import compute_relative_error
from tf1_mnist.training import schedule
from tf1_mnist.training.session import SessionEngine

CHECKPOINT = Path(__file__).resolve().parents[1] / "legacy_ref/recorded/lstm-tf1.15.5"
keras, dataset = keras3.import_keras(), data.load_dataset()
images, labels = scale_pixels(dataset.test_images[:2000]), dataset.test_labels[:2000]
examples, _ = schedule.split_dataset(dataset)
read_tensor = tf.train.load_checkpoint(str(CHECKPOINT / "model.ckpt")).get_tensor
kernel, bias = read_tensor("rnn/lstm_cell/kernel"), read_tensor("rnn/lstm_cell/bias")
Measurements = Iterator[tuple[str, float]]


def load_trained_model() -> Any:
    normalization = "moving_mean", "moving_variance", "gamma", "beta"
    head = *(f"batch_normalization/{name}" for name in normalization), "dense/kernel", "dense/bias"
    model = keras3.import_keras_model("lstm").build_model()
    model.set_weights([*lstm_weights_to_keras(kernel, bias), *map(read_tensor, head)])
    return model


def measure_lstm_mismatches(model: Any) -> Measurements:
    layer = model.get_layer("lstm")
    correct, forget = layer.get_weights(), np.repeat([0, 1, 0, 0], 64)
    expected = np.argmax(model(images), axis=1)

    def compute_changed_percent(logits: Any) -> float:
        return 100 * float(np.mean(np.argmax(logits, axis=1) != expected))

    joined = np.vstack(correct[:2])
    for mismatch, weights in {
        "Gate order": [kernel[:28], kernel[28:], bias + forget],
        "Forget bias": [*correct[:2], correct[2] - forget],
        "Kernel split": [joined[64:], joined[:64], correct[2]],
    }.items():
        layer.set_weights(weights)
        yield mismatch, compute_changed_percent(model(images))
    layer.set_weights(correct)
    yield "Rows, not columns", compute_changed_percent(model(images.swapaxes(1, 2)))

    sequences = keras.layers.LSTM(64, return_sequences=True, return_state=True)
    sequences.build(images.shape)
    sequences.set_weights(correct)
    head = keras.Sequential(model.layers[1:])
    _, h, c = sequences(images[:, :20])
    yield (
        "State order",
        compute_changed_percent(head(sequences(images[:, 20:], initial_state=[c, h])[1])),
    )
    padded = np.pad(images, [(0, 0), (0, 10), (0, 0)])
    yield "Padding", compute_changed_percent(head(sequences(padded)[1]))
    mask = keras.ops.convert_to_tensor(np.tile(np.arange(38) < 28, (len(images), 1)))
    yield "Masked outputs", float(np.abs(sequences(padded, mask=mask)[0][:, 28:]).max())

    def run_block_lstm(**options: float) -> np.ndarray:
        zeros, no_peephole = np.zeros((len(images), 64), "f"), np.zeros(64, "f")
        inputs = {"x": images.swapaxes(0, 1), "cs_prev": zeros, "h_prev": zeros, "seq_len_max": 28}
        peepholes = dict.fromkeys(("wci", "wcf", "wco"), no_peephole)
        return tf.raw_ops.BlockLSTM(**inputs, **peepholes, w=kernel, b=bias, **options).h[-1]

    assert compute_changed_percent(head(run_block_lstm(cell_clip=-1))) == 0
    yield "Cell clipping", compute_changed_percent(head(run_block_lstm()))

    # Last, since training mode moves the averages.
    features, normalization = layer(images), model.layers[1]
    normalization.trainable = True
    batch_wise = keras.Sequential(model.layers[2:])(normalization(features, training=True))
    yield (
        "Batch normalization",
        100 * compute_relative_error(np.asarray(head(features)), batch_wise),
    )


def measure_adam_epsilon() -> Measurements:
    keras.utils.set_random_seed(0)
    model, final_weights = keras3.import_keras_model("lstm").build_model(), []
    start = model.get_weights()
    for epsilon in (1e-8, 1e-7):
        model.set_weights(start)
        model.compile(keras.optimizers.Adam(epsilon=epsilon), model.loss)
        model.fit(images[:1600], to_one_hot(labels[:1600]), 32, shuffle=False, verbose=0)
        final_weights.append(model.get_weights())
    yield "Adam's epsilon", 100 * max(map(compute_relative_error, *final_weights))


def measure_swapped_loss(model: Any) -> Measurements:
    logits, one_hot_labels = model(images), to_one_hot(labels, np.float32)
    loss = tf.nn.softmax_cross_entropy_with_logits_v2
    correct, swapped = np.mean(loss(one_hot_labels, logits)), np.mean(loss(logits, one_hot_labels))
    yield "Positional loss", float(abs(swapped - correct))


def measure_logged_costs() -> Measurements:
    def compute_first_epoch_cost(old: str = "", new: str = "") -> float:
        tutorial = replace(TUTORIALS["logreg"], source=TUTORIALS["logreg"].source.replace(old, new))
        settings = tutorial.settings.apply_overrides(epochs=1)
        chunks = schedule.iterate_step_chunks(tutorial, settings, (55_000, 10_000), seed=0)
        with SessionEngine(tutorial, settings, examples, seed=0) as engine:
            return float(np.mean([engine.train_steps(chunk.rows) for chunk in chunks], dtype=float))

    correct = compute_first_epoch_cost()
    one_run = (
        "session.run(train_step, feed_dict)",
        "return session.run([train_step, cost], feed_dict)[1]",
    )
    yield "Cost before the update", abs(compute_first_epoch_cost(*one_run) - correct)
    yield "Loader era", abs(compute_first_epoch_cost('"early"', '"late"') - correct)
    yield "The missing bias", abs(train("logreg-as-recorded", epochs=1).costs[0] - correct)
    run = train("deep-net", epochs=1, hidden=8)
    yield "Sum or mean", run.costs[0] / float(np.mean([cost for _, cost in run.curve]))


def measure_seeding() -> Measurements:
    """The checkpoint's graph holds the op seeds that TensorFlow 1.15.5 gave its initializers."""
    saved = tf.MetaGraphDef.FromString((CHECKPOINT / "model.ckpt.meta").read_bytes()).graph_def
    op_attrs = next(node.attr for node in saved.node if node.op == "RandomUniform")
    with tf.Graph().as_default(), quiet(), tf.Session() as session:
        tf.set_random_seed(op_attrs["seed"].i)
        cell = rnn_cell.LSTMCell(64, initializer=tf.glorot_uniform_initializer())
        tf.nn.dynamic_rnn(cell, images[:1], dtype=tf.float32)
        old = tf.glorot_uniform_initializer(seed=op_attrs["seed2"].i)((92, 256))
        kernels = session.run([old, tf.trainable_variables()[0].initial_value])
    yield "Seeding", 100 * float(np.mean(kernels[0] != kernels[1]))


def measure_mismatches() -> dict[str, float]:
    """Return the size of each error, by its row in the table."""
    model = load_trained_model()
    parts = (
        measure_swapped_loss(model),
        measure_lstm_mismatches(model),
        measure_adam_epsilon(),
        measure_logged_costs(),
        measure_seeding(),
    )
    return {mismatch: size for part in parts for mismatch, size in part}


if __name__ == "__main__":
    for mismatch, size in measure_mismatches().items():
        print(f"{mismatch}: {size:.3g}")
