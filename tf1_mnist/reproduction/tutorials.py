"""Each tutorial's published metrics, and the claims about a full run of its port."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import mean
from typing import Any

import numpy as np

from tf1_mnist.data import read_data_sets
from tf1_mnist.reproduction.claims import (
    TEST_ACCURACY,
    TEST_IMAGE_COUNT,
    Claim,
    Fact,
    Limits,
    Metric,
    Range,
    create_cost_reader,
    create_parameter_claim,
)
from tf1_mnist.reproduction.distributions import AccuracyDistribution, CostDistribution
from tf1_mnist.reproduction.runs import RunMetrics, TrainingRun
from tf1_mnist.tolerances import FIRST_COST_TOLERANCE, RECORDED_LOG_TOLERANCE
from tf1_mnist.tutorials import PORTS
from tf1_mnist.tutorials.port import Port


@dataclass(frozen=True, kw_only=True)
class Tutorial(Port):
    """A port with its claims."""

    recorded: RunMetrics = field(default_factory=RunMetrics, repr=False)
    """What the author published."""
    claims: tuple[Claim, ...] = field(repr=False)
    explain: Callable[[TrainingRun], str] | None = field(default=None, repr=False)


def _create_tutorial(name: str, *claims: Claim, **details: Any) -> Tutorial:
    port = {
        attribute.name: getattr(PORTS[name], attribute.name)
        for attribute in dataclasses.fields(Port)
    }
    return Tutorial(claims=claims, **port | details)


# ---- logreg --------------------------------------------------------------------------------------
_LOGREG_RECORDED = RunMetrics(
    log={
        "cost": [
            1.175696451, 0.663900419, 0.552771695, 0.499163071, 0.466432349,
            0.443865036, 0.427105223, 0.413985028, 0.403404876, 0.394604479,
            0.387164015, 0.380704735, 0.375060849, 0.370122170, 0.365708844,
            0.361698887, 0.358026031, 0.354771941, 0.351715852, 0.348958879,
            0.346322152, 0.344010932, 0.341705960, 0.339644327, 0.337664640,
        ]
    },
    test_accuracy=0.9122,
)  # fmt: skip
LOGREG_FIRST_COST_ON_TF1 = 1.174406662


def _create_first_cost_claim(expected: float, basis: str, label: str) -> Metric:
    """Epoch 1 has no randomness: zero weights, and batches in file order."""
    limits = Limits(
        basis, lambda _: (expected - FIRST_COST_TOLERANCE, expected + FIRST_COST_TOLERANCE)
    )
    return Metric(label, create_cost_reader(0), decimal_places=9, limits=limits)


def compute_max_log_error(run: RunMetrics) -> float | None:
    """Return the largest absolute difference between the costs of `run` and the notebook's."""
    if run is _LOGREG_RECORDED:
        return None
    return float(np.abs(np.subtract(run.costs, _LOGREG_RECORDED.costs)).max())


_LOGREG = _create_tutorial(
    "logreg",
    _create_first_cost_claim(LOGREG_FIRST_COST_ON_TF1, "real TF1", "epoch 1 cost as on TF1"),
    # 200 reshuffles of the last two epochs had a skewness of -0.9, and the kurtosis of a gamma
    # distribution with -1.1.
    Metric(
        "epoch 25 cost as on TF1",
        create_cost_reader(-1),
        CostDistribution(skewness=-1.1),
        decimal_places=6,
    ),
    replace(TEST_ACCURACY, label="test accuracy as on TF1"),
    create_parameter_claim(784 * 10 + 10),
    recorded=_LOGREG_RECORDED,
    explain=lambda _: (
        "These rows are not compared with the author's results. The notebook's printed log fits "
        "this model without its bias (logreg-as-recorded), not the code printed above it."
    ),
)
_AS_RECORDED = _create_tutorial(
    "logreg-as-recorded",
    _create_first_cost_claim(_LOGREG_RECORDED.costs[0], "author", "epoch 1 cost"),
    Metric(
        "worst gap to 25 costs",
        compute_max_log_error,
        decimal_places=6,
        limits=Limits("author", lambda _: (0.0, RECORDED_LOG_TOLERANCE)),
    ),
    TEST_ACCURACY,
    create_parameter_claim(784 * 10),
    recorded=_LOGREG_RECORDED,
    explain=lambda _: "This is logreg without its bias: the model that the notebook's log fits.",
)


# ---- zero-init-mlp -------------------------------------------------------------------------------
def _get_predicted_class(run: TrainingRun) -> int:
    return int(run.confusion.sum(axis=0).argmax())


def _get_class_share(run: TrainingRun) -> Range:
    share = float(run.confusion[_get_predicted_class(run)].sum() / run.confusion.sum())
    return share, share


def _list_zero_variables(run: TrainingRun) -> str:
    return " ".join(name for name, values in run.weights.items() if not values.any())


