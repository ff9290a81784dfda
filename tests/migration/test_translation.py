"""Translates small graphs for what no recorded model covers: rare ops, refusals, verification."""

import dataclasses
import logging
import re

import numpy as np
import pytest

from tf1_mnist import InputError
from tf1_mnist.migration.ir.saved_graph import SavedGraph
from tf1_mnist.migration.readers.endpoints import find_endpoints
from tf1_mnist.migration.translation import translate_graph
from tf1_mnist.migration.translation_check import verify_translation
from tf1_mnist.tf_compat.imports import block_cells, quiet, rnn_cell, tf

pytestmark = pytest.mark.usefixtures("keras")


def create_weight(*shape, **options):
    return tf.Variable(tf.random_normal(shape, stddev=0.1, seed=1), **options)


def apply_dense(x, units, **options):
    return tf.matmul(x, create_weight(int(x.shape[1]), units, **options)) + tf.Variable(
        tf.zeros([units])
    )


def reshape_to_rows(x):
    return tf.reshape(x, [-1, 28, 28])


def build_saved_graph(build_model, dtype="float32", shape=(None, 784)):
    with tf.Graph().as_default() as graph, quiet(), tf.Session() as session:
        tf.set_random_seed(0)
        for logits in tf.nest.flatten(build_model(tf.placeholder(dtype, shape, "x"))):
            tf.nn.softmax(logits)
        session.run(tf.global_variables_initializer())
        values = session.run({variable.op.name: variable for variable in tf.global_variables()})
        trainable = [variable.op.name for variable in tf.trainable_variables()]
    return SavedGraph(graph.as_graph_def(), values, trainable)


def translate_and_verify(build_model, dtype="float32", shape=(None, 784), **options):
    graph = build_saved_graph(build_model, dtype, shape)
    translation = translate_graph(graph, *find_endpoints(graph), **options)
    verify_translation(translation)
    return translation


def get_layer_types(translation):
    return " ".join(layer.layer_type for layer in translation.layers[1:])


def build_channels_first(x):
    layout = {"data_format": "NCHW"}
    x = tf.nn.conv2d(
        tf.reshape(x, [-1, 1, 28, 28]), create_weight(3, 3, 1, 2), [1, 1, 2, 2], "SAME", **layout
    )
    x = tf.nn.relu(tf.nn.bias_add(x, create_weight(2), **layout))
    x = tf.concat([x, tf.tanh(x * create_weight(2, 1, 1))], 1)
    x = tf.nn.max_pool(x, [1, 1, 7, 7], [1, 1, 7, 7], "VALID", **layout)
    return apply_dense(tf.reshape(x, [-1, 16]), 10)


def build_standardization(x):
    mean, variance = tf.nn.moments(x, [1], keep_dims=True)
    return apply_dense(
        tf.nn.l2_normalize(apply_dense((x - mean) / (tf.sqrt(variance) + 1), 4), 1), 10
    )


def build_dropout_with_where(x):
    x, training = apply_dense(x, 4), tf.placeholder(tf.bool, [])
    mask = tf.cast(tf.random_uniform(tf.shape(x)) < 0.8, tf.float32)
    return apply_dense(tf.where(training, x * mask / 0.8, x), 10)


def build_conditional_dropout_rate(x):
    keep_prob = tf.cond(tf.placeholder(tf.bool, []), lambda: 0.6, lambda: 1.0)
    return apply_dense(tf.nn.dropout(apply_dense(x, 4), keep_prob), 10)


def build_default_dropout_rate(x):
    return apply_dense(tf.nn.dropout(apply_dense(x, 4), tf.placeholder_with_default(1.0, [])), 10)


def build_residual_cells(x):
    cell = rnn_cell.MultiRNNCell(
        [rnn_cell.GRUCell(3), rnn_cell.ResidualWrapper(rnn_cell.GRUCell(3))]
    )
    return apply_dense(
        tf.nn.dynamic_rnn(cell, reshape_to_rows(x)[:, :5], dtype=tf.float32)[0][:, -1], 10
    )


def build_shared_cell(x):
    cell = rnn_cell.MultiRNNCell([rnn_cell.LSTMCell(28, cell_clip=0.1)] * 2)
    return apply_dense(
        tf.nn.dynamic_rnn(cell, reshape_to_rows(x)[:, 10:14], dtype=tf.float32)[0][:, -1], 10
    )


