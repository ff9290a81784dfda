"""The verdict's logic, on traces of a linear model that NumPy trains with Adam."""

import dataclasses

import numpy as np
import pytest

from tf1_mnist.instrumentation.trace import Sample, Step, Trace
from tf1_mnist.verification.trace_comparison import compare_traces

pytestmark = pytest.mark.unit


def train_model(
    seed=0, order=0, rate=0.01, epsilon=1e-8, scale=1.0, noise=0, late_error=0.0, steps=5, name="w"
):
    """`noise` seeds each gradient's rounding error; `late_error` adds a large one from step 3."""
    weights = np.random.RandomState(seed).randn(20)
    batches, rounding = np.random.RandomState(order), np.random.RandomState(noise)
    mean = square = 0
    recorded_steps = []
    for number in range(1, steps + 1):
        x = batches.rand(8, 20)
        x[:, :5] = 0  # These weights' gradients are nothing but rounding.
        gradient = scale * x.T @ (x @ weights) / 8 + 1e-8 * rounding.randn(20)
        gradient *= 1 + late_error * (number >= 3) * rounding.randn(20)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        after = weights - rate * mean / (np.sqrt(square) + epsilon)
        samples = ([Sample(name, (20,), values)] for values in (weights, after, gradient))
        inputs = [Sample("x:0", x.shape, x.ravel())]
        recorded_steps.append(
            Step(np.mean((x @ weights) ** 2), [name], [name], [], *samples, inputs)
        )
        weights = after
    return Trace(recorded_steps, "stopped")


def get_verdict(candidate, rerun=None):
    result = compare_traces(train_model(), candidate, lambda: rerun or train_model(noise=2))
    return result.verdict, result.step, result.variable


def test_rounding_that_adam_turns_into_full_steps_is_no_difference():
    assert get_verdict(train_model(noise=1)) == ("same", None, None)


def test_other_names_alone_are_no_difference():
    assert get_verdict(train_model(name="dense/kernel"))[0] == "same"


@pytest.mark.parametrize(
    "injected, quantity, variable",
    [
        ({"seed": 1}, "initial weights", "w"),
        ({"order": 1}, "batch", "x:0"),
        ({"scale": 1.01}, "gradient", "w"),
        ({"rate": 0.0101}, "update", "w"),
        ({"epsilon": 1e-4}, "update", "w"),
    ],
)
def test_an_injected_difference_is_named_where_it_starts(injected, quantity, variable):
    result = compare_traces(
        train_model(), train_model(noise=1, **injected), lambda: train_model(noise=2)
    )
    assert (result.verdict, result.step, result.variable) == ("differs", 1, variable)
    assert result.detail.startswith(quantity)


def test_a_late_difference_is_found():
    assert get_verdict(train_model(late_error=0.1)) == ("differs", 3, "w")


def test_a_small_error_in_a_gradient_that_has_agreed_before_is_inconclusive():
    assert get_verdict(train_model(late_error=0.003)) == ("inconclusive", 3, "w")


def test_a_difference_that_tf1_shows_against_itself_is_inconclusive():
    assert get_verdict(train_model(late_error=0.1), train_model(late_error=0.1, noise=2)) == (
        "inconclusive",
        3,
        "w",
    )


def test_batches_that_tf1_does_not_repeat_are_inconclusive_but_excuse_no_weights():
    assert get_verdict(train_model(order=1), train_model(order=2))[0] == "inconclusive"
    assert get_verdict(train_model(seed=1, order=1), train_model(order=2))[0] == "differs"


@pytest.mark.parametrize("scale, expected", [(1.003, "inconclusive"), (1.1, "differs")])
def test_fused_batch_normalization_excuses_only_a_small_error(scale, expected):
    steps = [
        dataclasses.replace(step, has_fused_batch_norm=True)
        for step in train_model(scale=scale).steps
    ]
    assert get_verdict(Trace(steps, "stopped"))[0] == expected


def test_a_race_excuses_only_what_it_can_reach():
    def create_racing_trace(**injected):
        steps = [
            dataclasses.replace(step, races=["gradient"]) for step in train_model(**injected).steps
        ]
        return Trace(steps, "stopped")

    assert get_verdict(create_racing_trace(scale=2))[0] == "inconclusive"
    assert get_verdict(create_racing_trace(rate=0.02))[0] == "differs"
    other_loss = [dataclasses.replace(step, loss=9) for step in create_racing_trace(scale=2).steps]
    assert get_verdict(Trace(other_loss, "stopped"))[0] == "differs"


def test_a_perturbed_zero_does_not_indicate_a_race():
    def add_bias(trace, value):
        first = trace.steps[0]
        bias = Sample("b", (1,), np.array([value]))
        step = dataclasses.replace(first, before=[*first.before, bias], after=[*first.after, bias])
        return Trace([step], "stopped")

    reference, candidate = add_bias(train_model(), 0), add_bias(train_model(order=1), 0)
    assert (
        compare_traces(reference, candidate, lambda: add_bias(train_model(), 1e-45)).verdict
        == "differs"
    )


def test_weights_that_are_not_finite_differ():
    assert get_verdict(train_model(rate=np.nan)) == ("differs", 1, "w")


def test_other_moving_averages_differ():
    def create_trace_with_average(value):
        average = [Sample("moving_mean", (1,), np.array([value]))]
        return Trace([dataclasses.replace(train_model().steps[0], state=average)], "stopped")

    result = compare_traces(
        create_trace_with_average(0.1),
        create_trace_with_average(1.0),
        lambda: create_trace_with_average(0.1),
    )
    assert (result.verdict, result.variable) == ("differs", "moving_mean")


def test_a_missing_variable_differs():
    candidate = Trace(
        [dataclasses.replace(step, before=[]) for step in train_model().steps], "stopped"
    )
    assert get_verdict(candidate) == ("differs", 1, "w")


@pytest.mark.parametrize(
    "ending, expected", [("finished", "differs"), ("timed out", "inconclusive")]
)
def test_fewer_steps_are_never_the_same(ending, expected):
    assert get_verdict(Trace(train_model(steps=2).steps, ending))[0] == expected


def test_weights_that_never_move_are_a_fault():
    trace = Trace(
        [dataclasses.replace(step, changed_weights=[]) for step in train_model().steps], "stopped"
    )
    assert (train_model().fault, str(trace.fault)) == (None, "no weight moves in 5 steps")


def add_average(trace, decay, name="w/ExponentialMovingAverage"):
    average, steps = trace.steps[0].before[0].values, []
    for step in trace.steps:
        average = decay * average + (1 - decay) * step.after[0].values
        steps.append(dataclasses.replace(step, state=[Sample(name, (20,), average)]))
    return Trace(steps, "stopped")


@pytest.mark.parametrize("decay, expected", [(0.99, "same"), (0.5, "differs"), (0.98, "differs")])
def test_the_decay_of_a_weight_average_is_compared_even_at_a_small_learning_rate(decay, expected):
    reference = add_average(train_model(rate=1e-5), 0.99)
    candidate = add_average(train_model(rate=1e-5, noise=1), decay)
    assert compare_traces(reference, candidate, lambda: reference).verdict == expected


def test_state_without_a_counterpart_is_never_the_same():
    assert get_verdict(add_average(train_model(), 0.99))[0] == "inconclusive"
    assert get_verdict(add_average(train_model(late_error=0.1), 0.99))[0] == "differs"
