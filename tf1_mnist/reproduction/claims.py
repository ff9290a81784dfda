"""The two types of claim about a tutorial's full run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from tf1_mnist.reproduction.distributions import (
    AccuracyDistribution,
    CostDistribution,
    Distribution,
)
from tf1_mnist.reproduction.runs import RunMetrics, TrainingRun

Range = tuple[float, float]


class Limits(NamedTuple):
    """An accepted range that is not a prediction interval."""

    basis: str
    """The source of the range, in a few words."""
    get_range: Callable[[TrainingRun], Range]


@dataclass(frozen=True)
class Metric:
    """A number that must be within `limits`, or else in the interval from real TF1's runs."""

    label: str
    read: Callable[[RunMetrics], float | None]
    distribution: Distribution = field(default_factory=CostDistribution)
    decimal_places: int = 4
    limits: Limits | None = None


@dataclass(frozen=True)
class Fact:
    """A value that must equal `expected`, for every seed."""

    label: str
    expected: str
    measure: Callable[[TrainingRun], str]
    by_author: bool = False
    is_about_data: bool = False


Claim = Metric | Fact


def create_cost_reader(index: int) -> Callable[[RunMetrics], float | None]:
    """Create a `Metric.read` for the logged cost at `index`."""
    return lambda run: run.costs[index] if run.costs else None


def create_parameter_claim(expected: int) -> Fact:
    """Create the claim that a model has `expected` trainable parameters."""
    return Fact("parameters", f"{expected:,}", lambda run: f"{run.parameters:,}")


TEST_IMAGE_COUNT = 10_000
TEST_ACCURACY = Metric(
    "test accuracy", lambda run: run.test_accuracy, AccuracyDistribution(TEST_IMAGE_COUNT)
)