def _explain_zero_gradients(run: TrainingRun) -> str:
    norms = ", ".join(f"{name} {norm:.2g}" for name, norm in run.gradient_norms.items())
    return (
        f"Why so poor? The largest gradient norms in this run were {norms}. W2 = 0 passes no "
        "gradient back to W1 and b1, and hidden outputs of 0 give W2 none. Only b2 learns, so "
        f"every image gets the same answer: here {_get_predicted_class(run)}. The usual answer "
        "is 1, the most common digit, which scores 0.1135."
    )


@functools.cache
def _compute_loader_facts() -> dict[str, str]:
    mnist = read_data_sets(one_hot=True, dtype=np.uint8)
    return {
        "train.images.shape": str(mnist.train.images.shape),
        "train.labels.shape": str(mnist.train.labels.shape),
        "test.images.shape": str(mnist.test.images.shape),
        "test.labels.shape": str(mnist.test.labels.shape),
        "train.labels[1]": str(mnist.train.labels[1].argmax()),
    }


def _create_loader_claim(label: str, expected: str) -> Fact:
    return Fact(
        label,
        expected,
        lambda _: _compute_loader_facts()[label],
        by_author=True,
        is_about_data=True,
    )


_ZERO_INIT_MLP = _create_tutorial(
    "zero-init-mlp",
    Metric(
        "accuracy = class share",
        TEST_ACCURACY.read,
        limits=Limits("its one answer's share", _get_class_share),
    ),
    Fact("classes predicted", "1", lambda run: str(run.confusion.any(axis=0).sum())),
    Fact("still exactly zero", "W1 b1 W2", _list_zero_variables),
    _create_loader_claim("train.images.shape", "(55000, 784)"),
    _create_loader_claim("train.labels.shape", "(55000, 10)"),
    _create_loader_claim("test.images.shape", "(10000, 784)"),
    _create_loader_claim("test.labels.shape", "(10000, 10)"),
    _create_loader_claim("train.labels[1]", "3"),
    create_parameter_claim(785 * 100 + 101 * 10),
    recorded=RunMetrics(test_accuracy=0.1135),
    explain=_explain_zero_gradients,
)

# ---- deep-net ------------------------------------------------------------------------------------
_DEEP_NET = _create_tutorial(
    "deep-net",
    # The skewness is that of 40 random initializations.
    Metric(
        "first epoch's loss",
        create_cost_reader(0),
        CostDistribution(skewness=0.55),
        decimal_places=0,
    ),
    Metric("last epoch's loss", create_cost_reader(-1), decimal_places=0),
    TEST_ACCURACY,
    create_parameter_claim(785 * 500 + 2 * 501 * 500 + 501 * 10),
)


# ---- lstm ----------------------------------------------------------------------------------------
def _create_mean_reader(name: str) -> Callable[[RunMetrics], float]:
    """Create a `Metric.read` for the mean of the metric `name` over all log lines but the first."""
    return lambda run: mean(run.log[name][1:])


_LSTM_RECORDED = RunMetrics(
    log={
        "accuracy": [0.1875, 0.78125, 0.875, 0.9375, 0.9375, 0.90625, 0.9375],
        "test_accuracy": [0.125, 0.84375, 0.75, 0.84375, 0.78125, 0.90625, 0.96875],
        "cost": [2.2979531, 0.8453380, 0.3727201, 0.2318337, 0.2576086, 0.3549469, 0.1679995],
        "test_cost": [2.3131700, 0.6402199, 0.6333990, 0.2615077, 0.5440127, 0.2391691, 0.0655889],
    }
)
_LSTM = _create_tutorial(
    "lstm",
    Fact("log lines", "7", lambda run: str(len(run.costs)), by_author=True),
    Metric("line 1 train cost", create_cost_reader(0)),
    Metric("lines 2–7 train cost", _create_mean_reader("cost")),
    Metric("lines 2–7 test cost", _create_mean_reader("test_cost")),
    Metric(
        "lines 2–7 test accuracy",
        _create_mean_reader("test_accuracy"),
        AccuracyDistribution(image_count=6 * 32, is_resampled=True),
    ),
    # Adam's last steps now and then cost several percent. This skewness is that of 224 error
    # counts, from 8 seeds at steps 1,580 to 1,850.
    replace(TEST_ACCURACY, distribution=AccuracyDistribution(TEST_IMAGE_COUNT, error_skewness=1.7)),
    create_parameter_claim(4 * (28 + 64 + 1) * 64 + 2 * 64 + 65 * 10),
    recorded=_LSTM_RECORDED,
)

TUTORIALS: dict[str, Tutorial] = {
    attribute.name: attribute
    for attribute in (_LOGREG, _AS_RECORDED, _ZERO_INIT_MLP, _DEEP_NET, _LSTM)
}
