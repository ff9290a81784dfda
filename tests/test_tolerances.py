import math

import numpy as np
import pytest

from tf1_mnist.tolerances import (
    MIN_TOLERANCE,
    compute_relative_error,
    compute_tolerance,
    perturb_by_one_ulp,
)

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("expected", "actual", "difference"),
    [
        ([1, -4], [2, -4], 0.25),
        (np.uint8([4]), np.uint8([3]), 0.25),
        (2.0, 3.0, 0.5),
        ([0, 0], [0, 0], 0),
        ([0, 0], [0, 1e-30], 1),
        ([], [], 0),
        ([1, 1], [1], math.inf),
        ([1, math.nan], [1, math.nan], math.inf),
        ([math.inf], [math.inf], math.inf),
    ],
)
def test_a_difference_is_relative_to_the_largest_expected_value(expected, actual, difference):
    assert compute_relative_error(expected, actual) == difference


def test_a_perturbation_is_one_ulp_in_either_direction():
    weights = np.full(100, 1.5, np.float32)
    perturbed = perturb_by_one_ulp({"W": weights}, np.random.RandomState(0))["W"]
    assert perturbed.dtype == np.float32
    assert set(perturbed - weights) == {-(2**-23), 2**-23}


def test_noise_raises_the_tolerance_and_never_lowers_it():
    assert list(compute_tolerance([0, 0.5])) == [MIN_TOLERANCE, 5]


def test_the_minimum_scale_applies_only_to_small_expected_values():
    assert compute_relative_error([1], [2], min_scale=10) == 0.1
    assert compute_relative_error([20], [30], min_scale=10) == 0.5