def build_rnn_with_all_outputs(x):
    steps = [tf.tanh(row) for row in tf.unstack(reshape_to_rows(x)[:, ::7], axis=1)]
    outputs = tf.nn.static_rnn(rnn_cell.BasicRNNCell(3), steps, dtype=tf.float32)[0]
    return apply_dense(tf.concat(outputs, 1), 10)


def build_causal_convolution(x):
    def apply_convolution(x, *_):
        return tf.nn.conv1d(x, create_weight(2, 28, 3), 1, "VALID")

    padded = tf.pad(reshape_to_rows(x), [[0, 0], [4, 0], [0, 0]])
    return apply_dense(
        tf.nn.with_space_to_batch(padded, [4], "VALID", apply_convolution)[:, 14], 10
    )


def build_capsules(x):
    """The softmax that routes between the capsules is not the model's output."""
    inputs = tf.tile(tf.reshape(apply_dense(x, 12), [-1, 3, 1, 4, 1]), [1, 1, 10, 1, 1])
    votes = tf.tile(create_weight(1, 3, 10, 2, 4), [tf.shape(x)[0], 1, 1, 1, 1]) @ inputs
    coupling = tf.nn.softmax(tf.reduce_sum(votes[..., 0], 3))
    lengths = tf.reduce_sum(tf.square(votes[..., 0] * coupling[..., None]), [1, 3])
    tf.argmax(lengths, 1)
    return []


def build_nested_sequences(x):
    pixels = tf.reshape(reshape_to_rows(x)[:, 12:15, 12:16], [-1, 4, 1])
    states = tf.nn.dynamic_rnn(rnn_cell.GRUCell(2), pixels, dtype=tf.float32)[1]
    return apply_dense(tf.reshape(states, [-1, 6]), 10)


def build_gaussian_dropout(x):
    x, training = apply_dense(x, 4), tf.placeholder(tf.bool, [])
    return apply_dense(
        tf.cond(training, lambda: x * tf.random_normal(tf.shape(x), 1, 0.5), lambda: x), 10
    )


def build_threshold(x):
    x = apply_dense(x, 4)
    return apply_dense(x * tf.cast(x > 0.05, tf.float32), 10)


def build_squared_distances(x):
    return apply_dense(tf.reduce_sum(tf.square(x[:, None] - create_weight(3, 784)), 2), 10)


def build_attention(x):
    scores = tf.nn.softmax(tf.einsum("btf,f->bt", reshape_to_rows(x), create_weight(28)))
    return apply_dense(tf.einsum("bt,btf->bf", scores, reshape_to_rows(x)), 10)


def reshape_to_images(x):
    return tf.reshape(x, [-1, 28, 28, 1])


def flatten_examples(x):
    return tf.reshape(x, [-1, x.shape[1:].num_elements()])


def build_padding_modes(x):
    margins = [[0, 0], [1, 2], [0, 1], [0, 0]]
    x = tf.pad(tf.pad(reshape_to_images(x), margins, "REFLECT"), margins, constant_values=0.5)
    x = tf.raw_ops.MaxPoolV2(input=x, ksize=[1, 4, 4, 1], strides=[1, 4, 4, 1], padding="SAME")
    return apply_dense(flatten_examples(x), 10)


def build_self_attention(x):
    rows = reshape_to_rows(x)[:, 12:15]
    return apply_dense(flatten_examples(tf.matmul(rows, rows, transpose_b=True)), 10)


def build_tiled_kernel(x):
    kernel = tf.tile(create_weight(1, 28, 2), [tf.shape(x)[0], 1, 1])
    return apply_dense(flatten_examples(reshape_to_rows(x) @ kernel), 10)


def build_squared_difference(x):
    return apply_dense(tf.squared_difference(apply_dense(x, 4), apply_dense(x, 4)), 10)


def build_inference_only_batch_norm(x):
    statistics = [tf.Variable(fill([4]), trainable=False) for fill in (tf.zeros, tf.ones)]
    x = tf.nn.batch_normalization(
        apply_dense(x, 4), *statistics, create_weight(4), create_weight(4), 1.0
    )
    return apply_dense(x, 10)


