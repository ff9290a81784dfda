"""Distinguishes a difference between two models from the rounding noise of either."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tf1_mnist.migration.parity_check.results import Location, Quantity, Stage
from tf1_mnist.tolerances import (
    INERT_GRADIENT_TOLERANCE,
    MAX_TOLERANCE,
    UPDATE_ULP_TOLERANCE,
    compute_relative_error,
    compute_tolerance,
)

Arrays = Sequence[np.ndarray]
ErrorFunction = Callable[[Arrays, Arrays], Sequence[float]]
"""Computes a relative error for each pair of expected and actual arrays."""


def select_worst_stage(stages: Iterable[Stage]) -> Stage:
    """Return the first that differs, else the first inconclusive one, else the largest difference.

    `stages` is consumed only up to the first that differs.
    """
    consumed = []
    for stage in stages:
        if stage.verdict == "differs":
            return stage
        consumed.append(stage)
    inconclusive = (stage for stage in consumed if not stage.agrees)
    return next(inconclusive, None) or max(consumed, key=lambda stage: stage.difference)


def compute_value_errors(expected: Arrays, actual: Arrays) -> list[float]:
    """Return the relative error of each array."""
    return list(map(compute_relative_error, expected, actual))


def compute_gradient_errors(
    inert_mask: Sequence[bool], expected: Arrays, actual: Arrays
) -> list[float]:
    """Return the relative errors, with 0 for an inert weight whose gradients are negligible."""
    threshold = INERT_GRADIENT_TOLERANCE * max(np.abs(gradient).max() for gradient in expected)
    errors = []
    for is_inert, reference, candidate in zip(inert_mask, expected, actual, strict=True):
        is_negligible = is_inert and np.abs([reference, candidate]).max() <= threshold
        errors.append(0.0 if is_negligible else compute_relative_error(reference, candidate))
    return errors


def compute_rounding_bound(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the absolute error that rounding can cause in each element of an updated weight."""
    return UPDATE_ULP_TOLERANCE * np.spacing(np.maximum(np.abs(before), np.abs(after)))


def compute_update_errors(before: Arrays, expected: Arrays, actual: Arrays) -> list[float]:
    """Return each new weight's error beyond its rounding bound, relative to the update."""
    errors = []
    for start, reference, candidate in zip(before, expected, actual, strict=True):
        excess = np.abs(candidate - reference) - compute_rounding_bound(start, reference)
        update = reference - start
        errors.append(compute_relative_error(update, update + np.maximum(excess, 0)))
    return errors


class Comparator:
    """Compares one quantity, and remembers the noise that it has measured at each location.

    Args:
        quantity: What the arrays are.
        locations: One for each array.
        min_tolerance: The tolerance before any noise is measured.
    """

    def __init__(
        self, quantity: Quantity, locations: Sequence[Location], min_tolerance: float
    ) -> None:
        self._quantity = quantity
        self._locations = locations
        self._min_tolerance = min_tolerance
        self._known_noise = np.zeros(len(locations))

    def compare_arrays(
        self,
        expected: Arrays,
        actual: Arrays,
        noise_samples: Iterable[Arrays] = (),
        compute_errors: ErrorFunction = compute_value_errors,
    ) -> Stage:
        """Return the result for the worst location.

        Args:
            expected: TF1's arrays.
            actual: Keras' arrays.
            noise_samples: TF1's arrays for weights one ULP away, consumed only as far as needed.
            compute_errors: The error measure.
        """
        for location, value in zip(self._locations, expected, strict=True):
            if not np.isfinite(value).all():
                doubt = "TF1's own result is not finite."
                return Stage(self._quantity, location, math.inf, self._min_tolerance, doubt)
        errors = np.array(compute_errors(expected, actual))
        sampled_noise = np.zeros_like(errors)
        samples = iter(noise_samples)
        while True:
            noise = np.maximum(self._known_noise, sampled_noise)
            stage = select_worst_stage(
                map(self._create_stage, self._locations, errors, noise, sampled_noise)
            )
            if stage.agrees:
                self._known_noise = noise
                return stage
            sample = next(samples, None)
            if sample is None:
                return stage
            sample_errors = np.nan_to_num(compute_errors(expected, sample), posinf=0)
            sampled_noise = np.maximum(sampled_noise, sample_errors)

    def _create_stage(
        self, location: Location, error: float, noise: float, sampled_noise: float
    ) -> Stage:
        tolerance = float(compute_tolerance(noise, self._min_tolerance))
        tolerance = min(tolerance, max(MAX_TOLERANCE, self._min_tolerance))
        stage = Stage(self._quantity, location, float(error), tolerance)
        if stage.agrees or error > compute_tolerance(sampled_noise, self._min_tolerance):
            return stage
        doubt = (
            f"Rounding alone moves TF1's own result by {sampled_noise:.1e}. "
            "Try other weights or batches."
        )
        return dataclasses.replace(stage, doubt=doubt)
