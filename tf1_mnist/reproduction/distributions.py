"""Models of how a metric varies between seeds, and their prediction intervals.

An interval is for one more run, given a few recorded ones. Each of its limits is exceeded with a
probability of at most half the significance level. `values` holds the recorded runs in its last
axis; any other axes hold independent recordings, as in a simulation.
"""

import functools
from dataclasses import dataclass

import numpy as np

from tf1_mnist.student_t import compute_prediction_half_width

Interval = tuple[np.ndarray, np.ndarray]

_SIMULATED_RECORDING_COUNT = 100_000


@dataclass(frozen=True)
class CostDistribution:
    """A positive metric whose distribution lies between the normal and the log-normal one.

    A mean of per-image losses is gamma-like. A log-normal lower limit would be too high for it,
    and a normal upper limit too low, so each limit comes from the other model.
    """

    skewness: float = 0.0
    """A measured skewness outside that range, which widens the side of the long tail."""

    def compute_interval(self, values: np.ndarray, significance_level: float) -> Interval:
        """Return the lower and upper limits for one more cost."""
        low, high = _compute_linear_interval(values, significance_level, self.skewness)
        _, log_high = _compute_linear_interval(np.log(values), significance_level)
        return np.maximum(low, 0.0), np.maximum(high, np.exp(log_high))


@dataclass(frozen=True)
class AccuracyDistribution:
    """An accuracy, modeled as a count of errors with a dispersion that is estimated from the runs.

    The interval is computed on the arcsine scale, where a binomial count has a constant variance
    and zero errors are an ordinary value. Its limits are rounded outward to integer counts.
    """

    image_count: int
    is_resampled: bool = False
    """Whether each run scores other images, so that the variance is at least the binomial one.
    On a fixed test set it can be far smaller, because runs misclassify the same images."""
    error_skewness: float = 0.0
    """The measured skewness of the error count, which widens the side of low accuracies."""

    def compute_interval(self, values: np.ndarray, significance_level: float) -> Interval:
        """Return the lower and upper limits for one more accuracy."""
        run_count, error_counts = values.shape[-1], np.rint((1 - values) * self.image_count)
        angles = self._convert_to_angle(error_counts)
        mean = angles.mean(-1)
        if self.is_resampled:
            min_deviation = 0.5 / np.sqrt(self.image_count + 0.5)
        else:  # One error, so that a few equal counts do not give an interval of width zero.
            mean_count = np.minimum(error_counts.mean(-1), self.image_count - 1)
            min_deviation = self._convert_to_angle(mean_count + 1) - self._convert_to_angle(
                mean_count
            )
        deviation = np.maximum(angles.std(-1, ddof=1), min_deviation)
        half_width = _compute_limit_factor(run_count, significance_level, 0.0) * deviation
        min_errors = self._convert_to_count(mean - half_width)
        max_errors = self._convert_to_count(mean + half_width)
        if not self.is_resampled:
            # Most errors are common to all runs, so the count can be symmetric or long-tailed.
            low, high = _compute_linear_interval(
                error_counts, significance_level, self.error_skewness
            )
            min_errors, max_errors = np.minimum(min_errors, low), np.maximum(max_errors, high)
        # Half a count further, so that no accuracy equals a limit and depends on its rounding.
        low = 1 - (np.ceil(max_errors) + 0.5) / self.image_count
        high = 1 - (np.floor(min_errors) - 0.5) / self.image_count
        return np.clip(low, 0, 1), np.clip(high, 0, 1)

    def _convert_to_angle(self, error_count: np.ndarray) -> np.ndarray:
        """Apply Anscombe's transform."""
        return np.arcsin(np.sqrt((error_count + 3 / 8) / (self.image_count + 3 / 4)))

    def _convert_to_count(self, angle: np.ndarray) -> np.ndarray:
        return np.sin(np.clip(angle, 0, np.pi / 2)) ** 2 * (self.image_count + 3 / 4) - 3 / 8


Distribution = CostDistribution | AccuracyDistribution


def _compute_linear_interval(
    values: np.ndarray, significance_level: float, skewness: float = 0.0
) -> Interval:
    run_count, mean, deviation = values.shape[-1], values.mean(-1), values.std(-1, ddof=1)
    below = _compute_limit_factor(run_count, significance_level, max(-skewness, 0.0))
    above = _compute_limit_factor(run_count, significance_level, max(skewness, 0.0))
    return mean - below * deviation, mean + above * deviation


@functools.cache
def _compute_limit_factor(run_count: int, significance_level: float, skewness: float) -> float:
    """Return how many sample standard deviations lie between the sample mean and one limit.

    This is Student's t for a skewness of 0. Otherwise it is the same quantile in the long tail of
    a shifted gamma distribution, which has no closed form.
    """
    if not skewness:
        return compute_prediction_half_width(1.0, run_count, significance_level)
    # SciPy is slow to import, and `train` does not need it.
    from scipy.optimize import brentq
    from scipy.special import gammaincc

    shape, rng = 4 / skewness**2, np.random.default_rng(0)
    recordings = rng.gamma(shape, size=(_SIMULATED_RECORDING_COUNT, run_count))
    means, deviations = recordings.mean(-1), recordings.std(-1, ddof=1)

    def compute_excess_rate(factor: float) -> float:
        return gammaincc(shape, means + factor * deviations).mean() - significance_level / 2

    return brentq(compute_excess_rate, 0, 1000, xtol=1e-2)