def build_stacked_channels(x):
    rows = reshape_to_rows(x)
    stacked = tf.stack([rows, tf.tanh(rows)], axis=3)
    return apply_dense(tf.reduce_max(stacked, [1, 2]), 10)


def build_block_lstm_with_options(x):
    cell = block_cells.LSTMBlockCell(3, cell_clip=0.1, use_peephole=True)
    steps = tf.unstack(reshape_to_rows(x)[:, 12:15], axis=1)
    return apply_dense(tf.nn.static_rnn(cell, steps, dtype=tf.float32)[0][-1], 10)


def build_conditional_batch_statistics(x):
    x, is_training = apply_dense(x, 4), tf.placeholder(tf.bool, [])
    moving = [tf.Variable(fill([4]), trainable=False) for fill in (tf.zeros, tf.ones)]
    mean, variance = tf.cond(
        is_training, lambda: list(tf.nn.moments(x, [0])), lambda: list(map(tf.identity, moving))
    )
    return apply_dense(
        (x - mean) / tf.sqrt(variance + 1.0) * create_weight(4) + create_weight(4), 10
    )


@pytest.mark.parametrize(
    ("build_model", "expected"),
    [
        (
            build_channels_first,
            "Reshape Conv2D EinsumDense Activation Concatenate MaxPooling2D Permute Flatten Dense",
        ),
        (build_causal_convolution, "Reshape ZeroPadding1D Conv1D slice Dense"),
        (build_squared_distances, "Reshape ops.repeat Bias ops.square ops.sum Dense"),
        (build_attention, "Reshape EinsumDense Activation ops.einsum Dense"),
        (
            build_nested_sequences,
            "Reshape slice Reshape ops.reshape GRU ops.reshape slice Flatten Dense",
        ),
        (build_gaussian_dropout, "Dense GaussianDropout Dense"),
        (build_padding_modes, "Reshape ops.pad ops.pad MaxPooling2D Flatten Dense"),
        (build_self_attention, "Reshape slice Permute ops.matmul Flatten Dense"),
        (build_tiled_kernel, "Reshape Dense Flatten Dense"),
        (build_squared_difference, "Dense Dense Subtract ops.square Dense"),
        (build_inference_only_batch_norm, "Dense BatchNormalization EinsumDense Dense"),
        (build_conditional_batch_statistics, "Dense BatchNormalization Dense"),
        (
            build_stacked_channels,
            "Reshape Reshape Activation Reshape Concatenate ops.max Dense",
        ),
        (build_block_lstm_with_options, "Reshape slice LSTM Dense"),
        (lambda x: apply_dense((1 - x) * 2 / 2, 10), "Rescaling Dense"),
        (build_threshold, "Dense ops.greater ops.cast Multiply Dense"),
        (build_dropout_with_where, "Dense Dropout Dense"),
        (build_default_dropout_rate, "Dense Dropout Dense"),
        (build_conditional_dropout_rate, "Dense Dropout Dense"),
        (build_residual_cells, "Reshape slice GRU slice GRU Add Dense"),
        (build_rnn_with_all_outputs, "Reshape Activation slice SimpleRNN Flatten Dense"),
        (
            lambda x: apply_dense(tf.nn.crelu(apply_dense(x, 4)), 10),
            "Dense ops.negative Concatenate Activation Dense",
        ),
        (lambda x: apply_dense(tf.cast(x > 0.5, tf.float32), 10), "ops.greater ops.cast Dense"),
        (lambda x: apply_dense(tf.gather(x, [5, 3, 400, 77], axis=1), 10), "ops.take Dense"),
        (
            lambda x: apply_dense(tf.clip_by_value(apply_dense(x, 4), -1, 1), 10),
            "Dense ops.minimum ops.maximum Dense",
        ),
        (lambda x: tf.einsum("bi,ij->bj", x, create_weight(784, 10)), "Dense"),
        (
            lambda x: apply_dense(tf.stop_gradient(apply_dense(x, 4)), 10),
            "Dense ops.stop_gradient Dense",
        ),
    ],
)
def test_graph_translates_to_expected_layer_types(build_model, expected):
    translation = translate_and_verify(build_model)
    assert get_layer_types(translation) == expected
    assert not translation.always_training_layers


