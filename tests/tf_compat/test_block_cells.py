"""The block cells against `LSTMCell`, which does the same arithmetic in ordinary ops."""

import numpy as np
import pytest
import tensorflow as tf
from tf_keras.src.layers.rnn.legacy_cells import LSTMCell

from tf1_mnist.tf_compat.block_cells import LSTMBlockCell, LSTMBlockFusedCell

pytestmark = pytest.mark.filterwarnings("ignore:.*is deprecated")

v1 = tf.compat.v1
UNITS = 4
SEQUENCES = np.random.RandomState(0).uniform(0, 1, (7, 3, 5)).astype("float32")  # time-major


def run_dynamic_rnn(cell, inputs, lengths):
    return v1.nn.dynamic_rnn(cell, inputs, lengths, dtype=tf.float32, time_major=True)


def run_plain_cell(inputs, lengths, use_peephole=False, **options):
    return run_dynamic_rnn(LSTMCell(UNITS, use_peepholes=use_peephole, **options), inputs, lengths)


def run_block_cell(inputs, lengths, **options):
    return run_dynamic_rnn(LSTMBlockCell(UNITS, **options), inputs, lengths)


def run_fused_cell(inputs, lengths, **options):
    return LSTMBlockFusedCell(UNITS, **options)(inputs, dtype=tf.float32, sequence_length=lengths)


def evaluate_network(network, lengths=None, **options):
    with tf.Graph().as_default(), v1.Session() as session:
        inputs = v1.placeholder(tf.float32, [None, None, 5])
        outputs, state = network(inputs, lengths, **options)
        variables = sorted(v1.trainable_variables(), key=lambda variable: variable.name)
        loss = tf.reduce_sum(outputs**2) + tf.reduce_sum(state.c) + tf.reduce_sum(state.h)
        results = {"forward": [outputs, *state], "grads": tf.gradients(loss, [inputs, *variables])}
        rng = np.random.RandomState(1)
        session.run([v.assign(rng.uniform(-0.2, 0.9, v.shape.as_list())) for v in variables])
        return session.run(results, {inputs: SEQUENCES}) | {"names": [v.name for v in variables]}


def assert_all_close(actual, expected):
    for actual_value, expected_value in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_value, expected_value, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("network", [run_block_cell, run_fused_cell])
@pytest.mark.parametrize(
    "options", [{}, {"use_peephole": True, "forget_bias": 0.3, "lengths": [6, 0, 3]}]
)
def test_outputs_states_and_gradients_match_the_plain_cell(network, options):
    actual, expected = (
        evaluate_network(network, **options),
        evaluate_network(run_plain_cell, **options),
    )
    assert_all_close(actual["forward"], expected["forward"])
    assert_all_close(actual["grads"], expected["grads"])


@pytest.mark.parametrize("network", [run_block_cell, run_fused_cell])
def test_the_cell_state_is_clipped_only_on_request(network):
    assert evaluate_network(network)["forward"][1].max() > 3
    assert evaluate_network(network, cell_clip=2.0)["forward"][1].max() == 2


@pytest.mark.parametrize(
    "network, scope", [(run_block_cell, "rnn/lstm_cell"), (run_fused_cell, "lstm_fused_cell")]
)
def test_variables_have_their_tf1_names(network, scope):
    names = ["bias", "kernel", "w_f_diag", "w_i_diag", "w_o_diag"]
    assert evaluate_network(network, use_peephole=True)["names"] == [
        f"{scope}/{n}:0" for n in names
    ]


def test_the_fused_cell_continues_from_a_given_state():
    def run_in_two_halves(inputs, lengths):
        cell = LSTMBlockFusedCell(UNITS)
        early, state = cell(inputs[:3], dtype=tf.float32)
        late, state = cell(inputs[3:], initial_state=state)
        return tf.concat([early, late], 0), state

    assert_all_close(
        evaluate_network(run_in_two_halves)["forward"], evaluate_network(run_fused_cell)["forward"]
    )
