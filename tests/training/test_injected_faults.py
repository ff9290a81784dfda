"""The comparisons with real TensorFlow 1 detect each of these injected faults."""

import fidelity
import pytest

from tf1_mnist import TUTORIALS
from tf1_mnist.data import Era
from tf1_mnist.tutorials.settings import INITIALIZERS

LSTM = TUTORIALS["lstm"]


@pytest.mark.parametrize("tutorial", TUTORIALS.values(), ids=TUTORIALS)
def test_learning_rate_off_by_a_tenth_is_detected(tutorial, examples):
    faulty = tutorial.replace_assignments(LEARNING_RATE=repr(1.1 * tutorial.settings.learning_rate))
    assert fidelity.find_trace_mismatches(faulty, examples)


def test_keras_adam_epsilon_is_detected(examples):
    faulty = fidelity.edit_port(LSTM, ("(LEARNING_RATE)", "(LEARNING_RATE, epsilon=1e-7)"))
    assert fidelity.find_trace_mismatches(faulty, examples)


def test_batch_normalization_in_training_mode_is_detected(examples):
    assert fidelity.find_trace_mismatches(
        LSTM.replace_assignments(BATCH_NORM="'working'"), examples
    )


def test_zero_forget_bias_is_detected(examples):
    assert fidelity.find_trace_mismatches(LSTM.replace_assignments(FORGET_BIAS="0.0"), examples)


def test_transposed_images_are_detected(examples):
    faulty = LSTM.replace_assignments(features="last_output(tf.transpose(images, [0, 2, 1]))")
    assert fidelity.find_trace_mismatches(faulty, examples)


def test_cost_before_the_update_is_detected(examples):
    one_run = (
        "session.run(train_step, feed_dict)",
        "return session.run([train_step, cost], feed_dict)[1]",
    )
    (mismatch,) = fidelity.find_trace_mismatches(
        fidelity.edit_port(TUTORIALS["logreg"], one_run), examples
    )
    assert mismatch.startswith("logged_cost, step 0")


@pytest.mark.parametrize("tutorial", TUTORIALS.values(), ids=TUTORIALS)
def test_other_loader_era_is_detected(tutorial, dataset):
    (other,) = set(Era) - {tutorial.era}
    assert fidelity.find_batch_mismatches(
        tutorial.replace_assignments(LOADER_ERA=repr(other.value)), dataset
    )


def test_nonzero_initializer_is_detected(examples):
    faulty = TUTORIALS["zero-init-mlp"].replace_assignments(
        initial_weights=INITIALIZERS["small-normal"]
    )
    assert fidelity.find_initializer_mismatches(faulty, examples) == ["W1", "W2"]


def test_wrong_initializer_scale_is_detected(examples):
    faulty = TUTORIALS["deep-net"].replace_assignments(
        initial_weights="tf.random_normal_initializer(stddev=0.9)"
    )
    assert "W1" in fidelity.find_initializer_mismatches(faulty, examples)