def test_capsule_matmul_has_one_kernel_per_position():
    translation = translate_and_verify(build_capsules)
    assert translation.model.get_layer("einsum_dense").kernel.shape == (3, 10, 2, 4)
    assert translation.model.output_shape == (None, 10)


def test_arithmetic_without_a_layer_uses_keras_ops():
    assert "ops.sqrt(" in translate_and_verify(build_standardization).source


def test_moving_average_with_warmup_uses_final_momentum():
    def build_model(x):
        x, is_test = apply_dense(x, 4), tf.placeholder(tf.bool)
        ema = tf.train.ExponentialMovingAverage(0.9, tf.placeholder(tf.int32))
        batch = tf.nn.moments(x, [0])
        ema.apply(batch)
        moments = tf.cond(is_test, lambda: tuple(map(ema.average, batch)), lambda: tuple(batch))
        return apply_dense(tf.nn.batch_normalization(x, *moments, create_weight(4), None, 1.0), 10)

    assert "momentum=0.9," in translate_and_verify(build_model).source


def test_overflowing_comparison_is_reported_as_inconclusive():
    translation = translate_and_verify(lambda x: apply_dense(tf.exp(x), 10))
    assert verify_translation(translation).inconclusive_cases == ["on pixels from 0 to 255"]


def test_cell_called_twice_is_one_shared_layer():
    translation = translate_and_verify(build_shared_cell)
    assert translation.source.count("ExtendedLSTMCell(28, clip=0.1)") == 1
    assert len(translation.model.weights) == 5


def test_unbatched_uint8_input_is_supported():
    def build_model(x):
        return apply_dense(tf.reshape(tf.cast(x, tf.float32), [1, 784]) / 255, 10)

    assert "Rescaling(1 / 255)" in translate_and_verify(build_model, "uint8", (28, 28)).source


def build_data_dependent_lengths(x):
    lengths = tf.cast(tf.reduce_sum(tf.sign(tf.reduce_max(reshape_to_rows(x), 2)), 1), tf.int32)
    return apply_dense(
        tf.nn.dynamic_rnn(rnn_cell.GRUCell(2), reshape_to_rows(x), lengths, dtype=tf.float32)[1], 10
    )


def build_learned_initial_state(x):
    state = tf.tile(create_weight(1, 2), [tf.shape(x)[0], 1])
    return apply_dense(
        tf.nn.dynamic_rnn(rnn_cell.GRUCell(2), reshape_to_rows(x)[:, :3], initial_state=state)[1],
        10,
    )


@pytest.mark.parametrize(
    ("build_model", "message"),
    [
        (lambda x: apply_dense(tf.cumsum(x, 1, name="running"), 10), "the Cumsum at running"),
        (lambda x: apply_dense(x - tf.reduce_mean(x, 0), 10), "mixes the examples"),
        (
            lambda x: apply_dense(x, 10) + tf.placeholder(tf.float32, [None, 10], "y"),
            "second input at y",
        ),
        (
            lambda x: apply_dense(x * tf.placeholder(tf.float32, [], "gain"), 10),
            "gain:0, so give it",
        ),
        (
            lambda x: [apply_dense(x, 10), apply_dense(x, 2)],
            "any of add:0, add_1:0. Choose one with --output",
        ),
        (build_data_dependent_lengths, "Cannot convert the"),
        (
            lambda x: tf.reshape(
                tf.nn.conv2d(
                    reshape_to_rows(x)[..., None],
                    create_weight(3, 3, 1, 1),
                    1,
                    [[0, 0], [1, 0], [1, 0], [0, 0]],
                    name="conv",
                ),
                [-1, 729],
            ),
            'the Conv2D at conv: padding="EXPLICIT"',
        ),
        (build_learned_initial_state, "initial state is not zero"),
        (lambda x: apply_dense(x, 10) * np.nan, "not finite"),
    ],
)
def test_unsupported_graph_raises_error_with_cause(build_model, message):
    with pytest.raises(InputError, match=message):
        translate_and_verify(build_model)


