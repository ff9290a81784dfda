"""Real TensorFlow 1's full runs, and the prediction intervals that they give.

The false-alarm rate is divided equally among the claims that have an interval (Bonferroni).
"""

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np

from tf1_mnist.reproduction.claims import Metric, Range
from tf1_mnist.reproduction.runs import RunMetrics
from tf1_mnist.reproduction.tutorials import TUTORIALS

FALSE_ALARM_RATE = 1e-3
"""The probability that a correct run of all tutorials, with one seed, leaves any interval."""


@functools.cache
def load_tf1_recordings() -> dict[str, Any]:
    """Return, for each tutorial, the `versions` that it ran on and its `runs`, one per seed."""
    return json.loads(Path(__file__).with_name("tf1_runs.json").read_bytes())


def get_tf1_runs(name: str) -> list[RunMetrics]:
    """Return the recorded runs of the tutorial `name`."""
    runs = load_tf1_recordings()[name]["runs"]
    return [RunMetrics(run["log"], run["test_accuracy"]) for run in runs]


def get_tf1_values(name: str, metric: Metric) -> np.ndarray:
    """Return the value of `metric` in each recorded run of the tutorial `name`."""
    return np.array([metric.read(run) for run in get_tf1_runs(name)])


def get_interval_metrics() -> list[tuple[str, Metric]]:
    """Return the claims that have a prediction interval, each with its tutorial's name."""
    return [
        (name, claim)
        for name, tutorial in TUTORIALS.items()
        for claim in tutorial.claims
        if isinstance(claim, Metric) and claim.limits is None
    ]


def get_significance_level() -> float:
    """Return one interval's share of `FALSE_ALARM_RATE`."""
    return FALSE_ALARM_RATE / len(get_interval_metrics())


def compute_prediction_interval(name: str, metric: Metric) -> Range:
    """Return the range of `metric` for one more run of the tutorial `name` on real TensorFlow 1."""
    # A tutorial may refine the distribution of a metric that several tutorials share.
    refined = (
        claim
        for tutorial_name, claim in get_interval_metrics()
        if tutorial_name == name and claim.read is metric.read
    )
    distribution = next(refined, metric).distribution
    low, high = distribution.compute_interval(
        get_tf1_values(name, metric), get_significance_level()
    )
    return float(low), float(high)
