from collections import Counter

import numpy as np
import pytest
from recorder.subjects import SUBJECTS
from scipy import stats

from tf1_mnist import TUTORIALS
from tf1_mnist.reproduction import prediction_intervals
from tf1_mnist.reproduction.distributions import AccuracyDistribution, CostDistribution
from tf1_mnist.reproduction.tutorials import LOGREG_FIRST_COST_ON_TF1, compute_max_log_error

METRICS = {
    f"{name}: {metric.label}": (name, metric)
    for name, metric in prediction_intervals.get_interval_metrics()
}
every_metric = pytest.mark.parametrize(("name", "metric"), METRICS.values(), ids=METRICS)
SIGNIFICANCE_LEVEL = prediction_intervals.get_significance_level()
# The skewness that many more runs of a port showed than real TensorFlow 1 recorded. For an
# accuracy, it is that of the error count.
MEASURED_SKEWNESS = {
    ("logreg", "epoch 25 cost as on TF1"): -0.9,
    ("deep-net", "first epoch's loss"): 0.55,
    ("lstm", "test accuracy"): 1.7,
}


def create_populations(name, metric):
    """Create plausible distributions of a cost or an error count, with the recorded moments."""
    values, model = prediction_intervals.get_tf1_values(name, metric), metric.distribution
    if isinstance(model, AccuracyDistribution):
        values = (1 - values) * model.image_count
    mean, deviation = values.mean(), values.std(ddof=1)
    populations = {}
    if skewness := MEASURED_SKEWNESS.get((name, metric.label)):
        populations["measured"] = stats.pearson3(skewness, mean, deviation)
    if isinstance(model, CostDistribution):
        populations["normal"] = stats.truncnorm(-mean / deviation, np.inf, mean, deviation)
        populations["gamma"] = stats.gamma((mean / deviation) ** 2, scale=deviation**2 / mean)
        populations["log-normal"] = stats.lognorm(deviation / mean, scale=mean)
        return populations
    count, rate = model.image_count, mean / model.image_count
    populations["binomial"] = stats.binom(count, rate)
    # Seeds differ in their error rates, which multiplies the binomial variance by `dispersion`.
    dispersion = max(2, deviation**2 / (mean * (1 - rate)))
    concentration = (count - dispersion) / (dispersion - 1)
    populations["overdispersed"] = stats.betabinom(
        count, rate * concentration, (1 - rate) * concentration
    )
    if not model.is_resampled:
        # Most errors are common to all seeds, and each borderline image is a coin flip.
        borderline_count = round(4 * deviation**2)
        shared_count = round(mean - borderline_count / 2)
        populations["borderline images"] = stats.binom(borderline_count, 0.5, loc=shared_count)
    return populations


def assert_false_alarm_rates(model, population, run_count, recording_count=20_000):
    """Simulate recordings, and average the exact probability of a new run beyond each limit."""
    draws = population.rvs((recording_count, run_count), random_state=np.random.default_rng(1))
    if isinstance(model, AccuracyDistribution):
        low, high = model.compute_interval(1 - draws / model.image_count, SIGNIFICANCE_LEVEL)
        counts = np.arange(model.image_count + 1)
        if hasattr(population, "pmf"):
            cumulative = np.cumsum(population.pmf(counts))
        else:
            cumulative = population.cdf(counts + 0.5)
        accuracies = 1 - counts / model.image_count
        cumulative = np.concatenate([[0], cumulative])
        too_high = cumulative[np.searchsorted(-accuracies, -high, "left")]
        too_low = 1 - cumulative[np.searchsorted(-accuracies, -low, "right")]
    else:
        low, high = model.compute_interval(draws, SIGNIFICANCE_LEVEL)
        too_low, too_high = population.cdf(low), population.sf(high)
    for probabilities in (too_low, too_high):
        assert probabilities.mean() <= SIGNIFICANCE_LEVEL / 2 + 4 * stats.sem(probabilities)
    return too_low.mean(), too_high.mean()