def test_ops_with_side_effects_are_never_executed(tmp_path):
    calls = []

    def build_with_side_effects(x):
        effects = tf.py_func(calls.append, [x], []), tf.write_file(str(tmp_path / "log"), "text")
        with tf.control_dependencies(effects):
            x = tf.identity(x)
        return apply_dense(x, 10)

    def build_with_py_func(x):
        return apply_dense(
            tf.reshape(tf.py_func(calls.append, [x], tf.float32, False), [-1, 784]), 10
        )

    translate_and_verify(build_with_side_effects)
    with pytest.raises(InputError, match="PyFuncStateless at"):
        translate_and_verify(build_with_py_func)
    assert not calls
    assert not list(tmp_path.iterdir())


def test_scope_names_become_safe_identifiers():
    def build_model(x):
        for name in ("layers", "class", "7up", "images", "x", "a.b-c"):
            x = tf.nn.relu(apply_dense(x, 3, name=f"{name}/W"))
            x += tf.tanh(x)
        return x

    names = re.findall(r'name="(.*?)"', translate_and_verify(build_model).source)
    assert names == ["images", "layers", "class", "layer_7up", "images_2", "x", "a_b_c"]


def test_scope_name_avoids_automatic_keras_names():
    translation = translate_and_verify(
        lambda x: apply_dense(reshape_to_rows(x)[:, 14], 10, name="reshape/W")
    )
    assert 'name="reshape_layer"' in translation.source


def build_zero_weight_branch(x):
    hidden = tf.tanh(
        tf.matmul(
            tf.nn.dropout(x, rate=tf.placeholder_with_default(0.0, [])), create_weight(784, 4)
        )
    )
    return apply_dense(hidden, 10) + tf.matmul(tf.sigmoid(hidden), tf.Variable(tf.zeros([4, 10])))


@pytest.mark.parametrize(
    ("original", "replacement", "condition"),
    [
        ('"tanh"', '"softsign"', "on digits"),
        ("(images)", "(keras.ops.minimum(images, 10))", "from 0 to 255"),
        ('"sigmoid"', '"relu"', "with other weights"),
        ("Dropout(0.5)", "Dropout(0.4)", "in training mode"),
    ],
)
def test_verification_detects_injected_fault(original, replacement, condition):
    translation = translate_and_verify(build_zero_weight_branch)
    faulty = dataclasses.replace(
        translation, source=translation.source.replace(original, replacement)
    )
    with pytest.raises(InputError, match=f"differs from the graph by .* {condition}"):
        verify_translation(faulty)


def test_source_contains_initializers_and_regularizers():
    def build_model(x):
        x = tf.matmul(x, tf.get_variable("W", [784, 4], initializer=tf.initializers.he_uniform()))
        return tf.matmul(x + tf.Variable(tf.fill([4], 0.1)), create_weight(4, 10))

    translation = translate_and_verify(build_model, initializers=True, regularizers={"W": '"l2"'})
    for text in '="he_uniform"', "Constant(0.1)", "RandomNormal(stddev=0.1)", 'l_regularizer="l2"':
        assert text in translation.source
    assert translation.weight_locations["W"] == [("dense_1", "kernel")]


def test_computed_and_copied_weights_produce_notes():
    def build_model(x):
        kernel = create_weight(784, 10, name="W")
        return tf.matmul(x, kernel) + tf.matmul(x * x, tf.abs(kernel))

    computed, copied = translate_and_verify(build_model).notes
    assert "dense_2 holds weights that the graph computed" in computed
    assert "a copy each of W" in copied


def test_passes_and_handlers_are_logged_with_op_names(caplog):
    def build_model(x):
        hidden = tf.nn.relu(tf.matmul(x, create_weight(784, 4), name="product"), name="hidden")
        return apply_dense(tf.nn.dropout(hidden, rate=0.5, name="drop"), 10)

    with caplog.at_level(logging.DEBUG, logger="tf1_mnist.migration"):
        translate_and_verify(build_model)
    assert "rewrite_activation: Relu at 'hidden' -> Activation" in caplog.messages
    assert "convert_matmul: MatMul at 'product'" in caplog.messages
    assert "fuse_activation: Activation at 'hidden' -> Dense" in caplog.messages
    assert re.search(r"rewrite_dropout: \w+ at 'drop/\w+' -> Dropout", caplog.text)
    assert "fuse_bidirectional" not in caplog.text
