"""The relative error between two results, and every tolerance that the package applies to it."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
MIN_TOLERANCE = 1e-5
"""The relative error that float32 sums in another order stay under."""
NOISE_MARGIN = 10
"""The factor by which an error may exceed the measured rounding noise."""
MAX_TOLERANCE = 1e-2
"""Noise never excuses more than this. A larger error that it explains is inconclusive."""

# Traces of two programs: `check --against-tf1` and `verify`.
STEP_TOLERANCE = 1e-4
"""For a step's batch, loss, gradients, updates and state. Float32 holds 1 - 0.999 only to 6e-5."""
STATE_UPDATE_TOLERANCE = 1e-2
"""For the change of a moving average in one step, which is a difference of close numbers."""
MIN_GRADIENT_SCALE = 1e-2
"""A gradient below this share of the step's largest is mostly the rounding of terms that cancel."""
RELU_FLIP_TOLERANCE = 5e-2
"""Ten times the error that one ReLU, flipped by rounding, caused in a public convnet's gradient."""
FINGERPRINT_TOLERANCE = 1e-5
"""For one example's random projection, beside the input's range. Other examples are far further."""

# The ports: `train --engine fused` and `reproduce`.
FUSED_STEP_TOLERANCE = 1e-3
"""Relative to the L1 norm of a variable's update. Adam turns a gradient that is only rounding
noise into a full step, so single elements cannot be compared."""
FIRST_COST_TOLERANCE = 1e-6
"""Absolute. Epoch 1 has no randomness, so only float32 rounding changes its mean cost."""
RECORDED_LOG_TOLERANCE = 3e-4
"""Absolute. Shuffling gives each epoch's cost a standard deviation of at most 5e-5."""

# The numbers that a notebook has recorded.
RECORDED_ROUNDING_TOLERANCE = 1e-4
"""The relative difference that the kernels of two TensorFlow versions may cause in one step."""
RECORDED_DRIFT_TOLERANCE = 0.01
"""The relative difference to which rounding may grow in a long run, and which passes as noise."""

# `convert`: recognizing layers, and verifying the translation.
ACTIVATION_MATCH_RELATIVE_TOLERANCE = 1e-6
"""Samples are computed in float64, but from constants that were rounded to float32."""
ACTIVATION_MATCH_ABSOLUTE_TOLERANCE = 1e-7
"""The rounding of float32 constants of order 1, where an activation's value is near 0."""
ALPHA_DROPOUT_MATCH_TOLERANCE = 1e-4
"""Relative. The rate is estimated from float32 constants, and is then rounded to six decimals."""
DROPOUT_DRAW_COUNT = 1000
"""The number of evenly spaced random draws on which a dropout's rate is measured."""
KEEP_FRACTION_TOLERANCE = 2 / DROPOUT_DRAW_COUNT
"""Absolute. The fraction of the evenly spaced draws that is kept is accurate to one draw."""
PER_SUMMAND_TOLERANCE = 2.0**-24
"""The relative error that each addition of a sequential float32 sum can contribute.

TensorFlow sums batch statistics sequentially. Perturbing the weights does not reveal that error,
because the sums of MNIST's many equal pixels drift in the same direction each time.
"""
MIN_BATCH_STATISTICS_TOLERANCE = 1e-4
"""The tolerance for few summands, since normalizing amplifies the error of a small variance."""

# `parity`.
INERT_GRADIENT_TOLERANCE = 1e-3
"""The size, relative to the model's largest gradient, under which an inert weight's counts as 0.

The gradient of a bias before batch normalization consists of rounding error alone.
"""
UPDATE_ULP_TOLERANCE = 4
"""The ULPs by which two new weights may differ, since the optimizers round at different points."""
INERT_WEIGHT_TOLERANCE = 1e-3
"""The relative change of the logits under which redrawing a weight counts as having no effect."""
CONV_BATCH_NORM_TOLERANCE = 1e-4
"""For values: the sums over 8 images' feature maps can lose 4e-4, and were seen to lose 2e-5."""
CONV_BATCH_NORM_GRADIENT_TOLERANCE = 1e-3
"""For gradients, whose terms mostly cancel: either side's was 2e-4 from the float64 result."""

# `migrate`.
SCHEDULE_MATCH_TOLERANCE = 2e-5
"""Relative. A schedule's constants are recovered from learning rates that are float32."""


def compute_relative_error(expected: ArrayLike, actual: ArrayLike, min_scale: float = 0) -> float:
    """Return the largest absolute error, divided by the largest expected magnitude.

    Args:
        expected: The reference values.
        actual: The values to compare with them.
        min_scale: A lower bound for the divisor. If the divisor is still 0, any error counts as 1.

    Returns:
        The relative error. It is infinite if the shapes differ, or either side is not finite.
    """
    expected, actual = np.asarray(expected), np.asarray(actual)
    if expected.shape != actual.shape:
        return math.inf
    with np.errstate(invalid="ignore"):
        error = float(np.max(np.abs(np.subtract(actual, expected, dtype=float)), initial=0))
    if not math.isfinite(error):
        return math.inf
    if not error:
        return 0.0
    return error / (max(float(np.max(np.abs(expected))), min_scale) or error)


def perturb_by_one_ulp(
    weights: Mapping[str, np.ndarray], rng: np.random.RandomState
) -> dict[str, np.ndarray]:
    """Return `weights` with each number moved to the next float, up or down at random."""
    return {
        name: np.nextafter(value, rng.choice([-np.inf, np.inf], value.shape).astype(value.dtype))
        for name, value in weights.items()
    }


def compute_tolerance(noise: ArrayLike, floor: float = MIN_TOLERANCE) -> np.ndarray:
    """Return the tolerance for a result that `perturb_by_one_ulp` changed by a relative `noise`."""
    return np.maximum(floor, NOISE_MARGIN * np.asarray(noise))
