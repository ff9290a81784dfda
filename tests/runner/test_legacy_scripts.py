"""The reference scripts, unmodified, against the prediction intervals from real TF1's runs."""

from pathlib import Path

import numpy as np
import pytest
from recorder.full_runs import parse_metrics

from tf1_mnist import data, runner
from tf1_mnist.reproduction import prediction_intervals
from tf1_mnist.reproduction.claims import Metric
from tf1_mnist.reproduction.runs import RunMetrics
from tf1_mnist.reproduction.tutorials import TUTORIALS

pytestmark = pytest.mark.full

SCRIPTS = Path(__file__).parents[2] / "legacy_ref"


def run_to_completion(script, **options):
    result = runner.run(SCRIPTS / script, capture=True, seed=0, **options)
    assert (result.exit_status, result.stderr) == (0, "")
    printed = parse_metrics(result.stdout)
    return RunMetrics(printed["log"], printed["test_accuracy"])


@pytest.mark.parametrize(
    "name, script, options",
    [
        ("logreg", "logreg.py", {"python": 2, "loader_era": "early"}),
        ("deep-net", "deep_net.py", {"loader_era": "late"}),
        ("lstm", "lstm.py", {"loader_era": "late"}),
    ],
)
def test_every_metric_is_within_its_prediction_interval(name, script, options):
    run = run_to_completion(script, **options)
    metrics = [claim for claim in TUTORIALS[name].claims if isinstance(claim, Metric)]
    assert metrics
    for metric in metrics:
        low, high = (
            metric.limits.get_range(run)
            if metric.limits
            else prediction_intervals.compute_prediction_interval(name, metric)
        )
        assert low <= metric.read(run) <= high, metric.label


def test_zero_initialized_network_predicts_a_single_class():
    run = run_to_completion("zero_init_mlp.py", python=2, loader_era="early")
    assert run.test_accuracy in np.bincount(data.load_dataset().test_labels) / 10_000