@pytest.mark.parametrize("name", TUTORIALS)
def test_the_recording_has_the_planned_seeds_and_version(name):
    recording = prediction_intervals.load_tf1_recordings()[name]
    assert len({run["seed"] for run in recording["runs"]}) == SUBJECTS[name].seeds >= 10
    assert recording["versions"]["tensorflow"] == SUBJECTS[name].tensorflow


@every_metric
def test_false_alarm_rate_of_each_limit_is_within_its_share(name, metric):
    run_count = len(prediction_intervals.get_tf1_runs(name))
    for population in create_populations(name, metric).values():
        assert_false_alarm_rates(metric.distribution, population, run_count)


@pytest.mark.unit
@pytest.mark.parametrize("run_count", [3, 10])
@pytest.mark.parametrize("error_rate", [0.001, 0.02, 0.5])
@pytest.mark.parametrize("is_resampled", [False, True])
def test_false_alarm_rate_holds_for_few_runs_and_few_errors(run_count, error_rate, is_resampled):
    model = AccuracyDistribution(192, is_resampled=is_resampled)
    assert_false_alarm_rates(model, stats.binom(192, error_rate), run_count)


@pytest.mark.unit
def test_cost_interval_is_no_wider_than_its_significance_level_needs():
    """The lower limit is exact for a normal cost, and the upper one for a log-normal cost."""
    rng, level, count = np.random.default_rng(0), 0.05, 20_000
    normal, log_normal = rng.normal(10, 1, (count, 11)), rng.lognormal(size=(count, 11))
    low, _ = CostDistribution().compute_interval(normal[:, 1:], level)
    _, high = CostDistribution().compute_interval(log_normal[:, 1:], level)
    expected = count * level / 2
    for miss_count in ((normal[:, 0] < low).sum(), (log_normal[:, 0] > high).sum()):
        assert miss_count == pytest.approx(expected, abs=4 * np.sqrt(expected))


@pytest.mark.unit
def test_recording_without_errors_accepts_a_few_and_rejects_many():
    model = AccuracyDistribution(192, is_resampled=True)
    low, high = model.compute_interval(np.ones(20), SIGNIFICANCE_LEVEL)
    assert 0.9 < low < 1 - 3 / 192
    assert high == 1


@pytest.mark.unit
def test_lstm_batch_accuracy_accepts_8_errors_and_rejects_0_or_60():
    low, high = prediction_intervals.compute_prediction_interval(
        *METRICS["lstm: lines 2–7 test accuracy"]
    )
    assert [low <= 1 - errors / 192 <= high for errors in (0, 8, 60)] == [False, True, False]


@every_metric
def test_published_metrics_are_in_the_intervals_except_logregs(name, metric):
    low, high = prediction_intervals.compute_prediction_interval(name, metric)
    assert all(low <= value <= high for value in prediction_intervals.get_tf1_values(name, metric))
    author = metric.read(TUTORIALS[name].recorded)
    is_accuracy = isinstance(metric.distribution, AccuracyDistribution)
    if author is not None and not (name == "logreg" and is_accuracy):
        assert (low <= author <= high) == (name != "logreg")


def test_real_tf1_fits_the_notebooks_log_only_without_the_bias():
    errors = {
        name: [compute_max_log_error(run) for run in prediction_intervals.get_tf1_runs(name)]
        for name in ("logreg", "logreg-as-recorded")
    }
    assert max(errors["logreg-as-recorded"]) < 3e-4 < min(errors["logreg"])
    for run in prediction_intervals.get_tf1_runs("logreg"):
        assert run.costs[0] == pytest.approx(LOGREG_FIRST_COST_ON_TF1, abs=1e-9)


def test_zero_init_usually_scores_the_published_accuracy_on_real_tf1():
    scores = Counter(
        run.test_accuracy for run in prediction_intervals.get_tf1_runs("zero-init-mlp")
    )
    assert scores[0.1135] > scores.total() / 2
