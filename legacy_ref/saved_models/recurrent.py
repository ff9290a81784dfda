"""Recurrent models, which read an image row by row."""

import numpy as np
import tensorflow as tf
from model_helpers import (
    add_dense,
    create_keep_prob,
    create_weight,
    register_feed,
    register_model,
    relu,
    reshape_to_rows,
)

cells = tf.nn.rnn_cell if tf.__version__.startswith("0.") else tf.contrib.rnn


def run_dynamic_rnn(cell, sequence, **options):
    return tf.nn.dynamic_rnn(cell, sequence, dtype=tf.float32, **options)


@register_model("1.0.1", "0.12.1")
def build_lstm_between_dense_layers(x, y):
    sequence = tf.reshape(add_dense(tf.reshape(reshape_to_rows(x), [-1, 28]), 5), [-1, 28, 5])
    cell = cells.BasicLSTMCell(4, forget_bias=0.25)
    _, state = tf.nn.dynamic_rnn(cell, sequence, initial_state=cell.zero_state(20, tf.float32))
    return add_dense(state[1], 10)


@register_model("only", "0.12.1")
def build_lstm_with_a_fed_state(x, y):
    steps = tf.split(
        0, 28, add_dense(tf.reshape(tf.transpose(reshape_to_rows(x), [1, 0, 2]), [-1, 28]), 4)
    )
    state = register_feed(tf.placeholder("float", [None, 8]), np.zeros((20, 8)), np.zeros((20, 8)))
    outputs, _ = tf.nn.rnn(cells.BasicLSTMCell(4, state_is_tuple=False), steps, state)
    return add_dense(outputs[-1], 10)


@register_model()
def build_lstm_memory_of_columns(x, y):
    columns = tf.transpose(reshape_to_rows(x), [2, 0, 1])
    return add_dense(
        run_dynamic_rnn(cells.LSTMCell(4, activation=relu), columns, time_major=True)[1].c, 10
    )


@register_model()
def build_stacked_with_dropout_frozen(x, y):
    keep = create_keep_prob()
    stack = [cells.DropoutWrapper(cells.LSTMCell(4), keep, keep) for _ in range(2)]
    return add_dense(run_dynamic_rnn(cells.MultiRNNCell(stack), reshape_to_rows(x))[0][:, -1], 10)


@register_model()
def build_static_bidirectional(x, y):
    pair, steps = (
        (cells.BasicLSTMCell(3), cells.BasicLSTMCell(3)),
        tf.unstack(reshape_to_rows(x), axis=1),
    )
    outputs = tf.nn.static_bidirectional_rnn(pair[0], pair[1], steps, dtype=tf.float32)[0]
    return add_dense(outputs[-1], 10)


@register_model("1.0.1")
def build_bidirectional_gru_with_lengths(x, y):
    lengths = register_feed(tf.placeholder(tf.int32, [None]), [28] * 20, [28] * 20)
    pair = cells.GRUCell(3), cells.GRUCell(4)
    _, states = tf.nn.bidirectional_dynamic_rnn(
        pair[0], pair[1], reshape_to_rows(x), lengths, dtype=tf.float32
    )
    return add_dense(tf.concat(states, 1), 10)


@register_model()
def build_peepholes_and_projection(x, y):
    outputs, _ = run_dynamic_rnn(
        cells.LSTMCell(4, use_peepholes=True, num_proj=3), reshape_to_rows(x)
    )
    return add_dense(tf.reduce_mean(outputs, 1), 10)


@register_model()
def build_plain_cells_with_attention(x, y):
    outputs, _ = run_dynamic_rnn(
        cells.MultiRNNCell([cells.BasicRNNCell(4) for _ in range(2)]), reshape_to_rows(x)
    )
    attention = tf.nn.softmax(tf.tensordot(tf.tanh(outputs), create_weight(4), 1))
    return add_dense(tf.reduce_sum(outputs * tf.expand_dims(attention, -1), 1), 10)


@register_model()
def build_block_cells(x, y):
    outputs, _ = cells.LSTMBlockFusedCell(4)(
        tf.transpose(reshape_to_rows(x), [1, 0, 2]), dtype=tf.float32
    )
    stack = cells.MultiRNNCell([cells.LSTMBlockCell(3), cells.GRUBlockCellV2(3)])
    return add_dense(run_dynamic_rnn(stack, outputs, time_major=True)[0][-1], 10)


@register_model()
def build_lstm_by_hand_in_a_scan(x, y):
    gates = [(create_weight(28, 4), create_weight(4, 4), create_weight(4)) for _ in range(4)]

    def apply_cell(state, row):
        h, c = tf.unstack(state)
        f, o, i, new = (tf.matmul(row, w) + tf.matmul(h, u) + b for w, u, b in gates)
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(new)
        return tf.stack([tf.sigmoid(o) * tf.tanh(c), c])

    zeros = tf.matmul(reshape_to_rows(x)[:, 0], tf.zeros([28, 4]))
    states = tf.scan(
        apply_cell, tf.transpose(reshape_to_rows(x), [1, 0, 2]), tf.stack([zeros, zeros])
    )
    kernel = create_weight(4, 10)
    return tf.map_fn(lambda h: tf.matmul(h, kernel), states[:, 0])[-1]


@register_model()
def build_gru_by_hand(x, y):
    z_w, r_w, new_w = (create_weight(32, 4) for _ in range(3))
    h = tf.zeros([tf.shape(x)[0], 4])
    for row in tf.unstack(reshape_to_rows(x), axis=1)[10:16]:
        z, r = (tf.sigmoid(tf.matmul(tf.concat([h, row], 1), w)) for w in (z_w, r_w))
        h = (1 - z) * h + z * tf.tanh(tf.matmul(tf.concat([r * h, row], 1), new_w))
    return add_dense(h, 10)


@register_model()
def build_last_relevant_output(x, y):
    lengths = tf.fill([tf.shape(x)[0]], 28)
    outputs, _ = run_dynamic_rnn(cells.GRUCell(4), reshape_to_rows(x), sequence_length=lengths)
    last = tf.range(tf.shape(x)[0]) * 28 + lengths - 1
    return add_dense(tf.gather(tf.reshape(outputs, [-1, 4]), last), 10)


@register_model()
def build_tf_keras_cells(x, y):
    register_feed(tf.keras.backend.learning_phase(), True, False)
    x = tf.keras.layers.GRU(4, reset_after=True, return_sequences=True)(reshape_to_rows(x))
    return add_dense(tf.keras.layers.LSTM(3, dropout=0.2, recurrent_dropout=0.1)(x), 10)
