"""Two-sample tests. Each rejects a true hypothesis with a probability of about 1e-7 or less."""

import math

import numpy as np

SIGNIFICANCE_LEVEL = 1e-7
"""A comparison makes up to a few hundred tests, so it has a false alarm in about 1 of 10,000."""
CRITICAL_Z_SCORE = 6.0
_MAX_SAMPLE_SIZE = 200_000
_MIN_VARIANCE_SAMPLE_SIZE = 200


def compute_ks_distance(first: np.ndarray, second: np.ndarray, tolerance: float = 0) -> float:
    """Return the Kolmogorov-Smirnov distance. Values within `tolerance` count as equal."""
    first, second = np.sort(first), np.sort(second)
    distance = 0.0
    for lower, upper in ((first, second), (second, first)):
        lower_shares = np.searchsorted(lower, lower, side="right") / len(lower)
        upper_shares = np.searchsorted(upper, lower + tolerance, side="right") / len(upper)
        distance = max(distance, float((lower_shares - upper_shares).max()))
    return distance


def fails_ks_test(first: np.ndarray, second: np.ndarray, tolerance: float = 0) -> bool:
    """Return whether two flat samples come from different distributions."""
    scale = (1 / len(first) + 1 / len(second)) / 2
    critical_distance = math.sqrt(-math.log(SIGNIFICANCE_LEVEL / 2) * scale)
    return compute_ks_distance(first, second, tolerance) > critical_distance


def have_different_distributions(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether two arrays of independent draws differ in shape, range or scale."""
    first, second = _take_sample(first), _take_sample(second)
    return (
        fails_ks_test(first, second)
        or _has_longer_tail(first, second)
        or _has_longer_tail(second, first)
        or _fails_variance_test(first, second)
    )


def _take_sample(array: np.ndarray) -> np.ndarray:
    values = np.asarray(array).ravel()
    if len(values) > _MAX_SAMPLE_SIZE:
        # Distinct indices that do not fall into step with any axis.
        values = values[
            np.unique(np.random.RandomState(0).randint(len(values), size=_MAX_SAMPLE_SIZE))
        ]
    return values.astype(float)


def _has_longer_tail(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether too many of the largest magnitudes are `first`'s, as a truncation shows."""
    count = int((np.abs(first) > np.abs(second).max()).sum())
    ranks = np.arange(count)
    log_probability = np.log((len(first) - ranks) / (len(first) + len(second) - ranks)).sum()
    return bool(log_probability < math.log(SIGNIFICANCE_LEVEL))


def _fails_variance_test(first: np.ndarray, second: np.ndarray) -> bool:
    if min(len(first), len(second)) < _MIN_VARIANCE_SAMPLE_SIZE:
        return False
    if not (first.var() and second.var()):
        return first.var() != second.var()
    kurtosis = max(np.mean((x - x.mean()) ** 4) / x.var() ** 2 for x in (first, second))
    standard_error = math.sqrt((kurtosis - 0.9) * (1 / len(first) + 1 / len(second)))
    return abs(math.log(first.var() / second.var())) > CRITICAL_Z_SCORE * standard_error
