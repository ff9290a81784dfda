"""Tests whether a notebook's recorded numbers are consistent with a series of seeded runs."""

import decimal
import enum
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tf1_mnist import student_t
from tf1_mnist.runner.notebooks.comparison import (
    ComparedLine,
    compute_difference,
    extract_numbers,
    get_line_template,
)
from tf1_mnist.tolerances import RECORDED_DRIFT_TOLERANCE, RECORDED_ROUNDING_TOLERANCE

MIN_RUNS = 3
FALSE_ALARM_RATE = 0.01
"""The share of correct notebooks that may be called inconsistent, if their noise is normal."""


class Consistency(str, enum.Enum):
    """The verdict on a recorded number, from best to worst."""

    CONSISTENT = "consistent"
    UNDECIDED = "cannot decide"
    INCONSISTENT = "inconsistent"


@dataclass(frozen=True)
class EvaluatedNumber:
    """One recorded number, its values in the new runs, and the verdict on it."""

    cell: int
    line: str
    position: int
    """Among the numbers of the line, from 1."""
    recorded: float
    fresh: tuple[float, ...]
    """From each run that printed the line."""
    allowed: tuple[float, float] | None
    """A recorded value outside this range is inconsistent."""
    verdict: Consistency


def get_worst_verdict(numbers: Iterable[EvaluatedNumber]) -> Consistency:
    """Return the worst verdict among `numbers`, or `UNDECIDED` if there are none."""
    verdicts = (number.verdict for number in numbers)
    return max(verdicts, key=list(Consistency).index, default=Consistency.UNDECIDED)


def evaluate_numbers(runs: Sequence[Sequence[ComparedLine]]) -> tuple[EvaluatedNumber, ...]:
    """Return a verdict on each recorded number.

    Args:
        runs: For each run, its comparison with the same recorded lines.
    """
    samples = []
    for comparisons in zip(*runs, strict=True):
        printed = [extract_numbers(line.fresh) for line in comparisons if line.fresh is not None]
        line_varies = any(numbers != printed[0] for numbers in printed)
        for index, text in enumerate(extract_numbers(comparisons[0].recorded)):
            fresh = [numbers[index] for numbers in printed]
            samples.append(_Sample(comparisons[0], index, text, fresh, line_varies=line_varies))

    # A few runs can agree by chance on a coarse metric, such as a batch's accuracy. So a number's
    # standard deviation is at least the median one among the numbers of its size in its column.
    columns = defaultdict(list)
    for sample in samples:
        if sample.deviation:
            columns[sample.column].append(sample.deviation)
    min_deviations = {column: float(np.median(values)) for column, values in columns.items()}
    test_count = sum(sample.column in min_deviations for sample in samples)
    significance_level = FALSE_ALARM_RATE / max(1, test_count)
    return tuple(
        sample.evaluate_number(min_deviations.get(sample.column, 0.0), significance_level)
        for sample in samples
    )


class _Sample:
    """The values that the runs printed for one recorded number."""

    def __init__(
        self, line: ComparedLine, index: int, recorded: str, fresh: list[str], *, line_varies: bool
    ) -> None:
        self._line, self._index = line, index
        self._recorded, self._fresh = float(recorded), tuple(map(float, fresh))
        self._finite = [value for value in self._fresh if math.isfinite(value)]
        resolution = min(filter(None, map(_get_resolution, [recorded, *fresh])), default=0.0)
        # In a line that varies, a number may vary in unprinted digits and round to its neighbor.
        self._printing_error = resolution if line_varies else resolution / 2
        magnitude = round(math.log10(max(map(abs, self._finite), default=0.0) or 1))
        self.column = line.cell, get_line_template(line.recorded), index, magnitude
        self.deviation = None
        if len(self._finite) >= MIN_RUNS:
            # The subtraction makes the standard deviation of equal values exactly 0.
            self.deviation = float(np.std(np.subtract(self._finite, self._finite[0]), ddof=1))

    def evaluate_number(self, min_deviation: float, significance_level: float) -> EvaluatedNumber:
        allowed = None
        if self.deviation is not None and math.isfinite(self._recorded):
            deviation = max(self.deviation, min_deviation)
            allowed, verdict = self._test_interval(deviation, significance_level)
        elif any(compute_difference(self._recorded, value) == 0 for value in self._fresh):
            verdict = Consistency.CONSISTENT
        elif len(self._fresh) < MIN_RUNS or not math.isfinite(self._recorded) or self._finite:
            verdict = Consistency.UNDECIDED
        else:
            verdict = Consistency.INCONSISTENT
        return EvaluatedNumber(
            cell=self._line.cell,
            line=self._line.recorded,
            position=self._index + 1,
            recorded=self._recorded,
            fresh=self._fresh,
            allowed=allowed,
            verdict=verdict,
        )

    def _test_interval(
        self, deviation: float, significance_level: float
    ) -> tuple[tuple[float, float], Consistency]:
        from scipy.special import ndtri  # Slow to import, and only `--repeat` needs it.

        mean, run_count = float(np.mean(self._finite)), len(self._finite)
        # Student's t allows for a deviation that a few runs underestimate. The normal quantile,
        # which it approaches with more runs, treats the deviation as exact.
        t_width = student_t.compute_prediction_half_width(deviation, run_count, significance_level)
        normal_quantile = float(ndtri(1 - significance_level / 2))
        normal_width = normal_quantile * deviation * math.sqrt(1 + 1 / run_count)
        allowed = self._compute_interval(t_width, RECORDED_ROUNDING_TOLERANCE)
        normal_interval = self._compute_interval(normal_width, RECORDED_ROUNDING_TOLERANCE)
        is_near = compute_difference(mean, self._recorded) <= RECORDED_DRIFT_TOLERANCE
        if deviation <= RECORDED_ROUNDING_TOLERANCE * abs(mean):
            # Seeds change nothing here, so they cannot show how far a long run's rounding drifts.
            allowed, is_near = self._compute_interval(0.0, RECORDED_DRIFT_TOLERANCE), False
        if normal_interval[0] <= self._recorded <= normal_interval[1]:
            return allowed, Consistency.CONSISTENT
        if allowed[0] <= self._recorded <= allowed[1]:
            return allowed, Consistency.CONSISTENT if is_near else Consistency.UNDECIDED
        return allowed, Consistency.INCONSISTENT

    def _compute_interval(self, half_width: float, tolerance: float) -> tuple[float, float]:
        """Return the interval around the mean, widened by a relative `tolerance` for rounding."""
        mean = float(np.mean(self._finite))
        margin = tolerance * abs(mean) + self._printing_error
        upper_width = half_width
        if min(self._finite) > 0:
            # Losses are skewed, so a positive number also gets its range on a logarithmic scale.
            upper_width = max(half_width, mean * math.expm1(min(half_width / mean, 2.0)))
        return mean - half_width - margin, mean + upper_width + margin


def _get_resolution(text: str) -> float:
    """Return the value of a number's last printed decimal, or 0 for an integer, which is exact."""
    exponent = decimal.Decimal(text).as_tuple().exponent
    return 10.0**exponent if isinstance(exponent, int) and -300 < exponent < 0 else 0.0
