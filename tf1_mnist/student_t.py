"""The Student-t prediction interval for one more sample from a normal distribution."""

import math


def compute_prediction_half_width(
    standard_deviation: float, sample_count: int, significance_level: float
) -> float:
    """Return half the width of a two-sided prediction interval around the sample mean.

    Args:
        standard_deviation: The sample standard deviation (`ddof=1`).
        sample_count: The number of samples, at least 2.
        significance_level: The probability that one more sample falls outside the interval.
    """
    from scipy.special import stdtrit  # Slow to import, and most commands do not need it.

    quantile = float(stdtrit(sample_count - 1, 1 - significance_level / 2))
    return quantile * standard_deviation * math.sqrt(1 + 1 / sample_count)
