"""The statistics that compare two runs' examples, on simulated runs of one data set."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from tf1_mnist.instrumentation.probe.run_recording import RunRecorder
from tf1_mnist.verification.rewrites.data_comparison import InputComparison
from tf1_mnist.verification.rewrites.distribution_tests import have_different_distributions
from tf1_mnist.verification.rewrites.examples import ExampleTable, InputView, rank_counterparts
from tf1_mnist.verification.rewrites.recordings import RecordedRun

pytestmark = pytest.mark.unit

EXAMPLES = np.random.RandomState(0).randint(256, size=(2200, 3, 4))
EXAMPLE_COUNT, BATCH_SIZE = 2000, 40


def draw_epochs(random_state, step_count, example_count=EXAMPLE_COUNT):
    epochs = [random_state.permutation(example_count) for _ in range(step_count // 40 + 1)]
    return np.concatenate(epochs)[: step_count * BATCH_SIZE]


def draw_independently(random_state, step_count):
    return random_state.randint(EXAMPLE_COUNT, size=step_count * BATCH_SIZE)


def draw_phases(random_state, step_count):
    halves = np.arange(step_count * BATCH_SIZE) >= step_count * BATCH_SIZE // 2
    return draw_independently(random_state, step_count) // 2 + halves * EXAMPLE_COUNT // 2


def record_input(directory, examples):
    directory.mkdir()
    events = []
    event_log = SimpleNamespace(
        get_path=lambda name: str(directory / name),
        write_event=lambda **event: events.append(event),
    )
    recorder = RunRecorder(event_log)
    batches = np.split(examples, len(examples) // BATCH_SIZE)
    for index, batch in enumerate(batches):
        recorder.record_inputs(0, index, {"x": batch})
    recorder.close()
    events.append({"totals": {"step_counts": [len(batches)]}})
    (directory / "trace.jsonl").write_text("\n".join(map(json.dumps, events)))
    return RecordedRun(directory).list_inputs(0)[0]


def compare_examples(directory, expected, actual):
    table = ExampleTable(
        InputView(record_input(directory / "original", np.float32(expected / 255)))
    )
    (view,) = rank_counterparts(table, [record_input(directory / "rewrite", actual)])
    return InputComparison(table, view, np.full(len(actual) // BATCH_SIZE, BATCH_SIZE))


@pytest.mark.parametrize("step_count", [20, 90, 400])
@pytest.mark.parametrize(
    "draws",
    [
        (draw_epochs, draw_epochs),
        (draw_epochs, draw_independently),
        (draw_independently, draw_epochs),
        (draw_independently, draw_independently),
        (draw_phases, draw_phases),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_another_shuffle_scale_and_layout_are_no_mismatch(tmp_path, draws, step_count, seed):
    random_state = np.random.RandomState(seed)
    expected, actual = (EXAMPLES[draw(random_state, step_count)] for draw in draws)
    comparison = compare_examples(tmp_path, expected, actual.transpose(0, 2, 1))
    assert (comparison.shares_examples, comparison.find_mismatch()) == (True, None)


def test_a_change_is_located_at_its_first_example(tmp_path):
    random_state = np.random.RandomState(0)
    expected, actual = (EXAMPLES[draw_epochs(random_state, 200)] for _ in range(2))
    actual[2400:] = actual[2400:, ::-1]
    assert compare_examples(tmp_path, expected, actual).find_mismatch().example_index == 2400


@pytest.mark.parametrize(
    "draw_other, words",
    [
        (lambda state: draw_epochs(state, 200, 2200), "the original does not have"),
        (lambda state: draw_epochs(state, 200, 1800), "the rewrite does not have"),
        (lambda state: np.sort(draw_epochs(state, 200)), "distribution"),
        (
            lambda state: np.where(state.rand(8000) < 0.04, 7, draw_epochs(state, 200)),
            "frequencies",
        ),
    ],
)
def test_other_examples_or_frequencies_are_a_mismatch(tmp_path, draw_other, words):
    random_state = np.random.RandomState(0)
    expected, actual = draw_epochs(random_state, 200), draw_other(random_state)
    examples = (
        EXAMPLES[np.argsort(EXAMPLES[:EXAMPLE_COUNT, 0, 0])] if "distr" in words else EXAMPLES
    )
    assert (
        words
        in compare_examples(tmp_path, examples[expected], examples[actual]).find_mismatch().detail
    )


@pytest.mark.parametrize("size", [10, 300, 8000])
def test_draws_from_one_distribution_never_differ(size):
    random_state = np.random.RandomState(0)
    for draw in (random_state.randn, random_state.rand):
        assert not any(have_different_distributions(draw(size), draw(1000)) for _ in range(100))


def test_a_truncation_and_another_scale_are_detected():
    random_state = np.random.RandomState(0)
    normal, other = random_state.randn(2, 4000)
    assert have_different_distributions(normal, other[np.abs(other) < 2])
    assert have_different_distributions(normal, 1.2 * other)
    assert have_different_distributions(normal, 0.05 * other[:10])
