import numpy as np
import pytest

from tf1_mnist import InputError
from tf1_mnist.migration.codegen.keras.formatting import format_literal
from tf1_mnist.migration.programs.schedules import schedule_of

STEP = np.arange(3000)
CASES = {
    "0.01": (np.full(3000, 0.01), []),
    "ExponentialDecay(0.8, decay_steps=550, decay_rate=0.99)": (
        0.8 * 0.99 ** (STEP / 550),
        [0.8, 550, 0.99],
    ),
    "ExponentialDecay(0.01, decay_steps=859.375, decay_rate=0.95, staircase=True)": (
        0.01 * 0.95 ** (STEP * 64 // 55000),
        [0.01, 64, 55000, 0.95],
    ),
    "ExponentialDecay(0.1, decay_steps=600, decay_rate=0.5, staircase=True)": (
        0.1 * 0.5 ** (STEP // 600),
        [],
    ),
    "InverseTimeDecay(0.01, decay_steps=1, decay_rate=1e-6)": (0.01 / (1 + 1e-6 * STEP), [1e-6]),
    "InverseTimeDecay(0.001, decay_steps=1, decay_rate=0.0001)": (
        0.001 / (1 + 1e-4 * STEP[:100]),
        [1e-4],
    ),
    "PolynomialDecay(0.1, 2000, 0.001, power=2.0)": (
        0.099 * (1 - np.minimum(STEP / 2000, 1)) ** 2 + 0.001,
        [0.1, 2000, 0.001, 2],
    ),
    "PiecewiseConstantDecay([999, 2499], [0.1, 0.03, 0.02])": (
        np.select([STEP < 1000, STEP < 2500], [0.1, 0.03], 0.02),
        [],
    ),
    "DecayToFloor()": (0.0001 + 0.0029 * np.exp(-STEP / 2000), []),
}


@pytest.mark.parametrize("expected", CASES)
def test_a_schedule_is_written_as_its_author_would(expected):
    rates, constants = CASES[expected]
    found = schedule_of(np.float32(rates), constants)
    assert format_literal(found.value).removeprefix("keras.optimizers.schedules.") == expected


def test_a_decay_to_a_floor_keeps_its_round_numbers():
    found = schedule_of(np.float32(CASES["DecayToFloor()"][0]))
    assert '0.0001 + 0.0029 * ops.exp(-ops.cast(step, "float32") / 2000.0)' in found.definition


def test_rates_that_follow_no_rule_are_refused():
    with pytest.raises(InputError, match="none of Keras' schedules"):
        schedule_of(np.random.RandomState(0).rand(3000))
